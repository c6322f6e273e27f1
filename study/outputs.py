"""Makes room in `--out` without losing anything that is there."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from study.errors import InputError
from study.tables import read_table
from study.terminal import note

TABLE = "results.csv"


def has_columns(table: Path, columns: Sequence[str]) -> bool:
    return _table_with(table, columns) is not None


def earlier_files(out: Path, columns: Sequence[str], products: Callable[[pd.DataFrame], Iterable[str]]) -> list[str]:
    """The files of an earlier run of the same command, which is known by the columns of its table."""
    table = _table_with(out / TABLE, columns)
    return [] if table is None else [name for name in (TABLE, *products(table)) if (out / name).exists()]


def require_free(out: Path, names: Iterable[str], ours: Collection[str] = ()) -> None:
    """Refuse a folder in which writing `names` would replace anything but `ours`."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: is a file, not a folder")
    for name in names:
        if (out / name).exists() and name not in ours:
            raise InputError(f"--out {out}: holds a {name} that this command did not write; choose another folder")


def require_replaceable(table: Path, columns: Sequence[str]) -> None:
    """Refuse a file, unless it is empty or the same command's earlier table."""
    if table.is_dir():
        raise InputError(f"--out {table}: is a folder; name a file")
    if table.exists() and (not table.is_file() or (table.stat().st_size and not has_columns(table, columns))):
        raise InputError(f"--out {table}: this command did not write it, and it would be lost; choose another file")


def set_aside(out: Path, names: Iterable[str]) -> None:
    """Move those that exist into the next `earlier/N`. The table goes last, so a killed run can finish the move."""
    present = sorted((name for name in names if (out / name).exists()), key=TABLE.__eq__)
    if not present:
        return
    folders = (out / "earlier" / str(number) for number in count(1))
    folder = next(each for each in folders if not any((each / name).exists() for name in present))
    folder.mkdir(parents=True, exist_ok=True)
    for name in present:
        (out / name).replace(folder / name)
    note(f"The earlier results are now in {folder}")


def _table_with(path: Path, columns: Sequence[str]) -> pd.DataFrame | None:
    try:
        return read_table(path, required=columns)
    except InputError:  # missing, damaged or someone else's
        return None
