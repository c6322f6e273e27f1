"""Batches as a function of the step. There is no sampler state to save, so a run resumes anywhere."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from lightning_modules.draws import epochs_slice, seed_of
from study.datasets.augment import Draw, prepare
from study.datasets.cache import Images
from study.datasets.tasks import Selection, Task
from study.recipe import Recipe


class Batches(Dataset[Draw]):
    """Every image once, in order, with the central crop."""

    def __init__(self, selection: Selection, recipe: Recipe, resident: Tensor | None = None) -> None:
        self.selection, self.size, self.preprocessing = selection, recipe.batch_size, recipe.preprocessing
        self.margin = self.preprocessing.side - self.preprocessing.crop
        self.resident = resident

    def __len__(self) -> int:
        return math.ceil(len(self.selection) / self.size)

    def __getitem__(self, step: int) -> Draw:
        positions, corners, mirrored = self.choose(step)
        batch = self.selection[positions]
        if self.resident is None:
            pixels = torch.from_numpy(batch.images.read(batch.indices))
        else:
            pixels = self.resident[torch.from_numpy(batch.indices).to(self.resident.device, non_blocking=True)]
        return Draw(pixels, torch.from_numpy(batch.labels).long(), torch.from_numpy(corners), mirrored)

    def choose(self, step: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The images of a batch, the corners of their crops, and how many of them to mirror."""
        positions = np.arange(step * self.size, min((step + 1) * self.size, len(self.selection)))
        return positions, np.full((len(positions), 2), self.margin // 2), 0


class TrainingBatches(Batches):
    """Shuffled epochs laid end to end and cut into full batches, so no batch is short however few the images."""

    def __init__(self, selection: Selection, recipe: Recipe, order: object, resident: Tensor | None = None) -> None:
        super().__init__(selection, recipe, resident)
        self.steps = recipe.solver.steps
        self.seed = seed_of(order)

    def __len__(self) -> int:
        return self.steps

    def choose(self, step: int) -> tuple[np.ndarray, np.ndarray, int]:
        positions = epochs_slice(self.seed, len(self.selection), step * self.size, (step + 1) * self.size)
        random = np.random.default_rng([self.seed, 1, step])
        corners = random.integers(self.margin + 1, size=(self.size, 2))
        mirrored = int(random.binomial(self.size, 0.5)) if self.preprocessing.mirror else 0
        return positions, corners, mirrored


class TaskData(LightningDataModule):
    """A task's batches from `first_step` on. All modules that are given the same `order` see the same ones.

    Raw images that fit on a GPU stay there. Compressed ones are decoded by `decoders` processes.
    """

    def __init__(
        self, task: Task, recipe: Recipe, order: object, device: torch.device, first_step: int = 0, decoders: int = 0
    ) -> None:
        super().__init__()
        self.task, self.recipe, self.order, self.device = task, recipe, order, device
        self.first_step = first_step
        self.decoders = decoders if task.train.images.compressed else 0
        mean, std = recipe.preprocessing.mean, recipe.preprocessing.std
        self.mean = torch.tensor(mean or task.train.images.mean_image, device=device)
        self.std = torch.tensor(std, device=device)

    def train_dataloader(self) -> DataLoader:
        train = self.task.train
        batches = TrainingBatches(train, self.recipe, self.order, _resident(train.images, self.device))
        return self._loader(batches, range(self.first_step, len(batches)))

    def predict_dataloader(self) -> DataLoader:
        batches = Batches(self.task.val, self.recipe, _resident(self.task.val.images, self.device))
        return self._loader(batches, range(len(batches)))

    def on_after_batch_transfer(self, batch: Draw, dataloader_idx: int) -> tuple[Tensor, Tensor]:
        images = prepare(batch, self.recipe.preprocessing.crop, self.mean, self.std)
        return images.bfloat16() if self.recipe.precision == "bf16" else images, batch.labels

    def _loader(self, batches: Batches, steps: Sequence[int]) -> DataLoader:
        return DataLoader(
            batches,
            batch_size=None,
            sampler=steps,
            num_workers=self.decoders,
            multiprocessing_context="spawn" if self.decoders else None,  # a process that holds CUDA cannot fork safely
            pin_memory=self.device.type == "cuda" and batches.resident is None,
        )


@lru_cache(maxsize=2)  # the training and the validation images, from one run to the next
def _resident(images: Images, device: torch.device) -> Tensor | None:
    """All of `images` on the GPU, if they leave most of its memory free."""
    if device.type != "cuda" or images.compressed:
        return None
    if len(images) * math.prod(images.shape) > torch.cuda.mem_get_info(device)[0] / 4:
        return None
    return torch.from_numpy(images.read(np.arange(len(images)))).to(device)
