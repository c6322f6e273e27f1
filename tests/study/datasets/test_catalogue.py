import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from study.datasets.catalogue import SAMPLE, open_dataset
from study.errors import InputError
from tests import trees


def everything(images):
    return images.read(np.arange(len(images)))


def assert_labels_match_colours(dataset):
    for images in (dataset.train, dataset.val):
        expected = [trees.colour(dataset.classes[label]) for label in images.labels]
        np.testing.assert_allclose(everything(images).mean(axis=(1, 2)), expected, atol=5)


def content(dataset):
    return dataset.classes, [(part.labels.tolist(), part.digests.tolist()) for part in (dataset.train, dataset.val)]


def snapshot(folder):
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in (folder, *folder.rglob("*"))}


def test_the_sample_is_small_balanced_and_labelled():
    sample = open_dataset("sample", None, 28, 1)
    assert SAMPLE.stat().st_size <= 4_000_000
    assert sample.classes == tuple(sorted(sample.classes))
    assert sorted(sample.kinds) == ["clothes"] * 10 + ["digits"] * 10
    assert sample.train.shape == (28, 28, 1)
    assert np.bincount(sample.train.labels).tolist() == [400] * 20
    assert np.bincount(sample.val.labels).tolist() == [100] * 20
    assert not set(sample.train.digests) & set(sample.val.digests)

    train, val = (everything(images).reshape(len(images), -1) / 255 for images in (sample.train, sample.val))
    means = np.stack([train[sample.train.labels == label].mean(axis=0) for label in range(20)])
    nearest = (2 * val @ means.T - (means**2).sum(axis=1)).argmax(axis=1)
    assert (nearest == sample.val.labels).mean() > 0.65
    assert sample.classes[means.sum(axis=1).argmin()] == "digit-1"  # the least ink


def test_opening_a_data_set_does_not_import_torch():
    script = "import sys, study.datasets.catalogue as c; c.open_dataset('sample', None, 28, 1); print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_tiny_imagenet_as_unzipped(tmp_path):
    dataset = open_dataset("tiny-imagenet", trees.tiny_imagenet(tmp_path), 32, 1)
    assert dataset.classes == trees.WNIDS
    assert dataset.kinds == ("natural",) * 4 + ("man-made",) * 4
    assert (len(dataset.train), len(dataset.val), dataset.val.shape) == (48, 16, (32, 32, 3))
    assert_labels_match_colours(dataset)


@pytest.mark.parametrize("kind", ["zip", "tar", "xztar"])
def test_an_archive_reads_like_its_folder(tmp_path, kind):
    folder = trees.tiny_imagenet(tmp_path)
    packed, unpacked = (open_dataset("tiny-imagenet", data, 8, 1) for data in (trees.pack(folder, kind), folder))
    assert content(packed) == content(unpacked)


def test_a_new_archive_supersedes_the_caches_of_the_old(tmp_path, cache):
    for train in (1, 2):
        dataset = open_dataset("tiny-imagenet", trees.pack(trees.tiny_imagenet(tmp_path, train=train), "zip"), 8, 1)
    assert len(dataset.train) == 16
    assert {path.parent for path in cache.rglob("pixels")} == {dataset.train.folder, dataset.val.folder}


@pytest.mark.parametrize("layout", trees.ALL_LAYOUTS)
def test_every_ilsvrc_layout_reads_alike_and_is_left_alone(tmp_path, layout):
    data = trees.ilsvrc(tmp_path / "given", layout, train=1)
    before = snapshot(data)
    dataset = open_dataset("imagenet", data, 64, 1)
    assert_labels_match_colours(dataset)
    assert len(dataset.val) == 16
    assert content(dataset) == content(open_dataset("imagenet", trees.ilsvrc(tmp_path / "sorted", train=1), 64, 1))
    assert snapshot(data) == before


@pytest.mark.parametrize("inner", ["ILSVRC", "ILSVRC/Data/CLS-LOC"])
def test_kaggle_labels_are_found_from_inside(tmp_path, monkeypatch, inner):
    monkeypatch.chdir(trees.ilsvrc(tmp_path, "kaggle-nested", train=1) / inner)
    assert_labels_match_colours(open_dataset("imagenet", Path(), 16, 1))


@pytest.mark.parametrize("layout", ["devkit", "kaggle"])
def test_a_subset_of_the_classes_takes_its_share_of_a_flat_val(tmp_path, layout):
    data = trees.ilsvrc(tmp_path, layout, train=1)
    shutil.rmtree(data / "train" / trees.WNIDS[2])
    dataset = open_dataset("imagenet", data, 16, 1)
    assert (len(dataset.classes), len(dataset.val)) == (7, 14)
    assert_labels_match_colours(dataset)


@pytest.mark.parametrize("layout", ["folders", "kaggle"])
def test_junk_changes_nothing(tmp_path, layout):
    data = trees.ilsvrc(tmp_path, layout, train=1)
    clean = open_dataset("imagenet", data, 16, 1)
    for folder in (data, data / "train", data / "val", data / "train" / trees.WNIDS[0]):
        for name in (".DS_Store", "._a.jpg", "Thumbs.db", ".ipynb_checkpoints/a.jpg", "__MACOSX/a.jpg"):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(b"junk")
    assert open_dataset("imagenet", data, 16, 1) == clean


@pytest.mark.parametrize("leave_folder", [False, True])
def test_classes_are_matched_by_name(tmp_path, leave_folder):
    data = trees.ilsvrc(tmp_path, classes=trees.WNIDS[:3], val=1)
    shutil.rmtree(data / "val" / trees.WNIDS[1])
    if leave_folder:
        (data / "val" / trees.WNIDS[1]).mkdir()
    assert open_dataset("imagenet", data, 16, 1).val.labels.tolist() == [0, 2]


def test_a_class_outside_the_thousand_has_no_kind(tmp_path):
    data = trees.ilsvrc(tmp_path, classes=trees.WNIDS[:1])
    trees.write_image(data / "train/été 猫/café.jpg", trees.WNIDS[1], 0)
    dataset = open_dataset("imagenet", data, 16, 1)
    assert dict(zip(dataset.classes, dataset.kinds, strict=True)) == {trees.WNIDS[0]: "natural", "été 猫": ""}


def test_one_error_names_every_broken_file(tmp_path, monkeypatch):
    monkeypatch.setattr("study.datasets.builder.CHUNK", 5)
    data = trees.tiny_imagenet(tmp_path)
    cut, *_, empty = sorted(data.glob("train/*/images/*"))
    dangling = data / "val/images/val_3.JPEG"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    empty.write_bytes(b"")
    dangling.unlink()
    dangling.symlink_to(tmp_path / "nowhere")
    for _ in range(2):
        with pytest.raises(InputError, match="cannot read 3 of the images") as error:
            open_dataset("tiny-imagenet", data, 8, 1)
        assert all(str(path) in str(error.value) for path in (cut, empty, dangling))
        assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("layout", "spoil", "message"),
    [
        ("folders", shutil.rmtree, "imagenet: no such folder or archive"),
        ("folders", lambda data: shutil.rmtree(data / "train"), "imagenet: no train folder"),
        ("folders", lambda data: shutil.rmtree(data / "val"), "imagenet: no val folder"),
        ("folders", lambda data: shutil.rmtree(data / "train/n01443537"), "val/n01443537: .* no such class"),
        ("folders", lambda data: (data / "train/n09999999").mkdir(), "train: no images in n09999999"),
        ("kaggle", lambda data: (data / "LOC_val_solution.csv").unlink(), "val: the images are not in class folders"),
        ("kaggle", lambda data: (data / "LOC_val_solution.csv").write_text("<html>"), "solution.csv: no line"),
        ("kaggle", lambda data: (data / "val/extra.jpg").touch(), "extra.jpg: the label file does not list"),
        ("devkit", lambda data: next(data.rglob("meta.mat")).write_bytes(b""), "devkit_t12: not a whole devkit"),
        ("devkit-archive", lambda data: next(data.glob("*.gz")).write_bytes(b"x"), "tar.gz: not a whole devkit"),
    ],
)
def test_a_spoilt_tree_is_named(tmp_path, layout, spoil, message):
    data = trees.ilsvrc(tmp_path, layout, train=1, val=1)
    spoil(data)
    with pytest.raises(InputError, match=message):
        open_dataset("imagenet", data, 16, 1)


def test_a_folder_of_several_data_sets_is_not_guessed_at(tmp_path):
    trees.ilsvrc(tmp_path, train=1, val=1)
    (tmp_path / "cifar/train").mkdir(parents=True)
    with pytest.raises(InputError, match="no train folder"):
        open_dataset("imagenet", tmp_path, 16, 1)


def test_data_is_required_or_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="the sample ships with the package"):
        open_dataset("sample", tmp_path, 28, 1)
    with pytest.raises(InputError, match="--data: give the folder"):
        open_dataset("imagenet", None, 256, 1)
    with pytest.raises(InputError, match="cifar: no such data set"):
        open_dataset("cifar", None, 32, 1)
