import ot
import pytest
import torch
from scipy.spatial.distance import cdist

from lightning_modules.deep import Layers, ramp
from lightning_modules.mapping import deepjdot
from lightning_modules.mmd import mmd2
from lightning_modules.randomness import stream
from lightning_modules.registry import method_class

LABELS = torch.arange(8) % 3


@pytest.fixture
def layers():
    with stream("layers"):
        return Layers(torch.randn(16, 5), torch.randn(16, 3))


def term(name, layers):
    return method_class(name)(3).alignment(layers, LABELS, progress=1).item()


def test_ddc_sees_only_the_gap_between_the_means(layers):
    source = layers.features[:8]
    moved = layers._replace(features=torch.cat([source, source.flip(0) + 2]))
    assert term("ddc", moved) == pytest.approx(method_class("ddc").strength * 5 * 2**2)


def test_jan_on_one_layer_is_dan(layers):
    flat = layers._replace(logits=torch.zeros(16, 3))
    expected = ramp(1) * mmd2(*flat.features.split(8)).item()
    assert [term("jan", flat), term("dan", flat)] == pytest.approx([expected] * 2, rel=1e-4)


def test_jan_sees_a_change_of_pairing_that_dan_cannot(layers):
    features, logits = layers.features[:8], 9 * layers.logits[:8]
    repaired = Layers(torch.cat([features, features]), torch.cat([logits, logits.roll(1, 0)]))
    assert term("dan", repaired) == pytest.approx(0, abs=1e-6)
    assert term("jan", repaired) > 0.02


def test_deepjdot_is_the_exact_transport_cost_in_any_order(layers):
    surprises = [[-scores.softmax(0)[label].log().item() for scores in layers.logits[8:]] for label in LABELS]
    costs = deepjdot.ALPHA * cdist(*layers.features.split(8), "sqeuclidean")
    expected = ramp(1) * ot.emd2([], [], costs + deepjdot.LAMBDA * torch.tensor(surprises).numpy())
    order = [*range(8), *range(15, 7, -1)]
    reordered = Layers(*(layer[order] for layer in layers))
    assert [term("deepjdot", layers), term("deepjdot", reordered)] == pytest.approx([expected] * 2, rel=1e-4)
