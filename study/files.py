"""Where files go, and how they are written so that a crash never leaves half of one."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from study.errors import InputError
from study.locations import cache_folder
from study.terminal import note


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write to. It takes the place of `path`, whole, only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a failed write() does not say to which file
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # a read-only disk refuses even when there is no draft
            draft.unlink()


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


def require_space(folder: Path, needed: int, remedy: str = "point TRANSFERABILITY_DATA at another disk") -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{folder}: needs {needed / 1e6:,.0f} MB but the disk has {free / 1e6:,.0f} MB free; make room, or {remedy}"
        )


def place_for(shelf: str, origin: Path) -> Path:
    """The folder for one kind of thing that is derived from `origin`."""
    origin = origin.resolve()
    return cache_folder() / shelf / f"{origin.name}-{short_hash(origin)}"


def short_hash(text: Path | str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
