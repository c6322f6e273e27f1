"""Several runs on the same batches, with one pass through the frozen stages for all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from lightning_modules.layerwise.transfer import LayerTransfer
from lightning_modules.layerwise.treatments import RandomWeights

FINAL_SHARE = 0.05  # of the steps, over which the final training loss is averaged
STEPS_BETWEEN_CHECKS = 50  # looking at a loss makes the host wait for a GPU


@dataclass
class Lane:
    """One run and how far it has come. `snapshot` and `restore` do not depend on the other lanes."""

    module: LayerTransfer
    step: int = 0
    diverged: bool = False
    _final_losses: Tensor | float = 0.0

    def __post_init__(self) -> None:
        self.optimizer = self.module.solver.optimizer(self.module.network, self.module.n)

    @property
    def finished(self) -> bool:
        return self.diverged or self.step >= self.module.solver.steps

    @property
    def final_loss(self) -> float:
        return float(self._final_losses) / self._final_steps

    @property
    def _final_steps(self) -> int:
        return math.ceil(FINAL_SHARE * self.module.solver.steps)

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
            "network": self.module.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.module.network.load_state_dict(snapshot["network"])
        self.optimizer.load_state_dict(snapshot["optimizer"])
        self.step, self._final_losses = snapshot["step"], snapshot["final_losses"]


class Lockstep(LightningModule):
    """Trains each lane exactly as it would train alone. Lanes with frozen stages must have the same donor.

    Feed it the batches from `step` on. A lane that was restored further ahead waits for its own step.
    """

    def __init__(self, lanes: Sequence[Lane]) -> None:
        super().__init__()
        self.automatic_optimization = False  # backward after each lane, so that one graph is alive at a time
        self.lanes = lanes
        self.members = nn.ModuleList(lane.module for lane in lanes)
        for lane in lanes:
            if not all(map(torch.equal, lane.module.frozen_stages.parameters(), self.deepest.network.parameters())):
                raise ValueError("lanes with frozen stages must have the same donor")

    @property
    def step(self) -> int:
        """The step of the lane that is furthest behind."""
        return min((lane.step for lane in self.lanes if not lane.finished), default=self.deepest.solver.steps)

    @property
    def deepest(self) -> LayerTransfer:
        return max((lane.module for lane in self.lanes), key=lambda module: module.depth)

    def on_train_start(self) -> None:
        self._next_step = self.step
        self.train()
        for lane in self.lanes:  # brings Adam's restored step count to the device, which the Trainer leaves behind
            lane.optimizer.load_state_dict(lane.optimizer.state_dict())
        if isinstance(deepest := self.deepest, RandomWeights):
            deepest.calibrate(self.trainer)
            for module in (lane.module for lane in self.lanes):
                module.frozen_stages.load_state_dict(deepest.network[: module.depth].state_dict())

    def training_step(self, batch: Sequence[Tensor]) -> None:
        images, labels = batch
        step, self._next_step = self._next_step, self._next_step + 1
        features = self.deepest.frozen_features(images, step)
        for lane in self.lanes:
            if lane.step == step and not lane.finished:
                loss = lane.module.loss(features, labels, step)
                self.manual_backward(loss)
                lane.descend(loss.detach())
        if all(lane.finished for lane in self.lanes):
            self.trainer.should_stop = True

    def predict_step(self, batch: Sequence[Tensor]) -> Tensor:
        """Class scores, as (lane, image, class)."""
        features = self.deepest.frozen_features(batch[0], step=0)
        return torch.stack([lane.module.logits(features) for lane in self.lanes]).float()

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return [lane.optimizer for lane in self.lanes]
