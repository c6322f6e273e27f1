"""A module's way down its loss: its optimiser, its step, and how to save and resume both."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor
from torch.optim import Optimizer

from lightning_modules.solver import Solver

DIVERGED = "diverged: its loss is not finite"
FINAL_SHARE = 0.05  # of the steps, over which the final training loss is averaged
STEPS_BETWEEN_CHECKS = 50  # looking at a loss makes the host wait for a GPU


class Learner(Protocol):
    solver: Solver

    def new_optimizer(self) -> Optimizer: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state_dict: dict[str, Any]) -> Any: ...


@dataclass
class Lane[Module: Learner]:
    """One run and how far it has come. `snapshot` and `restore` do not depend on any other lane."""

    module: Module
    step: int = 0
    diverged: bool = False
    _final_losses: Tensor | float = 0.0

    def __post_init__(self) -> None:
        self.optimizer = self.module.new_optimizer()

    @property
    def finished(self) -> bool:
        return self.diverged or self.step >= self.module.solver.steps

    @property
    def final_loss(self) -> float:
        return float(self._final_losses) / self._final_steps

    @property
    def _final_steps(self) -> int:
        return math.ceil(FINAL_SHARE * self.module.solver.steps)

    def follow_module(self) -> None:
        """Bring Adam's restored step count to the module's device, which the Trainer leaves behind."""
        self.optimizer.load_state_dict(self.optimizer.state_dict())

    def descend(self, loss: Tensor) -> None:
        """Take the step whose gradients have just been computed."""
        solver = self.module.solver
        for group in self.optimizer.param_groups:
            group["lr"] = group["initial_lr"] * solver.rate_factor(self.step)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.step += 1
        if self.step > solver.steps - self._final_steps:
            self._final_losses = self._final_losses + loss
        if self.step % STEPS_BETWEEN_CHECKS == 0 or self.finished:
            self.diverged = not loss.isfinite()

    def snapshot(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "final_losses": float(self._final_losses),
            "module": self.module.state_dict(),
            "optimizer": self.optimizer.state_dict(),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.module.load_state_dict(snapshot["module"])
        self.optimizer.load_state_dict(snapshot["optimizer"])
        self.step, self._final_losses = snapshot["step"], snapshot["final_losses"]
