"""The model under study: its stages, how it sees images, and the weights that it was given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from lightning_modules.networks.cutting import CannotCutError, cut, under_original_names
from lightning_modules.networks.zoo import OwnModel, untrained
from study import published
from study.datasets.views import View
from study.errors import InputError
from study.inference import ImageModel
from study.recipe import Network
from study.runs import GivenDonor

SIZE_FROM_SCRATCH = 64  # what a donor that is trained here, on thousands of images and often a CPU, can make use of


@dataclass(frozen=True, kw_only=True)
class Subject:
    name: str
    model: str | OwnModel
    cuts: tuple[str, ...] | None
    stages: tuple[str, ...]
    view: View

    @classmethod
    def of(cls, model: str | nn.Module, cuts: Sequence[str] | None) -> Self:
        name = published.full_name(model) if isinstance(model, str) else type(model).__name__
        try:
            given = name if isinstance(model, str) else OwnModel(model)
            stages = cut(untrained(given, 2), cuts).names
        except CannotCutError as error:
            raise InputError(f"--model {name}: cannot be cut into stages: {error}") from None
        view = published.view_of(name if isinstance(model, str) else model)
        return cls(name=name, model=given, cuts=tuple(cuts) if cuts else None, stages=stages, view=view)

    @property
    def network(self) -> Network:
        options = {"model": self.model, "cuts": self.cuts}
        builder = "lightning_modules.networks.zoo:for_short_training"
        return Network(name=self.name, builder=builder, options=options, stages=len(self.stages))

    def sized(self, size: int | None, from_scratch: bool) -> Self:
        """At `size` pixels if given. Otherwise at the weights' own size or, from scratch, a small one that works."""
        sizes = [size] if size else [SIZE_FROM_SCRATCH, self.view.size] if from_scratch else [self.view.size]
        for side in sizes:
            view = replace(self.view, size=side, resize=round(side * self.view.resize / self.view.size))
            try:
                with torch.no_grad():
                    self.network(2).eval()(torch.zeros(1, 3, side, side))
                return replace(self, view=view)
            except (RuntimeError, AssertionError) as error:
                cause = str(error).partition("\n")[0]
        raise InputError(f"--size {side}: {self.name} cannot take colour images of that size: {cause}")

    def donor(self, weights: str | Path | None) -> tuple[GivenDonor, dict[str, Tensor]]:
        """The weights of the stages before the head: `pretrained`, from a file, or the module's own."""
        if isinstance(weights, Path):
            module, name = untrained(self.model, 2), weights.name
            published.load_into(module, published.read_weights(weights), weights, head=self.stages[-1])
        elif isinstance(self.model, OwnModel):
            module, name = self.model.module, "pretrained"
        else:
            module, name = published.pretrained(self.model), "pretrained"
        body = cut(module, self.cuts).stages[:-1].state_dict()
        return GivenDonor.of(name, body), body

    def costs(self) -> list[float]:
        """For 0, 1, ... frozen stages, the arithmetic of a training step as a share of that with none frozen."""
        x, forward = torch.zeros(1, 3, self.view.size, self.view.size), []
        for stage in self.network(2).eval():
            with FlopCounterMode(display=False) as counter:
                x = stage(x)
            forward.append(counter.get_total_flops())
        total = sum(forward)  # a backward pass costs two forward ones
        return [(3 * total - 2 * frozen) / (3 * total) for frozen in accumulate(forward[:-1], initial=0)]

    def trained(self, weights: dict[str, Tensor], classes: tuple[str, ...]) -> ImageModel:
        """The plain, uncut model with a run's weights."""
        module = untrained(self.model, len(classes))
        renamed = under_original_names(weights)
        module.load_state_dict({key: renamed.get(key, tensor) for key, tensor in module.state_dict().items()})
        return ImageModel(name=self.name, module=module, classes=classes, view=self.view)
