"""A results table in; figures, findings and a report out. Nothing here needs torch or a data set."""

import filecmp
import re
import shutil
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from study import outputs
from study.answer import choices
from study.errors import InputError
from study.files import replacing, short_hash
from study.findings import findings, table1, with_gaps
from study.plots.comparison import comparison
from study.plots.figure2 import figure2
from study.plots.figure3 import figure3
from study.plots.gap import gap
from study.plots.reduced import reduced
from study.plots.report import STUDY_TITLE, report
from study.plots.style import dataset_of, files_of, save, theme
from study.plots.sweep import SWEEP_TITLE, sweep_figures, sweep_report
from study.results import REQUIRED, read_results
from study.tables import write_table

REPORT, FILTERS = "report.md", "filters.png"
TITLES = STUDY_TITLE, SWEEP_TITLE
TABLES = "findings.csv", "table1.csv"
FIGURES = {"figure2": figure2, "figure3": figure3, "gap": gap, "reduced": reduced, "comparison": comparison}


def figures(results: Path, out: Path) -> pd.DataFrame:
    """Write into `out` every figure that `results` has rows for, the tables and `report.md`.

    Returns a study's findings, or a sweep's choices.
    """
    rows = read_results(results)
    with theme():
        return (_sweep if rows["split"].eq("sweep").all() else _study)(rows, results, out)


def _sweep(rows: pd.DataFrame, results: Path, out: Path) -> pd.DataFrame:
    table = choices(rows, results)
    drawn = sweep_figures(table)
    page = sweep_report(table, list(drawn)) + _signature(rows)
    _make_room(out, files_of(*drawn), rows, results)
    _write(out, page, drawn, f"the folder {dataset_of(rows)}")
    return table


def _study(rows: pd.DataFrame, results: Path, out: Path) -> pd.DataFrame:
    nets, filters = with_gaps(rows), results.with_name(FILTERS)
    found, boost = findings(nets), table1(nets)
    drawn = {name: figure for name, draw in FIGURES.items() if (figure := draw(nets))}
    to_copy = filters.is_file() and filters.resolve() != (out / FILTERS).resolve()
    page = report(nets, found, boost, [*drawn, *[filters.stem] * filters.is_file()]) + _signature(rows)
    _make_room(out, [*TABLES, *files_of(*drawn), *[FILTERS] * to_copy], rows, results)
    _write(out, page, drawn, dataset_of(nets))
    for name, table in zip(TABLES, (found, boost), strict=True):
        write_table(table.round(3), out / name)
    if to_copy:
        with replacing(out / FILTERS) as draft:
            shutil.copyfile(filters, draft)
    return found


def _signature(rows: pd.DataFrame) -> str:
    """Tells apart the reports of two tables, even where their words agree."""
    return f"\n<!-- table {short_hash(rows[list(REQUIRED)].to_csv(index=False, lineterminator=' '))} -->\n"


def _make_room(out: Path, names: list[str], rows: pd.DataFrame, results: Path) -> None:
    """The folder is ours if its report is or, with no report, if a run wrote its table.

    Even then, only what was drawn from this table is replaced. Anything else in the way moves to `earlier/`.
    """
    table, reported = out / outputs.TABLE, (out / REPORT).is_file()
    former = (out / REPORT).read_text("utf-8", "replace") if reported else ""
    linked = {*files_of(*re.findall(r"\]\((\w+)\.png\)", former))}
    beside = table.is_file() and filecmp.cmp(table, results, shallow=False)
    of_a_run = beside and rows["run_id"].ne("").all()  # whose table only grows, or else is set aside by its command
    if not (former.startswith(TITLES) if reported else of_a_run):
        outputs.require_free(out, [REPORT, *names])
    elif table.exists() and not beside:
        raise InputError(f"--out {out}: holds the figures of another table, {table}; choose another folder")
    elif of_a_run or _signature(rows) in former:
        outputs.set_aside(out, {*names} - linked - {*TABLES})
    else:
        inputs = files_of("filters") if results.parent.samefile(out) else []
        outputs.set_aside(out, {REPORT, *TABLES, *names, *linked} - {*inputs})


def _write(out: Path, page: str, drawn: dict[str, Figure], dataset: str) -> None:
    with replacing(out / REPORT) as draft:  # first, so that whatever a killed run leaves is known to be ours
        draft.write_text(page, encoding="utf-8", newline="\n")
    for name, figure in drawn.items():
        save(figure, out / name, dataset)
