"""Lists of images: a path on each line, with any label after a space or in another column."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from study.datasets.decode import SUFFIXES
from study.errors import InputError
from study.tables import ID_NAME, LABEL_NAMES, LEADING_ROWS, PLAIN_NUMBER, column_key, read_rows, read_text, trimmed
from study.terminal import note

LIST_SUFFIXES = (".txt", ".csv", ".tsv")
IMAGE_SUFFIX = re.compile("|".join(map(re.escape, SUFFIXES)), re.IGNORECASE)
PATH_THEN_LABEL = re.compile(rf'"?(.+?(?:{IMAGE_SUFFIX.pattern}))"?\s+(.+)', re.IGNORECASE)
OTHER_FILE = re.compile(r"^\S+\.[A-Za-z]\w{1,3}\b")
OPENING = 10_000  # characters, in which a list names its first image


class ImageList(NamedTuple):
    file: Path
    rows: dict[int, list[str]]
    width: int
    paths: int  # the column that holds them
    labels: int | None
    unused: list[str]

    def read(self) -> tuple[Path, list[str], list[str] | None]:
        """The folder that the paths start from, the paths, and the labels if there are any."""
        items, labels = [], []
        for number, row in self.rows.items():
            if not _is_image(item := _cell(row, self.paths)) or len(row) > self.width:
                raise InputError(f"{self.file}, line {number}: expected an image's path, and its label")
            items.append(item.replace("\\", "/"))
            labels.append(_cell(row, self.labels))
        if not (root := _root(self.file, items[0])):
            raise InputError(f"{self.file}: its first image, {items[0]}, is neither beside it nor in the folder above")
        if self.unused:
            note(f"{self.file}: read as a list of images, without its columns {', '.join(self.unused)}")
        return root, items, labels if any(labels) else None


def as_image_list(file: Path, label: str | None = None) -> ImageList | None:
    """None for any other file, such as a table of features in which one column names each row's image."""
    if not (file.suffix.lower() in LIST_SUFFIXES and file.is_file() and IMAGE_SUFFIX.search(read_text(file)[:OPENING])):
        return None
    rows = [(number, _cells(row)) for number, row in _rows(file).items()]
    starts = (at for at, (_, row) in enumerate(islice(rows, LEADING_ROWS)) if any(map(_is_image, row)))
    if (start := next(starts, None)) is None:
        return None
    first = rows[start][1]
    paths = [*map(_is_image, first)].index(True)
    there = _root(file, first[paths].replace("\\", "/"))
    while start and OTHER_FILE.search(_cell(rows[start - 1][1], paths)):  # an entry to refuse, and not a title
        start -= 1
    header = [column_key(name) for name in rows[start - 1][1]] if start else []
    width = max(len(header), len(first), 2)
    others = [at for at in range(width) if at != paths and not _holds_ids(header, at)]
    named = [at for at in others if _cell(header, at) in ([column_key(label)] if label else LABEL_NAMES)]
    labels = named[0] if named else others[0] if len(others) == 1 else None
    unused = [at for at in others if at != labels]
    if "text" in header or any(PLAIN_NUMBER.match(_cell(first, at)) for at in unused):
        return None
    if not (there or (file.suffix.lower() == ".txt" and start <= 2)):  # in which case `read` names the missing image
        return None
    names = [_cell(header, at) or str(at + 1) for at in unused]
    return ImageList(file, dict(rows[start:]), width, paths, labels, names)


def _rows(file: Path) -> dict[int, list[str]]:
    try:
        return read_rows(file)
    except InputError:  # `"a b.jpg" 0` is no table
        lines = enumerate(map(str.strip, read_text(file).splitlines()), start=1)
        return {number: [line] for number, line in lines if line}


def _holds_ids(header: list[str], column: int) -> bool:
    """pandas and R leave the column of row numbers unnamed."""
    return len(header) > max(column, 1) and bool(re.fullmatch(f"|{ID_NAME}", header[column]))


def _cells(row: list[str]) -> list[str]:
    """Without any empty ones at the end, and with a lone `path label` as two."""
    row = trimmed(row)
    pair = PATH_THEN_LABEL.fullmatch(row[0]) if len(row) == 1 else None
    return list(pair.groups()) if pair else row


def _cell(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _is_image(cell: str) -> bool:
    return cell.lower().endswith(SUFFIXES)


def _root(file: Path, item: str) -> Path | None:
    """Lists are often kept in a folder of their own, beside the images'."""
    with suppress(OSError):  # a text may be too long for a file's name
        return next((folder for folder in file.absolute().parents[:2] if (folder / item).is_file()), None)
    return None
