"""CSV files, read as people and spreadsheets save them, and written so that a spreadsheet keeps text as text."""

import csv
import gzip
import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from study.errors import InputError
from study.files import replacing

SEPARATORS = "\t;,"  # a tie goes to the one least likely to occur inside a cell
LEADING_ROWS = 100  # where the separator and the header are looked for
MAX_BYTES = 1_000_000_000
CHUNK = 1 << 20

LABEL_NAMES = ("label", "labels", "class")
ID_NAME = r"(.*[_.-])?(id|uuid)|#|index|idx|row(_?(num|number|no))?|item|file(_?name)?|path|unnamed:_\d+"

FORMULA = re.compile(r"'*[=+\-@]\s*\S")  # what a spreadsheet would run, behind any apostrophes that disarm it
PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
WITH_A_POINT = re.compile(r"[+-]?[\d,]*\.[\d.,]+(?:[eE][+-]?\d+)?")
BLANK_GROUPERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"  # French and Swiss


def read_table(path: Path, required: Sequence[str] = ()) -> pd.DataFrame:
    """Read a UTF-8 table, plain or gzipped. Cells are text, as written but for stray spaces; see `numbers`.

    The index is the row number that a spreadsheet shows. Columns in `required` are spelled as there,
    the others in lower case with underscores for spaces.
    """
    rows = read_rows(path)
    header_row = _header_row(dict(islice(rows.items(), LEADING_ROWS)), required)
    spelling = {column_key(name): name for name in required}
    names = [spelling.get(column_key(cell), column_key(cell)) for cell in trimmed(rows[header_row])]
    if missing := [name for name in required if name not in names]:
        raise InputError(f"{path}: no column named {', '.join(missing)}")
    if header_row > min(rows) and not required and any(map(PLAIN_NUMBER.fullmatch, names)):
        raise InputError(f"{path}: row {header_row} holds numbers, and no row above it names all of its columns")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path}: more than one column is named {repeated[0]!r}")

    body = {number: row for number, row in rows.items() if number > header_row}
    for number, row in body.items():
        if len(row) < len(names) or any(row[len(names) :]):
            raise InputError(f"{path}, row {number}: {len(row)} cells under a header of {len(names)}")
        del row[len(names) :]
    table = pd.DataFrame(list(body.values()), index=list(body), columns=names, dtype=str)
    for position, name in enumerate(names):  # an unnamed first column holds the row labels that pandas and R write
        if position and not name and table.iloc[:, position].ne("").any():
            raise InputError(f"{path}: column {position + 1} has values but no name in row {header_row}")
    return table.loc[:, table.columns != ""]


def numbers(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Columns of `read_table` as floats, NaN where empty. Pass them together: they share one decimal mark."""
    written = plain = np.asarray(cells, object).ravel().tolist()
    text = "".join(written)
    for mark in BLANK_GROUPERS + ",." * ("," in text):
        plain = _ungrouped(plain, mark) if mark in text else plain
    if "," in text and any(map(DECIMAL_COMMA.fullmatch, plain)):
        if all(map(eq, _matching(plain, DECIMAL_COMMA), _matching(written, THOUSANDS_COMMA), strict=True)):
            cause = "could have a decimal or a thousands comma; save numbers without grouping"
            reject(cells, [*_matching(plain, DECIMAL_COMMA)], path, cause)
        if "." in text:
            cause = "has a point where other numbers have a comma; use one decimal mark, no grouping"
            reject(cells, [*_matching(plain, WITH_A_POINT)], path, cause)
        plain = [cell.replace(",", ".") for cell in plain]
    values = np.fromiter(map(_float, plain), float, len(plain))
    if not np.isfinite(values).all():
        reject(cells, np.fromiter(map(bool, written), bool) & ~np.isfinite(values), path, "is not a number")
    return pd.DataFrame(values.reshape(cells.shape), cells.index, cells.columns)


def reject(cells: pd.DataFrame, bad: ArrayLike, path: Path, cause: str) -> None:
    """Raise an `InputError` that names the first of `cells` marked in `bad`, if there is one."""
    for row, column in np.argwhere(np.asarray(bad, bool).reshape(cells.shape))[:1]:
        value = repr(cells.iat[row, column]) if cells.iat[row, column] else "an empty cell"
        raise InputError(f"{path}, row {cells.index[row]}, column {cells.columns[column]}: {value} {cause}")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` without its index, whole or not at all."""
    content = encoded(frame)
    with replacing(path) as draft:
        draft.write_bytes(content)


def encoded(frame: pd.DataFrame) -> bytes:
    """Excel takes a file for UTF-8 only if it has a byte-order mark."""
    safe = frame.rename(columns=_disarmed)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(_disarmed)
    text = safe.to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", "backslashreplace")


def read_rows(path: Path) -> dict[int, list[str]]:
    """The cells of each row that holds anything, by the number that a spreadsheet shows."""
    text = read_text(path)
    csv.field_size_limit(MAX_BYTES)  # a cell may hold a whole document
    separator = max(SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    try:
        rows = dict(_rows(text, separator, strict=True))
    except csv.Error as error:
        if separator != "\t" or "\t" not in text:
            raise InputError(f"{path}: not a readable table ({error}); look for a stray quotation mark") from None
        rows = dict(_rows(text, separator, quoting=csv.QUOTE_NONE))  # many TSV files give quotation marks no meaning
    if not rows:
        raise InputError(f"{path}: the file is empty")
    return rows


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = "".join(islice(iter(lambda: file.read(CHUNK), ""), MAX_BYTES // CHUNK + 1))
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(f"{path}: is not a whole gzip file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: a table may be up to {MAX_BYTES / 1e9:g} GB; save the features as .npz")
    return unicodedata.normalize("NFC", text)


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with its number."""
    lines = (line[0] for line in re.finditer(r".+\n?|\n", text))  # a StringIO would copy it, at 4 bytes a letter
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)
    disarmed = "'" in text
    for number, row in enumerate(reader, start=1):
        if any(cells := list(map(str.strip, row))):
            yield number, list(map(_restored, cells)) if disarmed else cells


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the leading rows `separator` cuts into the same number of cells, and how many it leaves whole.

    Cuts count for nothing if they are the fewer: that is one column, with some punctuation in it.
    """
    widths = Counter(len(row) for _, row in islice(_rows(text, separator), LEADING_ROWS))
    whole = widths.pop(1, 0)
    cut = max(widths.values(), default=0)
    return (cut, 0) if cut >= whole else (0, whole)


def _header_row(rows: dict[int, list[str]], required: Iterable[str]) -> int:
    """The row that names most of the required columns or, if none does, the first of a table's width."""
    wanted = set(map(column_key, required))
    named = {number: len(wanted.intersection(map(column_key, row))) for number, row in rows.items()}
    if any(named.values()):
        return max(named, key=named.__getitem__)
    widths = {number: len(trimmed(row)) for number, row in rows.items()}
    usual = max(Counter(widths.values()).items(), key=lambda item: item[::-1])[0]
    return next(number for number, width in widths.items() if width >= usual)


def column_key(name: str) -> str:
    return "_".join(name.lower().split())


def trimmed(row: list[str]) -> list[str]:
    return row[: max(position for position, cell in enumerate(row, start=1) if cell)]


def _ungrouped(cells: list[str], mark: str) -> list[str]:
    """Without `mark`, if it only ever stands between thousands and cannot be the decimal mark."""

    def always(pattern: str) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in cells if mark in cell)

    sign = re.escape(mark)
    grouped = always(rf"[+-]?[1-9]\d{{0,2}}(?:{sign}\d{{3}})+(?:[{',.'.replace(mark, '')}]\d+)?")
    if not grouped or (mark in ",." and always(rf"[+-]?\d+{sign}\d+")):
        return cells
    return [cell.replace(mark, "") for cell in cells]


def _matching(cells: list[str], pattern: re.Pattern[str]) -> Iterator[bool]:
    return map(bool, map(pattern.fullmatch, cells))


def _float(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell)  # Python would read 1_2 as 12
    except ValueError:
        return math.nan


def _disarmed(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"\r\n?", "\n", cell)  # csv may leave a bare \r unquoted, and that would end the row
    return f"'{text.lstrip()}" if FORMULA.match(text.lstrip()) and not PLAIN_NUMBER.fullmatch(text) else text


def _restored(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
