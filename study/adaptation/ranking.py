"""Orders candidate sources by how close they are to a target. No label has any part in it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch import Tensor

from lightning_modules.geometric.rank_of_domain import rank_of_domain
from study.adaptation.domain import Domain
from study.adaptation.encoding import encoder_for, in_range_of
from study.adaptation.gaps import gap
from study.errors import InputError
from study.terminal import note


def rank(sources: Sequence[Domain], target: Domain) -> pd.DataFrame:
    """Best first, by Rank of Domain. That is blind to shifts and units, and the MMD beside it is not."""
    for domain in (*sources, target):
        if len(domain.rows) < 2:
            raise InputError(f"{domain.path}: one row is too few to compare")
    candidates = [in_range_of(source.rows, target.rows) for source in sources]
    encode = encoder_for(*candidates, target.rows)

    def on_its_own_scale(rows: np.ndarray) -> Tensor:  # as in the paper; texts must share their topics
        return (encode if target.is_text else encoder_for(rows))(rows)

    shared, own, rows = encode(target.rows), on_its_own_scale(target.rows), []
    for source, candidate in zip(sources, candidates, strict=True):
        distance = rank_of_domain(on_its_own_scale(candidate), own)
        rows.append({"source": str(source.path), "rank_of_domain": distance, "mmd": gap(encode(candidate), shared)})
    table = pd.DataFrame(rows).round(6).sort_values(["rank_of_domain", "mmd"], ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    if table["mmd"].iat[0] > 2 * table["mmd"].min():
        note(f"By MMD, {table['source'].iat[table['mmd'].argmin()]} is much closer than the first; try both")
    return table
