"""`python -m tests.stored.write` stores a small study and some models in today's format, once for each format."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from torch import nn

import study
from study import fitting, models, training
from study.presets import SAMPLE
from study.store import Store
from tests import trees
from tests.domains import table
from tests.toys import quick_preset, quick_study, train

METHODS = [
    "tca",
    "sa",
    "sgf",
    "gfk",
    "ot-exact",
    "ot-sinkhorn",
    "ot-lpl1",
    "ot-group-lasso",
    "tradaboost",
    "tradaboost-net",
    "tpn",
]
STOPPED_AT = 4


def small_study(out, layers):
    network = SAMPLE.recipe.network
    network = replace(network, options=network.options | {"widths": (4, 4, 4, 4, 4, 16, 16)})
    recipe = replace(quick_preset().recipe, network=network)
    return quick_study(out, layers, quick_preset(recipe=recipe))


def own_module():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3))


def write_study(out):
    """Finished at n = 3, with one run at n = 7 stopped part of the way."""
    train(small_study(out, [3]))
    grid = small_study(out, [7])
    stop = patch.object(Store, "report_step", lambda store, run, step: step == STOPPED_AT and store.revoke())
    with stop, patch.object(fitting, "SECONDS_BETWEEN_REPORTS", 0), grid.store.leased():
        training.train((grid.runs[-1],), grid.store)
    (grid.store.folder / "lease.lock").unlink(missing_ok=True)


def write_models(out, scratch):
    """Each with the scores that it gives to the input beside it."""
    photos = trees.class_folders(out / "photos", count=1)
    study.sweep(trees.class_folders(scratch / "photos"), out=scratch / "sweep", model=own_module(), size=16, jobs=1)
    domains = {"source": table(), "target": table(30, shift=0.5, seed=1), "labelled": table(9, shift=0.5, seed=2)}
    for name, rows in domains.items():
        rows.to_csv(scratch / f"{name}.csv", index=False)
    source, target, labelled = (scratch / f"{name}.csv" for name in domains)
    study.adapt(source, target, METHODS, out=scratch, target_labelled=labelled)
    table(6, shift=0.5, seed=3).to_csv(out / "rows.csv", index=False)
    for name in ("sweep", "source-only", *METHODS):
        model = shutil.copy(scratch / name / "model", out / f"{name}.model")
        study.predict(
            model, photos if name == "sweep" else out / "rows.csv", out=out / f"{name}.csv", module=own_module()
        )


if __name__ == "__main__":
    (folder := Path(__file__).with_name(f"format-{models.FORMAT}")).mkdir()
    write_study(folder / "study")
    with tempfile.TemporaryDirectory() as scratch:
        write_models(folder / "models", Path(scratch))
