"""Entries of the cache folder: where each lies, who may write it, and whether it will fit."""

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


def entry_for(shelf: str, origin: Path, stamp: str) -> Path:
    """The folder for what is derived from `origin` while it is in the state that `stamp` describes."""
    return cache_folder() / shelf / f"{origin.name}-{_short_hash(origin.resolve())}" / _short_hash(stamp)


@contextmanager
def writing(entry: Path) -> Iterator[None]:
    """Be the only process that writes `entry`, and delete the entries for earlier states of its origin."""
    with locked(entry.parent):
        entry.mkdir(parents=True, exist_ok=True)
        for superseded in set(entry.parent.iterdir()) - {entry}:
            shutil.rmtree(superseded, ignore_errors=True)  # a network drive keeps files that others have open
        yield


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
        yield


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{folder}: needs {needed / 1e6:,.0f} MB but the disk has {free / 1e6:,.0f} MB free; "
            "make room, or point TRANSFERABILITY_DATA at another disk"
        )


def _short_hash(text: Path | str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
