"""Runs a trained model over image files."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from lightning_modules.networks.zoo import OwnModel, untrained
from study import models
from study.datasets.archives import as_folder
from study.datasets.augment import Draw, prepare
from study.datasets.builder import BrokenImagesError
from study.datasets.decode import SUFFIXES
from study.datasets.listing import images_below
from study.datasets.views import View
from study.errors import InputError
from study.hardware import hardware
from study.processes import ordered_map
from study.terminal import progress

BATCH_SIZE = 16
POOL_FROM = 1000  # fewer images than this decode in less time than it takes to start processes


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
        name, classes = content["model"], tuple(content["classes"])
        if "/" not in name and own is None:
            raise InputError(f"{path}: holds weights for your own {name}; call study.predict with module={name}(...)")
        module = untrained(name if own is None else OwnModel(own), len(classes))
        module.load_state_dict(content["weights"])
        return cls(name=name, module=module, classes=classes, view=View(**content["preprocessing"]))

    def predict(self, root: Path, items: Sequence[str], jobs: int) -> pd.DataFrame:
        """`item, prediction`, then each class's probability."""
        scores = outputs(self.module, [root / item for item in items], self.view, jobs).softmax(1).numpy()
        table = pd.DataFrame({"item": items, "prediction": np.array(self.classes)[scores.argmax(1)]})
        return table.join(pd.DataFrame(scores, columns=[f"score_{name}" for name in self.classes]))


def list_images(path: Path) -> tuple[Path, list[str]]:
    """A folder, and the paths within it of the images of `path`: an image, a folder or an archive."""
    if path.is_file() and path.name.lower().endswith(SUFFIXES):
        return path.parent, [path.name]
    root = as_folder(path)
    if not (items := sorted(Path(file.path).relative_to(root).as_posix() for file in images_below(root))):
        raise InputError(f"{path}: no images in it")
    return root, items


@torch.inference_mode()
def outputs(
    module: nn.Module, paths: Sequence[Path], view: View, jobs: int, then: Callable[[Tensor], Tensor] = lambda x: x
) -> Tensor:
    """The module's output for each image, in float32. One error names every image that cannot be read."""
    device, shown = torch.device(hardware().kind), view.preprocessing()
    module.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    mean, std = torch.tensor(shown.mean, device=device), torch.tensor(shown.std, device=device)
    chunks = (paths[start : start + BATCH_SIZE] for start in range(0, len(paths), BATCH_SIZE))
    results, faults, done = [], [], 0
    with progress("Reading images", len(paths)) as update:
        for images, broken in ordered_map(view.load_all, chunks, jobs if len(paths) >= POOL_FROM else 1):
            faults += broken
            if not faults:
                corners = torch.full((len(images), 2), (view.resize - view.size) // 2, device=device)
                draw = Draw(torch.from_numpy(np.stack(images)).to(device), torch.empty(0), corners, 0)
                results.append(then(module(prepare(draw, view.size, mean, std))).cpu())
            update(done := done + len(images) + len(broken))
    if faults:
        raise BrokenImagesError(faults)
    return torch.cat(results)
