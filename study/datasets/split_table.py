"""The `splits` command: which task each class belongs to."""

from pathlib import Path

from pandas import DataFrame

from study.datasets.archives import as_folder
from study.datasets.imagenet import find_root, kinds_by_wnid
from study.datasets.listing import class_names
from study.datasets.splits import random_split
from study.outputs import require_replaceable
from study.tables import write_table

PAPER_SEEDS = range(4)


def splits(data: Path | None, out: Path) -> DataFrame:
    """Write each class's side of the four random splits, and its kind: for the classes of `data`, else all 1000."""
    require_replaceable(out, ["wnid", "random0"])
    kinds = kinds_by_wnid()
    classes = class_names(find_root(as_folder(data)) / "train") if data else tuple(kinds)
    table = DataFrame({"wnid": classes})
    for seed in PAPER_SEEDS:
        task_of = {name: task for task, names in random_split(classes, seed).items() for name in names}
        table[f"random{seed}"] = [task_of[name] for name in classes]
    table["kind"] = [kinds.get(name, "") for name in classes]
    write_table(table, out)
    return table
