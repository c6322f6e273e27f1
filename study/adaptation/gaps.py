"""How far apart two domains lie in some space."""

from torch import Tensor

from lightning_modules.mmd import mmd2
from study.plots.domains import Embedding


def embedding_of(source: Tensor, labels: Tensor, target: Tensor) -> Embedding:
    return Embedding(source.numpy(), labels.numpy(), target.numpy(), max(float(mmd2(source, target)), 0))
