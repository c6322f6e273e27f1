"""Where files go, and how they are written so that a crash never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """The folder for downloads and decoded images: `$TRANSFERABILITY_DATA`, else the user's cache folder."""
    return Path(os.environ.get("TRANSFERABILITY_DATA") or user_cache_path("transferability")).expanduser().absolute()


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
        draft.unlink(missing_ok=True)
