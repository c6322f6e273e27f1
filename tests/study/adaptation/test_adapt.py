import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
from PIL import Image

import study
from lightning_modules.deep import DEFAULTS
from lightning_modules.mapping.tca import TCA
from lightning_modules.randomness import stream
from lightning_modules.registry import OURS
from study.datasets.views import View
from study.errors import InputError, RunsFailedError
from study.inference import ImageModel
from study.tables import read_table
from tests.commands import run
from tests.domains import DEEP, THEMES, corpus, table, tagged_items, texts

UNSUPERVISED = ["source-only", "tca", "sa", "sgf", "gfk", "ot-exact", "ot-sinkhorn", "ot-lpl1", "ot-group-lasso"]
UNSUPERVISED += DEEP
SOURCE, TARGET = table(), table(shift=np.array([4, 0, 0]), seed=1)


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    """Work in an empty folder. Only the test of the real command draws, and trains for the default steps."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("study.adaptation.job.draw_domains", lambda *_: None)
    monkeypatch.setitem(DEFAULTS, "mlp", DEFAULTS["mlp"]._replace(steps=40, rate=0.003))


def saved(name, frame):
    frame.to_csv(name, index=False)
    return name


def adapt(method="all", source=SOURCE, target=TARGET, out="out", **options):
    return study.adapt(saved("s.csv", source), saved("t.csv", target), method, out=out, **options).set_index("method")


def predictions(method, out="out"):
    return read_table(Path(out, method, "predictions.csv"))


def test_the_command_runs_all_that_apply_quietly_and_draws_them():
    names = ("=1+1", r"$\bad$ <b>", "猫")
    files = saved("s.csv", table(names=names)), saved("t.csv", table(names=names, shift=np.array([4, 0, 0]), seed=1))
    done = run("adapt", "--source", files[0], "--target", files[1], "--out", "out", "--set", "dimensions=3")
    assert (done.returncode, re.sub(r"Adapting: .*\n", "", done.stderr)) == (0, "")
    results = pd.read_csv("out/results.csv", index_col="method")
    assert list(results.index) == UNSUPERVISED
    assert results.at["gfk", "accuracy"] > 0.95 > results.at["source-only", "accuracy"]
    assert results.at["gfk", "mmd_after"] < results.at["gfk", "mmd_before"] / 5
    assert set(predictions("gfk")["prediction"]) == set(names)
    assert "'=1+1" in Path("out/gfk/predictions.csv").read_text("utf-8-sig")
    assert Image.open("out/domains.png").width > 1000


def test_saved_models_predict_as_they_did_whatever_the_order_of_the_columns():
    results = adapt(target_labelled=saved("l.csv", table(9, shift=1, seed=2)), settings={"steps": 40})
    assert set(results.index) == {name for name in OURS if name != "ssftl"}
    for method in results.index:
        again, first = (
            study.predict(f"out/{method}/model", saved("new.csv", TARGET[["z", "y", "x"]])),
            predictions(method),
        )
        assert again["prediction"].tolist() == first["prediction"].tolist()
        np.testing.assert_allclose(again["score_cat"], first["score_cat"].astype(float))


def test_target_labels_reach_only_the_score():
    shuffled = TARGET.assign(label=np.random.default_rng(0).permutation(TARGET["label"]))
    assert adapt(out="true")["accuracy"].min() > adapt(target=shuffled, out="shuffled")["accuracy"].max()
    assert "accuracy" not in adapt(target=TARGET.drop(columns="label"), out="none")
    assert "accuracy" not in read_table(Path("none/results.csv"))
    for method in UNSUPERVISED:
        assert len({Path(out, method, "predictions.csv").read_bytes() for out in ("true", "shuffled", "none")}) == 1


def test_labels_come_back_as_written_and_minus_one_is_a_class():
    results = adapt("source-only", table(names=("-1", "+1")), table(names=("-1.0", "1"), seed=1))
    assert results.at["source-only", "accuracy"] == 1
    assert predictions("source-only")["prediction"].tolist()[:2] == ["-1", "+1"]


def test_rows_that_were_learnt_from_are_not_scored():
    lies = TARGET.assign(label=np.where(TARGET.index < 6, "eel", TARGET["label"]))
    options = {"target_labelled": saved("l.csv", TARGET[:6])}
    assert adapt("sa", target=lies, **options)["accuracy"].equals(adapt("sa", **options)["accuracy"])


def test_labelled_rows_are_not_scored_though_only_some_are_in_the_target():
    lies = TARGET.assign(label=np.where(TARGET.index < 2, "eel", TARGET["label"]))
    labelled = saved("l.csv", pd.concat([TARGET[:2], table(6, seed=5)]))
    scores = [adapt("sa", target=target, target_labelled=labelled)["accuracy"] for target in (lies, TARGET)]
    assert scores[0].equals(scores[1])


@pytest.mark.parametrize("labels", [-1, ["jan", "feb"] * 30])
def test_target_labels_that_are_no_classes_give_predictions_and_no_accuracy(labels, capsys):
    assert "accuracy" not in adapt("sa", target=TARGET.assign(label=labels))
    assert len(predictions("sa")) == len(TARGET)
    assert "none of the classes, so no row is scored" in capsys.readouterr().err


def test_each_weight_names_its_source_row():
    kept = TARGET[TARGET["label"].ne("dog")]
    adapt("tradaboost", target=kept[6:], target_labelled=saved("l.csv", kept[:6]), classes=["cat", "eel"])
    weights = pd.read_csv("out/tradaboost/weights.csv")
    assert weights["item"].tolist() == SOURCE.index[SOURCE["label"].ne("dog")].tolist()
    assert (set(weights["source"]), weights["weight"].gt(0).all()) == ({"s.csv"}, True)


def test_sources_that_spell_a_class_differently_share_it():
    sources = [saved("one.csv", SOURCE), saved("two.csv", table(names=("Cat", "DOG", "eel"), seed=3))]
    study.adapt(sources, saved("t.csv", TARGET), "source-only", out="out")
    assert list(predictions("source-only"))[2:] == ["score_cat", "score_dog", "score_eel"]


@pytest.mark.parametrize("sizes", [(1500, 45), (45, 1500)])
def test_a_small_domain_far_from_a_large_one_is_not_clipped_flat(sizes):
    assert adapt("sa", table(sizes[0]), table(sizes[1], shift=30, seed=1)).at["sa", "accuracy"] > 0.9


def test_says_when_the_target_is_too_small_to_align_to():
    notes = adapt("sa", target=TARGET[:4].drop(columns="label"))["note"]
    assert ("too few" in notes["source-only"], "too few" in notes["sa"]) == (False, True)


def test_says_when_a_method_does_worse_than_source_only():
    results = adapt("ot-exact", target=table(seed=1).query("label == 'cat'"))
    assert results.at["source-only", "note"] == ""
    assert results.at["ot-exact", "note"].startswith("worse than source-only")


def test_outliers_and_wild_units_do_not_sink_any_default():
    def wild(frame):
        frame = frame.assign(x=frame["x"] * 1e6, z=frame["z"] * 1e-4)
        return frame.assign(y=frame["y"].mask(frame.index % 29 == 3, 1e5))

    assert adapt("all", wild(SOURCE), wild(table(shift=0.5, seed=1)))["accuracy"].min() > 0.9


def test_one_failure_stops_no_other_method_and_is_raised_if_it_was_asked_for(monkeypatch):
    monkeypatch.setattr(TCA, "align", lambda *_: 1 / 0)
    results = adapt()
    assert results.at["tca", "note"] == "failed: division by zero"
    assert results.drop("tca")["accuracy"].notna().all()
    with pytest.raises(RunsFailedError, match="tca failed"):
        adapt("tca,sa", out="named")
    assert Path("named/sa/model").exists()


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("tac", {}, "--method tac: unknown"),
        ("tradaboost", {}, "needs --target-labelled"),
        ("ssftl", {}, "needs both --tags and --classes"),
        ("tca", {"settings": {"reg": 1}}, "--set reg: none of"),
        ("tca", {"settings": {"mu": 0}}, "for tca, mu must be a number above 0"),
        ("tca", dict.fromkeys(["source", "target"], SOURCE[["label"]].assign(text="it is the")), "no words"),
        ("tca", {"source": SOURCE.assign(label="cat")}, "s.csv: every row is labelled cat"),
        ("dan", {"settings": {"backbone": "lenet"}}, "choose a network for images with --model"),
        ("dan", {"settings": {"frozen": 1}}, "frozen=1: the backbone has 0 trained stages"),
        ("tca", {"label": "x"}, "s.csv: its 60 labels hardly repeat"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(method, options, cause):
    with pytest.raises(InputError, match=cause):
        adapt(method, **options)
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["results.csv", "domains.png", "tca"])
def test_someone_elses_file_is_never_replaced(name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    with pytest.raises(InputError, match=name):
        adapt("tca")
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]


def test_earlier_results_are_kept_and_an_interrupted_run_can_be_repeated(monkeypatch):
    adapt("tca")
    first = Path("out/tca/predictions.csv").read_bytes()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(TCA, "align", lambda *_: sys.exit())
        adapt("tca")
    adapt("tca")
    assert (
        Path("out/earlier/1/tca/predictions.csv").read_bytes() == first == Path("out/tca/predictions.csv").read_bytes()
    )


def test_image_folders_are_read_through_a_network_and_a_flat_one_gets_no_accuracy():
    with stream("network"):
        network = timm.create_model("resnet10t", num_classes=2)
    ImageModel(name="timm/resnet10t", module=network, classes=("a", "b"), view=View(size=32, resize=32)).save(
        Path("network")
    )
    for number in range(8):
        name, colour = ("red", (200 + number, 0, 0)) if number % 2 else ("blue", (0, 0, 200 + number))
        for folder in (Path("source", name), Path("flat")):
            folder.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (32, 32), colour).save(folder / f"{name}{number}.png")
    assert "accuracy" not in study.adapt("source", "flat", "sa", out="out", model="network", stage="layer1")
    for found in (predictions("sa"), study.predict("out/sa/model", "flat")):
        assert len(found) == 8
        assert all(item.startswith(label) for item, label in zip(found["item"], found["prediction"], strict=True))

    with pytest.raises(InputError, match="not a model of images"):
        study.adapt("source", "flat", "sa", out="other", model="out/sa/model")
    network.conv1[0].weight.data *= 2
    ImageModel(name="timm/resnet10t", module=network, classes=("a", "b"), view=View()).save(Path("network"))
    with pytest.raises(InputError, match="network: no longer has the weights"):
        study.predict("out/sa/model", "flat")


def test_texts_of_the_same_classes_serve_the_feature_methods():
    source, target = (pd.DataFrame({"text": texts([*THEMES] * 15, seed), "label": [*THEMES] * 15}) for seed in (0, 1))
    assert adapt("gfk", source, target)["accuracy"].min() > 0.9
    assert study.predict("out/gfk/model", "t.csv")["prediction"].tolist() == predictions("gfk")["prediction"].tolist()


def test_ssftl_classifies_new_classes_from_tags_and_trains_its_bank_once(cache, capsys):
    whole = pd.DataFrame(dict(zip(("text", "label"), corpus(), strict=True)))
    sources = [saved("one.csv", whole[:60]), saved("two.csv", whole[60:])]
    tags = pd.DataFrame({"tag": tagged_items()}).explode("tag").reset_index(names="item")
    target = pd.DataFrame({"text": texts(["sport", "food"] * 15, 1), "label": ["sport", "Haute cuisine"] * 15})
    Path("labels.csv").write_text("Label;Tags\nHaute cuisine;food baking\n")
    options = {"out": "out", "tags": saved("tags.csv.gz", tags), "classes": ["sport", "Haute cuisine"]}

    with pytest.raises(InputError, match=r"tags.csv.gz: .* Haute cuisine; give their tags with --label-tags"):
        study.adapt(sources, saved("t.csv", target), "ssftl", **options)
    for trainings in (1, 0, 1):
        capsys.readouterr()
        results = study.adapt(sources, "t.csv", label_tags="labels.csv", **options)
        assert results[["method", "accuracy"]].values.tolist() == [["ssftl", 1]]
        assert capsys.readouterr().err.count("Training the source classifiers") == trainings
        if not trainings:
            (bank,) = (cache / "banks").iterdir()
            bank.write_bytes(bank.read_bytes()[:500])
    assert len(read_table(Path("out/ssftl/sources.csv"))) == 15
    assert study.predict("out/ssftl/model", "t.csv")["prediction"].tolist() == target["label"].tolist()

    before = predictions("ssftl")
    swapped = saved("t.csv", target.assign(label=target["label"][::-1].to_numpy()))
    assert study.adapt(sources, swapped, label_tags="labels.csv", **options)["accuracy"].tolist() == [0]
    assert predictions("ssftl").equals(before)


def test_rank_sources_puts_the_like_domain_first():
    random = np.random.default_rng(0)
    mix, other = random.normal(size=(2, 3, 12))
    for name, factors in {"target": mix, "like": mix + 0.1 * other, "unlike": other}.items():
        np.savez(name, X=random.normal(size=(300, 3)) @ factors + 0.3 * random.normal(size=(300, 12)))
    done = run("rank-sources", "unlike.npz", "like.npz", "--target", "target.npz")
    assert [line.split()[:2] for line in done.stdout.splitlines()[1:]] == [["1", "like.npz"], ["2", "unlike.npz"]]


def test_another_package_adds_a_method_as_the_manual_shows(tmp_path, monkeypatch):
    manual = (Path(study.__file__).parents[1] / "docs/methods.md").read_text("utf-8").partition("## Adding a method")[2]
    module, project = (re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1] for language in ("python", "toml"))
    Path("recentre.py").write_text(module)
    Path("recentre-1.dist-info").mkdir()
    Path("recentre-1.dist-info/METADATA").write_text("Name: recentre\nVersion: 1\n")
    Path("recentre-1.dist-info/entry_points.txt").write_text(
        project.replace("project.entry-points.", "").replace('"', "")
    )
    monkeypatch.syspath_prepend(tmp_path)

    results = adapt("recentre")
    assert results.at["recentre", "accuracy"] > results.at["source-only", "accuracy"]
    again = study.predict("out/recentre/model", "t.csv")
    assert again["prediction"].tolist() == predictions("recentre")["prediction"].tolist()
