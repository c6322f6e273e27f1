import pytest
import torch
from torch import nn

from lightning_modules.networks.caffenet import caffenet
from lightning_modules.networks.layers import Dropout, running_norms
from lightning_modules.randomness import stream
from study.presets import PRESETS


@pytest.fixture(scope="module")
def caffe():
    with stream("test"):
        return caffenet(1000)


def test_caffenet_has_the_papers_size_and_shapes(caffe):
    assert sum(parameter.numel() for parameter in caffe.parameters()) == 60_965_224
    x = torch.zeros(1, 3, 227, 227)
    shapes = [tuple((x := stage(x)).shape[1:]) for stage in caffe]
    assert shapes == [(96, 27, 27), (256, 13, 13), (384, 13, 13), (384, 13, 13), (9216,), (4096,), (4096,), (1000,)]


def test_caffenet_starts_as_the_papers(caffe):
    layers = [module for module in caffe.modules() if isinstance(module, nn.Conv2d | nn.Linear)]
    assert [layer.weight.std().item() for layer in layers] == pytest.approx([0.01] * 5 + [0.005] * 2 + [0.01], rel=0.02)
    assert [layer.bias.unique().item() for layer in layers] == [0, 1, 0, 1, 1, 1, 1, 0]
    assert [type(module) for module in caffe.conv1] == [nn.Conv2d, nn.ReLU, nn.MaxPool2d, nn.LocalResponseNorm]


def test_the_miniature_starts_with_caffenets_gains_and_biases(caffe):
    def start(network):
        layers = [module for module in network.modules() if isinstance(module, nn.Conv2d | nn.Linear)]
        gains = [layer.weight.flatten(1).norm(dim=1).mean().item() for layer in layers]
        return gains, [layer.bias.unique().item() for layer in layers]

    with stream("test"):
        miniature = PRESETS["tiny-caffe-ones"].recipe.network(100)
    (gains, biases), (its_gains, its_biases) = start(miniature), start(caffe)
    assert gains == pytest.approx(its_gains, rel=0.05)
    assert biases == its_biases
    assert not running_norms(miniature)


@pytest.mark.parametrize(("preset", "channels"), [("sample", 1), ("tiny-imagenet", 3), ("tiny-no-norm", 3)])
def test_the_small_nets_have_eight_stages_that_leave_their_input_alone(preset, channels):
    recipe = PRESETS[preset].recipe
    network = recipe.network(7)
    assert [name for name, _ in network.named_children()] == [*(f"conv{i}" for i in range(1, 6)), "fc6", "fc7", "fc8"]
    x = torch.randn(2, channels, recipe.preprocessing.crop, recipe.preprocessing.crop)
    for stage in network:
        given, before, x = x, x.clone(), stage(x)
        assert torch.equal(given, before)
    assert x.shape == (2, 7)


@pytest.mark.parametrize("p", [0.1, 0.5])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(p):
    with stream("test"):
        output = Dropout(p)(torch.ones(100_001, 4))
    dropped = (output == 0).float()
    assert dropped.mean(0).tolist() == pytest.approx([p] * 4, abs=0.006)
    assert (torch.corrcoef(dropped.T) - torch.eye(4)).abs().max() < 0.015
    assert output.unique().tolist() == pytest.approx([0, 1 / (1 - p)])
    assert Dropout(p).eval()(torch.ones(3)).tolist() == [1, 1, 1]
