"""Class scores as the table that `predict` and `adapt` write."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

COLUMNS = ("item", "prediction")


def labelled(items: Sequence[str] | range, scores: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """`item, prediction`, then each class's score."""
    if not np.isfinite(scores).all():
        raise ValueError("its scores are not finite")
    table = pd.DataFrame(dict(zip(COLUMNS, (items, np.array(classes)[scores.argmax(1)]), strict=True)))
    return table.join(pd.DataFrame(scores.astype(float).round(5), columns=[f"score_{name}" for name in classes]))
