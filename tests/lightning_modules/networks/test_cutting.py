from collections import Counter

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from lightning_modules.networks.cutting import CannotCutError, cut, under_original_names
from lightning_modules.networks.zoo import OwnModel, for_short_training, untrained

MODELS = {
    "timm/resnet18": "conv1 layer1 layer2 layer3 layer4 fc",
    "torchvision/resnet18": "conv1 layer1 layer2 layer3 layer4 fc",
    "torchvision/alexnet": " ".join(
        [*(f"features.{i}" for i in (0, 3, 6, 8, 10)), "classifier.1 classifier.4 classifier.6"]
    ),
    "timm/convnext_atto": "stem stages.0 stages.1 stages.2 stages.3 head.fc",
    "timm/vit_tiny_patch16_224": " ".join(["patch_embed", *(f"blocks.{i}" for i in range(1, 12, 2)), "head"]),
    "timm/vgg11": None,
    "timm/densenet121": None,
    "timm/mobilenetv3_small_100": None,
    "timm/efficientnet_b0": None,
    "torchvision/densenet121": None,
    "torchvision/mobilenet_v3_small": None,
    "torchvision/efficientnet_b0": None,
    "torchvision/convnext_tiny": None,
    "torchvision/vit_b_32": None,
}


@pytest.mark.parametrize("name", MODELS)
def test_the_stages_are_the_model(name):
    model = untrained(name, 3).eval()
    pieces = cut(model)
    assert 5 <= len(pieces.names) == len(pieces.stages) <= 9
    assert MODELS[name] in (None, " ".join(pieces.names))

    nn.init.normal_(model.get_submodule(pieces.names[-1]).weight)  # some start at zero, which would hide any fault
    images = torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        expected = model(images)
        assert expected.abs().max() > 0
        assert torch.equal(pieces.stages(images), expected)

    owners = Counter(id(tensor) for stage in pieces.stages for tensor in (*stage.parameters(), *stage.buffers()))
    assert owners == Counter(id(tensor) for tensor in (*model.parameters(), *model.buffers()))
    assert set(under_original_names(pieces.stages.state_dict())) == set(model.state_dict())
    assert len(list(pieces.stages[-1].parameters())) == 2


class Handmade(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.skipped, self.third = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 3)
        self.hidden, self.out = nn.Linear(64, 32), nn.Linear(32, 5)

    def forward(self, x):
        x = self.first(x).relu_()
        x = self.third(x + self.skipped(x))
        x = self.hidden(x.view(x.size(0), -1))
        return self.out(F.dropout(x, 0.5, self.training))


def test_named_cuts_of_a_handmade_module():
    model = Handmade()
    pieces = cut(model, ["third", "first"])
    assert pieces.names == ("first", "third", "hidden", "out")
    assert cut(model, ["first", "hidden"]).names == ("first", "hidden", "out")

    images = torch.randn(2, 3, 8, 8)
    fast = images.contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(pieces.stages.eval()(fast), model.eval()(images))
    assert not torch.equal(pieces.stages.train()(images), pieces.stages(images))

    shared = pieces.stages[0](images).detach()
    before = shared.clone()
    pieces.stages[1](shared)
    assert torch.equal(shared, before)


class Branching(Handmade):
    def forward(self, x):
        return super().forward(x if x.sum() > 0 else -x)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.twice, self.out = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, x):
        return self.out(self.twice(self.twice(x)))


@pytest.mark.parametrize(
    ("model", "after", "cause"),
    [
        (Handmade(), ["skipped"], "a skip connection passes around skipped"),
        (Handmade(), ["fifth"], "no submodule called fifth"),
        (Handmade(), ["out"], "out does not run before its last layer"),
        (Branching(), None, "cannot trace it"),
        (Tied(), None, "share a parameter"),
        (nn.Sequential(nn.Flatten(), nn.Linear(4, 2)), None, "no point before its last layer"),
        (nn.Sequential(nn.Flatten()), None, "no layers with weights"),
    ],
)
def test_what_cannot_be_cut_says_why(model, after, cause):
    with pytest.raises(CannotCutError, match=cause):
        cut(model, after)


def test_an_untrained_copy_keeps_nothing_and_changes_nothing():
    model = Handmade()
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    fresh = untrained(OwnModel(model), 2)
    assert fresh.out.out_features == 2
    assert not any(torch.equal(tensor, before[key]) for key, tensor in fresh.state_dict().items())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert repr(OwnModel(model)) == repr(OwnModel(Handmade()))


def test_an_edit_inside_a_block_makes_another_model():
    def model(scale, forward):
        block = type("Block", (nn.Linear,), {"forward": forward})(4, 4)
        block.scale = scale
        return repr(OwnModel(nn.Sequential(block, nn.Linear(4, 2))))

    edits = [(1.0, lambda self, x: x.relu()), (0.1, lambda self, x: x.relu()), (1.0, lambda self, x: x.tanh())]
    assert len({model(*edit) for edit in edits}) == 3


@pytest.mark.parametrize("name", ["timm/resnet18", "timm/convnext_atto", "torchvision/convnext_tiny"])
def test_every_weight_of_a_fresh_network_gets_a_gradient_at_the_first_step(name):
    torch.manual_seed(0)
    network = for_short_training(3, model=name)
    for part in network.modules():
        if type(part).__name__ == "StochasticDepth":
            part.p = 0
    F.cross_entropy(network(torch.randn(4, 3, 32, 32)), torch.tensor([0, 1, 2, 0])).backward()
    assert min(weight.grad.abs().max() for weight in network.parameters() if weight.dim() == 4) > 1e-5
