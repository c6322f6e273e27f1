"""The optimiser and its schedule, as a value. Importing this does not import torch."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor, nn, optim


@dataclass(frozen=True, kw_only=True)
class Solver:
    """SGD with momentum, or AdamW. The rate climbs over `warm_up`, then falls in a line to zero, or in steps of ten."""

    steps: int
    adam: bool = False
    rate: float = 0.1
    momentum: float = 0.9
    nesterov: bool = True
    weight_decay: float = 5e-4
    warm_up: float = 0.1  # as a share of the steps
    divide_every: int | None = None  # steps between divisions by ten; None for the straight line
    # Multiples of `rate`:
    bias_rate: float = 1.0  # biases also have no weight decay
    copied_rate: float = 1.0  # for the stages that came from a donor
    head_rate: float = 1.0  # for the last stage

    def rate_factor(self, step: int) -> float:
        """The share of the full rate at `step`, counting from 0."""
        ramp = self.warm_up * self.steps
        if step + 1 < ramp:
            return (step + 1) / ramp
        if self.divide_every:
            return 0.1 ** (step // self.divide_every)
        return min(max((self.steps - step) / (self.steps - ramp), 0.0), 1.0)

    def rate_of_copy(self, parameter: Tensor) -> float:
        return self.rate * self.copied_rate

    def optimizer(self, network: nn.Sequential, copied: int = 0) -> optim.Optimizer:
        """A new optimiser, at the full rate, for the parameters that may move. `copied` stages came from a donor."""
        from torch import optim

        alike = defaultdict(list)
        for index, stage in enumerate(network):
            fresh = self.rate * (self.head_rate if stage is network[-1] else 1)
            for name, parameter in stage.named_parameters():
                if parameter.requires_grad:
                    rate = self.rate_of_copy(parameter) if index < copied else fresh
                    key = (rate * self.bias_rate, 0.0) if name.endswith("bias") else (rate, self.weight_decay)
                    alike[key].append(parameter)
        groups = [
            {"params": parameters, "lr": rate, "initial_lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in alike.items()
        ]
        if self.adam:
            return optim.AdamW(groups, betas=(self.momentum, 0.999), fused=True)
        return optim.SGD(groups, momentum=self.momentum, nesterov=self.nesterov, fused=True)


@dataclass(frozen=True, kw_only=True)
class RelativeSolver(Solver):
    """For published weights, whose size varies tenfold with how they were trained.

    Adam moves a weight by about the rate, whatever its size. So here each copied tensor's rate is a share of its root
    mean square, and `copied_rate` only sets the most that it can be.
    """

    adam: bool = True
    share: float = 0.01
    least_size: float = 0.01  # so that a tensor of zeros can move

    def rate_of_copy(self, parameter: Tensor) -> float:
        size = max(float(parameter.detach().square().mean().sqrt()), self.least_size)
        rate = float(f"{self.share * size:.0e}")  # one digit leaves the optimiser few groups to step through
        return min(rate, super().rate_of_copy(parameter))
