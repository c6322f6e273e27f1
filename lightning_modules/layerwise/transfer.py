"""The one implementation behind every treatment: a donor, a depth n, and frozen or not."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate, islice
from typing import Any, Self

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_modules.networks.layers import running_norms
from lightning_modules.randomness import stream
from lightning_modules.solver import Solver

Architecture = Callable[[int], nn.Sequential]


class LayerTransfer(LightningModule):
    """A classifier whose first `n` stages start as copies of the donor's, and whose others start fresh.

    Batches are `(images, labels)`. The donor is never changed, and may have any number of classes.
    """

    def __init__(
        self,
        architecture: Architecture,
        classes: int,
        solver: Solver,
        *,
        donor: LayerTransfer | nn.Sequential | None = None,
        n: int = 0,
        frozen: bool = False,
        seed: int | str = 0,
    ) -> None:
        super().__init__()
        self.solver, self.n, self.frozen = solver, n, frozen
        self.own_stream = type(self).__name__, n, seed  # so fresh stages never repeat the donor's initial weights
        with stream(*self.own_stream):
            self.network = architecture(classes)
        if donor is not None:
            if not 1 <= n < len(self.network):
                raise ValueError(f"n must be from 1 to {len(self.network) - 1}, not {n}")
            stages = donor.network if isinstance(donor, LayerTransfer) else donor
            self.network[:n].load_state_dict(stages[:n].state_dict())
        elif n:
            raise ValueError(f"n is {n}, but there is no donor to copy from")
        self.network.to(memory_format=torch.channels_last)
        self.frozen_stages.requires_grad_(False)
        self.train()

    @property
    def depth(self) -> int:
        """The number of frozen stages."""
        return self.n if self.frozen else 0

    @property
    def frozen_stages(self) -> nn.Sequential:
        return self.network[: self.depth]

    def train(self, mode: bool = True) -> Self:
        """As for any module, but frozen normalisation keeps to its stored statistics. Dropout stays active."""
        super().train(mode)
        for norm in running_norms(self.frozen_stages):
            norm.eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)

    def frozen_features(self, images: Tensor) -> list[Tensor]:
        """The images, then the output of each frozen stage."""
        return list(accumulate(islice(self.network, self.depth), lambda x, stage: stage(x), initial=images))

    def logits(self, features: Tensor) -> Tensor:
        """Class scores, from the output of the last frozen stage."""
        for stage in islice(self.network, self.depth, None):
            features = stage(features)
        return features

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(features), labels)

    def frozen_draws(self, step: int) -> AbstractContextManager:
        """Dropout in the frozen stages depends on the step alone, so one pass can serve every depth."""
        return stream("frozen", step, device=self.device) if self.depth else nullcontext()

    def own_draws(self, step: int) -> AbstractContextManager:
        return stream(*self.own_stream, step, device=self.device)

    def on_fit_start(self) -> None:
        super().train()  # else the Trainer warns of the frozen stages; on_train_start puts them back

    def on_train_start(self) -> None:
        self.train()

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        images, labels = batch
        if lone := len(images) == 1:  # one image has no batch statistics, so it uses the stored ones
            for norm in running_norms(self.network):
                norm.eval()
        with self.frozen_draws(self.global_step):
            features = self.frozen_features(images)[-1]
        with self.own_draws(self.global_step):
            loss = self.loss(features, labels)
        if lone:
            self.train()
        self.log("train_loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Sequence[Tensor]) -> None:
        self._log_accuracy("val_top1", *batch)

    def test_step(self, batch: Sequence[Tensor]) -> None:
        self._log_accuracy("test_top1", *batch)

    def predict_step(self, batch: Sequence[Tensor] | Tensor) -> Tensor:
        return self(batch if isinstance(batch, Tensor) else batch[0]).float()

    def new_optimizer(self) -> torch.optim.Optimizer:
        return self.solver.optimizer(self.network, self.n)

    def configure_optimizers(self) -> Any:
        optimizer = self.new_optimizer()
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self.solver.rate_factor(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _log_accuracy(self, name: str, images: Tensor, labels: Tensor) -> None:
        self.log(name, (self(images).argmax(1) == labels).float().mean(), batch_size=len(labels), prog_bar=True)
