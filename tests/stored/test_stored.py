"""What earlier releases stored still opens. The `format-N` folders are never written again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import study
from study import fitting, models
from study.store import Store
from tests.commands import scores
from tests.stored.write import STOPPED_AT, own_module, small_study
from tests.toys import train

HERE = Path(__file__).parent


@pytest.mark.parametrize("number", range(1, models.FORMAT + 1))
def test_a_stored_study_keeps_its_rows_lends_its_donors_and_resumes(number, tmp_path, monkeypatch):
    before = scores(out := shutil.copytree(HERE / f"format-{number}/study", tmp_path / "study"))
    grid, steps = small_study(out, [3, 7]), {}
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(Store, "report_step", lambda store, run, step: steps.setdefault(run.id, step))
    failures, trained = train(grid)
    assert (failures, [run.n for run in trained]) == ({}, [7] * 4)
    assert steps[grid.runs[-1].id] == STOPPED_AT + 1
    assert scores(out).query("n < 7").reset_index(drop=True).equals(before)


@pytest.mark.parametrize("model", sorted(HERE.glob("format-*/models/*.model")), ids=lambda path: path.stem)
def test_a_stored_model_gives_the_scores_that_it_gave(model):
    given = model.with_name("photos" if model.stem == "sweep" else "rows.csv")
    found, expected = study.predict(model, given, module=own_module()), pd.read_csv(model.with_suffix(".csv"))
    pd.testing.assert_frame_equal(
        found.drop(columns="item"), expected.drop(columns="item"), atol=1e-3, check_dtype=False
    )
