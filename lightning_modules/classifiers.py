"""The classifiers that follow an alignment. Both give scores that sum to 1, whatever the scale of the features."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_modules.linalg import nearest, radius
from lightning_modules.solution import Solution

INVERSE_PENALTY = 10.0  # scikit-learn's C, for centred rows of unit mean square length
CAUTIOUS_ROWS = 1000  # a cautious fit has C = 1, and trusts no data more than it would this many rows
SOLVER = {"max_iter": 200, "tolerance_grad": 1e-4, "history_size": 10, "line_search_fn": "strong_wolfe"}


class Logistic:
    """Multinomial logistic regression on fixed rows: min sum_i w_i CE_i + |W|^2 / 2C, with weights of mean 1.

    Each fit starts from the last one's solution, which is most of the work when only the weights change.
    """

    def __init__(self, rows: Tensor, labels: Tensor, classes: int, *, cautious: bool = False) -> None:
        self.centre = rows.mean(0)
        centred = rows - self.centre
        self.scale = radius(centred)
        self.rows = centred.div_(self.scale)
        self.truth = F.one_hot(labels, classes).T.to(rows.dtype).contiguous()  # classes first: faster products
        self.penalty = 1 / (min(len(rows), CAUTIOUS_ROWS) if cautious else INVERSE_PENALTY * len(rows))
        self.solution = rows.new_zeros(classes, rows.shape[1] + 1)  # the biases are the last column

    def fit(self, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The coefficients (classes, features) and biases for the rows as they were given."""
        weights = torch.ones(len(self.rows)) if weights is None else weights
        shares = (weights / weights.sum()).to(self.rows.dtype)
        slopes, biases = self.solution[:, :-1], self.solution[:, -1]

        def loss() -> Tensor:
            logs = self.logits().log_softmax(0)
            errors = (logs.exp() - self.truth) * shares
            self.solution.grad = torch.cat([errors @ self.rows + self.penalty * slopes, errors.sum(1, True)], 1)
            return self.penalty / 2 * slopes.square().sum() - (logs * self.truth).sum(0) @ shares

        torch.optim.LBFGS([self.solution], **SOLVER).step(loss)  # type: ignore[arg-type]
        coefficients = slopes / self.scale
        return coefficients, biases - coefficients @ self.centre

    def logits(self) -> Tensor:
        """(classes, rows), under the last fit."""
        return torch.addmm(self.solution[:, -1:], self.solution[:, :-1], self.rows.T)


class Linear(Solution):
    coefficients: Tensor
    biases: Tensor

    def __init__(self, classes: int, *, cautious: bool = False) -> None:
        super().__init__()
        self.classes, self.cautious = classes, cautious

    def fit(self, rows: Tensor, labels: Tensor) -> None:
        coefficients, biases = Logistic(rows, labels, self.classes, cautious=self.cautious).fit()
        self.keep(coefficients=coefficients, biases=biases)

    def forward(self, rows: Tensor) -> Tensor:
        return F.linear(rows, self.coefficients, self.biases).softmax(1)


class NearestNeighbour(Solution):
    """1-NN, the classifier of the published Office-Caltech results. The model keeps every row."""

    rows: Tensor
    labels: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes

    def fit(self, rows: Tensor, labels: Tensor) -> None:
        self.keep(rows=rows, labels=labels)

    def forward(self, rows: Tensor) -> Tensor:
        return F.one_hot(self.labels[nearest(rows, self.rows)], self.classes).to(rows.dtype)
