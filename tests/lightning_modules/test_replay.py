import pytest
import timm
import torch

from lightning_modules import replay
from lightning_modules.lane import Lane
from lightning_modules.layerwise import AnB, AnBPlus, Lockstep, RandomWeights
from lightning_modules.networks.caffenet import caffenet
from lightning_modules.solver import Solver
from tests.toys import same, toy_loader, toy_net, trainer


def test_only_stock_layers_without_hooks_are_replayed():
    with torch.device("meta"):
        ours, hooked, foreign = [toy_net(3), caffenet(3)], toy_net(3), timm.create_model("resnet10t")
    hooked.conv2.register_forward_hook(print)
    assert list(map(replay.is_replayable, [*ours, hooked, foreign])) == [True, True, False, False]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("treatment", [AnB, AnBPlus, RandomWeights])
def test_a_replayed_lane_equals_that_run_alone_on_a_stock_trainer(treatment, precision, monkeypatch):
    """With dropout, batch norm and a short last batch."""
    replays, plain = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(plain(graph)))
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    donor, batches = {} if treatment is RandomWeights else {"donor": toy_net(3)}, toy_loader(76)

    def trained(module):
        trainer(accelerator="cuda", devices=1, max_epochs=1, precision=precision).fit(module, batches)
        return module

    lanes = [Lane(treatment(toy_net, 3, Solver(steps=10), n=n, **donor)) for n in range(1, 8)]
    trained(Lockstep(lanes))
    assert len(replays) >= 7 * (9 - replay.PLAIN_CALLS)
    for lane in lanes:
        assert same(lane.module, trained(treatment(toy_net, 3, Solver(steps=10), n=lane.module.n, **donor)))
