"""The `predict` command, for each kind of saved model."""

from pathlib import Path

import loky
import pandas as pd
from torch import nn

from study import models
from study.terminal import note


def predictions(path: Path, source: Path, module: nn.Module | None) -> pd.DataFrame:
    content = models.load(path)
    if content.get("kind") == "adapted":
        from study.adaptation.predict import predict

        return predict(content, source)

    from study.datasets.pictures import list_images
    from study.inference import ImageModel

    model = ImageModel.restore(content, path, module)
    root, items = list_images(source)
    table = model.predict(root, items, loky.cpu_count())
    folders = pd.Series([(root / item).parent.name for item in items])
    if folders.isin(model.classes).all():
        share = table["prediction"].eq(folders).mean()
        note(f"{share:.1%} of {len(items):,} predictions match their folder's name, counting any training images.")
    return table
