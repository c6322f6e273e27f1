"""Downloads that are kept only once their checksum is right."""

import hashlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from study.errors import InputError
from study.files import locked, replacing, require_space
from study.locations import cache_folder
from study.terminal import progress

TIMEOUT_SECONDS = 30


def download(url: str, md5: str) -> Path:
    """The file at `url`, fetched unless the cache folder has a sound copy."""
    path = cache_folder() / "downloads" / url.rpartition("/")[2]
    with locked(path):
        if path.is_file() and _md5(path) == md5:
            return path
        for leftover in path.parent.glob(f".*-{path.name}"):  # the draft of a download that was killed
            leftover.unlink()
        with replacing(path) as draft:
            with draft.open("wb") as file:
                file.writelines(_fetch(url, path))
            if _md5(draft) != md5:
                raise _failure(url, path, "what arrived has the wrong checksum")
    return path


def _fetch(url: str, path: Path) -> Iterator[bytes]:
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            size, received = response.length, 0
            require_space(path.parent, size or 0)
            with progress(f"Downloading {path.name}", size) as update:
                while block := response.read(1 << 18):
                    received += len(block)
                    update(received)
                    yield block
    except (OSError, HTTPException) as error:
        raise _failure(url, path, str(getattr(error, "reason", error))) from error
    if size and received < size:
        raise _failure(url, path, f"cut off at {received / size:.0%}")


def _failure(url: str, path: Path, cause: str) -> InputError:
    return InputError(f"{url}: download failed ({cause}); run again, or put a copy at {path}")


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
