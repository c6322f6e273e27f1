"""A folder of images as a table of features, from a trained network that is cut at a chosen stage."""

from dataclasses import dataclass
from pathlib import Path

import loky
import numpy as np
from torch import Tensor

from lightning_modules.networks.cutting import CannotCutError, cut
from study import models, published
from study.datasets.decode import SUFFIXES
from study.datasets.folders import innermost, part_named
from study.errors import InputError
from study.inference import ImageModel, list_images, outputs


@dataclass(frozen=True)
class ImageFeatures:
    items: list[str]
    labels: list[str] | None  # the class folders' names; None if any image lies in none
    features: np.ndarray


def image_features(
    folder: Path, model: str = "resnet18", stage: str | None = None, jobs: int | None = None
) -> ImageFeatures:
    """The pooled output of `stage` (default: the last before the head). `model` is a name, or a saved image model."""
    root, items = list_images(folder if folder.name.lower().endswith(SUFFIXES) else innermost(folder))
    if Path(model).is_file():
        saved = ImageModel.restore(models.load(Path(model)), Path(model))
        module, view = saved.module, saved.view
    else:
        name = published.full_name(model)
        module, view = published.pretrained(name), published.view_of(name)
    try:
        pieces = cut(module)
    except CannotCutError as error:
        raise InputError(f"--model {model}: cannot be cut into stages: {error}") from None
    if stage and stage not in pieces.names[:-1]:
        raise InputError(f"--stage {stage}: {model} has the stages {', '.join(pieces.names[:-1])}")
    body = pieces.stages[: pieces.names.index(stage) + 1 if stage else -1]
    features = outputs(body, [root / item for item in items], view, jobs or loky.cpu_count(), _pooled)
    return ImageFeatures(items, _labels(items), features.numpy())


def _pooled(output: Tensor) -> Tensor:
    """Feature maps are averaged over their positions, and a transformer's tokens over the sequence."""
    return output.mean((2, 3)) if output.dim() == 4 else output.mean(1) if output.dim() == 3 else output


def _labels(items: list[str]) -> list[str] | None:
    folders = [item.split("/")[:-1] for item in items]
    if all(len(path) > 1 and part_named(path[0]) for path in folders):
        folders = [path[1:] for path in folders]
    labels = [path[0] for path in folders if path]
    return labels if len(labels) == len(items) and len(set(labels)) > 1 else None  # one folder is only a wrapper
