"""MNIST, USPS and SVHN as they are published, read by torchvision. Files are known by their names."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from study.datasets.download import download
from study.errors import InputError

FILES = {
    "mnist": {"train": "train-images-idx3-ubyte", "test": "t10k-images-idx3-ubyte"},
    "usps": {"train": "usps.bz2", "test": "usps.t.bz2"},
    "svhn": {"train": "train_32x32.mat", "test": "test_32x32.mat"},
}


def digit_set(file: Path) -> tuple[str, str] | None:
    """The set and the part that a file's name stands for."""
    stem = file.name.removesuffix(".gz")
    return next(((name, part) for name, parts in FILES.items() for part in parts if parts[part] == stem), None)


def find_digits(folder: Path, name: str, part: str) -> Path | None:
    """That part's file, at any depth. Fashion-MNIST and others use MNIST's file names, so the folder's may decide."""
    files = sorted(file for file in folder.rglob(f"{FILES[name][part]}*") if digit_set(file) and file.is_file())
    files = [file for file in files if name in map(str.lower, file.relative_to(folder).parts)] or files
    if len({file.parent for file in files}) > 1:
        raise InputError(f"{folder}: {name.upper()} could be in {files[0].parent} or {files[-1].parent}; keep one")
    return files[0] if files else None


def download_digits(name: str, part: str) -> Path:
    """MNIST or USPS, from the addresses and with the checksums that torchvision has for them."""
    from torchvision.datasets import MNIST, USPS

    if name == "usps":
        url, _, md5 = USPS.split_list[part]
        return download(url, md5)
    images = Path(f"{FILES[name][part]}.gz")
    files = [download(MNIST.mirrors[0] + file.name, dict(MNIST.resources)[file.name]) for file in _with_labels(images)]
    return files[0]


def read_digits(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """The images, as uint8 (N, H, W) or (N, H, W, 3), and the digit that each shows."""
    from torchvision.datasets import SVHN, USPS

    name, part = digit_set(file) or ("", "")
    try:
        if name == "usps":
            usps = USPS(file.parent, train=part == "train")
            images, labels = usps.data, np.array(usps.targets)
        elif name == "svhn":
            svhn = SVHN(file.parent, split=part)  # which checks the published checksum
            images, labels = svhn.data.transpose(0, 2, 3, 1), svhn.labels
        else:
            images, labels = _read_mnist(file)
        if not len(images) == len(labels) > 0:
            raise ValueError
    except InputError, PermissionError:
        raise
    except Exception:  # the readers and decompressors fail in many ways
        raise InputError(f"{file}: is not {name.upper()}'s {part} file as published, or is cut short") from None
    return np.ascontiguousarray(images), labels


def _with_labels(images: Path) -> list[Path]:
    return [images, images.with_name(images.name.replace("images-idx3", "labels-idx1"))]


def _read_mnist(file: Path) -> tuple[np.ndarray, np.ndarray]:
    from torchvision.datasets.mnist import read_image_file, read_label_file
    from torchvision.datasets.utils import extract_archive

    images, labels = _with_labels(file)
    if not labels.is_file():
        raise InputError(f"{file}: its labels, {labels.name}, are not beside it")
    with TemporaryDirectory() as folder:
        if file.suffix == ".gz":
            images, labels = (Path(extract_archive(each, folder)) for each in (images, labels))
        return read_image_file(str(images)).numpy(), read_label_file(str(labels)).numpy()
