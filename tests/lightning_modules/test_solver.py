import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from lightning_modules.solver import RelativeSolver, Solver
from study.presets import PAPER


@pytest.mark.parametrize(
    ("step", "rate"), [(0, 1e-2), (99_999, 1e-2), (100_000, 1e-3), (250_000, 1e-4), (449_999, 1e-6)]
)
def test_the_papers_schedule(step, rate):
    solver = PAPER.recipe.solver
    assert solver.rate * solver.rate_factor(step) == pytest.approx(rate)


def test_the_papers_update_is_caffes():
    layer = nn.Linear(1, 1)
    nn.init.ones_(layer.weight), nn.init.ones_(layer.bias)
    optimizer = PAPER.recipe.solver.optimizer(nn.Sequential(layer))
    weight, bias, weight_speed, bias_speed = 1.0, 1.0, 0.0, 0.0
    for _ in range(5):
        layer.weight.grad, layer.bias.grad = torch.full((1, 1), 3.0), torch.full((1,), 3.0)
        optimizer.step()
        weight_speed, bias_speed = 0.9 * weight_speed + 0.01 * (3 + 5e-4 * weight), 0.9 * bias_speed + 0.02 * 3
        weight, bias = weight - weight_speed, bias - bias_speed
    assert (layer.weight.item(), layer.bias.item()) == pytest.approx((weight, bias), abs=1e-6)


@settings(derandomize=True, max_examples=50)
@given(steps=st.integers(1, 500))
def test_the_rate_climbs_to_its_peak_then_falls_and_no_step_is_wasted(steps):
    factors = [Solver(steps=steps).rate_factor(step) for step in range(steps)]
    peak = factors.index(1.0)
    assert factors[:peak] == sorted(factors[:peak])
    assert factors[peak:] == sorted(factors[peak:], reverse=True)
    assert min(factors) > 0


@pytest.mark.parametrize(("size", "step"), [(0.0, 1e-4), (0.05, 5e-4), (0.2, 2e-3), (5.0, 3e-3)])
def test_a_copied_tensor_moves_by_a_share_of_its_size_and_a_fresh_one_by_the_rate(size, step):
    network = nn.Sequential(*(nn.Linear(2, 2, bias=False) for _ in range(2)))
    for layer in network:
        nn.init.constant_(layer.weight, size)
        layer.weight.grad = torch.full((2, 2), 7.0)
    RelativeSolver(steps=1, rate=1e-3, copied_rate=3, weight_decay=0).optimizer(network, copied=1).step()
    assert [size - layer.weight[0, 0].item() for layer in network] == pytest.approx([step, 1e-3], rel=1e-3)
