"""Turns a domain's rows into features of one scale. No label has any part in it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_modules.linalg import sample
from study.errors import InputError

SAMPLED_ROWS = 10_000  # of each domain
TAIL = 0.05
TOPICS = 200
PIXEL_RANGES = ((0, 1), (-1, 1), (0, 255))
FEWEST_PIXELS = 64


class Scaler(NamedTuple):
    """Divides each column by the span of its middle 90%, and clips it one such span further out on each side.

    That evens out units and tames outliers. Unlike a z-score, it does not blow up pixels that are nearly always dark.
    """

    middle: Tensor
    span: Tensor

    @classmethod
    def of(cls, domains: Sequence[np.ndarray]) -> Self:
        parts = [sample(torch.from_numpy(each), SAMPLED_ROWS).numpy() for each in domains]
        low, _, high = _spread(pooled := np.concatenate(parts))
        for part in parts:
            if 1 / TAIL <= len(part) <= 2 * TAIL * len(pooled):  # most of it could lie in a tail, and be clipped flat
                own_low, median, own_high = _spread(part)
                low, high = torch.where(median < low, own_low, low), torch.where(median > high, own_high, high)
        return cls((low + high) / 2, torch.where(high > low, high - low, torch.inf))

    def __call__(self, rows: np.ndarray) -> Tensor:
        return (torch.from_numpy(rows) - self.middle).div_(self.span).clamp_(-1.5, 1.5)


def _spread(rows: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    """For each column, the start of its middle 90%, its median, and the end."""
    ordered, tail = torch.from_numpy(np.sort(rows.T)), int(TAIL * len(rows))
    flat = ordered[:, tail] == ordered[:, -1 - tail]  # a rare mark: its whole range counts
    low, high = (torch.where(flat, ordered[:, end], ordered[:, cut]) for end, cut in ((0, tail), (-1, -1 - tail)))
    return low, ordered[:, len(rows) // 2], high


class Topics(NamedTuple):
    """Latent semantic analysis: TF-IDF rows on their top singular vectors, at unit length."""

    terms: list[str]
    idf: Tensor
    topics: Tensor

    @classmethod
    def of(cls, domains: Sequence[np.ndarray]) -> Self:
        from sklearn.utils.extmath import randomized_svd

        from lightning_modules.source_free.vocabulary import Vocabulary

        try:
            vocabulary, rows = Vocabulary.of([text for texts in domains for text in texts])
        except ValueError as error:
            raise InputError(f"--target and its sources: {error}") from None
        topics = randomized_svd(rows.astype(np.float32), min(TOPICS, *rows.shape), n_iter=4, random_state=0)[2]
        return cls(*vocabulary, torch.from_numpy(topics.T).half())  # half, as every model carries them

    def __call__(self, texts: np.ndarray) -> Tensor:
        from lightning_modules.source_free.vocabulary import Vocabulary

        rows = Vocabulary(self.terms, self.idf).rows(texts.tolist()).astype(np.float32)
        return F.normalize(torch.from_numpy(rows @ self.topics.float().numpy()))


Encoder = Scaler | Topics


def encoder_for(*domains: np.ndarray) -> Encoder:
    return (Topics if domains[0].dtype == object else Scaler).of(domains)


def restore_encoder(state: dict[str, Any]) -> Encoder:
    return (Topics if "topics" in state else Scaler)(**state)


def pixel_range(rows: np.ndarray) -> tuple[int, int] | None:
    """Which of the usual ranges the rows fill, if they look like pixels."""
    if rows.dtype == object or rows.shape[1] < FEWEST_PIXELS:
        return None
    least, most = rows.min(), rows.max()
    for low, high in PIXEL_RANGES:
        margin = (high - low) / 10
        if low <= least <= low + margin and high - margin <= most <= high:
            return (low, high) if (rows[:SAMPLED_ROWS].max(0) > (low + high) / 2).mean() > 0.25 else None
    return None


def in_range_of(rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`rows` in the range of `other`, if both are pixels and their ranges differ."""
    have, want = pixel_range(rows), pixel_range(other)
    if not have or not want or have == want:
        return rows
    return (rows - have[0]) * ((want[1] - want[0]) / (have[1] - have[0])) + want[0]
