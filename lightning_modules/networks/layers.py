"""Two stock layers, redone where a profile shows them wasting a CPU's time, and how to find the normalising ones."""

import math
from typing import Any

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """On a CPU, makes four decisions from each 64-bit random number, where torch makes one. `p` is rounded to 2^-16."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        words = torch.empty(math.ceil(input.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: input.numel()].view(input.shape).float()
        kept = draws.ge_(round(self.p * 2**16) - 2**15)  # in place, as float masks are the vectorised ones
        return input * kept.div_(1 - self.p).to(input.dtype)


class FlattenChannelsLast(nn.Module):
    """Flattens (N, C, H, W) in the order H, W, C, so that neither pass has to change the memory layout."""

    def forward(self, input: Tensor) -> Tensor:
        return input.permute(0, 2, 3, 1).flatten(1)


def running_norms(network: nn.Module) -> list[Any]:
    """The normalisation layers that keep statistics of what they have seen."""
    return [module for module in network.modules() if getattr(module, "track_running_stats", False)]
