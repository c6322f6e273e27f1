"""TrAdaBoost. Dai, Yang, Xue and Yu 2007, "Boosting for Transfer Learning", with SAMME's K - 1 for many classes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_modules.checks import require_above, require_choice
from lightning_modules.classifiers import Logistic
from lightning_modules.closed_form import ClosedForm
from lightning_modules.method import Domains

LEAST_ERROR = 1e-10


class Round(NamedTuple):
    coefficients: Tensor
    biases: Tensor
    error: float  # weighted, on the target's rows
    vote: float
    weights: Tensor  # after the round: the source's rows, then the labelled target's


def boost(
    domains: Domains, classes: int, rounds: int, corrected: bool = True, even_start: bool = True
) -> Iterator[Round]:
    """Fit a logistic learner, then shrink the source rows that it misses and grow the target rows that it misses.

    Source: w *= 1 / (1 + sqrt(2 ln(n_s) / rounds)). Target: w *= (1 - error)(K - 1) / error, whose log is the vote.
    If `corrected`, the source's weights also grow as the target's total did (Al-Stouhi and Reddy 2011).
    If `even_start`, the target starts with half of the weight. The paper does neither.
    """
    examples, their_labels = domains.target_examples()
    labels, sources = torch.cat([domains.source_labels, their_labels]), len(domains.source)
    learner = Logistic(torch.cat([domains.source, examples]), labels, classes)
    shrink = 1 / (1 + math.sqrt(2 * math.log(sources) / rounds))
    weights = torch.ones(len(labels), dtype=torch.float64)
    if even_start:
        weights[sources:] = max(sources / len(examples), 1)
    for _ in range(rounds):
        coefficients, biases = learner.fit(weights)
        missed = (learner.logits().max(0).indices != labels).double()
        source, target = weights[:sources], weights[sources:]
        error = float(target @ missed[sources:] / target.sum())
        odds = max((1 - error) * (classes - 1) / max(error, LEAST_ERROR), 1)  # no better than chance: no vote
        grown = target * odds ** missed[sources:]
        growth = grown.sum() / target.sum() if corrected else 1
        weights = torch.cat([source * shrink ** missed[:sources] * growth, grown])
        weights /= weights.mean()
        yield Round(coefficients, biases, error, math.log(odds), weights)


class TrAdaBoost(ClosedForm):
    """A weighted vote of the later half of the rounds of `boost`."""

    needs_target_labels = True
    coefficients: Tensor
    biases: Tensor
    votes: Tensor

    def __init__(self, classes: int, rounds: int = 20, corrected: bool = True, even_start: bool = True) -> None:
        super().__init__(classes)
        require_above(0, int, rounds=rounds)
        require_choice("corrected", corrected, True, False)
        require_choice("even_start", even_start, True, False)
        self.rounds, self.corrected, self.even_start = rounds, corrected, even_start

    def solve(self, domains: Domains) -> None:
        rounds = list(boost(domains, self.classes, self.rounds, self.corrected, self.even_start))
        voters = [each for each in rounds[math.ceil(self.rounds / 2) - 1 :] if each.vote]
        if not voters:
            self.remarks.append("no late round beat chance on the labelled target rows, so the best round decides")
            voters = [min(rounds, key=lambda each: each.error)._replace(vote=1.0)]
        votes = torch.tensor([each.vote for each in voters], dtype=domains.source.dtype)
        self.keep(
            coefficients=torch.cat([each.coefficients for each in voters]),
            biases=torch.cat([each.biases for each in voters]),
            votes=votes / votes.sum(),
        )
        self.tables["weights"] = {"weight": rounds[-1].weights[: len(domains.source)].tolist()}

    def forward(self, rows: Tensor) -> Tensor:
        choices = F.linear(rows, self.coefficients, self.biases).unflatten(1, (-1, self.classes)).argmax(2)
        return self.votes.new_zeros(len(rows), self.classes).scatter_add_(1, choices, self.votes.expand_as(choices))
