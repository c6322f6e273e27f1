"""The cache folder: where a thing goes, who may write it, and whether it will fit."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from study.errors import InputError
from study.files import cache_folder
from study.terminal import note


def place_for(shelf: str, origin: Path) -> Path:
    """The folder for one kind of thing that is derived from `origin`."""
    origin = origin.resolve()
    return cache_folder() / shelf / f"{origin.name}-{short_hash(origin)}"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for sole use of `path`. The lock dies with its process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock")
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        note(f"Waiting for another process to finish writing {path}")
        held = lock.acquire()
    with held:
        try:
            yield
        except OSError as error:
            if error.errno and not error.filename:  # a failed write() does not say where
                error.filename = str(path)
            raise


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{folder}: needs {needed / 1e6:,.0f} MB but the disk has {free / 1e6:,.0f} MB free; "
            "make room, or point TRANSFERABILITY_DATA at another disk"
        )


def short_hash(text: Path | str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
