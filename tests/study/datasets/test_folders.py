import shutil

import numpy as np
import pytest
from PIL import Image

from study.datasets.folders import list_folder
from study.datasets.views import View
from study.errors import InputError
from tests.trees import class_folders


def divided(root):
    """For each part, its (file, class) pairs."""
    folder = list_folder(root)
    parts = folder.divide(folder.cache(View(size=8, resize=8), jobs=1))
    return {
        name: [
            (folder.items[index], folder.classes[label]) for index, label in zip(part.indices, part.labels, strict=True)
        ]
        for name, part in parts.items()
    }


def test_the_split_is_stratified_and_ignores_litter_and_wrappers(tmp_path):
    clean = divided(class_folders(tmp_path / "clean", count=10))
    for part, count in (("train", 6), ("val", 2), ("test", 2)):
        assert [label for _, label in clean[part]] == ["a"] * count + ["b"] * count + ["c"] * count
    assert len({item for pairs in clean.values() for item in pairs}) == 30

    inner = class_folders(tmp_path / "webcam/images", count=10)
    for junk in (".DS_Store", "a/._0.png", ".ipynb_checkpoints/0.png", "../__MACOSX/images/0.png", "empty/Thumbs.db"):
        (inner / junk).parent.mkdir(parents=True, exist_ok=True)
        (inner / junk).write_bytes(b"junk")
    assert divided(tmp_path / "webcam") == clean


def test_copies_never_straddle_the_split(tmp_path):
    root = class_folders(tmp_path, count=10)
    for image in list(root.glob("*/*.png")):
        Image.open(image).save(image.with_suffix(".bmp"))
    for pairs in divided(root).values():
        assert set(np.unique([item[:-4] for item, _ in pairs], return_counts=True)[1]) == {2}


def test_given_parts_are_kept_with_classes_matched_by_name_and_leaks_left_out(tmp_path):
    class_folders(tmp_path / "Train", count=5)
    class_folders(tmp_path / "valid", "ac", count=2, first=100)
    (tmp_path / "valid/b").mkdir()
    shutil.copy(tmp_path / "Train/a/0.png", tmp_path / "valid/a/leak.png")
    parts = divided(tmp_path)
    assert parts["val"] == [(f"valid/{name}/{i}.png", name) for name in "ac" for i in (100, 101)]
    assert [label for _, label in parts["test"]] == ["a", "b", "c"]
    assert len(parts["train"]) == 12

    class_folders(tmp_path / "valid", "d", count=1, first=200)
    with pytest.raises(InputError, match=r"valid.d: the training images have no such class"):
        divided(tmp_path)


@pytest.mark.parametrize(
    ("classes", "cause"),
    [("", "no images"), ("a", "only one class, a"), ("ab", "class b has too few distinct")],
)
def test_what_cannot_be_learnt_from_gets_one_line(tmp_path, classes, cause):
    class_folders(tmp_path, classes, count=5)
    for image in sorted(tmp_path.glob("b/*"))[1:]:
        image.unlink()
    with pytest.raises(InputError, match=f"{tmp_path.name}: {cause}"):
        divided(tmp_path)


def test_every_model_gets_the_same_split_and_its_own_cache(tmp_path):
    folder = list_folder(class_folders(tmp_path))
    views = [View(resize=8), View(resize=8, interpolation="bicubic"), View(resize=12)]
    caches = [folder.cache(view, jobs=1) for view in views]
    assert len({tuple(folder.divide(images)["test"].indices) for images in caches}) == 1
    assert len({images.read(np.arange(2)).tobytes() for images in caches}) == 3


@pytest.mark.parametrize(
    ("train", "test"), [("training_set", "test_set"), ("seg_train/seg_train", "seg_test/seg_test")]
)
def test_parts_as_kaggle_names_them(tmp_path, train, test):
    class_folders(tmp_path / train, ["cats", "dogs"])
    class_folders(tmp_path / test, ["cats", "dogs"], count=1, first=50)
    assert divided(tmp_path)["test"] == [(f"{test}/{name}/50.png", name) for name in ("cats", "dogs")]


def test_a_class_may_be_called_train(tmp_path):
    assert list_folder(class_folders(tmp_path, ["bus", "test_tube", "train"])).classes == ("bus", "test_tube", "train")


def test_domains_are_not_taken_for_classes(tmp_path):
    for domain in ("amazon", "webcam"):
        class_folders(tmp_path / domain / "images")
    with pytest.raises(InputError, match="either could be the classes"):
        list_folder(tmp_path)


def test_no_photo_is_dropped_in_silence(tmp_path):
    class_folders(tmp_path, "ab", count=3)
    for image in list(tmp_path.glob("b/*")):
        image.rename(image.with_suffix(".jfif"))
    assert sum(map(len, divided(tmp_path).values())) == 6
    (tmp_path / "a/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=r"phone\.HEIC: HEIC is not supported"):
        divided(tmp_path)


@pytest.mark.parametrize("others", [["bus/day"], ["bus", "car"]])
def test_a_class_called_train_that_has_folders_is_not_taken_for_the_training_part(tmp_path, others):
    class_folders(tmp_path, [*others, "train/day", "train/night"], count=3)
    with pytest.raises(InputError, match="or be a class like bus"):
        list_folder(tmp_path)
