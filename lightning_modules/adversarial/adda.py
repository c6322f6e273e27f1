"""Adversarial Discriminative Domain Adaptation. Tzeng, Hoffman, Saenko and Darrell 2017, arXiv:1702.05464."""

from copy import deepcopy
from typing import Any

from torch import Tensor, nn

from lightning_modules.adversarial.two_stage import TwoStage
from lightning_modules.checks import require_choice
from lightning_modules.networks.backbones import pooled


class ADDA(TwoStage):
    """The target's encoder starts as a copy of the source's, and learns to fool D. It predicts head(E_target(x)).

    The encoders end at `cut`: the `bottleneck` or, as in the authors' code, the `logits`, which leaves no shared head.
    """

    def __init__(self, classes: int, cut: str = "bottleneck", **settings: Any) -> None:
        super().__init__(classes, **settings)
        require_choice("cut", cut, "bottleneck", "logits")
        self.own_head = cut == "logits"

    @property
    def judged_width(self) -> int:
        return self.classes if self.own_head else super().judged_width

    def add_parts(self) -> None:
        self.source_encoder = deepcopy(self._encoder()).requires_grad_(False)
        super().add_parts()

    def start_second_stage(self) -> None:
        super().start_second_stage()
        self.source_encoder.load_state_dict(self._encoder().state_dict())

    def held(self) -> list[nn.Module]:
        return [*super().held(), self.source_encoder]

    def embed_source(self, rows: Tensor) -> Tensor:
        backbone, bottleneck, *head = self.source_encoder
        features = bottleneck(pooled(backbone(rows.float())))
        return (head[0](features) if head else features).float()

    def embed_target(self, rows: Tensor) -> Tensor:
        layers = self.layers(rows.float())
        return layers.logits if self.own_head else layers.features

    def _encoder(self) -> nn.Sequential:
        return nn.Sequential(self.backbone, self.bottleneck, *[self.head] * self.own_head)
