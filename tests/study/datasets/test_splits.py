import hashlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from study.datasets.split_table import splits
from study.datasets.splits import kind_split, random_split, reduced_indices, reduced_sizes
from study.errors import InputError
from tests import trees

quick = settings(max_examples=50, derandomize=True, deadline=None)
seeds = st.integers(0, 2**32 - 1)

# Of the lists at github.com/yosinski/convnet_transfer, as a CSV file with these columns and Unix line ends.
AUTHORS_SHA256 = "d082126fe2dd4d56bddb7922b9d508986ffa8c9fee222f87c8cbacc9f1b70032"


def test_the_table_is_the_authors(tmp_path):
    table = splits(None, tmp_path / "splits.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "splits.csv"), table)
    assert table.kind.value_counts().to_dict() == {"man-made": 551, "natural": 449}
    assert hashlib.sha256(table.to_csv(index=False, lineterminator="\n").encode()).hexdigest() == AUTHORS_SHA256


def test_the_table_of_a_data_set_halves_its_own_classes(tmp_path):
    table = splits(trees.tiny_imagenet(tmp_path, train=1, val=1), tmp_path / "splits.csv").set_index("wnid")
    assert table.kind.to_dict() == dict.fromkeys(trees.NATURAL, "natural") | dict.fromkeys(trees.MAN_MADE, "man-made")
    assert (table.filter(like="random") == "A").sum().tolist() == [4, 4, 4, 4]


@quick
@given(st.lists(st.text(), min_size=2, unique=True), seeds)
def test_a_random_split_halves_the_classes_whatever_their_order(classes, seed):
    split = random_split(classes, seed)
    assert sorted(split["A"] + split["B"]) == sorted(classes)
    assert len(split["B"]) - len(split["A"]) in (0, 1)
    assert random_split(classes[::-1], seed) == split


def test_kinds_come_in_a_fixed_order_without_unknown_classes():
    split = kind_split(["cat", "other", "van", "car"], ["natural", "", "man-made", "man-made"])
    assert list(split.items()) == [("man-made", ("car", "van")), ("natural", ("cat",))]


def test_one_kind_cannot_be_split():
    with pytest.raises(InputError, match="two kinds; the data has natural"):
        kind_split(["cat", "dog"], ["natural", "natural"])


@pytest.mark.parametrize(
    ("counts", "sizes"),
    [
        ([1, 1], (1,)),
        ([400, 400], (1, 2, 5, 10, 25, 50, 100, 250, 400)),
        ([732, 1300], (1, 2, 5, 10, 25, 50, 100, 250, 500, 750, 1000, 1300)),
    ],
)
def test_reduced_sizes_end_with_all_the_data(counts, sizes):
    assert reduced_sizes(np.repeat([0, 1], counts)) == sizes


@quick
@given(st.lists(st.integers(0, 4), min_size=1, max_size=60).map(np.array), st.integers(1, 10), seeds)
def test_reduced_sets_are_balanced_sorted_and_nested(labels, size, seed):
    chosen = reduced_indices(labels, size, seed)
    assert np.bincount(labels[chosen]).tolist() == np.bincount(labels).clip(max=size).tolist()
    assert (np.diff(chosen) > 0).all()
    assert set(chosen) <= set(reduced_indices(labels, size + 1, seed))


def test_the_seed_chooses_the_reduced_set():
    labels = np.repeat([0, 1], 100)
    assert set(reduced_indices(labels, 5, 0)) != set(reduced_indices(labels, 5, 1))
