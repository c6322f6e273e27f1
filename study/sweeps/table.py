"""A sweep's finished runs as its results table: the study's columns, then those of the advice and the figures."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from study import advice, ledger
from study.runs import Run
from study.store import Store
from study.sweeps.subject import Subject


def whole_choices(runs: Sequence[Run], failures: Collection[Run]) -> list[Run]:
    """The runs, less every seed of a choice that failed on any. The others alone would flatter it."""
    failed = set(map(_choice, failures))
    return [run for run in runs if _choice(run) not in failed]


def tabulate(runs: Sequence[Run], store: Store, subject: Subject, dataset: str, margin: float) -> pd.DataFrame:
    costs, stages = subject.costs(), ("", *subject.stages)
    table = pd.DataFrame(ledger.scored_row(run, store, dataset) for run in runs).assign(
        stage=[stages[run.n] for run in runs],
        stages=len(subject.stages),
        cost=[round(costs[run.depth], 4) for run in runs],
        val_images=[len(run.target.val) for run in runs],
        margin=float(margin),
        recommended="",
        **dict.fromkeys(["behind_low", "behind_high", "test_top1", "test_images"], np.nan),
    )
    for _, rows in table[[run.keep for run in runs]].groupby("images_per_class", dropna=False):
        choices = [seeds.index for _, seeds in rows.groupby(["treatment", "n"])]
        hits = [np.mean([store.load(runs[index], "hits").numpy() for index in each], axis=0) for each in choices]
        first = table.loc[[each[0] for each in choices]]
        compared = advice.compare(np.array(hits), first["cost"].tolist(), first["n"].tolist(), margin)
        for each, (low, high, recommended) in zip(choices, compared.itertuples(index=False), strict=True):
            table.loc[each, ["behind_low", "behind_high"]] = round(low, 3), round(high, 3)
            table.loc[each, "recommended"] = "yes" if recommended else "no"
    return table


def _choice(run: Run) -> tuple[object, ...]:
    return run.target.label, run.treatment, run.n
