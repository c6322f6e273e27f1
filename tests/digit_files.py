"""Small files in the published formats of MNIST, USPS and SVHN. Digit d is a bar that is turned d x 18 degrees."""

import bz2
import gzip
import struct

import numpy as np
from scipy.io import savemat

DIGITS = np.arange(40) % 10


def images(side):
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    angles, widths = np.pi / 10 * DIGITS[:, None, None], np.linspace(0.1, 0.3, len(DIGITS))[:, None, None]
    return (255 * (abs(x * np.sin(angles) - y * np.cos(angles)) < widths)).astype(np.uint8)


def write(folder, name, part):
    """Returns the file of images."""
    folder.mkdir(parents=True, exist_ok=True)
    if name == "mnist":
        prefix = "train" if part == "train" else "t10k"
        for kind, array in (("labels-idx1", DIGITS.astype(np.uint8)), ("images-idx3", images(28))):
            header = struct.pack(f">{array.ndim + 1}i", 0x800 + array.ndim, *array.shape)
            (file := folder / f"{prefix}-{kind}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    elif name == "usps":
        cells = (" ".join(f"{at}:{x / 127.5 - 1}" for at, x in enumerate(image.ravel(), 1)) for image in images(16))
        text = "".join(f"{digit + 1} {row}\n" for digit, row in zip(DIGITS, cells, strict=True))
        (file := folder / ("usps.bz2" if part == "train" else "usps.t.bz2")).write_bytes(bz2.compress(text.encode()))
    else:
        colour = np.repeat(images(32).transpose(1, 2, 0)[:, :, None], 3, axis=2)
        savemat(file := folder / f"{part}_32x32.mat", {"X": colour, "y": np.where(DIGITS, DIGITS, 10)[:, None]})
    return file
