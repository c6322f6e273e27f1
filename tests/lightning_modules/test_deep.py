from copy import deepcopy

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from torch import nn
from torch.nn import functional as F

from lightning_modules.deep import ramp
from lightning_modules.method import Domains, fit
from lightning_modules.mmd import mmd2
from lightning_modules.randomness import stream
from lightning_modules.registry import method_class
from study.datasets.catalogue import SAMPLE
from tests.domains import DEEP, blobs, built, domains

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")


def trained(method, data, **limits):
    Trainer(max_epochs=1, accelerator="cpu", barebones=True, **limits).fit(method, method.batches(data))
    return method


def gradients(method, loss):
    return torch.autograd.grad(loss, [*method.backbone.parameters(), *method.bottleneck.parameters()])


@pytest.mark.parametrize("name", ["ddc", "dan", "jan", "dann", "deepjdot", "tpn"])
def test_at_weight_zero_the_gradients_are_those_of_the_source_alone(name):
    for weight in (0, 1):
        method, rows, labels = built(name, weight=weight)
        alone = gradients(method, method.source_loss(method.layers(rows[: len(labels)]).logits, labels))
        joint = gradients(method, method.joint_loss(rows, labels, progress=1))
        assert all(torch.allclose(a, b, atol=1e-5) for a, b in zip(alone, joint, strict=True)) == (weight == 0)


@pytest.mark.parametrize("name", DEEP[1:])
def test_each_method_closes_a_gap_that_misleads_its_yardstick(name):
    target, truth = blobs(300, shift=np.array([3, 0, 0, 2, 2, 2]), seed=1)
    data = Domains(*blobs(300), target)
    methods = [fit(method_class(each)(3), data) for each in (name, "source-only-net")]
    errors = [(method(target).argmax(1) != truth).sum() for method in methods]
    gaps = [mmd2(*method.embedded(data.source, target)) for method in methods]
    assert errors[0] < errors[1] / 2 and gaps[0] < gaps[1]


def test_the_yardstick_learns_nothing_from_the_target():
    data = domains()
    other = data._replace(target=data.target[:7] + 9, labels=data.labels.roll(1))
    one, another = (fit(method_class("source-only-net")(3, steps=5), each)(data.target) for each in (data, other))
    assert torch.equal(one, another)


def test_a_few_labelled_target_rows_are_learnt_from_beside_a_large_source():
    (source, labels), (target, truth) = blobs(20_000, classes=2), blobs(seed=1)
    data = Domains(source, labels, target, target[2:15:3], truth[2:15:3])
    assert (fit(method_class("ddc")(3, steps=40), data)(target).argmax(1) == truth).float().mean() > 0.95


def test_the_order_of_the_target_changes_nothing():
    data = domains()
    both = data, data._replace(target=data.target.flip(0))
    assert torch.equal(*(fit(method_class("dan")(3, steps=5), each)(data.target) for each in both))


def test_all_methods_get_one_batch_and_length_which_grow_with_the_classes_and_the_rows():
    recipes = {method_class(name)(50).plan_for([6], rows=90_000).recipe_for([6])[:2] for name in DEEP}
    assert recipes == {(1800, 100)}


@pytest.mark.parametrize("stop", [3, 4, 6])
@pytest.mark.parametrize("name", ["adda", "adversarial-mapping", "tpn"])
def test_a_resumed_run_ends_as_an_unbroken_one(name, stop):
    with stream("images"):
        data = Domains(torch.randn(12, 1, 16, 16), torch.arange(12) % 3, torch.randn(9, 1, 16, 16))
    first, resumed, unbroken = (method_class(name)(3, steps=8, batch=6) for _ in range(3))
    resumed.build((1, 16, 16)).lane.restore(deepcopy(trained(first, data, limit_train_batches=stop).lane.snapshot()))
    torch.testing.assert_close(*(trained(each, data).state_dict() for each in (resumed, unbroken)), rtol=0, atol=0)


def test_any_stages_serve_as_a_backbone_and_the_frozen_ones_stay_as_given():
    with stream("stages"):
        stages = nn.Sequential(nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8)), nn.Linear(8, 8))
    before = deepcopy(stages.state_dict())
    after = fit(method_class("dann")(3, backbone=stages, frozen=1, steps=5), domains()).backbone.state_dict()
    assert [key for key in before if not torch.equal(before[key], after[key])] == ["1.weight", "1.bias"]
    torch.testing.assert_close(stages.state_dict(), before)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"steps": 0}, "steps must be a whole number above 1"),
        ({"batch": 5}, "two rows of each class, so set it to 6 or more"),
        ({"weight": -1}, "weight must be a number of 0 or more"),
        ({"backbone": "resnet"}, "backbone must be"),
        ({"backbone": "lenet"}, "lenet needs images"),
        ({"frozen": 1}, "mlp is untrained"),
        ({"backbone": "timm/resnet18"}, "pass its stages"),
        ({"backbone": nn.Sequential(nn.ReLU()), "frozen": 2}, "the backbone has 1 stages"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(method_class("tpn")(3, **settings), domains())


def test_a_second_fit_is_refused_as_it_would_train_nothing():
    with pytest.raises(ValueError, match="trained already"):
        fit(fit(method_class("ddc")(3, steps=2), domains()), domains())


def test_a_run_that_diverges_says_so():
    with pytest.raises(ValueError, match="diverged"):
        fit(method_class("deepjdot")(3, steps=10, rate=1e30), domains())


def test_the_ramp_is_a_hyperbolic_tangent():
    progress = torch.linspace(0, 1, 11)
    torch.testing.assert_close(torch.tensor([ramp(p) for p in progress]), F.tanh(5 * progress))


@pytest.mark.parametrize("name", DEEP)
def test_bfloat16_gives_finite_losses_and_float32_scores(name):
    data = domains()
    method = trained(method_class(name)(3, steps=30, rate=0.005), data, precision="bf16-mixed").eval()
    with torch.autocast("cpu"):
        scores = method(data.source)
    assert np.isfinite(method.lane.final_loss) and scores.dtype == torch.float32
    assert (scores.argmax(1) == data.source_labels).float().mean() > 0.9


def test_adda_on_its_defaults_does_not_collapse_on_digits_with_thicker_strokes():
    with np.load(SAMPLE) as sample:
        digits = sample["kinds"][sample["train_labels"]] == "digits"
        images = torch.from_numpy(sample["train_images"][digits, None]) / 255
        labels = torch.from_numpy(sample["train_labels"][digits]).unique(return_inverse=True)[1]
    target = F.max_pool2d(images[1::2], 3, stride=1, padding=1)
    data = Domains(images[::2], labels[::2], target)
    methods = (fit(method_class(name)(10), data) for name in ("adda", "source-only-net"))
    adda, alone = ((method(target).argmax(1) == labels[1::2]).float().mean() for method in methods)
    assert adda > alone - 0.02 > 0.5
