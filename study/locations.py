"""The paths that the commands are given."""

from pathlib import Path
from typing import overload

from study.errors import InputError

Location = str | Path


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
