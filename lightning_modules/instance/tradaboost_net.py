"""A neural network, trained on the row weights that TrAdaBoost arrives at."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import BatchSampler, DataLoader, TensorDataset, WeightedRandomSampler

from lightning_modules.checks import require_above
from lightning_modules.instance.tradaboost import boost
from lightning_modules.linalg import radius
from lightning_modules.method import Domains, Method
from lightning_modules.randomness import stream
from lightning_modules.solution import Solution

NEGLIGIBLE = 0.01  # of the heaviest source row's weight
BATCH = 128


def training_weights(boosted: Tensor, sources: int) -> Tensor:
    """Drop the negligible source rows, and give each domain half of the total."""
    source, target = boosted[:sources], boosted[sources:]
    source = source * (source >= NEGLIGIBLE * source.max())
    return torch.cat([source / source.sum(), target / target.sum()]) / 2


class TrAdaBoostNet(Solution, Method):
    """One hidden layer. Rows are drawn in proportion to their weights, so it minimises the weighted cross-entropy."""

    needs_target_labels = True
    centre: Tensor
    scale: Tensor

    def __init__(self, classes: int, rounds: int = 20, hidden: int = 256, steps: int = 400, seed: int = 0) -> None:
        super().__init__(classes)
        require_above(0, int, rounds=rounds, hidden=hidden, steps=steps)
        self.rounds, self.steps, self.seed = rounds, steps, seed
        with stream("tradaboost-net", "head", seed):
            self.network = nn.Sequential(nn.LazyLinear(hidden), nn.ReLU(), nn.Dropout(), nn.Linear(hidden, classes))

    def batches(self, domains: Domains) -> DataLoader:
        """Boost, size the network to the features, and draw the rows."""
        domains.check()
        *_, last = boost(domains, self.classes, self.rounds)
        weights = training_weights(last.weights, len(domains.source))
        self.tables["weights"] = {"weight": (weights[: len(domains.source)] * len(weights)).tolist()}

        examples, their_labels = domains.target_examples()
        rows, labels = torch.cat([domains.source, examples]), torch.cat([domains.source_labels, their_labels])
        self.keep(centre=rows.mean(0), scale=radius(rows - rows.mean(0)) / rows.shape[1] ** 0.5)
        with stream("tradaboost-net", "rows", self.seed):
            self.logits(rows[:1])
            draws = list(WeightedRandomSampler(weights.tolist(), self.steps * BATCH))
        return DataLoader(TensorDataset(rows, labels), sampler=BatchSampler(draws, BATCH, False), batch_size=None)

    def logits(self, rows: Tensor) -> Tensor:
        return self.network(((rows - self.centre) / self.scale).float())

    def forward(self, rows: Tensor) -> Tensor:
        return self.logits(rows).float().softmax(1)

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        rows, labels = batch
        with stream("tradaboost-net", self.seed, self.global_step, device=rows.device):
            return F.cross_entropy(self.logits(rows), labels)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(self.parameters(), lr=3e-3, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, self.steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
