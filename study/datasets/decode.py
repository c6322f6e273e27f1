"""The one way that an image file becomes pixels."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from study.errors import InputError

MAX_PIXELS = 175_000_000
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "GIF", "PPM")
HEIC = (".heic", ".heif")  # listed, so that they are refused and not passed over
JPEG = (".jpg", ".jpeg", ".jpe", ".jfif")
SUFFIXES = (*JPEG, ".png", ".tif", ".tiff", ".bmp", ".webp", ".avif", ".gif", ".ppm", ".pgm", *HEIC)


class BrokenImagesError(InputError):
    """Names every image that could not be read."""

    def __init__(self, faults: list[str]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        return f"cannot read {len(self.faults):,} of the images: {'; '.join(self.faults)}"


def with_one_error[Given, Read](read: Callable[[Given], Read], sets: Iterable[Given]) -> list[Read]:
    """Read each set of images, even after a broken one, so that one error names the broken images of all."""
    results, faults = [], []
    for each in sets:
        try:
            results.append(read(each))
        except BrokenImagesError as error:
            faults += error.faults
    if faults:
        raise BrokenImagesError(list(dict.fromkeys(faults)))
    return results


def decode(path: Path | str) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit RGB, over white. Its content decides the format."""
    try:
        # Pillow warns of odd EXIF data, which does no harm, and of large images, for which there is a limit here.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
    except Image.DecompressionBombError:
        cause = f"more than {MAX_PIXELS:,} pixels"
    except UnidentifiedImageError:
        cause = "HEIC is not supported; convert it to JPEG" if str(path).lower().endswith(HEIC) else "not an image"
    except (OSError, ValueError, SyntaxError, EOFError) as error:  # Pillow's decoders raise all of these
        cause = getattr(error, "strerror", None) or str(error)
    raise InputError(f"{path}: {cause}")


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise ValueError("floating-point pixels, whose range is unknown")
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip at 255
        image = Image.fromarray((np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def squash(image: Image.Image, side: int) -> Image.Image:
    """Resize to a square, with antialiasing and no regard for the aspect ratio."""
    return image.resize((side, side), Image.Resampling.BILINEAR)
