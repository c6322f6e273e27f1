"""A results table in; effects, intervals and verdicts out, in points of top-1 accuracy.

Every effect is built from gaps: the accuracy of the base with a net's split, seed and target, less the net's own.
`docs/results.md` gives the rules, which were fixed before any result.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import isnan, nan, sqrt

import pandas as pd
from scipy.special import stdtrit

from study.results import is_dissimilar

CONFIDENCE = 0.95
TOLERANCE = 2.0  # points of gap within which features count as general
FEWEST_SPLITS = 3
NO_SPREAD = 1e-9  # a standard error this small is rounding, and says nothing about the next run

SAME_TASK = ["split", "split_seed", "seed", "target", "images_per_class"]
PER_SPLIT = ["split_seed"]
PER_DIRECTION = ["target", "seed"]
ALL_LAYERS = range(1, 8)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """An effect, its interval if one can be had, and what it rests on."""

    effect: float = nan
    low: float = nan
    high: float = nan
    units: int = 0
    layers: str = ""
    note: str = ""


def with_gaps(results: pd.DataFrame) -> pd.DataFrame:
    """Add `accuracy` in percent and `gap` in points. The gap is NaN for a net whose base is not in the table."""
    nets = results.assign(accuracy=100 * results["top1"])
    bases = nets["accuracy"].where(nets["treatment"].eq("base"))
    own_base = bases.groupby([nets[column] for column in SAME_TASK], dropna=False).transform("mean")
    return nets.assign(gap=own_base - nets["accuracy"])


def findings(results: pd.DataFrame) -> pd.DataFrame:
    """A row per finding (two for the fifth), then the size-matched control if it was run."""
    nets = with_gaps(results).dropna(subset="gap")
    similar, dissimilar = nets[nets["split"].eq("random")], nets[is_dissimilar(nets)]

    def over_splits(better: str, worse: str, layers: Sequence[int]) -> Estimate:
        return _mean_of_splits(_advantage(similar, better, worse, layers, PER_SPLIT))

    transfer = "Transfer, then fine-tuning, beats training on the target alone"
    distance = "The gap grows with the distance between the tasks"
    # fmt: off
    claims = [
        ("1", "The first layers are general", "base - AnB at n = 1, 2", 0.0, over_splits("base", "AnB", [1, 2])),
        ("2", "The last layers are specific", "BnB - AnB at n = 7", 8.1, over_splits("BnB", "AnB", [7])),
        ("3", "Middle layers co-adapt fragilely", "base - BnB at n = 4, 5", 2.6, over_splits("base", "BnB", [4, 5])),
        ("4", "Fine-tuning repairs that", "BnB+ - BnB at n = 4, 5", 3.1, over_splits("BnB+", "BnB", [4, 5])),
        ("5a", transfer, "AnB+ - BnB+ over all n", 1.4, over_splits("AnB+", "BnB+", ALL_LAYERS)),
        ("5b", transfer, "AnB+ - base over all n", 1.6, over_splits("AnB+", "base", ALL_LAYERS)),
        ("6", distance, "dissimilar gap - similar gap at n = 7", 16.7, _distance(dissimilar, similar)),
        ("7", "Even distant features beat random ones", "random-weights gap - dissimilar gap over n = 3..7", 42.6,
            _over_random_weights(nets)),
    ]
    # fmt: on
    matched = [nets[nets["split"].eq(split)] for split in ("matched-dissimilar", "matched-random")]
    if any(len(side) for side in matched):
        claims.append(("6-matched", distance, "as 6, on tasks of equal size", 16.7, _distance(*matched)))
    return pd.DataFrame(
        {"finding": number, "claim": claim, "measure": measure, "paper": paper}
        | asdict(estimate)
        | {"verdict": verdict(estimate.low, estimate.high, paper)}
        for number, claim, measure, paper, estimate in claims
    )[["finding", "claim", "measure", "effect", "low", "high", "paper", "verdict", "units", "layers", "note"]]


def verdict(low: float, high: float, paper: float) -> str:
    """Judge an interval. Where the paper's value is 0, the claim is that there is no effect."""
    if isnan(low):
        return ""
    if paper == 0:
        holds, contradicted = low >= -TOLERANCE and high <= TOLERANCE, low > TOLERANCE or high < -TOLERANCE
    else:
        holds, contradicted = low > 0, high < paper / 4
    return "holds" if holds else "contradicted" if contradicted else "not resolved"


def gap_parts(results: pd.DataFrame) -> pd.DataFrame:
    """By n, the mean `gap` (base - AnB) = `co-adaptation` (base - BnB) + `specificity` (BnB - AnB).

    Only random splits with both treatments at that n count, so the parts add up.
    """
    return _parts_by_split(results).groupby("n").mean()


def gap_margins(results: pd.DataFrame) -> pd.DataFrame:
    """Half the width of the interval around each of `gap_parts`, by the rule for a finding. NaN where it has none."""

    def margin(splits: pd.Series) -> float:
        estimate = _mean_of_splits(splits)
        return estimate.high - estimate.effect

    return _parts_by_split(results).groupby("n").agg(margin)


def transition(gap: pd.Series) -> tuple[int | None, int | None, float]:
    """From mean gaps by n: the first n past the tolerance, and the n and size of the largest one-layer drop."""
    past = gap.index[gap.round(9) > TOLERANCE]
    drops = gap.reindex(range(gap.index.max() + 1)).fillna({0: 0.0}).diff()
    drops = drops[drops > 0]
    return (int(past.min()) if len(past) else None), (int(drops.idxmax()) if len(drops) else None), float(drops.max())


def table1(results: pd.DataFrame) -> pd.DataFrame:
    """The boost of AnB+: as differences of means pooled over nets, and after each net's own base is subtracted."""
    similar = with_gaps(results).query("split == 'random'")
    base = similar.loc[similar["treatment"].eq("base"), "accuracy"].mean()
    rows = []
    for first in (1, 3, 5):
        nets = similar[similar["n"].between(first, 7)]
        transferred, control = (nets[nets["treatment"].eq(name)] for name in ("AnB+", "BnB+"))
        rows.append(
            {
                "layers": f"{first} to 7",
                "over_base_pooled": transferred["accuracy"].mean() - base,
                "over_bnb_plus_pooled": transferred["accuracy"].mean() - control["accuracy"].mean(),
                "over_base_own_base": -transferred["gap"].mean(),
                "over_bnb_plus_own_base": control["gap"].mean() - transferred["gap"].mean(),
            }
        )
    return pd.DataFrame(rows)


def _gaps(nets: pd.DataFrame, treatment: str, unit: list[str]) -> pd.Series:
    """A treatment's mean gap by unit and n. A table without seeds has one, unnamed."""
    chosen = nets[nets["treatment"].eq(treatment)].fillna({"split_seed": -1, "seed": -1})
    return chosen.groupby([*unit, "n"])["gap"].mean()


def _parts_by_split(results: pd.DataFrame) -> pd.DataFrame:
    similar = with_gaps(results).query("split == 'random'")
    parts = pd.DataFrame({"gap": _gaps(similar, "AnB", PER_SPLIT), "co-adaptation": _gaps(similar, "BnB", PER_SPLIT)})
    return parts.assign(specificity=parts["gap"] - parts["co-adaptation"]).dropna()


def _advantage(nets: pd.DataFrame, better: str, worse: str, layers: Sequence[int], unit: list[str]) -> pd.Series:
    """`better` - `worse` by unit and n, wherever both were trained."""
    nets = nets[nets["n"].isin(layers)]
    ahead, behind = (0.0 if name == "base" else _gaps(nets, name, unit) for name in (better, worse))
    return pd.Series(behind - ahead).dropna()


def _per_unit(values: pd.Series) -> pd.Series:
    return values.groupby([level for level in values.index.names if level != "n"]).mean()


def _layers(values: pd.Series) -> str:
    return " ".join(map(str, sorted(values.index.unique("n"))))


def _mean(values: pd.Series, fewest: int, units: str) -> Estimate:
    """The mean over units, with a t interval."""
    if values.empty:
        return Estimate(note="not run")
    return _estimate([_per_unit(values)], _layers(values), fewest, units)


def _mean_of_splits(values: pd.Series) -> Estimate:
    return _mean(values, FEWEST_SPLITS, "random splits")


def _distance(dissimilar: pd.DataFrame, similar: pd.DataFrame) -> Estimate:
    """The dissimilar gap less the similar gap at n = 7, with a Welch interval."""
    far = _advantage(dissimilar, "base", "AnB", [7], PER_DIRECTION)
    near = _advantage(similar, "base", "AnB", [7], PER_SPLIT)
    if far.empty or near.empty:
        return Estimate(note="not run")
    return _estimate([_per_unit(far), -_per_unit(near)], _layers(far), 2, "units on each side")


def _over_random_weights(nets: pd.DataFrame) -> Estimate:
    """The random-weights gap less the dissimilar gap, paired by target and seed where the table allows."""
    dissimilar, layers = nets[is_dissimilar(nets)], range(3, 8)
    paired = _advantage(dissimilar, "AnB", "random-weights", layers, PER_DIRECTION)
    pooled = pd.concat([nets[nets["treatment"].eq("random-weights")], dissimilar[dissimilar["treatment"].eq("AnB")]])
    unpaired = _advantage(pooled, "AnB", "random-weights", layers, unit=[])
    if paired.empty and len(unpaired):
        note = "random weights ran on other targets, so cannot be paired"
        return Estimate(effect=unpaired.mean(), layers=_layers(unpaired), note=note)
    return _mean(paired, 2, "pairs")


def _estimate(samples: list[pd.Series], layers: str, fewest: int, units: str) -> Estimate:
    """The sum of the means of independent samples. Its Welch interval is, for one sample, the plain t interval."""
    effect, count = sum(sample.mean() for sample in samples), sum(map(len, samples))
    if min(map(len, samples)) < fewest:
        return Estimate(effect=effect, units=count, layers=layers, note=f"an interval needs {fewest} {units}")
    variances = [sample.var() / len(sample) for sample in samples]
    error = sqrt(sum(variances))
    if error < NO_SPREAD:
        return Estimate(effect=effect, units=count, layers=layers, note="no spread between units")
    freedom = error**4 / sum(part**2 / (len(sample) - 1) for part, sample in zip(variances, samples, strict=True))
    margin = error * stdtrit(freedom, (1 + CONFIDENCE) / 2)
    return Estimate(effect=effect, low=effect - margin, high=effect + margin, units=count, layers=layers)
