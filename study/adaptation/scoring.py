"""Accuracy on the target, where it has labels."""

import numpy as np
import pandas as pd

from study.adaptation.domain import Domain, in_order, respelled
from study.adaptation.problem import Problem
from study.errors import InputError
from study.terminal import note


class Scorer:
    """The only holder of the target's labels."""

    def __init__(self, target: Domain, problem: Problem) -> None:
        self.truth = np.array(respelled(target.labels or [""] * len(target.rows), problem.classes))
        if strangers := [label for label in in_order(self.truth.tolist()) if label not in problem.classes]:
            if not np.isin(self.truth, problem.classes).any():
                raise InputError(f"{target.path}: its labels, such as {strangers[0]}, are none of the source's classes")
            note(f"{target.path}: no method can predict {', '.join(strangers)}, so those rows count as wrong")
        if len(problem.examples) and self.has_labels:
            seen, keys = set(_keys(problem.examples)), _keys(target.rows)
            if seen <= set(keys):
                note(f"{target.path}: the rows that are also in --target-labelled are not scored")
                self.truth[[key in seen for key in keys]] = ""

    @property
    def has_labels(self) -> bool:
        return bool((self.truth != "").any())

    def accuracy(self, predictions: pd.Series) -> float:
        scored = self.truth != ""
        return float((predictions.to_numpy(str) == self.truth)[scored].mean()) if scored.any() else np.nan


def _keys(rows: np.ndarray) -> list[int]:
    return [hash(row if isinstance(row, str) else row.tobytes()) for row in rows]
