"""Adversarial Discriminative Domain Adaptation. Tzeng, Hoffman, Saenko and Darrell 2017, arXiv:1702.05464."""

from copy import deepcopy

from torch import Tensor, nn

from lightning_modules.adversarial.two_stage import TwoStage
from lightning_modules.networks.backbones import pooled


class ADDA(TwoStage):
    """The target's encoder starts as a copy of the source's, and learns to fool D. It predicts head(E_target(x))."""

    def add_parts(self) -> None:
        self.source_encoder = deepcopy(self._encoder()).requires_grad_(False)
        super().add_parts()

    def start_second_stage(self) -> None:
        super().start_second_stage()
        self.source_encoder.load_state_dict(self._encoder().state_dict())

    def held(self) -> list[nn.Module]:
        return [*super().held(), self.source_encoder]

    def embed_source(self, rows: Tensor) -> Tensor:
        backbone, bottleneck = self.source_encoder
        return bottleneck(pooled(backbone(rows.float()))).float()

    def _encoder(self) -> nn.Sequential:
        return nn.Sequential(self.backbone, self.bottleneck)
