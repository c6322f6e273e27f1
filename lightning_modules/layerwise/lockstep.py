"""Several runs on the same batches, with one pass through the frozen stages for all of them."""

from collections.abc import Sequence
from functools import partial

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from lightning_modules.lane import Lane
from lightning_modules.layerwise.transfer import LayerTransfer
from lightning_modules.layerwise.treatments import RandomWeights
from lightning_modules.replay import Recorder


class Lockstep(LightningModule):
    """Trains each lane exactly as it would train alone. Lanes with frozen stages must have the same donor.

    Feed it the batches from `step` on. A lane that was restored further ahead waits for its own step.
    """

    def __init__(self, lanes: Sequence[Lane[LayerTransfer]]) -> None:
        super().__init__()
        self.automatic_optimization = False  # backward after each lane, so that one graph is alive at a time
        self.lanes = lanes
        self.members = nn.ModuleList(lane.module for lane in lanes)
        for lane in lanes:
            frozen = lane.module.frozen_stages.parameters()
            if not all(map(torch.equal, frozen, self.deepest.network.parameters(), strict=False)):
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
        for lane in self.lanes:
            lane.follow_module()
        if isinstance(deepest := self.deepest, RandomWeights):
            deepest.calibrate(self.trainer)
            for module in (lane.module for lane in self.lanes):
                module.frozen_stages.load_state_dict(deepest.network[: module.depth].state_dict())
        record = Recorder(self.device)
        self._frozen_pass = record(deepest.frozen_features, deepest.network) if deepest.depth else lambda x: [x]
        self._passes = [record(partial(self._both_ways, lane.module), lane.module.network) for lane in self.lanes]

    def on_train_end(self) -> None:
        del self._frozen_pass, self._passes  # and with them the recordings' memory

    def training_step(self, batch: Sequence[Tensor]) -> None:
        images, labels = batch
        step, self._next_step = self._next_step, self._next_step + 1
        with self.deepest.frozen_draws(step):
            features = self._frozen_pass(images)
        for lane, both_ways in zip(self.lanes, self._passes, strict=True):
            if lane.step == step and not lane.finished:
                with lane.module.own_draws(step):
                    loss = both_ways(features[lane.module.depth], labels)
                lane.descend(loss)
        if all(lane.finished for lane in self.lanes):
            self.trainer.should_stop = True

    def predict_step(self, batch: Sequence[Tensor]) -> Tensor:
        """Class scores, as (lane, image, class)."""
        features = self.deepest.frozen_features(batch[0])
        return torch.stack([lane.module.logits(features[lane.module.depth]) for lane in self.lanes]).float()

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        return [lane.optimizer for lane in self.lanes]

    def _both_ways(self, module: LayerTransfer, features: Tensor, labels: Tensor) -> Tensor:
        loss = module.loss(features, labels)
        self.manual_backward(loss)
        return loss.detach()
