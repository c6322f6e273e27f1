"""Accuracy on the target, where it has labels."""

from collections import Counter

import numpy as np
import pandas as pd

from study.adaptation.domain import Domain, in_order, respelled
from study.adaptation.problem import Problem
from study.terminal import note


class Scorer:
    """The only holder of the target's labels."""

    def __init__(self, target: Domain, problem: Problem) -> None:
        self.truth = np.array(respelled(target.labels or [""] * len(target.rows), problem.classes))
        strangers = [label for label in in_order(self.truth.tolist()) if label not in problem.classes]
        if strangers and not np.isin(self.truth, problem.classes).any():  # a placeholder, or folders such as months
            note(f"{target.path}: its labels, such as {strangers[0]}, are none of the classes, so no row is scored")
            self.truth[:] = ""
        elif strangers:
            note(f"{target.path}: no method can predict {', '.join(strangers)}, so those rows count as wrong")
        if problem.labelled and self.has_labels and (learnt := _twins(problem.labelled, target)):
            note(f"{target.path}: {len(learnt):,} of its rows are also in --target-labelled, and are not scored")
            self.truth[learnt] = ""

    @property
    def has_labels(self) -> bool:
        return bool((self.truth != "").any())

    def accuracy(self, predictions: pd.Series) -> float:
        scored = self.truth != ""
        return float((predictions.to_numpy(str) == self.truth)[scored].mean()) if scored.any() else np.nan


def _twins(examples: Domain, target: Domain) -> list[int]:
    """The position in `target` of each example that is there. One for each, as coarse features repeat by chance."""
    wanted, found = Counter(_keys(examples)), []
    for position, key in enumerate(_keys(target)):
        if wanted[key]:
            wanted[key] -= 1
            found.append(position)
    return found


def _keys(domain: Domain) -> list[int]:
    """Images go by their pixels, since the rounding of their features may depend on their batch."""
    rows = map(domain.images.load, domain.images.items) if domain.images else domain.rows
    return [hash(row if isinstance(row, str) else row.tobytes()) for row in rows]
