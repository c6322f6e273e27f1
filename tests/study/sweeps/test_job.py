import re
import shutil
from collections import OrderedDict
from pathlib import Path

import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import study
from lightning_modules.networks.zoo import untrained
from study import fitting, training
from study.datasets.pictures import open_pictures
from study.image_features import Backbone
from study.store import Store
from study.sweeps.job import GIVEN_DONOR
from study.tables import read_table
from tests.commands import run
from tests.trees import class_folders

CLASSES = ["1", "10", "2", "=café $x$"]


def own_model():
    blocks = [nn.Sequential(nn.Conv2d(i, 8, 3), nn.BatchNorm2d(8), nn.ReLU()) for i in (3, 8)]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 9))


@pytest.fixture
def photos(tmp_path):
    return class_folders(tmp_path / "photos", CLASSES, count=10)


def test_from_a_weights_file_to_predictions_and_the_documented_snippet(tmp_path, photos, monkeypatch):
    torch.manual_seed(0)
    torch.save(given := untrained("timm/test_resnet", 1000).state_dict(), tmp_path / "mine.pth")
    out, model = tmp_path / "out/sweep", ["--model", "test_resnet", "--weights", tmp_path / "mine.pth", "--size", 32]
    done = run("sweep", "--target", photos, *model, "--layers", "layer4", "--epochs", 40, "--jobs", 1, "--out", out)
    assert done.returncode == 0, done.stderr
    assert "8 validation images are too few to tell the choices apart" in done.stdout
    rows = pd.read_csv(out / "results.csv")
    assert rows[["treatment", "n"]].to_numpy().tolist() == [["base", 0], ["AnB", 5], ["AnB+", 5]]
    assert rows["cost"].tolist() == pytest.approx([1, 1 / 3, 1], abs=0.01)
    frozen = torch.load(out / "runs" / rows["run_id"][1] / "weights.pt")["weights"]
    assert torch.equal(frozen["conv1.model.bn1.running_var"], given["bn1.running_var"])
    assert torch.equal(frozen["layer4.model.layer4.0.conv1.weight"], given["layer4.0.conv1.weight"])

    study.predict(out / "model", photos, out=tmp_path / "labels.csv")
    labelled = read_table(tmp_path / "labels.csv").merge(read_table(out / "split.csv"), on="item")
    assert set(labelled["prediction"]) == set(CLASSES)
    held_out = labelled[labelled["part"].eq("test")]
    assert [held_out["prediction"].eq(held_out["label"]).mean()] == rows["test_top1"].dropna().tolist()
    assert rows["test_top1"].max() > 0.7

    page = (Path(__file__).parents[3] / "docs/sweep.md").read_text(encoding="utf-8")
    [snippet] = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "create_model" in code]
    (tmp_path / "photo.jpg").write_bytes((photos / "10/0.png").read_bytes())
    monkeypatch.chdir(tmp_path)
    exec(snippet, names := {})
    assert names["label"] == labelled.set_index("item").loc["10/0.png", "prediction"]

    pictures = open_pictures(photos)
    features = Backbone.open(str(out / "model")).features(pictures.source, stage="layer2")
    assert (features.shape, pictures.labels) == ((40, 48), [name for name in CLASSES for _ in range(10)])
    assert open_pictures(photos / "2/0.png").items == ["0.png"]

    study.figures(out / "results.csv", tmp_path / "again")
    assert (tmp_path / "again/report.md").read_bytes() == (out / "report.md").read_bytes()
    (tmp_path / "again/report.md").write_text("# My notes")
    with pytest.raises(study.InputError, match="did not write"):
        study.figures(out / "results.csv", tmp_path / "again")


def test_an_own_module_at_several_sizes(tmp_path, photos, in_process):
    options = {"model": own_model(), "cuts": ["0", "1"], "size": 16, "epochs": 4, "out": tmp_path / "out"}
    rows = study.sweep(photos, images_per_class=[2, 100], seeds=[0, 1], **options)
    assert rows.groupby("images_per_class").size().to_dict() == {2: 10, 6: 10}
    assert sorted({len(run.target.train) for run in in_process.trained}) == [8, 24]
    assert rows["recommended"].eq("yes").sum() == 4
    assert (tmp_path / "out/sizes.png").exists()

    with pytest.raises(study.InputError, match="module=Sequential"):
        study.predict(tmp_path / "out", photos)
    with pytest.raises(study.InputError, match="do not fit this Sequential"):
        study.predict(tmp_path / "out", photos, module=own_model()[1:])
    with pytest.raises(study.InputError, match="would be lost"):
        study.predict(tmp_path / "out", photos, out=tmp_path / "out/model")
    assert len(study.predict(tmp_path / "out", photos / "2", module=own_model())) == 10

    study.sweep(photos, images_per_class=[2], **options)
    assert len(in_process.trained) == 20
    [earlier] = (tmp_path / "out/earlier").iterdir()
    assert len(pd.read_csv(earlier / "results.csv")) == 20
    assert (earlier / "model").exists()


def test_a_source_gets_the_whole_grid_and_never_sees_what_the_target_is_scored_on(tmp_path, photos, in_process):
    source = class_folders(tmp_path / "catalogue", "abcde", count=20)  # its first ten of each are the target's
    rows = study.sweep(photos, source=source, model=own_model(), size=16, epochs=2, layers=[2], out=tmp_path / "out")
    assert rows["treatment"].tolist() == ["base", "base", "BnB", "BnB+", "AnB", "AnB+", "random-weights"]
    donor, recipient = next((run.donor, run) for run in in_process.trained if run.treatment == "AnB")
    seen, scored = (set(part.images.digests[part.indices]) for part in (donor.target.train, recipient.target.val))
    assert len(seen) < 80
    assert [run.steps for run in (donor, recipient)] == [round(2 * images / 16) for images in (len(seen), 24)]
    assert not seen & scored


def test_broken_images_are_all_named_and_no_file_of_the_users_is_replaced(tmp_path, photos, in_process):
    options = {"model": own_model(), "size": 16, "epochs": 1, "out": tmp_path / "out"}
    (tmp_path / "out").mkdir()
    (tmp_path / "out/model").write_text("mine")
    with pytest.raises(study.InputError, match="holds a model that this command did not write"):
        study.sweep(photos, **options)
    for name in ("1/3.png", "2/4.png"):
        (photos / name).write_bytes(b"")
    (class_folders(tmp_path / "source") / "b/5.png").write_bytes(b"")
    with pytest.raises(study.InputError, match=r"3\.png.*4\.png.*5\.png"):
        study.sweep(photos, source=tmp_path / "source", **options)
    assert in_process.trained == []


def test_a_choice_that_fails_on_one_seed_is_left_out_and_the_answer_says_so(tmp_path, photos, in_process, monkeypatch):
    def spoilt(run, donor, build=training.module_for):
        module = build(run, donor)
        if (run.treatment, run.seed) == ("AnB", 1) or run.target.name == "source":
            module.network[-1].get_submodule("model.4").bias.data.fill_(torch.nan)
        return module

    monkeypatch.setattr(training, "module_for", spoilt)
    options = {"model": own_model(), "size": 16, "epochs": 1, "cuts": ["0", "1"], "layers": ["1"]}
    with pytest.raises(study.RunsFailedError, match="1 of 12 runs"):
        study.sweep(photos, seeds=[0, 1], controls=True, out=tmp_path / "out", **options)
    rows = pd.read_csv(tmp_path / "out/results.csv")
    assert set(rows["treatment"]) == {"base", "BnB", "BnB+", "AnB+", "random-weights"}
    assert set(rows["n"]) == {0, 2}  # the stage that is named 1
    assert "2 of the runs played no part" in (tmp_path / "out/report.md").read_text()

    with pytest.raises(study.RunsFailedError, match="diverged"):
        study.sweep(photos, source=class_folders(tmp_path / "other", first=50), out=tmp_path / "alone", **options)
    assert not (tmp_path / "alone/report.md").exists()


def test_a_transformer_is_swept_and_fine_tuned_more_gently(tmp_path, photos, in_process):
    torch.save(untrained("timm/test_vit", 5).state_dict(), tmp_path / "vit.pth")
    options = {"model": "test_vit", "weights": tmp_path / "vit.pth", "layers": [2], "epochs": 1}
    rows = study.sweep(photos, out=tmp_path / "out", **options)
    assert rows["treatment"].tolist() == ["base", "AnB", "AnB+"]
    assert all(run.recipe.solver.share < GIVEN_DONOR[0].share for run in in_process.trained)
    assert len(study.predict(tmp_path / "out", photos)) == 40


def test_a_repeated_sweep_trains_only_what_was_cut_or_changed_and_keeps_any_other_model(tmp_path, photos, in_process):
    out, model = tmp_path / "out", own_model()

    def trained(**options):
        before = len(in_process.trained)
        study.sweep(photos, model=model, size=16, epochs=1, layers=[2], out=out, **options)
        return len(in_process.trained) - before, len(list(out.glob("earlier/*/model")))

    assert [trained(), trained()] == [(3, 0), (0, 0)]
    first = pd.read_csv(out / "results.csv").drop(columns="seconds")
    for path in out.glob("runs/*/*.pt"):
        path.write_bytes(path.read_bytes()[:300])
    assert trained()[0] == 3
    shutil.rmtree(out / "earlier", ignore_errors=True)  # the same, but for its seconds
    assert pd.read_csv(out / "results.csv").drop(columns="seconds").equals(first)
    assert trained(margin=40) == (0, 1)
    (out / "results.csv").unlink()
    assert trained(margin=40) == (0, 2)
    item = read_table(out / "split.csv").query("part == 'train'")["item"].iat[0]
    Image.open(photos / item).rotate(90).save(photos / item)
    assert trained() == (3, 3)
    (photos / "2").rename(photos / "3")
    assert trained() == (0, 4)

    (out / "model").write_bytes((out / "model").read_bytes()[:300])
    with pytest.raises(study.InputError, match="model: is cut short"):
        study.predict(out, photos, module=model)


def test_a_stopped_fine_tuning_ends_with_the_weights_of_an_unbroken_one(tmp_path, photos, in_process, monkeypatch):
    options = {"model": own_model(), "size": 16, "epochs": 4, "layers": [2]}
    run_id = study.sweep(photos, out=tmp_path / "unbroken", **options).query("treatment == 'AnB+'")["run_id"].item()
    monkeypatch.setattr(fitting, "SECONDS_BETWEEN_REPORTS", 0)
    with monkeypatch.context() as patch, pytest.raises(study.RunsFailedError):
        patch.setattr(Store, "report_step", lambda store, run, step: (run.id, step) == (run_id, 3) and store.revoke())
        study.sweep(photos, out=tmp_path / "stopped", **options)
    assert (tmp_path / "stopped/runs" / run_id / "checkpoint.pt").exists()
    study.sweep(photos, out=tmp_path / "stopped", **options)
    ends = (torch.load(tmp_path / out / "runs" / run_id / "weights.pt")["weights"] for out in ("stopped", "unbroken"))
    torch.testing.assert_close(*ends, rtol=0, atol=0)


@pytest.mark.filterwarnings("error:Glyph")
def test_odd_names_of_stages_and_folders_stay_text(tmp_path, in_process):
    names = ["<b>|$^$ قطة", "猫", "pool", "flat", "head"]
    model = nn.Sequential(OrderedDict(zip(names, own_model(), strict=True)))
    photos = class_folders(tmp_path / "[red]\x1b 猫")
    study.sweep(photos, model=model, cuts=names[:2], size=16, epochs=1, out=tmp_path / "out")
    assert r"| freeze through \<b\>\|\$^\$ قطة, train" in (tmp_path / "out/report.md").read_text("utf-8")


def test_alexnet_is_swept_on_images_far_smaller_than_it_takes(tmp_path, photos, in_process):
    alexnet = untrained("torchvision/alexnet", 2)
    alexnet.classifier = nn.Linear(256 * 6 * 6, 2)  # the whole one takes 230 MB for each choice
    rows = study.sweep(photos, model=alexnet, layers=[1], epochs=0.1, out=tmp_path / "out")
    assert rows["train_loss"].notna().tolist() == [True] * 3
    assert {run.recipe.preprocessing.crop for run in in_process.trained} == {224}
