"""The base of the methods that learn the source first, and then move only the target's features."""

from dataclasses import asdict, dataclass, replace

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from lightning_modules.adversarial.discriminator import Adversarial, domain_loss
from lightning_modules.solver import Solver


@dataclass(frozen=True, kw_only=True)
class TwoSchedules(Solver):
    """Each stage has the whole schedule. The second runs at `second_rate` of the first's rate."""

    switch: int
    second_rate: float

    def rate_factor(self, step: int) -> float:
        if step < self.switch:
            return Solver.rate_factor(replace(self, steps=self.switch), step)
        return self.second_rate * Solver.rate_factor(replace(self, steps=self.steps - self.switch), step - self.switch)


class TwoStage(Adversarial):
    """In the second stage D minimises BCE(D(source), 1) + BCE(D(target), 0), and the target's side BCE(D(target), 1).

    Both take their step from one backward pass. The source's side no longer changes.
    """

    source_share = 0.75
    strength = 0.1  # here, the second stage's rate as a multiple of the first's

    def start_second_stage(self) -> None:
        """Called once, unless a run is resumed past it."""
        self.lane.optimizer.state.clear()  # Adam's moments are those of another loss

    def held(self) -> list[nn.Module]:
        """So that the second stage starts from just what the first has learnt."""
        return [self.backbone, self.bottleneck] if self.lane.step >= self.source_steps else super().held()

    def new_solver(self) -> Solver:
        return TwoSchedules(**asdict(super().new_solver()), switch=self.source_steps, second_rate=self.weight)

    def on_train_batch_start(self, *_: object) -> None:
        if self.lane.step == self.source_steps:
            self.start_second_stage()
            self.train()

    def joint_loss(self, rows: Tensor, labels: Tensor, progress: float) -> Tensor:
        with torch.no_grad():
            source = self.embed_source(rows[: len(labels)])
        target = self.embed_target(rows[len(labels) :])
        fixed = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooling = F.softplus(-functional_call(self.discriminator, fixed, target).float()).mean()
        return fooling + domain_loss(self.discriminator(torch.cat([source, target.detach()])), len(labels))
