"""Xiang, Pan, Pan, Su and Yang 2011, "Source-Selection-Free Transfer Learning". The calibration is ours."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge
from torch import Tensor

from lightning_modules.checks import require_above, require_choice
from lightning_modules.closed_form import ClosedForm
from lightning_modules.linalg import radius, squared_distances
from lightning_modules.source_free.bank import Bank
from lightning_modules.source_free.vocabulary import Vocabulary

TEMPERATURE = 0.1


class TextTask(NamedTuple):
    """What a text method learns from: the sources' classifiers, but none of their texts."""

    bank: Bank
    source_prototypes: ndarray  # a unit row for each of the bank's classes
    classes: Sequence[str]
    prototypes: ndarray  # and one for each of the target's
    target: Sequence[str]
    labelled: Sequence[str] = ()
    labels: Sequence[int] = ()

    def check(self) -> None:
        if not len(self.target) and not len(self.labelled):
            raise ValueError("the target has no texts")
        for one, other in combinations(range(len(self.classes)), 2):
            if np.allclose(self.prototypes[one], self.prototypes[other]):
                raise ValueError(f"{self.classes[one]} and {self.classes[other]} have the same tags")


def proximities(task: TextTask) -> ndarray:
    """For each source classifier, the mean over its two classes of the best cosine to a class of the target."""
    return (task.source_prototypes @ task.prototypes.T).max(1)[task.bank.pairs.numpy()].mean(1)


def labelled_centre(opinions: ndarray, groups: Sequence[ndarray]) -> ndarray:
    """The mean opinion, moved towards the mean of the labelled classes' means as far as their noise justifies."""
    gap = np.mean([group.mean(0) for group in groups], axis=0) - opinions.mean(0)
    noise = sum(group.var(0, ddof=1).sum() / len(group) for group in groups) / len(groups) ** 2
    return opinions.mean(0) + (gap * (1 - noise / (gap @ gap)) if gap @ gap > noise else 0)


def clustered_centre(opinions: ndarray, goals: ndarray) -> ndarray:
    """The mean of the classes' means, where the classes are those that this centre itself gives."""
    centre = opinions.mean(0)
    for _ in range(10):
        guesses = ((opinions - centre) @ goals.T).argmax(1)
        centre = np.mean([opinions[guesses == label].mean(0) for label in np.unique(guesses)], axis=0)
    return centre


def _radius(rows: ndarray) -> float:
    return float(radius(torch.from_numpy(rows)))


def ridge(terms: Sequence[tuple[sparse.csr_matrix, ndarray, float]], penalty: float) -> ndarray:
    """The W that minimises penalty |W|^2 plus, for each (X, Y, weight), weight |X W - Y|^2 / rows."""
    rows, goals = sparse.vstack([x for x, _, _ in terms]), np.vstack([y for _, y, _ in terms])
    weights = np.concatenate([np.full(len(y), weight / len(y)) for _, y, weight in terms])
    learner = Ridge(penalty, fit_intercept=False, solver="sparse_cg", tol=1e-10).fit(rows, goals, weights)
    return learner.coef_.reshape(goals.shape[1], -1).T


class SSFTL(ClosedForm):
    """Regresses texts onto the tag space, and predicts the nearest prototype.

    Labelled texts are drawn to their class's prototype, and unlabelled ones, with weight `trust`, to where the
    source classifiers put them. `balanced` says that the target's classes are about equally common, which matters
    only while some class has fewer than two labels.
    """

    inputs = ("text",)
    coefficients: Tensor
    goals: Tensor

    def __init__(
        self, classes: int, penalty: float = 0.01, trust: float = 1.0, weights: str = "uniform", balanced: bool = True
    ) -> None:
        super().__init__(classes)
        require_above(0, penalty=penalty, trust=trust)
        require_choice("weights", weights, "uniform", "proximity")
        require_choice("balanced", balanced, True, False)
        self.penalty, self.trust, self.weights, self.balanced = penalty, trust, weights, balanced
        self.vocabulary = Vocabulary([], torch.empty(0))

    def solve(self, task: TextTask) -> None:
        self.vocabulary = task.bank.vocabulary
        goals, weights = task.prototypes - task.prototypes.mean(0), self._weigh_sources(task)
        rows = self.vocabulary.rows([*task.labelled, *task.target])
        span = np.linalg.pinv(goals, rcond=1e-8) @ goals
        opinions, known = task.bank.opinions(rows, task.source_prototypes, weights) @ span, len(task.labelled)
        terms = [(rows[:known], goals[list(task.labels)], 1.0)] if known else []
        if len(task.target) and np.ptp(opinions[known:], axis=0).max() > 1e-9:
            spread = opinions[known:] - self._centre(opinions[known:], opinions[:known], np.array(task.labels), goals)
            terms.append((rows[known:], spread * _radius(goals) / _radius(spread), self.trust))
        if blank := int((rows[known:].getnnz(axis=1) == 0).sum()):
            self.remarks.append(f"{blank:,} of the texts have no word that the sources know")
        if not terms:
            raise ValueError("the source classifiers cannot tell the target's texts apart")
        self.keep(coefficients=torch.from_numpy(ridge(terms, self.penalty)), goals=torch.from_numpy(goals))

    def forward(self, texts: Sequence[str]) -> Tensor:
        places = torch.from_numpy(self.vocabulary.rows(texts) @ self.coefficients.cpu().numpy())
        distances = squared_distances(places, self.goals.cpu()) / self.goals.square().sum(1).mean().cpu()
        return distances.neg().softmax(1).float()

    def get_extra_state(self) -> dict[str, Any]:
        return self.vocabulary._asdict()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.vocabulary = Vocabulary(**state)

    def _centre(self, opinions: ndarray, known: ndarray, labels: ndarray, goals: ndarray) -> ndarray:
        """The opinion that favours no class."""
        groups = [known[labels == label] for label in range(self.classes)]
        if min(map(len, groups)) >= 2:
            return labelled_centre(opinions, groups)
        if not self.balanced:
            return clustered_centre(opinions, goals)
        self.remarks.append("assumes classes of about equal size; if not, label a few of each, or set balanced=false")
        return opinions.mean(0)

    def _weigh_sources(self, task: TextTask) -> ndarray:
        closeness = proximities(task)
        weights = softmax(closeness / TEMPERATURE * (self.weights == "proximity"))
        order = np.argsort(-closeness, kind="stable")
        first, second = np.array(task.bank.classes)[task.bank.pairs.numpy()[order].T].tolist()
        columns = {"proximity": closeness[order].tolist(), "weight": weights[order].tolist()}
        self.tables["sources"] = {"first_class": first, "second_class": second} | columns
        return weights
