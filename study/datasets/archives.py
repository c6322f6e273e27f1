"""Zip and tar archives, unpacked once into the cache folder."""

import os
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from study.errors import InputError
from study.files import locked, place_for, require_space
from study.terminal import progress

VERSION = 1
MAX_BYTES = 50_000_000_000
MAX_FILES = 2_000_000

Member = tuple[str, int, IO[bytes]]  # name, size and content


def as_folder(data: Path) -> Path:
    """`data` itself if it is a folder, else the folder that holds the archive's files."""
    if data.is_dir():
        return data
    if not data.is_file():
        raise InputError(f"{data}: no such folder or archive")
    place = place_for("unpacked", data)
    if not _is_unpacked(data, place):
        with locked(place):
            if not _is_unpacked(data, place):
                _unpack(data, place)
    return place / "files"


def _receipt(archive: Path, place: Path) -> str:
    """Changes with the archive, and when unpacked files vanish, as they do where scratch disks are purged."""
    status = archive.stat()
    files = sum(len(names) for _, _, names in os.walk(place / "files"))
    return f"version {VERSION}: {files} files from {status.st_size} bytes written at {status.st_mtime_ns}"


def _is_unpacked(archive: Path, place: Path) -> bool:
    return (place / "receipt").is_file() and (place / "receipt").read_text() == _receipt(archive, place)


def _unpack(archive: Path, place: Path) -> None:
    shutil.rmtree(place, ignore_errors=True)
    (place / "files").mkdir(parents=True, exist_ok=True)
    try:
        require_space(place, archive.stat().st_size)
        _extract(archive, place / "files")
    except BaseException:
        shutil.rmtree(place, ignore_errors=True)
        raise
    (place / "receipt").write_text(_receipt(archive, place))


def _extract(archive: Path, folder: Path) -> None:
    """Write plain files only, and only below `folder`."""
    made, total = {folder}, 0
    try:
        with archive.open("rb") as packed, progress(f"Unpacking {archive.name}", archive.stat().st_size) as update:
            members = _zip_members if packed.peek(4).startswith(b"PK\x03\x04") else _tar_members
            for count, (name, size, content) in enumerate(members(archive, packed), start=1):
                _require_within_limits(archive, total := total + size, count)
                inner = PureWindowsPath(name)  # knows both separators, and drives
                if inner.anchor or ".." in inner.parts:
                    raise InputError(f"{archive}: {name!r} points outside the archive")
                target = folder.joinpath(*inner.parts)
                if target.parent not in made:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    made.add(target.parent)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if count % 256 == 0:
                    update(packed.tell())
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own, and a Python may lack some of them
        if isinstance(error, OSError) and error.errno:  # the disk's fault; those of gzip and bz2 have no number
            raise
        raise InputError(f"{archive}: not a whole zip or tar archive") from error


def _zip_members(archive: Path, packed: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(packed) as zipped:
        files = [info for info in zipped.infolist() if not info.is_dir()]
        _require_within_limits(archive, sum(info.file_size for info in files), len(files))  # a tar has no such list
        for info in files:
            try:
                content = zipped.open(info)
            except RuntimeError as error:
                raise _refusal(archive, "needs a password, or a rare kind of compression") from error
            with content:
                yield info.filename, info.file_size, content


def _tar_members(archive: Path, packed: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=packed) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, member.size, content
            elif not member.isdir():
                raise _refusal(archive, f"{member.name!r} is a link or a device")
        # tarfile stops quietly at a missing header. A whole archive has a second block of zeros after the one it read.
        if not tar.fileobj.read(1 << 20).startswith(bytes(tarfile.BLOCKSIZE)):
            raise EOFError


def _require_within_limits(archive: Path, size: int, files: int) -> None:
    if size > MAX_BYTES or files > MAX_FILES:
        raise _refusal(archive, f"holds more than {MAX_BYTES / 1e9:g} GB or {MAX_FILES:,} files")


def _refusal(archive: Path, cause: str) -> InputError:
    return InputError(f"{archive}: {cause}; unpack it yourself and give the folder")
