"""The paths that the commands are given, and the cache folder."""

import os
from pathlib import Path
from typing import overload

from platformdirs import user_cache_path

from study.errors import InputError

Location = str | Path


def cache_folder() -> Path:
    """The folder for downloads and decoded images: `$TRANSFERABILITY_DATA`, else the user's cache folder."""
    return Path(os.environ.get("TRANSFERABILITY_DATA") or user_cache_path("transferability")).expanduser().absolute()


def as_path(location: Location) -> Path:
    return Path(location).expanduser()


@overload
def existing(location: Location) -> Path: ...
@overload
def existing(location: None) -> None: ...
def existing(location: Location | None) -> Path | None:
    if location is not None and not (location and as_path(location).exists()):
        raise InputError(f"{location}: no such file or folder")
    return None if location is None else as_path(location)
