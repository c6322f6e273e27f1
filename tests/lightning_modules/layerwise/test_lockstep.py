from copy import deepcopy

import pytest
import torch
from torch.nn import functional as F

from lightning_modules.lane import Lane
from lightning_modules.layerwise import AnB, AnBPlus, BaseA, Lockstep, RandomWeights
from lightning_modules.solver import Solver
from tests.toys import same, toy_loader, toy_net, trainer

SOLVER = Solver(steps=6)
BATCHES = toy_loader(48)


@pytest.fixture(scope="module")
def donor():
    trainer(max_epochs=1).fit(base := BaseA(toy_net, 3, SOLVER), BATCHES)
    return base


def build(treatment, n, donor):
    return treatment(toy_net, 3, SOLVER, n=n, **{} if treatment is RandomWeights else {"donor": donor})


def together(lanes, batches=BATCHES, **options):
    trainer(max_epochs=1, **options).fit(Lockstep(lanes), batches)
    return lanes


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("treatment", [AnB, AnBPlus, RandomWeights])
def test_each_lane_equals_that_run_alone_on_a_stock_trainer(donor, treatment, precision):
    lanes = together([Lane(build(treatment, n, donor)) for n in range(1, 8)], precision=precision)
    for lane in lanes:
        trainer(max_epochs=1, precision=precision).fit(alone := build(treatment, lane.module.n, donor), BATCHES)
        assert same(lane.module, alone), lane.module.n


def test_a_lane_equals_a_plain_loop():
    def no_dropout(classes):
        return toy_net(classes, dropout=0)

    lane = Lane(BaseA(no_dropout, 3, Solver(steps=6, weight_decay=0, warm_up=0)))
    network = deepcopy(lane.module.network)
    optimizer = torch.optim.SGD(network.parameters(), momentum=0.9, nesterov=True)
    for step, (images, labels) in enumerate(BATCHES):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 6)
        optimizer.zero_grad()
        (loss := F.cross_entropy(network(images), labels)).backward()
        optimizer.step()
    together([lane])
    torch.testing.assert_close(lane.module.network.state_dict(), network.state_dict(), atol=1e-4, rtol=1e-3)
    assert lane.final_loss == pytest.approx(loss.item(), rel=1e-3)


def test_a_restored_lane_waits_for_its_step(donor):
    [halfway] = together([Lane(build(AnB, 2, donor))], limit_train_batches=4)
    resumed, fresh = Lane(build(AnB, 2, donor)), Lane(build(AnB, 6, donor))
    resumed.restore(halfway.snapshot())
    together([resumed, fresh])
    unbroken = together([Lane(build(AnB, n, donor)) for n in (2, 6)])
    assert same(resumed.module, unbroken[0].module)
    assert same(fresh.module, unbroken[1].module)


def test_a_lane_that_diverges_spoils_no_other(donor):
    good, bad = Lane(build(AnB, 5, donor)), Lane(build(AnB, 3, donor))
    bad.module.network.fc8.bias.data.fill_(torch.nan)
    together([good, bad])
    assert (good.diverged, bad.diverged) == (False, True)
    assert same(good.module, together([Lane(build(AnB, 5, donor))])[0].module)


def test_frozen_lanes_of_two_donors_are_refused(donor):
    with pytest.raises(ValueError, match="same donor"):
        Lockstep([Lane(build(AnB, 2, donor)), Lane(build(RandomWeights, 4, None))])
