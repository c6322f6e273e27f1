"""The network that `adapt` sees images through: as a backbone to train, or cut at a stage to make features."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import loky
import numpy as np
from torch import Tensor, nn

from lightning_modules.networks.backbones import pooled
from lightning_modules.networks.cutting import CannotCutError, Cut, cut
from study import models, published
from study.datasets.builder import Source
from study.datasets.views import View
from study.errors import InputError
from study.inference import ImageModel, outputs
from study.runs import GivenDonor

LENET = "lenet"


@dataclass(frozen=True)
class Backbone:
    name: str
    view: View
    trained: Cut | None  # LeNet starts untrained

    @classmethod
    def open(cls, model: str) -> Self:
        """`model` is `lenet`, a published model's name, or a saved image model."""
        if model.lower() == LENET:
            return cls(LENET, View(size=28, resize=28, mean=(0.5,), std=(0.5,)), None)
        if Path(model).is_file():
            saved = ImageModel.restore(models.load(Path(model)), Path(model))
            name, module, view = saved.name, saved.module, saved.view
        else:
            name = published.full_name(model)
            module, view = published.pretrained(name, "give a model that sweep saved"), published.view_of(name)
        try:
            return cls(name, view, cut(module))
        except CannotCutError as error:
            raise InputError(f"--model {model}: cannot be cut into stages: {error}") from None

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of the trained ones before the head."""
        return self.trained.names[:-1] if self.trained else ()

    @property
    def weights(self) -> dict[str, Tensor]:
        """Those of the trained stages."""
        return self.trained.stages[:-1].state_dict() if self.trained else {}

    @cached_property
    def digest(self) -> str:
        return GivenDonor.of(self.name, self.weights).id

    def features(self, images: Source, stage: str | None) -> np.ndarray:
        """The pooled output of `stage` (default: the last before the head). With no trained stages, the pixels."""
        names = self.stages
        if stage and stage not in names:
            raise InputError(f"--stage {stage}: {self.name} has the trained stages {', '.join(names) or '(none)'}")
        body = self.trained.stages[: names.index(stage) + 1 if stage else -1] if self.trained else nn.Flatten()
        return outputs(body, images, self.view, loky.cpu_count(), pooled).numpy()
