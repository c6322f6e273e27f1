"""Zip and tar archives, unpacked once into the cache folder."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from gzip import BadGzipFile
from io import BufferedReader
from pathlib import Path, PureWindowsPath
from typing import IO

from study.datasets.disk import entry_for, require_space, writing
from study.errors import InputError
from study.terminal import progress

VERSION = 1
MAX_BYTES = 50_000_000_000
MAX_FILES = 2_000_000

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, BadGzipFile, lzma.LZMAError, zlib.error, EOFError)


def as_folder(data: Path) -> Path:
    """`data` itself if it is a folder, else the folder that holds the archive's files."""
    if data.is_dir():
        return data
    if not data.is_file():
        raise InputError(f"{data}: no such folder or archive")
    status = data.stat()
    entry = entry_for("unpacked", data, f"{VERSION} {status.st_size} {status.st_mtime_ns}")
    folder, draft = entry / "files", entry / "draft"
    if not folder.exists():
        with writing(entry):
            if not folder.exists():
                require_space(entry, status.st_size)
                try:
                    _unpack(data, draft)
                    draft.rename(folder)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    """Write plain files only, and only below `folder`. What a killed attempt left there is overwritten."""
    folder.mkdir(exist_ok=True)
    made, total = {folder}, 0
    try:
        with archive.open("rb") as packed, progress(f"Unpacking {archive.name}", archive.stat().st_size) as update:
            for count, (name, size, content) in enumerate(_members(archive, packed), start=1):
                total += size
                if total > MAX_BYTES or count > MAX_FILES:
                    limits = f"{MAX_BYTES / 1e9:g} GB or {MAX_FILES:,} files"
                    raise InputError(f"{archive}: holds more than {limits}; unpack it and give the folder")
                place = PureWindowsPath(name)  # knows both separators, and drives
                if place.anchor or ".." in place.parts:
                    raise InputError(f"{archive}: {name!r} points outside the archive")
                target = folder.joinpath(*place.parts)
                if target.parent not in made:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    made.add(target.parent)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if count % 256 == 0:
                    update(packed.tell())
    except _DAMAGE as error:
        raise InputError(f"{archive}: not a whole zip or tar archive") from error


def _members(archive: Path, packed: BufferedReader) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each file."""
    if packed.peek(4).startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(packed) as zipped:
            for info in zipped.infolist():
                if info.flag_bits & 1:
                    raise InputError(f"{archive}: needs a password; unpack it and give the folder")
                if not info.is_dir():
                    with zipped.open(info) as stream:
                        yield info.filename, info.file_size, stream
        return
    with tarfile.open(fileobj=packed) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, member.size, content
            elif not member.isdir():
                raise InputError(f"{archive}: {member.name!r} is a link or a device; unpack it and give the folder")
