"""Makes room in `--out` without losing anything that is there."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

import pandas as pd

from study.errors import InputError
from study.tables import read_table
from study.terminal import note

TABLE = "results.csv"


def earlier_files(out: Path, columns: Sequence[str], products: Callable[[pd.DataFrame], Iterable[str]]) -> list[str]:
    """The files of an earlier run of the same command, which is known by the columns of its table."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: is a file, not a folder")
    try:
        table = read_table(out / TABLE, required=columns)
    except InputError:  # missing, damaged or not ours
        return []
    return [name for name in (*products(table), TABLE) if (out / name).exists()]


def require_free(out: Path, names: Iterable[str], earlier: Sequence[str]) -> None:
    for name in (TABLE, *names):
        if (out / name).exists() and name not in earlier:
            raise InputError(f"--out {out}: holds a {name} that this command did not write; choose another folder")


def set_aside(out: Path, earlier: Sequence[str]) -> None:
    """Move them into the next `earlier/N`. The table goes last, so a run that is killed here can finish the move."""
    if not earlier:
        return
    folders = (out / "earlier" / str(number) for number in count(1))
    folder = next(each for each in folders if not any((each / name).exists() for name in earlier))
    folder.mkdir(parents=True, exist_ok=True)
    for name in earlier:
        (out / name).replace(folder / name)
    note(f"The earlier results are now in {folder}")
