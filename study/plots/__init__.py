"""A results table in; figures, findings and a report out. Nothing here needs torch or a data set."""

import shutil
from pathlib import Path

import pandas as pd

from study.errors import InputError
from study.files import replacing
from study.findings import findings, table1, with_gaps
from study.plots.comparison import comparison
from study.plots.figure2 import figure2
from study.plots.figure3 import figure3
from study.plots.gap import gap
from study.plots.reduced import reduced
from study.plots.report import STUDY_TITLE, report
from study.plots.style import dataset_of, save, theme
from study.plots.sweep import SWEEP_TITLE, sweep_products
from study.results import read_results
from study.sweeps.answer import choices
from study.tables import write_table

TITLES = STUDY_TITLE.encode(), SWEEP_TITLE.encode()
FIGURES = {"figure2": figure2, "figure3": figure3, "gap": gap, "reduced": reduced, "comparison": comparison}


def figures(results: Path, out: Path) -> pd.DataFrame:
    """Write into `out` every figure that `results` has rows for, the tables and `report.md`.

    Returns a study's findings, or a sweep's choices.
    """
    rows = read_results(results)
    if (page := out / "report.md").exists() and not page.read_bytes().startswith(TITLES):
        raise InputError(f"--out {out}: holds a report.md that this command did not write; choose another")
    if rows["split"].eq("sweep").all():
        sweep_products(options := choices(rows, results), out, f"the folder {dataset_of(rows)}")
        return options
    nets = with_gaps(rows)
    found, boost = findings(nets), table1(nets)
    for name, table in (("findings", found), ("table1", boost)):
        write_table(table.round(3), out / f"{name}.csv")

    drawn = []
    with theme():
        for name, draw in FIGURES.items():
            if figure := draw(nets):
                save(figure, out / name, dataset_of(nets))
                drawn.append(name)
    if (filters := results.with_name("filters.png")).is_file():
        drawn.append(filters.stem)
        if not out.samefile(filters.parent):
            with replacing(out / filters.name) as draft:
                shutil.copyfile(filters, draft)

    with replacing(out / "report.md") as draft:
        draft.write_text(report(nets, found, boost, drawn), encoding="utf-8", newline="\n")
    return found
