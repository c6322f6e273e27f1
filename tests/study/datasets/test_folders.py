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
