"""Untrained models by name, from timm or torchvision, and untrained copies of a user's own."""

import hashlib
from collections.abc import Sequence
from copy import deepcopy
from types import FunctionType
from typing import Any

from torch import nn

from lightning_modules.networks.cutting import cut, with_new_head

# torchvision's published Inception weights expect this rescaling; the auxiliary heads serve only its own training.
INCEPTION = {"aux_logits": False, "transform_input": True, "init_weights": True}
SWITCHED_OFF = 1e-3  # libraries start a branch's scale at 0, or at 1e-6 to 1e-4


class OwnModel:
    """A user's module. Its text form tells one architecture from another, so it can go into a run's id."""

    def __init__(self, module: nn.Module) -> None:
        self.module = deepcopy(module).cpu().float().requires_grad_(True)
        described = [repr(module), *map(_behaviour, self.module.modules())]
        self._text = f"{type(module).__name__} {hashlib.sha256(repr(described).encode()).hexdigest()}"

    def __repr__(self) -> str:
        return self._text

    def __deepcopy__(self, memo: Any) -> OwnModel:
        return self

    def untrained(self, classes: int) -> nn.Module:
        model = deepcopy(self.module)
        for part in reversed(list(model.modules())):
            if reset := getattr(part, "reset_parameters", getattr(part, "_reset_parameters", None)):
                reset()
                continue
            for parameter in part.parameters(recurse=False):
                if parameter.dim() > 1:  # a class token or a position table
                    nn.init.normal_(parameter, std=0.02)
        return with_new_head(model, classes)


def untrained(model: str | OwnModel, classes: int) -> nn.Module:
    """`model` is `timm/NAME` or `torchvision/NAME`, with or without the `.TAG` of some weights."""
    if isinstance(model, OwnModel):
        return model.untrained(classes)
    library, _, name = model.partition("/")
    if library == "timm":
        import timm

        return timm.create_model(name, num_classes=classes)
    from torchvision.models import get_model

    name = name.partition(".")[0]
    return get_model(name, num_classes=classes, **INCEPTION if name in ("inception_v3", "googlenet") else {})


def staged(classes: int, *, model: str | OwnModel, cuts: Sequence[str] | None = None) -> nn.Sequential:
    return cut(untrained(model, classes), cuts).stages


def for_short_training(classes: int, *, model: str | OwnModel, cuts: Sequence[str] | None = None) -> nn.Sequential:
    """`staged`, with the scales that a library starts at or near zero set to one.

    They switch each residual branch off, which steadies a run of days. A run of a few hundred steps would end before
    they had grown, and so train little but the shortcuts.
    """
    stages = staged(classes, model=model, cuts=cuts)
    for name, parameter in stages.named_parameters():
        is_scale = name.endswith(("gamma", "layer_scale")) or (name.endswith("weight") and parameter.dim() == 1)
        if is_scale and parameter.detach().abs().max() < SWITCHED_OFF:
            nn.init.ones_(parameter)
    return stages


def _behaviour(part: nn.Module) -> list[object]:
    """What a module's `repr` leaves out: its plain settings, and the code of its class's methods."""
    settings = {name: value for name, value in vars(part).items() if name != "training"}
    plain = [(name, value) for name, value in settings.items() if isinstance(value, int | float | str | tuple)]
    callables = [(name, value.__name__) for name, value in settings.items() if hasattr(value, "__name__")]
    own = (kind for kind in type(part).__mro__ if not kind.__module__.startswith(("torch.", "builtins")))
    methods = [value.__code__ for kind in own for value in vars(kind).values() if isinstance(value, FunctionType)]
    code = [
        (each.co_code, each.co_names, [c for c in each.co_consts if isinstance(c, int | float)]) for each in methods
    ]
    return [plain, callables, code]
