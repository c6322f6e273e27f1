"""A deep method's two-domain batches, from the image cache."""

from collections.abc import Sequence

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from lightning_modules.deep import Deep
from study.datasets.augment import Draw, central, shown
from study.datasets.tasks import Selection
from study.datasets.views import View


class PairData(LightningDataModule):
    """Central crops, which the method jitters itself. The sources count as one list, end to end."""

    def __init__(
        self, method: Deep, sources: Sequence[Selection], target: Selection, view: View, examples: int
    ) -> None:
        super().__init__()
        self.method, self.sources, self.target, self.view = method, sources, target, view
        self.examples = examples
        self.labels = np.concatenate([source.labels for source in sources]).astype(np.int64)

    def train_dataloader(self) -> DataLoader:
        return self.method.loader(self.labels, len(self.target), self.read, self.examples)

    def read(self, sources: np.ndarray, targets: np.ndarray) -> Draw:
        pixels = np.concatenate([pixels_at(self.sources, sources), pixels_at([self.target], targets)])
        return central(pixels, self.view)._replace(labels=torch.from_numpy(self.labels[sources]))

    def on_after_batch_transfer(self, batch: Draw, dataloader_idx: int) -> tuple[Tensor, Tensor]:
        return shown(batch, self.view), batch.labels


def pixels_at(parts: Sequence[Selection], positions: np.ndarray) -> np.ndarray:
    """The images at `positions` of the parts laid end to end."""
    pixels, start = np.empty((len(positions), *parts[0].images.shape), np.uint8), 0
    for part in parts:
        here = (start <= positions) & (positions < start + len(part))
        pixels[here] = part.images.read(part.indices[positions[here] - start])
        start += len(part)
    return pixels
