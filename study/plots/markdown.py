"""The pieces of a report."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from study.display import printable

MISSING = "\N{EN DASH}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def number(value: float, decimals: int = 1) -> str:
    return MISSING if pd.isna(value) else f"{value:z.{decimals}f}"


def plain(text: str) -> str:
    """A user's text, on one line, with nothing in it that Markdown or HTML would act on."""
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", printable(" ".join(text.split())))
