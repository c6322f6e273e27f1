"""Fills the image cache: each image is decoded once, and an interrupted build carries on where it stopped."""

import hashlib
import io
import math
import os
import shutil
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from study.datasets.cache import INDEX, PIXELS, RECORD, STATE, VERSION, Images
from study.datasets.decode import BrokenImagesError, decode, squash, with_one_error
from study.datasets.listing import Listing
from study.errors import InputError
from study.files import locked, place_for, replacing, require_space, short_hash
from study.processes import ordered_map
from study.terminal import progress

CHUNK = 256
POOL_FROM = 1000  # images; for fewer, starting workers is not worth the wait
SECONDS_BETWEEN_SAVES = 5
JPEG_QUALITY = 95
JPEG_SHARE = 0.25  # of the raw size: an estimate for photographs


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """Images to cache: `load(items[i])` is the picture whose class is `labels[i]`."""

    origin: Path  # a new cache of the same origin replaces the old one
    stamp: str  # changes whenever the images or labels do
    items: np.ndarray
    labels: np.ndarray
    load: Callable[[Any], Image.Image]
    channels: int
    fit: Callable[[Image.Image, int], Image.Image] = squash  # makes it a square of the given side
    fit_name: str = ""  # tells the caches of other fits apart

    @classmethod
    def from_listing(cls, listing: Listing) -> Self:
        return cls(
            origin=listing.folder,
            stamp=listing.stamp,
            items=listing.names,
            labels=listing.labels,
            load=partial(_load_file, listing.folder),
            channels=3,
        )


@dataclass
class _Chunk:
    """Consecutive images as they will be stored, and a line for each one that could not be read."""

    total: np.ndarray
    blobs: list[bytes] = field(default_factory=list)
    digests: list[int] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def cached(sources: Iterable[Source], side: int, *, compressed: bool = False, jobs: int = 1) -> list[Images]:
    """Each source's images at `side` x `side`, decoded now only if the cache lacks them."""

    def opened(source: Source) -> Images:
        shelf = f"images-{side}-{'jpeg' if compressed else 'raw'}{source.fit_name}"
        folder = place_for(shelf, source.origin) / short_hash(f"{VERSION} {source.stamp}")
        images = Images(folder, len(source.labels), (side, side, source.channels), compressed)
        if _saved(images)[0] < len(images):
            with locked(folder.parent):
                _build(images, source, jobs)
        return images

    return with_one_error(opened, sources)


def _saved(images: Images) -> tuple[int, int, np.ndarray]:
    """The number of images on disk, their bytes and their sum: all zero if any file is missing or cut short."""
    try:
        with (images.folder / STATE).open("rb") as file, np.load(file) as state:
            done, size, total = int(state["done"]), int(state["size"]), state["total"]
        lengths = {PIXELS: size, INDEX: done * RECORD.itemsize}
        if all((images.folder / name).stat().st_size >= length for name, length in lengths.items()):
            return done, size, total
    except FileNotFoundError, EOFError, ValueError, BadZipFile:
        pass
    return 0, 0, np.zeros(images.shape, np.int64)


def _build(images: Images, source: Source, jobs: int) -> None:
    done, size, total = _saved(images)
    if done == len(images):  # another process built it while this one waited
        return
    if not done:  # start clean: drop a damaged cache, and those of this origin's earlier states
        shutil.rmtree(images.folder.parent, ignore_errors=True)
        images.folder.mkdir(parents=True, exist_ok=True)
    share = JPEG_SHARE if images.compressed else 1
    require_space(images.folder, int((len(images) - done) * (share * math.prod(images.shape) + RECORD.itemsize)))
    with (
        (images.folder / PIXELS).open("ab") as pixels,
        (images.folder / INDEX).open("ab") as index,
        closing(_sound_chunks(images, source, done, jobs)) as chunks,
    ):
        pixels.truncate(size)  # drop what was written after the last save
        index.truncate(done * RECORD.itemsize)
        saved_at = time.monotonic()
        for chunk in chunks:
            edges = np.cumsum([size, *map(len, chunk.blobs)])
            records = np.empty(len(chunk.blobs), RECORD)
            records["start"], records["stop"] = edges[:-1], edges[1:]
            records["label"], records["digest"] = source.labels[done : done + len(records)], chunk.digests
            pixels.writelines(chunk.blobs)
            index.write(records.tobytes())
            done, size, total = done + len(records), int(edges[-1]), total + chunk.total
            if done == len(images) or time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                for file in (pixels, index):
                    file.flush()
                    os.fsync(file.fileno())
                with replacing(images.folder / STATE) as draft:
                    np.savez(draft, done=done, size=size, total=total)
                saved_at = time.monotonic()


def _sound_chunks(images: Images, source: Source, first: int, jobs: int) -> Generator[_Chunk]:
    """The images from `first` on. After a broken one the rest are only checked, so that one error names them all."""
    starts = range(first, len(images), CHUNK)
    batches = (source.items[start : start + CHUNK] for start in starts)
    work = partial(_encode, source.load, source.fit, images)
    faults: list[str] = []
    with (
        closing(ordered_map(work, batches, jobs if len(images) - first >= POOL_FROM else 1)) as chunks,
        progress(f"Caching {len(images):,} images from {source.origin.name}", len(images)) as update,
    ):
        for start, chunk in zip(starts, chunks, strict=True):
            faults += chunk.faults
            if not faults:
                yield chunk
            update(min(start + CHUNK, len(images)))
    if faults:
        raise BrokenImagesError(faults)


def _encode(
    load: Callable[..., Image.Image], fit: Callable[..., Image.Image], images: Images, items: np.ndarray
) -> _Chunk:
    chunk = _Chunk(total=np.zeros(images.shape, np.int32))
    for item in items:
        try:
            original = load(item)
        except InputError as error:
            chunk.faults.append(str(error))
            continue
        image = fit(original, images.shape[0])
        raw = image.tobytes()
        chunk.blobs.append(_jpeg(image) if images.compressed else raw)
        chunk.digests.append(int.from_bytes(hashlib.sha256(original.tobytes()).digest()[:8]))
        chunk.total += np.frombuffer(raw, np.uint8).reshape(images.shape)
    return chunk


def _jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4", comment=b"")
    return buffer.getvalue()


def _load_file(folder: Path, name: bytes) -> Image.Image:
    return decode(f"{folder}{os.sep}{os.fsdecode(name)}")
