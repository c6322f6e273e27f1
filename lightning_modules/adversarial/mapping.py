"""The generic adversarial transfer in the survey of Tan, Sun, Kong, Zhang, Yang and Liu 2018, arXiv:1808.01974."""

import torch
from torch import Tensor, nn

from lightning_modules.adversarial.two_stage import TwoStage


class AdversarialMapping(TwoStage):
    """The shared encoder E stays as the labels left it. Only a small M learns to fool D: head(E(x) + M(E(x)))."""

    strength = 0.3

    def add_parts(self) -> None:
        width = self.head.in_features
        self.mapping = nn.Sequential(nn.Linear(width, width), nn.ReLU(), last := nn.Linear(width, width, bias=False))
        nn.init.zeros_(last.weight)  # so that the target starts where the encoder puts it
        super().add_parts()

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.embed_target(rows)).float().softmax(1)

    def embed_source(self, rows: Tensor) -> Tensor:
        with torch.no_grad():
            return self.layers(rows.float()).features

    def embed_target(self, rows: Tensor) -> Tensor:
        features = self.embed_source(rows)
        return features + self.mapping(features)
