"""Fits each method in turn, scores it, and writes what it made."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from torch import Tensor

from lightning_modules.deep import Deep
from lightning_modules.linalg import sample
from lightning_modules.method import Method, fit
from lightning_modules.registry import method_names
from study import models, outputs
from study.adaptation.domain import Domain
from study.adaptation.gaps import SHOWN_ROWS, embedding_of
from study.adaptation.predict import Adapted
from study.adaptation.problem import Given, Problem
from study.adaptation.reader import Reader
from study.adaptation.scoring import Scorer
from study.adaptation.selection import DEEP_YARDSTICK, YARDSTICKS
from study.errors import RunsFailedError
from study.plots.domains import Embedding, draw_domains
from study.plots.style import files_of
from study.tables import write_table
from study.terminal import progress

if TYPE_CHECKING:
    from study.adaptation.networks import Networks

COLUMNS = ["method", "accuracy", "seconds", "mmd_before", "mmd_after", "note"]
PICTURES = files_of("domains")
SHOWN_IMAGES = 300  # fewer than `SHOWN_ROWS`, as each goes through the network
FAILED = "failed: "


def earlier_results(out: Path, names: Sequence[str] | None) -> list[str]:
    """What an earlier `adapt` left in `out`. Refuses a folder in which this one would replace anything else."""
    known = method_names()
    earlier = outputs.earlier_files(
        out, ["method", "seconds", "note"], lambda table: [*table["method"][table["method"].isin(known)], *PICTURES]
    )
    outputs.require_free(out, [outputs.TABLE, *YARDSTICKS, DEEP_YARDSTICK, *(names or known), *PICTURES], earlier)
    return earlier


class Adaptation:
    def __init__(self, problem: Problem, target: Domain, reader: Reader, out: Path) -> None:
        self.problem, self.target, self.reader, self.out = problem, target, reader, out
        self.scorer = Scorer(target, problem)
        self.rows: dict[str, dict[str, Any]] = {}
        self.views: dict[str, Embedding] = {}

    def run(self, methods: Mapping[str, Method], earlier: Sequence[str], *, strict: bool) -> pd.DataFrame:
        """One method's failure does not stop the rest. If `strict`, it is raised once their results are written."""
        on_images = {name: method for name, method in methods.items() if self.problem.trains_on_images(method)}
        given = {name: self.problem.given(type(method)) for name, method in methods.items() if name not in on_images}
        outputs.set_aside(self.out, earlier)  # only now that all of the input has been read
        self.rows = {name: {"method": name, "note": "not finished"} for name in methods}
        self._write_table()  # first, so that whatever a killed run leaves is known to be ours
        self._attempt_all("Adapting", {name: partial(self._fit, name, methods[name], given[name]) for name in given})
        if on_images:
            from study.adaptation.networks import Networks

            networks = Networks(on_images, self.problem, self.reader.backbone, self.out)
            self._attempt_all("Scoring", {name: partial(self._collect, name, networks) for name in on_images})
        failures = [f"{name} {row['note']}" for name, row in self.rows.items() if row["note"].startswith(FAILED)]
        if self.views:
            draw_domains(self.views, self.problem.classes, self.out / "domains")
        if failures and (strict or len(failures) == len(methods)):
            raise RunsFailedError("; ".join(failures))
        return self._write_table()

    def _attempt_all(self, title: str, work: Mapping[str, Callable[[], list[str]]]) -> None:
        with progress(title, len(work)) as update:
            for done, name in enumerate(work):
                update(done, name)
                self._attempt(name, work[name])

    def _attempt(self, name: str, work: Callable[[], list[str]]) -> None:
        """`work` fills in the method's row and folder, and returns what the user should know."""
        try:
            remarks = work()
        except OSError:
            raise
        except Exception as error:
            remarks = [FAILED + (str(error) or type(error).__name__).splitlines()[0]]
        self.rows[name]["note"] = "; ".join(remarks)
        self._write_table()

    def _fit(self, name: str, method: Method, given: Given) -> list[str]:
        data, encoder = given
        start = time.perf_counter()
        remarks = self._publish(Adapted(name, fit(method, data), self.problem.classes, self.reader, encoder), start)
        if encoder:
            source, labels, target = (sample(part, SHOWN_ROWS) for part in data[:3])
            if not self.views:
                self.views["before"] = embedding_of(source, labels, target)
            if moved := method.embedded(source, target):
                self._measure_gap(name, method, moved[0], labels, moved[1])
        return remarks

    def _collect(self, name: str, networks: Networks) -> list[str]:
        method, seconds = networks.trained(name)
        adapted = Adapted(name, method, self.problem.classes, self.reader, networks.view)
        remarks = self._publish(adapted, time.perf_counter() - seconds)
        self._measure_gap(name, method, *networks.domains.embedded(method, SHOWN_IMAGES))
        return remarks

    def _publish(self, adapted: Adapted, start: float) -> list[str]:
        name, method, predictions = adapted.name, adapted.method, adapted.predictions(self.target)
        accuracy = self.scorer.accuracy(predictions["prediction"])
        self.rows[name] |= {"accuracy": accuracy, "seconds": round(time.perf_counter() - start, 2)}
        models.save(self.out / name / "model", adapted.content())
        for title, table in ({"predictions": predictions} | method.tables).items():
            named = self.problem.source_rows if title == "weights" else {}
            write_table(pd.DataFrame({**named, **table}).round(6), self.out / name / f"{title}.csv")
        yardsticks = [YARDSTICKS[0], *[DEEP_YARDSTICK] * isinstance(method, Deep)]
        losses = {other: self.rows.get(other, {}).get("accuracy", np.nan) - accuracy for other in yardsticks}
        worse = [f"worse than {other}, by {100 * loss:.2g} points" for other, loss in losses.items() if loss > 0]
        return worse + method.remarks

    def _measure_gap(self, name: str, method: Method, source: Tensor, labels: Tensor, target: Tensor) -> None:
        """A deep method starts from no fixed space, so its yardstick's stands for the one before."""
        self.views[name] = embedding_of(source, labels, target)
        before = self.views.get(DEEP_YARDSTICK if isinstance(method, Deep) else "before")
        self.rows[name] |= {"mmd_before": before and before.mmd, "mmd_after": self.views[name].mmd}

    def _write_table(self) -> pd.DataFrame:
        table = pd.DataFrame(list(self.rows.values()), columns=COLUMNS).round(5)
        table = table if self.scorer.has_labels else table.drop(columns="accuracy")
        write_table(table, self.out / outputs.TABLE)
        return table
