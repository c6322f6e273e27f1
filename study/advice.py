"""Which choice to take, from which validation images each got right. Pure."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest

RESAMPLES = 4000
CONFIDENCE = 0.95


def fewest_images(margin: float) -> int:
    """Below this, two choices could differ by `margin` points and yet agree on every image (the rule of three)."""
    return math.ceil(300 / margin)


def interval(accuracy: float, images: int) -> tuple[float, float]:
    """Wilson's, which stays sound near 100%."""
    low, high = binomtest(round(accuracy * images), images).proportion_ci(CONFIDENCE, "wilson")
    return low, high


def compare(hits: np.ndarray, costs: Sequence[float], kept: Sequence[int], margin: float) -> pd.DataFrame:
    """A row per choice: one-sided bounds on how many points it is `behind` the best, and whether it is `recommended`.

    `hits` is (choices, images), averaged over seeds. Ties go to the choice that has `kept` more of the donor's stages.
    The pick is the cheapest that is shown to be within `margin` points of the best. With too few images to show
    that, it is the one that keeps most stages, of those that are not shown to be behind.
    """
    choices, images = hits.shape
    accuracy = hits.mean(axis=1).round(12)
    best = min(range(choices), key=lambda choice: (-accuracy[choice], -kept[choice], costs[choice]))
    patterns, counts = np.unique(hits[best] - hits, axis=1, return_counts=True)  # images that are alike resample alike
    resampled = np.random.default_rng(0).multinomial(images, counts / images, RESAMPLES)
    low, high = np.quantile(100 * resampled @ patterns.T / images, [1 - CONFIDENCE, CONFIDENCE], axis=0)
    if images >= fewest_images(margin):
        near = np.flatnonzero(high <= margin).tolist()
        pick = min(near, key=lambda choice: (costs[choice], -accuracy[choice], -kept[choice]))
    else:
        level = np.flatnonzero(low <= 0).tolist()
        pick = min(level, key=lambda choice: (-kept[choice], -accuracy[choice], costs[choice]))
    return pd.DataFrame({"behind_low": low, "behind_high": high, "recommended": np.arange(choices) == pick})
