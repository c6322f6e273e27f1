"""Fits each method in turn, scores it, and writes what it made."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from lightning_modules.linalg import sample
from lightning_modules.method import Method, fit
from lightning_modules.mmd import mmd2
from lightning_modules.registry import method_names
from study import models
from study.adaptation import outputs
from study.adaptation.domain import Domain
from study.adaptation.predict import Adapted
from study.adaptation.problem import Problem
from study.adaptation.reader import Reader
from study.adaptation.scoring import Scorer
from study.adaptation.selection import YARDSTICKS
from study.errors import RunsFailedError
from study.plots.domains import View, draw_domains
from study.tables import write_table
from study.terminal import progress

COLUMNS = ["method", "accuracy", "seconds", "mmd_before", "mmd_after", "note"]
PICTURES = ("domains.png", "domains.pdf")
SHOWN_ROWS = 1000  # of each domain, in the MMD and the picture


def earlier_results(out: Path, names: Sequence[str] | None) -> list[str]:
    """What an earlier `adapt` left in `out`. Refuses a folder in which this one would replace anything else."""
    known = method_names()
    earlier = outputs.earlier_files(
        out, ["method", "seconds", "note"], lambda table: [*table["method"][table["method"].isin(known)], *PICTURES]
    )
    outputs.require_free(out, [*YARDSTICKS, *(names or known), *PICTURES], earlier)
    return earlier


class Adaptation:
    def __init__(self, problem: Problem, target: Domain, reader: Reader, out: Path) -> None:
        self.problem, self.target, self.reader, self.out = problem, target, reader, out
        self.scorer = Scorer(target, problem)
        self.rows: dict[str, dict[str, Any]] = {}
        self.views: dict[str, View] = {}

    def run(self, methods: Mapping[str, Method], earlier: Sequence[str], *, strict: bool) -> pd.DataFrame:
        """One method's failure does not stop the rest. If `strict`, it is raised once their results are written."""
        outputs.set_aside(self.out, earlier)
        self.rows = {name: {"method": name, "note": "not finished"} for name in methods}
        self._write_table()  # first, so that whatever a killed run leaves is known to be ours
        failures = []
        with progress("Adapting", len(methods)) as update:
            for done, (name, method) in enumerate(methods.items()):
                update(done, name)
                try:
                    remarks = self._fit(name, method)
                except OSError:
                    raise
                except Exception as error:
                    remarks = [f"failed: {(str(error) or type(error).__name__).splitlines()[0]}"]
                    failures.append(f"{name} {remarks[0]}")
                self.rows[name]["note"] = "; ".join(remarks)
                self._write_table()
        if self.views:
            draw_domains(self.views, self.problem.classes, self.out / "domains")
        if failures and (strict or len(failures) == len(methods)):
            raise RunsFailedError("; ".join(failures))
        return self._write_table()

    def _fit(self, name: str, method: Method) -> list[str]:
        """Fills in the method's row and folder. Returns what the user should know."""
        data, encoder = self.problem.given(type(method))
        start = time.perf_counter()
        adapted = Adapted(name, fit(method, data), self.problem.classes, self.reader, encoder)
        predictions = adapted.predictions(self.target)
        accuracy = self.scorer.accuracy(predictions["prediction"])
        self.rows[name] |= {"accuracy": accuracy, "seconds": round(time.perf_counter() - start, 2)}
        if encoder:
            self._measure_gap(name, method)

        models.save(self.out / name / "model", adapted.content())
        for title, table in ({"predictions": predictions} | method.tables).items():
            write_table(pd.DataFrame(table).round(6), self.out / name / f"{title}.csv")
        loss = self.rows.get(YARDSTICKS[0], {}).get("accuracy", np.nan) - accuracy
        return [f"worse than source-only, by {100 * loss:.2g} points"] * (loss > 0) + method.remarks

    @torch.no_grad()
    def _measure_gap(self, name: str, method: Method) -> None:
        source, labels, target = (sample(part, SHOWN_ROWS) for part in self.problem.features.data[:3])
        spaces = {} if self.views else {"before": (source, target)}
        if moved := method.embedded(source, target):
            spaces[name] = moved
        for title, (one, other) in spaces.items():
            self.views[title] = View(one.numpy(), labels.numpy(), other.numpy(), max(float(mmd2(one, other)), 0))
        if moved:
            self.rows[name] |= {"mmd_before": self.views["before"].mmd, "mmd_after": self.views[name].mmd}

    def _write_table(self) -> pd.DataFrame:
        table = pd.DataFrame(list(self.rows.values()), columns=COLUMNS).round(5)
        table = table if self.scorer.has_labels else table.drop(columns="accuracy")
        write_table(table, self.out / outputs.TABLE)
        return table
