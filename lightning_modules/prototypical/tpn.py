"""Transferrable Prototypical Networks. Pan, Yao, Li, Wang, Ngo and Mei 2019, arXiv:1904.11227.

A prototype is the mean embedding of a class, and p(c | x) = softmax_c(-|f(x) - prototype_c|^2). Each batch has three
sets of them: from the source's rows, from the target's rows that the source's prototypes label with confidence, and
from both. Memberships are (rows, classes) matrices of 0 and 1, in which a row that is left out has no 1.
"""

import math
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_modules.checks import require_at_least, require_choice
from lightning_modules.deep import Deep, Layers, ramp
from lightning_modules.linalg import squared_distances
from lightning_modules.mmd import gaussian_kernel

DIMENSIONS = 10  # of the embedding, or one for each class if that is more
MOST_BATCHES = 200  # over which the final prototypes are averaged


def means(members: Tensor) -> Tensor:
    """(classes, rows) weights that average each class. An empty class gets zeros."""
    return (members / members.sum(0).clamp(min=1)).T


def closeness(embeddings: Tensor, prototypes: Tensor) -> Tensor:
    """The logits of p(c | x). The prototype of an empty class, which is all zeros, has no chance."""
    logits = -squared_distances(embeddings, prototypes)
    return logits.masked_fill(~prototypes.any(1), torch.finfo(logits.dtype).min)


def class_level_loss(embeddings: Tensor, sets: list[Tensor]) -> Tensor:
    """L_G: the mean over classes of the squared RKHS distances between the class's means in each pair of sets."""
    kernel = gaussian_kernel(embeddings)
    gaps = torch.cat([means(one) - means(other) for one, other in combinations(sets, 2)])
    return ((gaps @ kernel) * gaps).sum() / max(sets[0].shape[1], 1)


def sample_level_loss(embeddings: Tensor, sets: list[Tensor]) -> Tensor:
    """L_T: the mean over rows of (KL(p, q) + KL(q, p)) / 2, summed over the pairs of the sets' score vectors."""
    logs = [(-squared_distances(embeddings, means(members) @ embeddings)).log_softmax(1) for members in sets]
    return torch.stack([(p.exp() - q.exp()) * (p - q) for p, q in combinations(logs, 2)]).sum() / (2 * len(embeddings))


class TPN(Deep):
    """L_S + alpha L_G + beta L_T, where L_S is the source's cross-entropy under its own prototypes.

    The head gives the embedding: there is no classifier layer. A target row is kept if its best class has a
    probability above `threshold`. A class with no kept row has no part in L_G or L_T. `prototypes` names the set
    to predict with, in which such a class keeps the source's.
    """

    source_share, balanced = 0.2, True
    prototypes: Tensor
    kept: Tensor  # for each class, the share of the target that the finished network is confident of

    def __init__(
        self,
        classes: int,
        alpha: float = 1.0,
        beta: float = 1.0,
        threshold: float = 0.6,
        prototypes: str = "source",
        **settings: Any,
    ) -> None:
        super().__init__(classes, **settings)
        require_at_least(0, alpha=alpha, beta=beta, threshold=threshold)
        require_choice("prototypes", prototypes, "source", "target", "both")
        self.alpha, self.beta, self.threshold = alpha, beta, threshold

    def add_parts(self) -> None:
        self.head = nn.Linear(self.head.in_features, max(DIMENSIONS, self.classes), bias=False)
        self.keep(prototypes=torch.zeros(self.classes, self.head.out_features), kept=torch.zeros(self.classes))

    def forward(self, rows: Tensor) -> Tensor:
        embeddings = self.embed_target(rows)
        with torch.autocast(rows.device.type, enabled=False):
            return closeness(embeddings, self.prototypes).softmax(1)

    def embed_target(self, rows: Tensor) -> Tensor:
        return self.layers(rows.float()).logits

    def source_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Each row is left out of its own prototype. Among n rows, that moves it n / (n - 1) times as far away."""
        members = F.one_hot(labels, self.classes)
        counts = members.sum(0)
        farther = torch.where(members > 0, counts / (counts - 1).clamp(min=1), 1)
        with torch.autocast(logits.device.type, enabled=False):
            return F.cross_entropy(closeness(logits, self._means(labels) @ logits) * farther.square(), labels)

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        sets = self.memberships(layers.logits.detach(), labels)
        if not sets[0].shape[1]:
            return layers.logits.new_zeros(())
        general, specific = class_level_loss(layers.logits, sets), sample_level_loss(layers.logits, sets)
        return self.weight * ramp(progress) * (self.alpha * general + self.beta * specific)

    def memberships(self, embeddings: Tensor, labels: Tensor) -> list[Tensor]:
        """Those of the source, the pseudo-labelled target and both, for the classes that the target shows."""
        source, target = embeddings.tensor_split([len(labels)])
        kept = self._pseudo_labels(target, self._means(labels) @ source)
        of_source = F.pad(F.one_hot(labels, self.classes), (0, 0, 0, len(target)))
        of_target = F.pad(kept, (0, 0, len(source), 0))
        shown = kept.any(0)
        return [members[:, shown].to(embeddings.dtype) for members in (of_source, of_target, of_source + of_target)]

    @torch.no_grad()
    def on_train_end(self) -> None:
        """The prototypes to predict with: the finished network's, over as many rows as the source has, unjittered."""
        assert self.trainer.train_dataloader
        pairs, parts = self.trainer.train_dataloader.dataset, []
        self.eval()
        for step in range(min(math.ceil(pairs.sources / pairs.size), MOST_BATCHES)):
            rows, labels = self.trainer.strategy.batch_to_device(pairs[step])
            parts.append((labels, *self.embed_target(rows).tensor_split([len(labels)])))
        labels, source, target = map(torch.cat, zip(*parts, strict=True))
        kept, choice = self._pseudo_labels(target, self._means(labels) @ source), self.hparams["prototypes"]
        of_source = F.one_hot(labels, self.classes) * (~kept.any(0) | (choice != "target"))
        members = torch.cat([of_source, kept * (choice != "source")]).float()
        self.keep(prototypes=means(members) @ torch.cat([source, target]), kept=kept.float().mean(0))

    def conclude(self) -> None:
        super().conclude()
        self.tables["pseudo_labels"] = {"class_number": range(self.classes), "share_of_target": self.kept.tolist()}
        if unseen := int((self.kept == 0).sum()):
            self.remarks.append(f"{unseen} of the classes got no pseudo-label in the target")
        if (share := float(self.kept.sum())) < 0.5:
            self.remarks.append(f"it is confident of only {share:.0%} of the target, so do not rely on it")

    def _pseudo_labels(self, target: Tensor, prototypes: Tensor) -> Tensor:
        confidence, guesses = closeness(target, prototypes).softmax(1).max(1)
        return F.one_hot(guesses, self.classes) * (confidence > self.threshold)[:, None]

    def _means(self, labels: Tensor) -> Tensor:
        return means(F.one_hot(labels, self.classes).float())
