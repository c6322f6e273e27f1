import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from study import fitting, training
from study.datasets.catalogue import open_dataset
from study.errors import InputError
from study.layer_study import LayerStudy
from study.presets import PAPER
from study.results import read_results
from study.store import Store
from tests import trees
from tests.commands import scores
from tests.toys import quick_preset, quick_study, train


class Killed(BaseException):
    pass


@pytest.fixture
def checkpoint_every_step(monkeypatch):
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(fitting, "CHECKPOINT_SHARE", float("inf"))


def die_at_write(monkeypatch, count):
    """Kill the study as its `count`th checkpoint, weights or result is about to take its name."""
    rename, calls = Path.replace, iter(range(1, 10**6))

    def replace_or_die(draft, path):
        if path.name in ("checkpoint.pt", "weights.pt", "result.json") and next(calls) == count:
            raise Killed
        return rename(draft, path)

    monkeypatch.setattr(Path, "replace", replace_or_die)


@pytest.mark.usefixtures("checkpoint_every_step")
@pytest.mark.parametrize("precision", ["32", "bf16"])
def test_a_study_that_keeps_dying_ends_like_an_unbroken_one(tmp_path, monkeypatch, precision):
    preset = quick_preset(experiments=("similar", "random-weights"), pair_seeds=())
    preset = replace(preset, recipe=replace(preset.recipe, precision=precision))
    unbroken, broken = (quick_study(tmp_path / name, (2, 7), preset) for name in ("unbroken", "broken"))
    train(unbroken)

    deaths = 0
    while deaths < 60:
        with monkeypatch.context() as patch:
            die_at_write(patch, 4 + deaths % 3)
            try:
                train(broken)
                break
            except Killed:
                deaths += 1
    assert 10 < deaths < 60  # no group gets through on so few writes, unless it resumes
    assert scores(broken.out).equals(scores(unbroken.out))
    for run in broken.runs[:2]:
        weights = (grid.store.load(run, "weights") for grid in (broken, unbroken))
        torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert not list(broken.out.rglob("checkpoint.pt"))


@pytest.mark.usefixtures("checkpoint_every_step")
def test_truncated_files_are_rebuilt_to_the_same_result(tmp_path, monkeypatch):
    unbroken, damaged = quick_study(tmp_path / "unbroken"), quick_study(tmp_path / "damaged")
    train(unbroken)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        die_at_write(patch, 17)
        train(damaged)
    files = [path for path in damaged.out.rglob("*") if path.suffix in (".pt", ".json")]
    assert {path.name for path in files} == {"checkpoint.pt", "weights.pt", "result.json"}
    for path in files:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (draft := files[0].with_name(".draft-0-weights.pt")).write_text("left by a kill")
    (damaged.out / "results.csv").write_bytes((damaged.out / "results.csv").read_bytes()[:-30])
    assert train(damaged)[0] == {}
    assert not draft.exists()
    assert scores(damaged.out).equals(scores(unbroken.out))


def test_a_result_does_not_depend_on_the_other_runs(tmp_path):
    preset = quick_preset(experiments=("similar", "random-weights"), pair_seeds=())
    for name, layers in (("all", range(1, 8)), ("one", [6])):
        train(quick_study(tmp_path / name, layers, preset))
    one = scores(tmp_path / "one")
    assert len(one) == 7
    assert scores(tmp_path / "all").query("n in (0, 6)").reset_index(drop=True).equals(one)


def test_accuracies_count_images_and_give_ties_no_credit():
    logits = torch.arange(10.0).repeat(11, 1)
    hits = training.top_hits(logits, torch.tensor([9] * 3 + [5] * 4 + [4] * 4))
    assert training.accuracies(hits) == (3 / 11, 7 / 11)
    assert training.accuracies(training.top_hits(torch.zeros(10, 10), torch.arange(10))) == (0.1, 0.5)


def test_a_run_from_a_newer_release_is_refused(tmp_path):
    grid = quick_study(tmp_path)
    (folder := grid.store.folder / grid.runs[0].id).mkdir(parents=True)
    (folder / "result.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"result\.json: written by a newer release"):
        train(grid)


def test_a_worker_stops_and_saves_when_the_lease_is_revoked(tmp_path, monkeypatch):
    grid = quick_study(tmp_path)
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(Store, "report_step", lambda store, run, step: step == 4 and store.revoke())
    with grid.store.leased():
        training.train((grid.runs[0],), grid.store)
    assert grid.store.result(grid.runs[0]) is None
    assert grid.store.load(grid.runs[0], "checkpoint")["step"] == 4


@pytest.mark.parametrize("layout", trees.VAL_LAYOUTS)
def test_the_paper_preset_takes_steps_for_every_treatment(tmp_path, layout):
    dataset = open_dataset(PAPER.dataset, trees.ilsvrc(tmp_path, layout, val=1), 256, 1)
    recipe = replace(PAPER.recipe.lasting(2), batch_size=2)
    preset = replace(PAPER.with_seeds((0,)), recipe=recipe, experiments=("similar", "random-weights"))
    grid = LayerStudy(dataset, preset, [5], tmp_path / "out")
    assert train(grid)[0] == {}

    rows = read_results(grid.out / "results.csv")
    assert set(rows["treatment"]) == {"base", "BnB", "BnB+", "AnB", "AnB+", "random-weights"}
    assert rows["train_loss"].between(0, 50).all()
    start, end = training.module_for(grid.runs[0], None).network.state_dict(), grid.store.load(grid.runs[0], "weights")
    assert not any(torch.equal(start[name], end[name]) for name in start)
    for weights in grid.out.rglob("weights.pt"):
        weights.unlink()  # 230 MB each
