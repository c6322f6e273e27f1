import errno
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from study import training
from study.errors import InputError, RunsFailedError
from study.ledger import PRODUCTS
from study.store import Store
from tests.commands import scores, wait_until
from tests.toys import InProcess, quick_preset, quick_study, train


def tampering(monkeypatch, picks, action):
    build = training.module_for

    def module_for(run, donor):
        module = build(run, donor)
        if picks(run):
            action(module)
        return module

    monkeypatch.setattr(training, "module_for", module_for)


def test_a_whole_study_learns_writes_everything_and_then_trains_nothing(tmp_path):
    preset = quick_preset(steps=30, experiments=("similar", "dissimilar", "random-weights", "reduced"))
    table = quick_study(tmp_path, [7], preset).run(InProcess())
    assert table.query("treatment == 'base' and split == 'random'")["top1"].min() > 0.5
    written = {name: (tmp_path / name).read_bytes() for name in PRODUCTS["study"]}

    quick_study(tmp_path, [7], preset).run(workers := InProcess())
    assert workers.trained == []
    assert {name: (tmp_path / name).read_bytes() for name in PRODUCTS["study"]} == written


def test_a_run_reaches_the_table_while_a_longer_one_still_trains(tmp_path, monkeypatch):
    monkeypatch.setattr("study.runner.SECONDS_BETWEEN_RECORDS", 2)

    class SecondWaitsForTheTable(InProcess):
        def submit(self, *job):
            done = super().submit(*job)
            return done if len(self.groups) == 1 else threads.submit(wait_until, (tmp_path / "results.csv").exists, 30)

    with ThreadPoolExecutor() as threads:
        assert len(quick_study(tmp_path, [7], quick_preset(experiments=("selfer",))).run(SecondWaitsForTheTable())) == 2


def test_one_more_seed_adds_its_rows_to_a_table_that_came_without_its_runs(tmp_path):
    train(quick_study(tmp_path))
    first = scores(tmp_path)
    shutil.rmtree(tmp_path / "runs")
    assert train(quick_study(tmp_path))[1] == []

    _, trained = train(quick_study(tmp_path, preset=quick_preset(split_seeds=(1,))))
    assert {run.seed for run in trained} == {1}
    assert scores(tmp_path)["seed"].tolist() == [0] * 6 + [1] * 6
    assert scores(tmp_path)[:6].equals(first)


def test_donors_that_are_gone_are_trained_again_when_needed(tmp_path):
    train(quick_study(tmp_path / "whole", [3, 4]))
    train(quick_study(tmp_path / "pruned", [3]))
    shutil.rmtree(tmp_path / "pruned/runs")
    _, trained = train(quick_study(tmp_path / "pruned", [3, 4]))
    assert sorted(run.n for run in trained) == [0, 0, 4, 4, 4, 4]
    assert scores(tmp_path / "pruned").equals(scores(tmp_path / "whole"))


def test_other_settings_reuse_nothing_and_lose_nothing(tmp_path):
    train(quick_study(tmp_path))
    (tmp_path / "report.md").write_text("of six steps")
    (tmp_path / "model").write_text("mine")
    first = scores(tmp_path)
    _, trained = train(quick_study(tmp_path, preset=quick_preset(steps=3)))
    assert (tmp_path / "model").read_text() == "mine"
    assert len(trained) == 6
    assert set(scores(tmp_path)["iterations"]) == {3}
    [earlier] = (tmp_path / "earlier").iterdir()
    assert scores(earlier).equals(first)
    assert (earlier / "report.md").read_text() == "of six steps"


@pytest.mark.parametrize("name", ["results.csv", "report.md", "figure2.png"])
def test_someone_elses_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        quick_study(tmp_path).run(InProcess())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_diverged_donor_costs_only_its_recipients_and_is_not_trained_again(tmp_path, monkeypatch):
    tampering(monkeypatch, lambda run: run.target.name == "A", lambda m: m.network.fc8.bias.data.fill_(float("nan")))
    with pytest.raises(RunsFailedError, match=r"3 of 6 runs.*base on A.*diverged"):
        quick_study(tmp_path).run(InProcess())
    assert scores(tmp_path)["treatment"].tolist() == ["base", "BnB", "BnB+"]
    assert (tmp_path / "figure2.png").exists()
    failures, trained = train(quick_study(tmp_path))
    assert (len(failures), trained) == (3, [])


def test_a_run_that_crashes_spares_its_group_and_is_tried_next_time(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        tampering(patch, lambda run: (run.treatment, run.n) == ("AnB", 2), lambda module: 1 / 0)
        failures, _ = train(quick_study(tmp_path, [1, 2, 3]))
    assert [(run.n, why) for run, why in failures.items()] == [(2, "failed: ZeroDivisionError: division by zero")]
    assert len(scores(tmp_path)) == 13
    failures, trained = train(quick_study(tmp_path, [1, 2, 3]))
    assert (failures, len(trained)) == ({}, 1)


def test_a_worker_keeps_no_network_from_one_group_to_the_next(tmp_path, monkeypatch):
    networks, alive = weakref.WeakSet(), []

    def count(module):
        alive.append(len(networks))
        networks.add(module.network)

    tampering(monkeypatch, lambda run: True, count)
    train(quick_study(tmp_path))
    assert alive == [0] * 6


def test_a_full_disk_is_refused_before_training(tmp_path, monkeypatch):
    grid, workers = quick_study(tmp_path), InProcess()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100_000))
    with pytest.raises(InputError, match="the disk has 0 MB free"):
        grid.run(workers)
    assert workers.trained == []


def test_a_disk_that_fills_stops_the_study_and_keeps_finished_runs(tmp_path, monkeypatch):
    finish = Store.finish

    def finish_bases_only(store, run, result):
        if not run.is_base:
            raise OSError(errno.ENOSPC, "No space left on device", "result.json")
        finish(store, run, result)

    monkeypatch.setattr(Store, "finish", finish_bases_only)
    with pytest.raises(OSError, match="No space"):
        quick_study(tmp_path).run(InProcess())
    assert scores(tmp_path)["treatment"].tolist() == ["base", "base"]


def test_a_dry_run_lists_what_is_done_and_writes_nothing(tmp_path, capsys):
    train(quick_study(tmp_path, [3]))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    listed = quick_study(tmp_path, [3, 5]).preview(InProcess())
    assert listed.groupby("status")["n"].agg(sorted).to_dict() == {"done": [0, 0, 3, 3, 3, 3], "to do": [5] * 4}
    assert "6 done, 4 to train on 1 worker, precision 32. That takes about" in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_rate_that_is_far_too_high_is_reported_as_divergence(tmp_path):
    preset = quick_preset()
    preset = replace(preset, recipe=replace(preset.recipe, solver=replace(preset.recipe.solver, rate=1e30)))
    with pytest.raises(RunsFailedError, match="6 of 6 runs"):
        quick_study(tmp_path, preset=preset).run(InProcess())
    assert not (tmp_path / "results.csv").exists()
