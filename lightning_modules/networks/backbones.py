"""What the deep methods learn features with: named stages, and no classifier."""

import math
from collections import OrderedDict
from collections.abc import Sequence

from torch import Tensor, nn

from lightning_modules.networks.layers import FlattenChannelsLast
from lightning_modules.networks.zoo import staged

WIDTH = 256


def untrained_backbone(name: str, shape: Sequence[int]) -> nn.Sequential:
    """`mlp`, `lenet`, `timm/NAME` or `torchvision/NAME`, for rows of `shape`."""
    if name == "mlp":
        return nn.Sequential(OrderedDict(fc1=nn.Sequential(nn.Flatten(), *hidden(math.prod(shape)))))
    if len(shape) != 3:
        raise ValueError(f"the backbone {name} needs images")
    if name != "lenet":
        return staged(2, model=name)[:-1]
    standardise = nn.GroupNorm(1, shape[0], affine=False)  # each image on its own, so exposure does not matter
    conv1, conv2 = _convolution(shape[0], 16), _convolution(16, 48)
    return nn.Sequential(OrderedDict(conv1=conv1.insert(0, standardise), conv2=conv2.append(FlattenChannelsLast())))


def hidden(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, WIDTH, bias=False), nn.BatchNorm1d(WIDTH), nn.ReLU())


def pooled(output: Tensor) -> Tensor:
    """Feature maps are averaged over their positions, and a transformer's tokens over the sequence."""
    return output.mean((2, 3)) if output.dim() == 4 else output.mean(1) if output.dim() == 3 else output


def _convolution(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 5, bias=False)
    return nn.Sequential(convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
