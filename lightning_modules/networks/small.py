"""CaffeNet's plan at a size that a CPU can train: five convolutions, two hidden layers and a classifier."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from lightning_modules.networks.layers import Dropout, FlattenChannelsLast, running_norms


def small_net(
    classes: int,
    *,
    size: int,
    channels: int,
    widths: Sequence[int],
    kernel: int,
    stride: int,
    dropout: float,
    pool4: bool = False,
) -> nn.Sequential:
    """For `size` x `size` crops. `widths` are those of the seven hidden layers; `kernel` and `stride` are conv1's.

    conv2 and conv5 pool, and conv4 if asked. That comes before batch norm and ReLU, which then have a quarter of the
    values to work on.
    """
    c1, c2, c3, c4, c5, f6, f7 = widths
    padding = (kernel - stride + 1) // 2
    side = (size + 2 * padding - kernel) // stride + 1
    side = -(-side // (8 if pool4 else 4))  # after the poolings, each of which rounds up
    return nn.Sequential(
        OrderedDict(
            conv1=_convolution(channels, c1, kernel=kernel, stride=stride, padding=padding),
            conv2=_convolution(c1, c2, pool=True),
            conv3=_convolution(c2, c3),
            conv4=_convolution(c3, c4, pool=pool4),
            conv5=_convolution(c4, c5, pool=True).append(FlattenChannelsLast()),
            fc6=_hidden(c5 * side**2, f6, dropout),
            fc7=_hidden(f6, f7, dropout),
            fc8=nn.Linear(f7, classes),
        )
    )


def unnormalised_net(classes: int, *, gains: Sequence[float], biases: Sequence[float], **options: Any) -> nn.Sequential:
    """`small_net` with biases in place of batch norm.

    Each layer's biases start at the given value, and its weights as Gaussians of deviation gain / sqrt(fan-in).
    """
    network = small_net(classes, **options)
    for stage in network:
        if isinstance(stage, nn.Sequential):
            del stage[list(stage).index(*running_norms(stage))]
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    for layer, gain, bias in zip(layers, gains, biases, strict=True):
        nn.init.normal_(layer.weight, std=gain / layer.weight[0].numel() ** 0.5)
        layer.bias = nn.Parameter(torch.full([len(layer.weight)], float(bias)))
    return network


def _convolution(
    inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1, padding: int = 1, pool: bool = False
) -> nn.Sequential:
    pooling = [nn.MaxPool2d(2, ceil_mode=True)] if pool else []
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, *pooling, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _hidden(inputs: int, outputs: int, dropout: float) -> nn.Sequential:
    linear = nn.Linear(inputs, outputs, bias=False)
    return nn.Sequential(linear, nn.BatchNorm1d(outputs), nn.ReLU(inplace=True), Dropout(dropout))
