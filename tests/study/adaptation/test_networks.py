"""`adapt` with the deep methods, on images."""

from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image

import study
from lightning_modules.randomness import stream
from study import fitting, models
from study.datasets.views import View
from study.errors import InputError, RunsFailedError
from study.inference import ImageModel
from study.store import Store
from study.tables import read_table
from tests import digit_files
from tests.commands import run
from tests.domains import DEEP

QUICK = {"steps": 6, "batch": 20}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("study.adaptation.job.draw_domains", lambda *_: None)
    digit_files.write(Path("mnist"), "mnist", "train")


def class_folders(name, labels):
    for number, (image, label) in enumerate(zip(digit_files.images(20), labels, strict=True)):
        Path(name, str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(Path(name, str(label), f"{number:02}.png"))
    return name


def scores(out, method):
    """By file name, whatever folder it lies in."""
    table = read_table(Path(out, method, "predictions.csv"))
    return table.set_index(table["item"].str[-6:]).sort_index().filter(like="score").astype(float)


def test_the_command_trains_on_digits_quietly_and_its_model_predicts_the_same():
    digit_files.write(Path("usps"), "usps", "train")
    settings = [word for setting in ("steps=60", "batch=20", "jitter=0") for word in ("--set", setting)]
    done = run("adapt", "--source", "mnist", "--target", "usps", "--method", "tpn", "--out", "out", *settings)
    assert (done.returncode, done.stderr.splitlines()[0]) == (0, "2 networks: 0 done, 2 to train.")
    assert all(line.startswith(("Training", "Scoring")) for line in done.stderr.splitlines()[1:])
    results = read_table(Path("out/results.csv"))
    assert results["method"].tolist() == ["source-only", "source-only-net", "tpn"]
    assert results["accuracy"].astype(float).min() > 0.8
    again, first = study.predict("out/tpn/model", "usps/usps.bz2"), read_table(Path("out/tpn/predictions.csv"))
    np.testing.assert_allclose(again["score_3"], first["score_3"].astype(float))


def test_moving_the_targets_images_to_other_class_folders_changes_no_score(in_process):
    for name, labels in {"true": digit_files.DIGITS, "shuffled": np.sort(digit_files.DIGITS)}.items():
        study.adapt("mnist", class_folders(name, labels), DEEP, out=f"{name}-out", settings=QUICK)
    for method in DEEP:
        np.testing.assert_allclose(scores("true-out", method), scores("shuffled-out", method), atol=2e-5)


def test_a_killed_run_carries_on_and_a_finished_one_is_not_trained_again(in_process, monkeypatch, capsys):
    def adapt(out):
        study.adapt("mnist", class_folders("target", digit_files.DIGITS), "adda", out=out, settings=QUICK)
        return scores(out, "adda")

    unbroken, steps = adapt("unbroken"), []
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_REPORTS", 0)
    with monkeypatch.context() as patch, pytest.raises(RunsFailedError):
        patch.setattr(Store, "report_step", lambda store, run, step: (str(run), step) == ("adda", 4) and store.revoke())
        adapt("out")
    monkeypatch.setattr(Store, "report_step", lambda store, run, step: steps.append(step))
    for _ in range(2):
        assert adapt("out").equals(unbroken)
    assert steps == [5]
    assert "2 done, 0 to train" in capsys.readouterr().err


def test_a_trained_model_is_the_backbone_and_its_frozen_stages_stay(in_process):
    with stream("network"):
        network = timm.create_model("resnet10t", num_classes=2)
    ImageModel(name="timm/resnet10t", module=network, classes=("a", "b"), view=View(size=32, resize=36)).save(
        Path("network")
    )
    study.adapt("mnist", "mnist", "dan", out="out", model="network", settings={"steps": 2, "frozen": 2})
    state = {key.partition(".model.")[2]: value for key, value in models.load(Path("out/dan/model"))["state"].items()}
    kept = {key.split(".")[0] for key, value in network.named_parameters() if value.equal(state.get(key, value + 1))}
    assert kept == {"conv1", "bn1", "layer1"}
    assert torch.allclose(state["layer4.0.conv1.weight"], network.layer4[0].conv1.weight, atol=1e-3)
    assert torch.equal(state["layer4.0.bn1.running_var"], network.layer4[0].bn1.running_var)
    Path("network").unlink()
    assert len(study.predict("out/dan/model", "mnist")) == 40


@pytest.mark.parametrize("shape", [(20, 20), (400,)])
def test_pixels_as_floats_give_what_they_give_as_bytes(in_process, shape):
    pixels = digit_files.images(20).reshape(-1, *shape)
    for name, images in {"bytes": pixels, "floats": pixels / 255}.items():
        np.savez(name, X=images, y=digit_files.DIGITS)
        study.adapt(f"{name}.npz", "bytes.npz", "dan", out=name, settings=QUICK)
    for method in ("source-only", "dan"):
        np.testing.assert_allclose(scores("floats", method), scores("bytes", method), atol=1e-3)


@pytest.mark.parametrize("colours", [1, 3])
def test_a_small_colour_target_is_adapted_to_from_a_large_grey_source_of_another_size(in_process, colours):
    np.savez("grey", X=np.tile(digit_files.images(16), (20, 1, 1)), y=np.tile(digit_files.DIGITS, 20))
    tinted = digit_files.images(40)[20:30, ..., None] * np.array([1, 0.6, 0.2])
    np.savez("colour", X=np.moveaxis(tinted.astype(np.uint8), 3, colours), y=digit_files.DIGITS[20:30])
    table = study.adapt("grey.npz", "colour.npz", "dan", out="out", settings={"steps": 60, "batch": 20, "jitter": 0})
    assert table["accuracy"].iat[-1] >= 0.9
    assert study.predict("out/dan/model", "colour.npz")["prediction"].eq(list("0123456789")).mean() >= 0.9


def test_a_run_that_diverges_leaves_one_line_and_no_model_and_a_study_leaves_the_folder_alone(in_process):
    with pytest.raises(RunsFailedError, match=r"; dan failed: diverged: its loss is not finite$"):
        study.adapt("mnist", "mnist", "dan", out="out", settings=QUICK | {"rate": 1e30})
    assert [path.parent.name for path in Path("out").rglob("model")] == ["source-only"]
    with pytest.raises(InputError, match="did not write"):
        study.study(out="out")


def test_a_changed_image_retrains_and_a_touched_one_or_a_flat_copy_does_not(in_process):
    def trained(target):
        before = len(in_process.trained)
        table = study.adapt("mnist", target, "dan", out="out", settings=QUICK)
        assert ("accuracy" in table, len(scores("out", "dan"))) == (target != "flat", 40)
        return len(in_process.trained) - before

    assert trained(class_folders("target", digit_files.DIGITS)) == 2
    (image := next(Path("target").rglob("00.png"))).touch()
    assert trained("target") == trained(class_folders("flat", [""] * 40)) == 0
    Image.open(image).rotate(90).save(image)
    assert trained("target") == 2


def test_one_error_names_the_broken_images_of_both_domains():
    for name, number in (("source", "03"), ("target", "07")):
        next(Path(class_folders(name, digit_files.DIGITS)).rglob(f"{number}.png")).write_bytes(b"")
    with pytest.raises(InputError, match=r"2 of the images: .*source.*03\.png.*target.*07\.png"):
        study.adapt("source", "target", "dan", out="out", model="lenet")
