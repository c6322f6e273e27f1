"""A command's result, on standard output."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

# Control characters, line separators, and the surrogates that stand for a name's bytes where they are not UTF-8.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(text: object) -> str:
    """On one line, with escapes in place of what a terminal would act on. Users' names may hold anything."""
    return UNPRINTABLE.sub(lambda found: escaped(found[0]), str(text))


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def show(table: DataFrame, *columns: str, decimals: int = 4) -> None:
    """Print `columns`, or all of them. Missing values are left blank."""
    cells = table[list(columns or table.columns)].round(decimals).astype(object)
    say(*cells.where(cells.notna(), "").to_string(index=False).split("\n"))  # pandas escapes a cell's line breaks
