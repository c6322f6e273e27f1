"""The optimiser and its schedule, as a value. Importing this does not import torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn, optim


@dataclass(frozen=True, kw_only=True)
class Solver:
    """SGD with momentum. The rate climbs over `warm_up`, then falls in a line to zero, or in steps of ten."""

    steps: int
    rate: float = 0.1
    momentum: float = 0.9
    nesterov: bool = True
    weight_decay: float = 5e-4
    warm_up: float = 0.1  # as a share of the steps
    divide_every: int | None = None  # steps between divisions by ten; None for the straight line
    bias_rate: float = 1.0  # as a multiple of `rate`; biases have no weight decay

    def rate_factor(self, step: int) -> float:
        """The share of the full rate at `step`, counting from 0."""
        ramp = self.warm_up * self.steps
        if step + 1 < ramp:
            return (step + 1) / ramp
        if self.divide_every:
            return 0.1 ** (step // self.divide_every)
        return min(max((self.steps - step) / (self.steps - ramp), 0.0), 1.0)

    def optimizer(self, network: nn.Module) -> optim.Optimizer:
        """A new optimiser for the parameters of `network` that may move, at the full rate."""
        from torch import optim

        moving = [(name, parameter) for name, parameter in network.named_parameters() if parameter.requires_grad]
        weights = [parameter for name, parameter in moving if not name.endswith("bias")]
        biases = [parameter for name, parameter in moving if name.endswith("bias")]
        groups = [
            {"params": weights, "lr": self.rate, "weight_decay": self.weight_decay},
            {"params": biases, "lr": self.rate * self.bias_rate},
        ]
        groups = [group | {"initial_lr": group["lr"]} for group in groups]
        return optim.SGD(groups, momentum=self.momentum, nesterov=self.nesterov, fused=True)
