import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import SVHN
from torchvision.datasets.utils import calculate_md5

from study.datasets.digits import find_digits
from study.datasets.pictures import names_pictures, open_pictures
from study.errors import InputError
from tests import digit_files, trees

ITEMS = ["Real World/Alarm Clock/1.jpg", "Real World/mug/2.PNG"]


@pytest.fixture
def home(tmp_path):
    for item in ITEMS:
        (tmp_path / item).parent.mkdir(parents=True)
        Image.new("RGB", (4, 4)).save(tmp_path / item)
    (tmp_path / "image_list").mkdir()
    return tmp_path


@pytest.mark.parametrize("place", ["list.txt", "image_list/Real_World.TXT", "labels.csv"])
@pytest.mark.parametrize(
    "form",
    [
        "{} 0\n{} 64",
        "\ufeff{}\t0\r\n\r\n{}   64 \r\n",
        'Office-Home\npath,label\n"{}",0\n{}, 64\n',
        '"{}" 0\n"{}" 64\n',
        ",path,labels\n0,{},0\n1,{},64\n",
        "{};0;\n;;\n{};64;\n",
        'A title,\nExported,today\n,\n"Label","File"\n"0","{}"\n"64","{}"\n',
        "file,split,class\n{},train,0\n{},,64\n",
    ],
)
def test_a_list_reads_alike_however_it_was_saved(home, place, form):
    (home / place).write_text(form.format(ITEMS[0], ITEMS[1].replace("/", "\\")), "utf-8", newline="")
    assert names_pictures(home / place)
    pictures = open_pictures(home / place)
    assert (pictures.items, pictures.labels) == (ITEMS, ["0", "64"])
    assert pictures.source.load(pictures.source.items[1]).size == (4, 4)


def test_a_list_need_not_have_labels_and_a_table_is_no_list(home):
    for form in ("{}\n{}", ",path\n0,{}\n1,{}", "id,path\n0,{}\n1,{}"):
        (home / "test.txt").write_text(form.format(*ITEMS))
        assert open_pictures(home / "test.txt").labels is None
    for table in ("file,text\na.jpg,a cat\n", "file,x,label\na.jpg,1.5,cat\n", "label\tx\tfile\ncat\t1.5\ta.jpg\n"):
        (home / "table.txt").write_text(table.replace("a.jpg", ITEMS[0]))
        assert not names_pictures(home / "table.txt")


def test_a_listed_label_may_hold_spaces(home):
    (home / "list.txt").write_text(f"{ITEMS[0]} Alarm Clock\n{ITEMS[1]} mug")
    assert open_pictures(home / "list.txt").labels == ["Alarm Clock", "mug"]


def test_fashion_mnist_is_not_taken_for_mnist(tmp_path):
    files = [digit_files.write(tmp_path / name / "raw", "mnist", "train") for name in ("FashionMNIST", "MNIST")]
    assert find_digits(tmp_path, "mnist", "train") == files[1]
    (tmp_path / "MNIST").rename(tmp_path / "other")
    with pytest.raises(InputError, match="MNIST could be in"):
        find_digits(tmp_path, "mnist", "train")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"path,label\na.dcm,cat\n{ITEMS[0]},dog", "list.txt, line 2: expected"),
        (f"{ITEMS[0]} 0\n\nnotes.doc 1", "list.txt, line 3: expected"),
        ("gone.jpg 0", "gone.jpg, is neither beside"),
    ],
)
def test_a_broken_list_names_its_fault(home, text, cause):
    (home / "list.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        open_pictures(home / "list.txt")


@pytest.mark.parametrize("name", ["mnist", "usps", "svhn"])
def test_each_set_of_digits_gives_its_pixels_and_true_digits(tmp_path, monkeypatch, name):
    file = digit_files.write(tmp_path, name, "train")
    monkeypatch.setitem(SVHN.split_list, "train", ["", file.name, calculate_md5(file)])
    for pictures in map(open_pictures, (file, tmp_path)):
        assert pictures.labels == [str(digit) for digit in digit_files.DIGITS]
        pixels = np.atleast_3d(pictures.source.items[3])[..., 0]
        assert np.array_equal(pixels, digit_files.images(len(pixels))[3])


@pytest.mark.parametrize("name", ["mnist", "usps", "svhn"])
def test_a_set_of_digits_that_is_cut_short_is_named(tmp_path, name):
    file = digit_files.write(tmp_path, name, "test")
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{file.name}: is not {name.upper()}'s test file"):
        open_pictures(file)


def test_a_folder_of_two_sets_is_ambiguous(tmp_path):
    for name in ("mnist", "usps"):
        digit_files.write(tmp_path, name, "train")
    with pytest.raises(InputError, match="more than one set"):
        open_pictures(tmp_path)


@pytest.mark.parametrize(
    ("places", "labels"),
    [
        (["webcam/images/a", "webcam/images/b"], ["a", "b"]),
        (["test", "train/a", "train/b"], ["", "a", "b"]),
        (["test/test", "train/bus", "train/train"], ["", "bus", "train"]),
        ([f"seg_{part}/seg_{part}/{name}" for part in ("test", "train") for name in "ab"], list("abab")),
        (["bus", "train"], ["bus", "train"]),
    ],
)
def test_neither_wrappers_nor_parts_are_taken_for_classes(tmp_path, places, labels):
    for place in places:
        trees.write_image(tmp_path / place / "1.jpg", trees.WNIDS[0], 0)
    assert open_pictures(tmp_path).labels == labels


def test_texts_that_mention_an_image_are_no_list(home):
    (home / "posts.csv").write_text(f"text,label\n{'see ' * 99}cat.jpg,pets\n")
    assert not names_pictures(home / "posts.csv")


def test_the_column_of_labels_can_be_named(home):
    (home / "list.csv").write_text(f"file,class,Diagnosis\n{ITEMS[0]},a,ill\n{ITEMS[1]},b,well\n")
    assert open_pictures(home / "list.csv", "diagnosis").labels == ["ill", "well"]
