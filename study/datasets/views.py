"""How a published model expects to be shown a picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from study.datasets.decode import decode
from study.errors import InputError
from study.recipe import Preprocessing


@dataclass(frozen=True, kw_only=True)
class View:
    """Scale the shorter side to `resize`, take the central `size` square, then normalise on the 0-1 scale."""

    size: int = 224
    resize: int = 256
    interpolation: str = "bilinear"
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)  # ImageNet's
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    def fit(self, image: Image.Image, side: int) -> Image.Image:
        """The picture's central square. At a `side` of `resize`, that leaves a margin for random crops."""
        shorter = min(image.size)
        left, top = (image.width - shorter) / 2, (image.height - shorter) / 2
        box = left, top, left + shorter, top + shorter
        return image.resize((side, side), Image.Resampling[self.interpolation.upper()], box)

    def load_all(self, paths: Iterable[Path]) -> tuple[list[np.ndarray], list[str]]:
        """The pictures that can be read, and a line for each one that cannot."""
        images, faults = [], []
        for path in paths:
            try:
                images.append(np.asarray(self.fit(decode(path), self.resize)))
            except InputError as error:
                faults.append(str(error))
        return images, faults

    def preprocessing(self, mirror: bool = False) -> Preprocessing:
        mean, std = (tuple(255 * value for value in values) for values in (self.mean, self.std))
        return Preprocessing(side=self.resize, crop=self.size, mirror=mirror, mean=mean, std=std)
