"""The format of the image cache, and the handle that reads it.

A cached list of images is a folder of three files:

- `pixels`: the images end to end, as raw uint8 or as JPEG;
- `index`: a `RECORD` for each image;
- `state.npz`: how many images are safely on disk, and the sum of their pixels.
"""

import io
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

VERSION = 1  # raise it when the format, the decoding or the resizing changes
PIXELS, INDEX, STATE = "pixels", "index", "state.npz"
RECORD = np.dtype([("start", "<i8"), ("stop", "<i8"), ("label", "<i8"), ("digest", "<u8")])


@dataclass(frozen=True)
class Images:
    """A read-only handle on a cached list of images. It opens its files on first use and pickles without them."""

    folder: Path
    count: int
    shape: tuple[int, int, int]
    compressed: bool

    def __len__(self) -> int:
        return self.count

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), astuple(self)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each image's index into the data set's classes."""
        return self._index["label"]

    @cached_property
    def digests(self) -> np.ndarray:
        """A uint64 for each image that depends on its pixels alone, as they were before resizing."""
        return self._index["digest"]

    @property
    def mean_image(self) -> np.ndarray:
        """The mean over the list: float32 (H, W, C), from 0 to 255."""
        with np.load(self.folder / STATE) as state:
            return (state["total"] / self.count).astype(np.float32)

    def read(self, indices: np.ndarray) -> np.ndarray:
        """The images at `indices`, as a new uint8 array (N, H, W, C)."""
        if not self.compressed:
            return self._pixels.reshape(self.count, *self.shape).take(indices, axis=0)
        batch = np.empty((len(indices), *self.shape), np.uint8)
        for image, record in zip(batch, self._index[indices], strict=True):
            jpeg = io.BytesIO(self._pixels[record["start"] : record["stop"]].data)
            image[:] = np.asarray(Image.open(jpeg, formats=["JPEG"])).reshape(self.shape)
        return batch

    @cached_property
    def _index(self) -> np.ndarray:
        return np.asarray(np.memmap(self.folder / INDEX, RECORD, "r", shape=self.count))

    @cached_property
    def _pixels(self) -> np.ndarray:
        status = (self.folder / PIXELS).stat()
        return _mapped(self.folder / PIXELS, status.st_ino, status.st_size)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Cached training and validation images of the same classes."""

    name: str
    classes: tuple[str, ...]  # sorted
    kinds: tuple[str, ...]  # each class's side of the dissimilar split; empty if it has none
    train: Images
    val: Images


@lru_cache(maxsize=4)
def _mapped(path: Path, *version: int) -> np.ndarray:
    """A worker keeps its mapping from one run to the next, as a new one would fault every page in again."""
    return np.asarray(np.memmap(path, np.uint8, "r"))
