"""Runs a trained model over image files."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from lightning_modules.networks.zoo import OwnModel, untrained
from study import models
from study.datasets.augment import central, shown
from study.datasets.builder import POOL_FROM, Source
from study.datasets.decode import BrokenImagesError
from study.datasets.pictures import Pictures
from study.datasets.views import View
from study.errors import InputError
from study.hardware import hardware
from study.labelling import labelled
from study.processes import ordered_map
from study.terminal import progress


@dataclass(frozen=True, kw_only=True)
class ImageModel:
    """What `sweep` leaves: a plain timm, torchvision or user's model, with its class names and preprocessing."""

    name: str
    module: nn.Module
    classes: tuple[str, ...]
    view: View

    def save(self, path: Path) -> None:
        weights = {key: tensor.contiguous() for key, tensor in self.module.state_dict().items()}
        described = {"model": self.name, "classes": list(self.classes), "preprocessing": asdict(self.view)}
        models.save(path, {"kind": "images", **described, "weights": weights})

    @classmethod
    def restore(cls, content: dict[str, Any], path: Path, own: nn.Module | None = None) -> Self:
        if content.get("kind") != "images":
            raise InputError(f"{path}: is not a model of images that sweep saved")
        name, classes = content["model"], tuple(content["classes"])
        if "/" not in name and own is None:
            raise InputError(f"{path}: holds weights for your own {name}; call study.predict with module={name}(...)")
        module = untrained(name if own is None else OwnModel(own), len(classes))
        try:
            module.load_state_dict(content["weights"])
        except RuntimeError:
            raise InputError(f"{path}: its weights, for {name}, do not fit this {type(module).__name__}") from None
        return cls(name=name, module=module, classes=classes, view=View(**content["preprocessing"]))

    def predict(self, root: Path, items: Sequence[str], jobs: int) -> pd.DataFrame:
        """`item, prediction`, then each class's probability."""
        scores = outputs(self.module, Pictures.of_files(root, root, items).source, self.view, jobs).softmax(1).numpy()
        return labelled(items, scores, self.classes)


@torch.no_grad()
def outputs(
    module: nn.Module, source: Source, view: View, jobs: int, then: Callable[[Tensor], Tensor] = lambda x: x
) -> Tensor:
    """The module's output for each image, in float32. One error names every image that cannot be read."""
    device, items, size = torch.device(hardware().kind), source.items, view.batch_size
    module.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    chunks = (items[start : start + size] for start in range(0, len(items), size))
    load, jobs = partial(view.load_all, source.load), jobs if len(items) >= POOL_FROM and items.ndim == 1 else 1
    results, faults, done = [], [], 0
    with progress("Reading images", len(items)) as update:
        for images, broken in ordered_map(load, chunks, jobs):
            faults += broken
            if not faults:
                draw = central(np.stack(images), view, device)
                results.append(then(module(shown(draw, view))).cpu())
            update(done := done + len(images) + len(broken))
    if faults:
        raise BrokenImagesError(faults)
    module.cpu()
    return torch.cat(results)
