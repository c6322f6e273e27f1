"""How a published model expects to be shown a picture."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from study.datasets.builder import Source, cached
from study.datasets.cache import Images
from study.errors import InputError
from study.recipe import Preprocessing

PIXELS_A_BATCH = 16 * 224**2


@dataclass(frozen=True, kw_only=True)
class View:
    """Scale the shorter side to `resize`, take the central `size` square, then normalise on the 0-1 scale."""

    size: int = 224
    resize: int = 256
    squash: bool = False  # scale both sides to `resize`, and so keep the whole picture
    interpolation: str = "bilinear"
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)  # ImageNet's
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of what the network takes. A view with one mean is grey."""
        return len(self.mean), self.size, self.size

    @property
    def batch_size(self) -> int:
        """How many images to score at a time."""
        return min(max(PIXELS_A_BATCH // self.size**2, 1), 256)

    def fit(self, image: Image.Image, side: int) -> Image.Image:
        """The picture as a square. At a `side` of `resize`, that leaves a margin for random crops."""
        shorter = min(image.size)
        left, top = (image.width - shorter) / 2, (image.height - shorter) / 2
        box = None if self.squash else (left, top, left + shorter, top + shorter)
        square = image.resize((side, side), Image.Resampling[self.interpolation.upper()], box)
        return square.convert("L" if self.shape[0] == 1 else "RGB")

    def cached(self, source: Source, jobs: int) -> Images:
        shape = "squashed" if self.squash else "centre"
        name = f"{source.fit_name}-{shape}-{self.interpolation}{'-grey' * (self.shape[0] == 1)}"
        return cached([replace(source, channels=self.shape[0], fit=self.fit, fit_name=name)], self.resize, jobs=jobs)[0]

    def load_all(self, load: Callable[[Any], Image.Image], items: Iterable[Any]) -> tuple[list[np.ndarray], list[str]]:
        """The pictures that can be read, and a line for each one that cannot."""
        images, faults = [], []
        for item in items:
            try:
                images.append(np.atleast_3d(np.asarray(self.fit(load(item), self.resize))))
            except InputError as error:
                faults.append(str(error))
        return images, faults

    def preprocessing(self, mirror: bool = False) -> Preprocessing:
        mean, std = (tuple(255 * value for value in values) for values in (self.mean, self.std))
        return Preprocessing(side=self.resize, crop=self.size, mirror=mirror, mean=mean, std=std)
