"""Features or images, and labels, from a NumPy or MATLAB file."""

import math
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pymatreader import read_mat
from scipy.sparse import issparse

from study.adaptation.domain import Domain
from study.adaptation.encoding import FEWEST_PIXELS, pixel_range
from study.datasets.pictures import Pictures
from study.errors import InputError
from study.terminal import note

FEATURE_NAMES = ("x", "features", "fts", "feas", "fea", "data", "images")
LABEL_NAMES = ("label", "labels", "class", "y", "target", "gnd")
MAX_BYTES = 16_000_000_000


@dataclass(frozen=True, eq=False)
class Arrays:
    """A file's samples, which can be taken as features or, if they are squares of pixels, as images."""

    path: Path
    samples: np.ndarray
    labels: list[str] | None
    names: list[str] | None

    def domain(self) -> Domain:
        rows = np.ascontiguousarray(self.samples.reshape(len(self.samples), -1), np.float32)
        return Domain(self.path, rows, self.labels, self.names)

    def pictures(self) -> Pictures | None:
        images = _images(self.samples)
        return None if images is None else Pictures.of_array(self.path, images, self.labels, self.names)


def read_arrays(path: Path, label: str | None = None, features: int | None = None) -> Arrays:
    """The file's matrix, and its vectors of labels and of ids if it has them.

    `features` is how many the source has. With none, this is the source, and must hold any `label` that is named.
    """
    matlab = path.suffix.lower() == ".mat"
    arrays = _load_mat(path) if matlab else _load_npz(path)
    vectors = [name for name, array in arrays.items() if array.size > 1 and array.size in array.shape]
    matrices = [name for name, array in arrays.items() if array.ndim > 1 and array.dtype.kind in "biuf"]
    matrices = [name for name in matrices if name not in vectors] or matrices
    if not (found := matrices[0] if len(matrices) == 1 else _named(matrices, FEATURE_NAMES)):
        held = ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "nothing"
        raise InputError(f"{path}: holds {held}; it needs one matrix of features, or one named X")
    rows = arrays.pop(found)

    fitting = [name for name in vectors if name in arrays and arrays[name].size == len(rows)]
    ids = [name for name in fitting if len(np.unique(arrays[name])) == len(rows)]
    chosen = label if label in arrays else _named(list(arrays), [label.lower()] if label else [])
    if label and not chosen and not features:
        raise InputError(f"{path}: no array named {label}, as --label says")
    chosen = chosen or _named(list(arrays), LABEL_NAMES)
    if not chosen and len(others := [name for name in fitting if name not in ids]) == 1:
        chosen = others[0]
        note(f"{path}: taking the labels from {chosen}; name another array with --label")
    labels = _labels(arrays[chosen], f"{path}, {chosen}") if chosen else None
    if labels and len(labels) != len(rows):
        if len(labels) != rows.shape[-1]:
            raise InputError(f"{path}: {found} has {len(rows)} rows, but {chosen} has {len(labels)}")
        rows, ids = np.moveaxis(rows, -1, 0), []  # MATLAB's habit: a sample in each column
    elif matlab and not labels and math.prod(rows.shape[:-1]) == features != math.prod(rows.shape[1:]):
        rows, ids = np.moveaxis(rows, -1, 0), []
    if not rows.size:
        raise InputError(f"{path}: {found} is empty")
    shape, rows = rows.shape, rows.reshape(len(rows), -1)
    if rows.dtype.kind == "f" and not -1e30 < float(rows.min()) <= float(rows.max()) < 1e30:
        row, column = np.argwhere(~(np.abs(rows) < np.float64(1e30)))[0]
        raise InputError(f"{path}, {found}[{row}, {column}]: {rows[row, column]} is not a usable number")
    names = (_labels(arrays[name], name) for name in ids if name != chosen and arrays[name].dtype.kind in "iuSU")
    return Arrays(path, rows.reshape(shape), labels, next(names, None))


def _images(samples: np.ndarray) -> np.ndarray | None:
    """The samples as bytes with any colours last, if they are squares of pixels."""
    match samples.shape[1:]:
        case (height, width) | (height, width, 1) | (1, height, width):
            images = samples.reshape(-1, height, width)
        case (height, width, 3):
            images = samples
        case (3, height, width):
            images = np.moveaxis(samples, 1, 3)
        case _:
            return None
    if height != width or height * width < FEWEST_PIXELS:
        return None
    if samples.dtype != np.uint8:
        if not (ends := pixel_range(samples.reshape(len(samples), -1))):
            return None
        images = np.rint((images.astype(np.float32) - ends[0]) * (255 / (ends[1] - ends[0])))
    return np.ascontiguousarray(images, np.uint8)


def _named(names: Sequence[str], likely: Sequence[str]) -> str | None:
    return next((name for wanted in likely for name in names if name.lower() == wanted), None)


def _labels(array: np.ndarray, where: str) -> list[str]:
    array = np.atleast_1d(array.squeeze())
    if array.ndim == 2 and array.dtype.kind in "biuf" and np.isin(array, (0, 1)).all() and (array.sum(1) == 1).all():
        array = array.argmax(1)
    if array.ndim != 1:
        raise InputError(f"{where}: has the shape {array.shape}, not one label for each row")
    if array.dtype.kind == "f":
        return ["" if math.isnan(value) else str(value).removesuffix(".0") for value in array]
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value).strip() for value in array]


def _load_npz(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as packed:
            _require_room(path, sum(member.file_size for member in packed.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except InputError, PermissionError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have their own
        cause = "holds Python objects, so it was not opened" if "pickle" in str(error) else "is not a whole .npz file"
        raise InputError(f"{path}: {cause}") from None


def _load_mat(path: Path) -> dict[str, np.ndarray]:
    _require_room(path, path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore"):
            variables = read_mat(path)
    except PermissionError:
        raise
    except Exception:  # SciPy's and h5py's readers fail in many ways
        raise InputError(f"{path}: is not a whole MATLAB file") from None
    arrays = {}
    for name, value in variables.items():
        if issparse(value):
            _require_room(path, 4 * math.prod(value.shape))
            arrays[name] = value.astype(np.float32).toarray()
        elif isinstance(value, np.ndarray) or (isinstance(value, list) and all(map(np.isscalar, value))):
            arrays[name] = np.asarray(value)
    return {name: array for name, array in arrays.items() if not name.startswith("__")}


def _require_room(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: unpacks to {size / 1e9:.0f} GB, and the limit is {MAX_BYTES / 1e9:.0f} GB")
