from copy import deepcopy

import pytest
import torch
from pytorch_lightning import Callback, Trainer
from torch.nn import functional as F

from lightning_modules.adversarial.discriminator import domain_loss
from lightning_modules.deep import ramp
from lightning_modules.registry import method_class
from tests.domains import built, domains


@pytest.mark.parametrize("scale", [1, 100])
def test_the_domain_loss_weighs_the_domains_equally_whatever_their_sizes(scale):
    logits, truth = scale * torch.linspace(-2, 3, 7), torch.tensor([1.0, 1, 0, 0, 0, 0, 0])
    losses = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    torch.testing.assert_close(domain_loss(logits, 2), (losses[:2].mean() + losses[2:].mean()) / 2)


@pytest.mark.parametrize("progress", [0.1, 0.9])
def test_dann_reverses_the_encoders_gradient_and_leaves_the_discriminators(progress):
    method, rows, labels = built("dann")
    weights = method.bottleneck[0].weight, method.discriminator[0].weight
    plain = torch.autograd.grad(domain_loss(method.discriminator(method.layers(rows).features), len(labels)), weights)
    ours = torch.autograd.grad(method.alignment(method.layers(rows), labels, progress), weights)
    torch.testing.assert_close(ours, (-method.strength * ramp(progress) * plain[0], plain[1]))


def test_in_the_second_stage_each_side_descends_only_its_own_loss():
    method, rows, labels = built("adda")
    source, target = method.embedded(*rows.tensor_split([len(labels)]))
    encoder, judge = method.bottleneck[0].weight, method.discriminator[0].weight
    guesses = method.discriminator(torch.cat([source, target]))
    fooling = -guesses[len(labels) :].sigmoid().log().mean()
    expected = (
        *torch.autograd.grad(fooling, encoder, retain_graph=True),
        *torch.autograd.grad(domain_loss(guesses, len(labels)), judge),
    )
    torch.testing.assert_close(torch.autograd.grad(method.joint_loss(rows, labels, 0), (encoder, judge)), expected)


class AtTheSwitch(Callback):
    def on_train_batch_end(self, trainer, method, *_):
        if method.lane.step == method.source_steps:
            self.method = deepcopy(method.state_dict())


@pytest.mark.filterwarnings("ignore:::pytorch_lightning")
@pytest.mark.parametrize(
    ("name", "settings", "moving"),
    [
        ("adda", {}, {"backbone", "bottleneck", "source_encoder"}),
        ("adda", {"cut": "logits"}, {"backbone", "bottleneck", "head", "source_encoder"}),
        ("adversarial-mapping", {}, {"mapping"}),
    ],
)
def test_the_sources_side_stays_as_the_first_stage_left_it(name, settings, moving):
    method, halfway, data = method_class(name)(3, steps=10, **settings), AtTheSwitch(), domains()
    Trainer(max_epochs=1, accelerator="cpu", barebones=True, callbacks=[halfway]).fit(method, method.batches(data))
    changed = {key.split(".")[0] for key, end in method.state_dict().items() if not end.equal(halfway.method[key])}
    assert changed == {"discriminator", *moving}

    first = method_class(name)(3, **settings)
    first.load_state_dict(halfway.method)
    assert torch.equal(method.eval().embed_source(data.source), first.eval().embed_target(data.source))
    assert not torch.equal(method.embed_source(data.source), method.embed_target(data.source))
