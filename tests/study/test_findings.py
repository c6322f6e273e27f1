from math import nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from study.findings import findings, gap_margins, gap_parts, table1, transition, verdict
from study.plots.comparison import PAPER_CURVES
from study.results import read_results

PAIR = "man-made/natural"


def task(split, seed, target, base, gaps):
    """The rows of one base, and of nets that lie `gaps[treatment][n]` points below it."""
    shared = {"split": split, "split_seed": nan if "/" in split else seed, "seed": seed, "target": target}
    nets = [("base", 0, 0), *((name, n, gap) for name, by_n in gaps.items() for n, gap in by_n.items())]
    return [
        shared | {"treatment": name, "n": n, "images_per_class": nan, "top1": (base - gap) / 100}
        for name, n, gap in nets
    ]


def table(*tasks):
    return pd.DataFrame([row for rows in tasks for row in rows])


def judged(*tasks):
    return findings(table(*tasks)).set_index("finding")


def at_seven(split, target, gaps):
    return [task(split, seed, target, 60 + 5 * seed, {"AnB": {7: gap}}) for seed, gap in enumerate(gaps)]


def interval(row):
    return pytest.approx((row["low"], row["high"]), abs=1e-6)


def test_the_papers_curves_give_the_papers_effects():
    found = findings(read_results(PAPER_CURVES))
    assert found["finding"].tolist() == ["1", "2", "3", "4", "5a", "5b", "6", "7"]
    # the paper pools fine-tuned nets, unevenly many at each n, where these curves weigh every n alike
    assert found["effect"].tolist() == pytest.approx(found["paper"].tolist(), abs=0.16)
    assert found["effect"][[1, 2, 6]].tolist() == pytest.approx([8.1, 2.6, 16.7])
    assert found["low"].isna().all()
    assert "cannot be paired" in found["note"].iloc[-1]


@settings(derandomize=True, database=None, deadline=None, max_examples=8)
@given(seed=st.integers(0, 2**32 - 1), splits=st.integers(3, 6))
def test_findings_1_to_5_are_t_intervals_over_splits_whatever_each_splits_difficulty(seed, splits):
    random = np.random.default_rng(seed)
    gaps = {name: random.normal(2, 3, (splits, 7)) for name in ("BnB", "BnB+", "AnB", "AnB+")}
    tasks = [
        task("random", split, "B", random.uniform(30, 80), {k: dict(enumerate(v[split], 1)) for k, v in gaps.items()})
        for split in range(splits)
    ]
    found = judged(*tasks, task("random", 0, "A", 99, {}))
    expected = {
        "1": gaps["AnB"][:, :2],
        "2": (gaps["AnB"] - gaps["BnB"])[:, 6:],
        "3": gaps["BnB"][:, 3:5],
        "4": (gaps["BnB"] - gaps["BnB+"])[:, 3:5],
        "5a": gaps["BnB+"] - gaps["AnB+"],
        "5b": -gaps["AnB+"],
    }
    for number, values in expected.items():
        assert tuple(stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()) == interval(found.loc[number])


@pytest.mark.parametrize(
    ("number", "far", "near"), [("6", PAIR, "random"), ("6-matched", "matched-dissimilar", "matched-random")]
)
def test_finding_6_is_a_welch_interval(number, far, near):
    found = judged(
        *at_seven(far, "natural", [20, 22]), *at_seven(far, "man-made", [27, 30]), *at_seven(near, "B", [7, 8, 10])
    )
    welch = stats.ttest_ind([20, 22, 27, 30], [7, 8, 10], equal_var=False)
    assert tuple(welch.confidence_interval()) == interval(found.loc[number])
    assert found.index[found["verdict"].eq("holds")].tolist() == [number]


def test_finding_7_pairs_by_target_and_seed():
    units = [("natural", 0, 5, 35), ("natural", 1, 6, 37), ("man-made", 0, 25, 58), ("man-made", 1, 20, 49)]
    tasks = [
        task(PAIR, seed, target, 70, {"AnB": {2: 0, 3: far, 7: far}, "random-weights": {2: 9, 3: floor, 7: floor}})
        for target, seed, far, floor in units
    ]
    row = judged(*tasks, task("random", 0, "B", 70, {"random-weights": {7: 1}})).loc["7"]
    assert tuple(stats.ttest_rel([35, 37, 58, 49], [5, 6, 25, 20]).confidence_interval()) == interval(row)
    assert (row["units"], row["layers"]) == (4, "3 7")


@pytest.mark.parametrize(("gaps", "note"), [([2, 4], "needs 3 random splits"), ([3, 3, 3], "no spread")])
def test_degenerate_samples_have_an_effect_but_no_verdict(gaps, note):
    row = judged(*(task("random", s, "B", 61.3 + s, {"BnB": {4: gap}}) for s, gap in enumerate(gaps))).loc["3"]
    assert row["effect"] == pytest.approx(3)
    assert np.isnan(row["low"]) and row["verdict"] == "" and note in row["note"]


def test_a_net_is_never_measured_against_another_splits_base():
    orphan = task("random", 1, "B", 20, {"AnB": {1: 0}})[1:]
    row = judged(task("random", 0, "B", 60, {"AnB": {1: 1}}), orphan).loc["1"]
    assert (row["effect"], row["units"]) == (pytest.approx(1), 1)


@pytest.mark.parametrize(
    ("low", "high", "paper", "expected"),
    [
        (-2, 2, 0, "holds"),
        (-1, 2.1, 0, "not resolved"),
        (-3, 3, 0, "not resolved"),
        (2.1, 3, 0, "contradicted"),
        (-3, -2.1, 0, "contradicted"),
        (0.1, 0.2, 8, "holds"),
        (0, 1.9, 8, "contradicted"),
        (-1, 2, 8, "not resolved"),
    ],
)
def test_verdicts(low, high, paper, expected):
    assert verdict(low, high, paper) == expected


def test_the_papers_gap_at_layer_5_is_mostly_co_adaptation():
    parts = gap_parts(read_results(PAPER_CURVES))
    assert parts.loc[5].to_dict() == pytest.approx({"gap": 4.7, "co-adaptation": 3.2, "specificity": 1.5})


def test_each_part_of_the_gap_has_a_t_interval_where_three_splits_have_both_treatments():
    cut, moved = np.array([0.5, 2, 1]), np.array([4, 9, 3])
    splits = [
        task("random", seed, "B", 50 + 9 * seed, {"BnB": {4: cut[seed], 5: seed}, "AnB": {4: moved[seed], 5: 3 * seed}})
        for seed in range(3)
    ]
    margins = gap_margins(table(*splits).iloc[:-1])  # the last split lacks AnB at n = 5
    expected = {"gap": moved, "co-adaptation": cut, "specificity": moved - cut}
    assert margins.loc[4].to_dict() == pytest.approx(
        {part: 4.303 * stats.sem(values) for part, values in expected.items()}, rel=1e-4
    )
    assert margins.loc[5].isna().all()


def test_transition_counts_the_drop_from_the_base_and_none_across_missing_layers():
    assert transition(pd.Series({1: 0.5, 2: 2.0, 3: 5.0, 4: 6.0})) == (3, 3, 3.0)
    assert transition(pd.Series({1: 1.5, 4: 1.0, 7: 9.0})) == (7, 1, 1.5)
    assert transition(pd.Series({4: 1.0}))[:2] == (None, None)


def test_an_easier_target_inflates_the_pooled_boost_only():
    nets = table(
        task("random", 0, "A", 60, {"BnB+": {1: -1, 5: -1}}), task("random", 0, "B", 64, {"AnB+": {1: -1, 5: -3}})
    )
    assert table1(nets).drop(columns="layers").to_numpy() == pytest.approx(
        np.array([[4, 5, 2, 1], *[[5, 6, 3, 2]] * 2])
    )
