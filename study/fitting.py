"""The callback that lets a worker's runs be watched, stopped and resumed."""

import threading
import time
from collections.abc import Sequence
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.utilities.exceptions import SIGTERMException

from lightning_modules.lane import Lane
from study.runs import Stored, costs
from study.store import Store

SECONDS_BETWEEN_REPORTS = 1.0
SECONDS_BETWEEN_CHECKPOINTS = 60.0
CHECKPOINT_SHARE = 0.02  # of the time, at most; large checkpoints are saved less often

one_at_a_time = threading.Lock()  # torch's generator belongs to the process, and a Dask worker may have many threads


class Keeper(Callback):
    """Restores the lanes, then reports their progress, saves checkpoints, and stops when the lease is revoked."""

    def __init__(self, group: Sequence[Stored], lanes: Sequence[Lane], store: Store) -> None:
        self.group, self.lanes, self.store = group, lanes, store
        self.earlier_seconds = [0.0] * len(group)
        for index, (run, lane) in enumerate(zip(group, lanes, strict=True)):
            if store.has(run, "checkpoint"):
                checkpoint = store.load(run, "checkpoint")
                lane.restore(checkpoint)
                self.earlier_seconds[index] = checkpoint["seconds"]
        self.started = self.next_report = time.monotonic()
        self.next_checkpoint = self.started + SECONDS_BETWEEN_CHECKPOINTS

    def seconds(self) -> list[float]:
        """Each run's share of the group's time."""
        parts = costs(self.group)
        per_cost = (time.monotonic() - self.started) / sum(parts)
        return [before + part * per_cost for part, before in zip(parts, self.earlier_seconds, strict=True)]

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        now = time.monotonic()
        if now < self.next_report or trainer.should_stop:
            return
        self.next_report = now + SECONDS_BETWEEN_REPORTS
        for run, lane in zip(self.group, self.lanes, strict=True):
            self.store.report_step(run, lane.step)
        trainer.should_stop = not self.store.is_leased()
        if trainer.should_stop or now >= self.next_checkpoint:
            self._save()
            saving = time.monotonic() - now
            self.next_checkpoint = now + max(SECONDS_BETWEEN_CHECKPOINTS, saving / CHECKPOINT_SHARE)

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        if isinstance(exception, SIGTERMException):  # Lightning raises it between steps
            self._save()

    def _save(self) -> None:
        for run, lane, seconds in zip(self.group, self.lanes, self.seconds(), strict=True):
            if not lane.finished:
                self.store.save(run, "checkpoint", lane.snapshot() | {"seconds": seconds})
