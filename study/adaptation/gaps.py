"""How far apart two domains lie in some space."""

from typing import TYPE_CHECKING

from torch import Tensor

from lightning_modules.linalg import sample
from lightning_modules.mmd import mmd2

if TYPE_CHECKING:
    from study.plots.domains import Embedding

SHOWN_ROWS = 1000  # of each domain, in the MMD and the picture


def gap(source: Tensor, target: Tensor) -> float:
    return max(float(mmd2(sample(source, SHOWN_ROWS), sample(target, SHOWN_ROWS))), 0)


def embedding_of(source: Tensor, labels: Tensor, target: Tensor) -> Embedding:
    from study.plots.domains import Embedding  # `rank-sources` draws nothing, and is spared matplotlib

    return Embedding(source.numpy(), labels.numpy(), target.numpy(), gap(source, target))
