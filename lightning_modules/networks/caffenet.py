"""CaffeNet, the network of Yosinski et al. 2014 (arXiv:1411.1792)."""

from collections import OrderedDict

from torch import nn


def caffenet(classes: int) -> nn.Sequential:
    """For 227 x 227 crops on the 0-255 scale, less the mean image. The initialisation relies on that scale."""
    return nn.Sequential(
        OrderedDict(
            conv1=_stage(nn.Conv2d(3, 96, 11, stride=4), _pool(), _normalise(), std=0.01, bias=0),
            conv2=_stage(nn.Conv2d(96, 256, 5, padding=2, groups=2), _pool(), _normalise(), std=0.01, bias=1),
            conv3=_stage(nn.Conv2d(256, 384, 3, padding=1), std=0.01, bias=0),
            conv4=_stage(nn.Conv2d(384, 384, 3, padding=1, groups=2), std=0.01, bias=1),
            conv5=_stage(nn.Conv2d(384, 256, 3, padding=1, groups=2), _pool(), nn.Flatten(), std=0.01, bias=1),
            fc6=_stage(nn.Linear(256 * 6 * 6, 4096), nn.Dropout(0.5), std=0.005, bias=1),
            fc7=_stage(nn.Linear(4096, 4096), nn.Dropout(0.5), std=0.005, bias=1),
            fc8=_initialised(nn.Linear(4096, classes), std=0.01, bias=0),
        )
    )


def _stage(layer: nn.Conv2d | nn.Linear, *after: nn.Module, std: float, bias: float) -> nn.Sequential:
    return nn.Sequential(_initialised(layer, std=std, bias=bias), nn.ReLU(inplace=True), *after)


def _initialised(layer: nn.Conv2d | nn.Linear, *, std: float, bias: float) -> nn.Module:
    assert layer.bias is not None
    nn.init.normal_(layer.weight, std=std)
    nn.init.constant_(layer.bias, bias)
    return layer


def _pool() -> nn.Module:
    return nn.MaxPool2d(3, stride=2)


def _normalise() -> nn.Module:
    return nn.LocalResponseNorm(5, alpha=1e-4, beta=0.75)
