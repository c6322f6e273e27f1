"""The base of the methods that are trained end to end: one network, two-domain batches, one optimiser and schedule."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from lightning_modules.checks import require_above, require_at_least
from lightning_modules.draws import Pairs
from lightning_modules.jitter import jittered
from lightning_modules.lane import DIVERGED, Lane
from lightning_modules.method import Domains, Method
from lightning_modules.networks.backbones import WIDTH, hidden, pooled, untrained_backbone
from lightning_modules.networks.layers import running_norms
from lightning_modules.randomness import stream
from lightning_modules.solution import Solution
from lightning_modules.solver import Solver


class Defaults(NamedTuple):
    steps: int
    batch: int  # rows of each domain
    rate: float
    jitter: float
    backbone_rate: float = 1.0  # as a multiple of `rate`


DEFAULTS = {"mlp": Defaults(300, 64, 1e-3, 0), "lenet": Defaults(2000, 64, 2e-3, 1)}
PRETRAINED = Defaults(120, 20, 1e-3, 0.5, backbone_rate=0.05)
FEWEST_EPOCHS = 2  # over the larger domain, unless the steps are given
LARGEST_BATCH = 160  # to which many classes may raise the default


class Layers(NamedTuple):
    """What the network makes of a batch, in float32, the source's rows first."""

    features: Tensor  # the bottleneck's
    logits: Tensor


def ramp(progress: float) -> float:
    """Ganin et al.'s rise from 0 to 1, which keeps a young network's noise out of the alignment."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


class Deep(Solution, Method):
    """A backbone, a bottleneck and a linear head, trained on `CE(source) + weight * alignment`.

    A batch is `(rows, labels)`: first the labelled rows, then as many of the target's. `backbone` is a name, or
    stages that are used with the weights they have. Settings left at None take the backbone's `Defaults`.
    """

    inputs = ("images", "features")
    accelerator = "auto"
    strength: ClassVar[float] = 1.0  # the method's own lambda, which the setting `weight` multiplies
    source_share: ClassVar[float] = 0.0  # of the steps, at the start, in which only the source is shown
    balanced: ClassVar[bool] = False  # whether each batch must hold every class of the source
    precise: ClassVar[bool] = True  # whether `alignment` needs float32, as distances and kernels do
    shape: Tensor

    def __init__(
        self,
        classes: int,
        backbone: str | nn.Sequential = "auto",
        frozen: int = 0,
        steps: int | None = None,
        batch: int | None = None,
        rate: float | None = None,
        jitter: float | None = None,
        weight: float = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__(classes)
        require_above(1, int, steps=2 if steps is None else steps, batch=2 if batch is None else batch)
        require_above(0, rate=1 if rate is None else rate)
        require_at_least(0, int, frozen=frozen, seed=seed)
        require_at_least(0, jitter=jitter or 0, weight=weight)
        if not (isinstance(backbone, nn.Sequential) or backbone in ("auto", *DEFAULTS) or "/" in str(backbone)):
            raise ValueError(f"backbone must be mlp, lenet, timm/NAME or torchvision/NAME, not {backbone!r}")
        if self.balanced and (batch or LARGEST_BATCH) < 2 * classes:
            raise ValueError(f"batch must hold two rows of each class, so set it to {2 * classes} or more")
        self.automatic_optimization = False
        self.frozen, self.weight, self.seed = frozen, weight * self.strength, seed

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        """The method's own term, with its `weight`. `progress` runs from 0 to 1 over the steps that show the target."""
        raise NotImplementedError

    def add_parts(self) -> None:
        """Make the modules that the method has beside the network."""

    def held(self) -> list[nn.Module]:
        """The parts that stay in evaluation mode."""
        return []

    def recipe_for(self, shape: Sequence[int]) -> Defaults:
        """The settings in force for rows of `shape`."""
        defaults = DEFAULTS.get(self._backbone_for(shape), PRETRAINED)
        batch = max(defaults.batch, min(2 * self.classes, LARGEST_BATCH))  # what some methods need, all get
        chosen = {name: value for name in Defaults._fields if (value := self.hparams.get(name)) is not None}
        return defaults._replace(batch=batch)._replace(**chosen)

    def plan_for(self, shape: Sequence[int], rows: int) -> Self:
        """Settle the steps, before `build`, for domains of which the larger has `rows`."""
        recipe = self.recipe_for(shape)
        if self.hparams["steps"] is None:
            self.hparams["steps"] = max(recipe.steps, math.ceil(FEWEST_EPOCHS * rows / recipe.batch))
        return self

    def build(self, shape: Sequence[int]) -> Self:
        """Make the network for rows of `shape`, unless it is there."""
        if hasattr(self, "lane"):
            return self
        name, self.recipe = self._backbone_for(shape), self.recipe_for(shape)
        with stream("deep", self.seed):
            self.backbone = untrained_backbone(name, shape) if isinstance(name, str) else deepcopy(name)
            with torch.no_grad():
                self.bottleneck = hidden(pooled(self.backbone.eval()(torch.zeros(1, *shape))).shape[1])
            self.head = nn.Linear(WIDTH, self.classes)
            self.add_parts()
        if self.frozen > len(self.backbone):
            raise ValueError(f"frozen is {self.frozen}, but the backbone has {len(self.backbone)} stages")
        self.keep(shape=torch.tensor(shape))
        self.backbone.train()[: self.frozen].requires_grad_(False)
        self.to(memory_format=torch.channels_last)
        self.solver = self.new_solver()
        self.lane = Lane(self)
        return self

    def new_solver(self) -> Solver:
        steps, _, rate, _, backbone_rate = self.recipe
        return Solver(steps=steps, adam=True, rate=rate, copied_rate=backbone_rate, weight_decay=0.01)

    def new_optimizer(self) -> torch.optim.Optimizer:
        return self.solver.optimizer(nn.Sequential(*self.children()), copied=1)

    def batches(self, domains: Domains) -> DataLoader:
        domains.check()
        rows, labels, shape = domains.source, domains.source_labels, domains.source.shape[1:]
        if isinstance(name := self._backbone_for(shape), str) and (self.frozen or name not in DEFAULTS):
            raise ValueError(f"the backbone {name} is untrained here; to freeze or fine-tune one, pass its stages")
        self.plan_for(shape, max(len(rows), len(domains.target))).build(shape)
        if self.lane.finished:
            raise ValueError("has been trained already; make a new one for other data")
        if domains.labelled is not None and not isinstance(self, SourceOnlyNet):
            rows, labels = map(torch.cat, zip((rows, labels), domains.target_examples(), strict=True))
        with stream("order"):  # by content, since the order that the target came in may follow its classes
            order = (domains.target.flatten(1).float() @ torch.randn(shape.numel())).argsort()

        def read(sources: np.ndarray, targets: np.ndarray) -> tuple[Tensor, Tensor]:
            return torch.cat([rows[sources], domains.target[order[targets]]]).float(), labels[sources]

        return self.loader(labels.numpy(), len(order), read, len(rows) - len(domains.source))

    def loader(self, labels: np.ndarray, targets: int, read: Callable[..., Any], examples: int) -> DataLoader:
        """The steps that are left, over domains of any storage. The arguments are those of `Pairs`."""
        size, balanced = self.recipe.batch, self.balanced
        pairs = Pairs(labels, targets, read, examples=examples, size=size, balanced=balanced, seed=self.seed)
        return DataLoader(pairs, batch_size=None, sampler=range(self.lane.step, self.solver.steps))

    def layers(self, rows: Tensor) -> Layers:
        features = self.bottleneck(pooled(self.backbone(rows)))
        return Layers(features.float(), self.head(features).float())

    def forward(self, rows: Tensor) -> Tensor:
        return self.layers(rows.float()).logits.softmax(1)

    def embed_source(self, rows: Tensor) -> Tensor:
        return self.embed_target(rows)

    def embed_target(self, rows: Tensor) -> Tensor:
        return self.layers(rows.float()).features

    def embedded(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        return self.embed_source(source), self.embed_target(target)

    @property
    def source_steps(self) -> int:
        return math.floor(self.source_share * self.recipe.steps)

    def source_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels)

    def joint_loss(self, rows: Tensor, labels: Tensor, progress: float) -> Tensor:
        """Both domains go through the network as one batch, so that batch norm sees both."""
        layers = self.layers(rows)
        with torch.autocast(rows.device.type, enabled=False) if self.precise else nullcontext():
            return self.source_loss(layers.logits[: len(labels)], labels) + self.alignment(layers, labels, progress)

    def training_step(self, batch: Sequence[Tensor]) -> None:
        (rows, labels), step = batch, self.lane.step
        adapted = step - self.source_steps
        rows = rows[: len(labels)] if adapted < 0 else rows
        with stream("deep", self.seed, step, device=rows.device):
            if self.recipe.jitter and rows.dim() == 4:
                rows = jittered(rows, self.recipe.jitter)
            if adapted < 0:
                loss = self.source_loss(self.layers(rows).logits, labels)
            else:
                loss = self.joint_loss(rows, labels, adapted / (self.recipe.steps - self.source_steps))
        with torch.autocast(rows.device.type, enabled=False):  # or the float32 terms get bfloat16 gradients
            self.manual_backward(loss)
        self.lane.descend(loss.detach())
        self.trainer.should_stop = self.lane.finished

    def train(self, mode: bool = True) -> Self:
        """As for any module, but a trained backbone keeps its statistics, which small batches would only spoil."""
        super().train(mode)
        if hasattr(self, "lane"):
            trained = self._backbone_for(self.shape.tolist()) not in DEFAULTS
            for part in (*running_norms(self.backbone) * trained, *self.held()):
                part.eval()
        return self

    def on_train_start(self) -> None:
        self.train()
        self.lane.follow_module()

    def conclude(self) -> None:
        if self.lane.diverged:
            raise ValueError(DIVERGED)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.lane.optimizer

    def _backbone_for(self, shape: Sequence[int]) -> Any:
        chosen = self.hparams["backbone"]
        return ("lenet" if len(shape) == 3 else "mlp") if chosen == "auto" else chosen

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        self.build(state_dict[f"{prefix}shape"].tolist())
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class SourceOnlyNet(Deep):
    """The yardstick of the deep methods: their network, augmentation and steps, with no sight of the target."""

    source_share = 1.0
