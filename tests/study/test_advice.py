import numpy as np
import pytest
from scipy.stats import bootstrap

from study.advice import compare, interval


def missing(images, *counts):
    """A row of hits for each choice, which gets its first `count` images wrong."""
    return np.array([np.arange(images) >= count for count in counts], float)


def test_the_cheapest_choice_that_is_shown_to_be_within_the_margin_wins():
    table = compare(missing(2000, 100, 110, 140, 300), costs=[1, 0.6, 0.4, 0.3], kept=[5, 3, 4, 5], margin=2)
    assert table["recommended"].tolist() == [False, True, False, False]
    assert table["behind_low"][2] < 2 < table["behind_high"][2]


def test_agreement_on_a_few_images_proves_nothing():
    hits = missing(20, 0, 0)
    assert compare(hits, costs=[1, 0.5], kept=[5, 2], margin=2)["recommended"].tolist() == [True, False]
    assert compare(np.tile(hits, 10), costs=[1, 0.5], kept=[5, 2], margin=2)["recommended"].tolist() == [False, True]


def test_the_bounds_are_those_of_scipys_paired_bootstrap():
    hits = (np.random.default_rng(1).random((2, 800)) < [[0.9], [0.8]]).astype(float)
    options = {"paired": True, "confidence_level": 0.9, "method": "percentile", "rng": 0}
    expected = bootstrap(hits, lambda a, b, axis: 100 * (a - b).mean(axis), **options).confidence_interval
    ours = compare(hits, [1, 1], [1, 1], margin=2).loc[1, ["behind_low", "behind_high"]]
    assert ours.tolist() == pytest.approx(list(expected), abs=0.3)


def test_a_perfect_score_has_wilsons_interval():
    assert interval(1.0, 20) == pytest.approx((20 / (20 + 1.96**2), 1), abs=1e-4)


@pytest.mark.parametrize(("wrong", "pick"), [(1, 1), (6, 0)])
def test_on_a_few_images_it_takes_more_than_luck_to_drop_the_donors_stages(wrong, pick):
    assert compare(missing(8, 0, wrong), costs=[1, 0.3], kept=[0, 5], margin=2)["recommended"].argmax() == pick
