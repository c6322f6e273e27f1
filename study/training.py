"""What a worker does with a group of runs: build, restore, `Trainer.fit`, score, store."""

import math
import multiprocessing
import time
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn

from lightning_modules.lane import Lane
from lightning_modules.layerwise import AnB, AnBPlus, BnB, BnBPlus, LayerTransfer, Lockstep, RandomWeights
from lightning_modules.layerwise.treatments import Base
from lightning_modules.replay import PLAIN_CALLS
from lightning_modules.trainer import bare_trainer
from study.datasets.batches import TaskData
from study.fitting import Keeper, one_at_a_time
from study.hardware import claim_device
from study.runs import Group, Run
from study.store import Result, Store

RECIPIENTS = {"BnB": BnB, "BnB+": BnBPlus, "AnB": AnB, "AnB+": AnBPlus}
TRIAL_SECONDS = 1.5
WARM_UP_STEPS = PLAIN_CALLS + 1


def train(group: Group, store: Store, decoders: int = 0) -> None:
    """Take each run from its checkpoint to its result. If the lease is revoked, checkpoint it and return."""
    with one_at_a_time:
        device = claim_device()
        group = tuple(run for run in group if not store.is_complete(run))  # Dask repeats a dead worker's task
        if not group or not store.is_leased():
            return
        lockstep = _lockstep(group, store)
        keeper = Keeper(group, lockstep.lanes, store)
        trainer, data = _fit(group[0], lockstep, device, decoders, keeper)
        if not all(lane.finished for lane in lockstep.lanes):
            return
        scores = torch.cat(trainer.predict(lockstep, datamodule=data), dim=1)  # type: ignore[arg-type]
        labels = torch.from_numpy(group[0].target.val.labels)
        for run, lane, logits, seconds in zip(group, lockstep.lanes, scores, keeper.seconds(), strict=True):
            if lane.diverged or not logits.isfinite().all():
                store.finish(run, Result(seconds=seconds))
                continue
            hits = top_hits(logits, labels)
            top1, top5 = accuracies(hits)
            files = {"weights": lane.module.network.state_dict(), "hits": hits[:, 0].clone()}
            for name in run.files:
                store.save(run, name, files[name])
            store.finish(run, Result(top1=top1, top5=top5, train_loss=lane.final_loss, seconds=seconds))


def time_step(group: Group, decoders: int = 0) -> float:
    """The seconds that one step of the group takes here, from a short trial with untrained donors."""
    with one_at_a_time:
        lockstep = _lockstep(group, None)
        stopwatch = _Stopwatch()
        _fit(group[0], lockstep, claim_device(), decoders, stopwatch)
        return stopwatch.seconds_a_step


def top_hits(logits: Tensor, labels: Tensor) -> Tensor:
    """For each image, whether its first, second, ... fifth guess is right."""
    return logits.topk(min(5, logits.shape[1])).indices == labels[:, None]


def accuracies(hits: Tensor) -> tuple[float, float]:
    """Top-1 and top-5, over images."""
    return int(hits[:, 0].sum()) / len(hits), int(hits.sum()) / len(hits)


def module_for(run: Run, donor: nn.Sequential | None) -> LayerTransfer:
    """The run's LightningModule, as it is before the first step."""
    given = run.recipe.network, len(run.target.classes), run.recipe.solver
    seed = repr((*run.target.label, run.seed))
    if donor is not None:
        return RECIPIENTS[run.treatment](*given, donor=donor, n=run.n, seed=seed)
    return Base(*given, seed=seed) if run.is_base else RandomWeights(*given, n=run.n, seed=seed)


def _lockstep(group: Group, store: Store | None) -> Lockstep:
    """With no store, the donor is untrained."""
    donor, run = None, group[0]
    if run.donor:
        donor = run.recipe.network(len(run.target.classes))
        if store:  # all but the head, which may be for other classes
            weights, body = store.load(run.donor, "weights"), donor[:-1]
            body.load_state_dict({key: weights[key] for key in body.state_dict()})
    return Lockstep([Lane(module_for(run, donor)) for run in group])


def _fit(
    run: Run, lockstep: Lockstep, device: torch.device, decoders: int, callback: Callback
) -> tuple[Trainer, TaskData]:
    if device.type == "cpu" or multiprocessing.current_process().daemon:  # no core to spare, or no children allowed
        decoders = 0
    data = TaskData(run.target, run.recipe, run.batch_order, device, lockstep.step, decoders)
    trainer = bare_trainer(device.type, run.recipe.precision, callback)
    trainer.fit(lockstep, datamodule=data)
    return trainer, data


class _Stopwatch(Callback):
    """Times the steps after the first few, which choose and record kernels and start decoders."""

    def __init__(self) -> None:
        self.ends = [time.monotonic()]
        self.seconds_a_step = math.nan

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        next(module.parameters()).flatten()[0].item()  # waits for a GPU
        self.ends.append(time.monotonic())
        warm = len(self.ends) > WARM_UP_STEPS + 1
        timed = self.ends[WARM_UP_STEPS:] if warm else self.ends[-2:]
        self.seconds_a_step = (timed[-1] - timed[0]) / (len(timed) - 1)
        if timed[-1] - timed[0] > TRIAL_SECONDS and warm:
            trainer.should_stop = True
