"""The source classifiers, which are trained once and serve every target."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from lightning_modules.linalg import sample
from lightning_modules.source_free.vocabulary import Vocabulary

MOST_CLASSIFIERS = 1000
ROWS_AT_A_TIME = 10_000


class Bank(NamedTuple):
    """A class-balanced logistic classifier for each pair of source classes, or for 1000 random pairs."""

    classes: list[str]
    terms: list[str]
    idf: Tensor
    pairs: Tensor  # (classifiers, 2), positions in `classes`
    coefficients: Tensor  # (terms, classifiers), in favour of the pair's second class
    biases: Tensor

    @classmethod
    def train(cls, texts: Sequence[str], labels: Sequence[str]) -> Self:
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("the sources need two or more classes between them")
        vocabulary, rows = Vocabulary.of(texts)
        pairs = sample(torch.tensor(list(combinations(range(len(classes)), 2))), MOST_CLASSIFIERS)
        coefficients, biases = torch.empty(rows.shape[1], len(pairs)), torch.empty(len(pairs))
        learner = LogisticRegression(alpha=0.1, class_weight="balanced", solver="newton-cg", tol=1e-5)
        for position, pair in enumerate(pairs.tolist()):
            members = np.isin(numbers, pair)
            learner.fit(rows[members], numbers[members])
            coefficients[:, position], biases[position] = torch.tensor(learner.coef_[0]), learner.intercept_[0]
        return cls(classes.tolist(), vocabulary.terms, vocabulary.idf, pairs, coefficients, biases)

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms, self.idf)

    def opinions(self, rows: csr_matrix, prototypes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """F = sum_i weight_i F_i V_i: the mean of the classifiers' expected prototypes, for each row."""
        first, second = prototypes[self.pairs.numpy().T] * weights[:, None]
        chunks = (rows[at : at + ROWS_AT_A_TIME] for at in range(0, rows.shape[0] or 1, ROWS_AT_A_TIME))
        logits = (chunk.astype(np.float32) @ self.coefficients.numpy() + self.biases.numpy() for chunk in chunks)
        return first.sum(0) + np.concatenate([expit(each) @ (second - first) for each in logits])
