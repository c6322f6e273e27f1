"""A command's result, on standard output."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame


def show(table: DataFrame, *columns: str, decimals: int = 4) -> None:
    """Print `columns`, or all of them. Missing values are left blank."""
    cells = table[list(columns or table.columns)].round(decimals).astype(object)
    print(cells.where(cells.notna(), "").to_string(index=False))
