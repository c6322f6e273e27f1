"""Executes a plan: skips what is finished, trains donors first, and keeps every worker busy."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from lightning_modules.lane import DIVERGED
from study.errors import InputError, RunsFailedError
from study.runs import GivenDonor, Stored, costs
from study.store import Store
from study.terminal import note, progress
from study.workers import Workers

SECONDS_TO_STOP = 120  # a cluster may have no worker for a task
SECONDS_BETWEEN_RECORDS = 20

Job = Callable[[Any, Store, int], None]  # what a worker calls with a group, the store and its spare cores


def pending[AnyRun: Stored](runs: Sequence[AnyRun], store: Store, known: Collection[str] = ()) -> list[AnyRun]:
    """The runs that are neither in the store nor among the ids `known`, and their donors whose weights are gone."""
    missing = [run for run in runs if run.id not in known and not store.is_complete(run)]
    donors = [run.donor for run in missing if isinstance(run.donor, type(run)) and not store.is_complete(run.donor)]
    return list({run.id: run for run in donors + missing}.values())


def execute[AnyRun: Stored](
    groups: Sequence[tuple[AnyRun, ...]],
    job: Job,
    store: Store,
    workers: Workers,
    record: Callable[[], None] = lambda: None,
) -> dict[AnyRun, str]:
    """Have `job` train each group in a leased store, and return why any run failed. That costs only what needs it.

    While others train, `record` is called soon after a group ends.
    Ctrl-C, or a fault that every run would meet, first has the workers save their checkpoints.
    """
    queue, runs = _Queue(groups, job, store, workers), [run for group in groups for run in group]
    unrecorded, recorded_at = False, time.monotonic()
    with progress("Training", sum(queue.costs.values())) as update:
        try:
            while queue.waiting or queue.running:
                queue.start_what_can()
                update(queue.work_done(), f"{len(runs) - len(queue.unfinished)}/{len(runs)} runs")
                if queue.collect():
                    queue.start_what_can()
                    unrecorded = True
                if unrecorded and time.monotonic() - recorded_at >= SECONDS_BETWEEN_RECORDS:
                    record()
                    unrecorded, recorded_at = False, time.monotonic()
        except BaseException:
            store.revoke()
            if queue.running:
                note("Stopping once the runs in progress are saved. The same command carries on from there.")
                wait(queue.running, timeout=SECONDS_TO_STOP)
            raise
    return queue.failures


def failures_among[AnyRun: Stored](runs: Sequence[AnyRun], store: Store) -> dict[AnyRun, str]:
    return {run: why for run in runs if (why := _failure(run, store))}


def raise_for[AnyRun: Stored](failures: dict[AnyRun, str], total: int, out: Path) -> None:
    for run, why in failures.items():
        raise RunsFailedError(
            f"{len(failures)} of {total} runs have no result; the rest are in {out}. First: {run} {why}"
        )


def _failure(run: Stored, store: Store) -> str | None:
    """Why a run can have no score, if the store knows."""
    if _diverged(run, store):
        return DIVERGED
    return f"needs {run.donor}, which {DIVERGED}" if run.donor and _diverged(run.donor, store) else None


def _diverged(run: Stored | GivenDonor, store: Store) -> bool:
    result = store.result(run)
    return result is not None and result.diverged


class _Queue[AnyRun: Stored]:
    def __init__(self, groups: Sequence[tuple[AnyRun, ...]], job: Job, store: Store, workers: Workers) -> None:
        self.job, self.store, self.workers = job, store, workers
        self.unfinished = {run.id for group in groups for run in group}
        self.costs = {run.id: cost for group in groups for run, cost in zip(group, costs(group), strict=True)}
        self.waiting = list(groups)
        self.running: dict[Future, tuple[AnyRun, ...]] = {}
        self.failures: dict[AnyRun, str] = {}
        self._failed_at: dict[str, int] = {}
        self._settled_cost = self._most_done = 0.0
        self._something_ended = threading.Event()

    def start_what_can(self) -> None:
        idle = self.workers.count - len(self.running)
        for group in list(self.waiting):
            donor = group[0].donor
            if donor and donor.id in self.unfinished:
                continue
            if donor and not self.store.has(donor, "weights"):
                self.waiting.remove(group)
                for run in group:
                    self._settle(run, _failure(run, self.store) or f"needs {donor}, which failed")
            elif idle > 0:
                self.waiting.remove(group)
                idle -= 1
                future = self.workers.submit(self.job, group, self.store, self.workers.decoders)
                future.add_done_callback(lambda _: self._something_ended.set())
                self.running[future] = group

    def collect(self) -> bool:
        """Wait up to a second for groups to end. Returns whether any did."""
        if self.running:
            self._something_ended.wait(timeout=1)
        self._something_ended.clear()
        ended = [future for future in self.running if future.done()]
        for future in ended:
            group = self.running.pop(future)
            if future.cancelled():
                raise InputError("--scheduler: the cluster has gone; finished runs are kept")
            if isinstance(error := future.exception(), InputError | OSError):
                raise error
            for run in group:
                self._account_for(run, error)
        return bool(ended)

    def work_done(self) -> float:
        in_progress = (
            self.costs[run.id] * self.store.reported_step(run) / run.steps
            for group in self.running.values()
            for run in group
        )
        self._most_done = max(self._most_done, self._settled_cost + sum(in_progress))  # a finished run has no step
        return self._most_done

    def _account_for(self, run: AnyRun, error: BaseException | None) -> None:
        if self.store.is_complete(run):
            self._settle(run, _failure(run, self.store))
        elif (step := self.store.reported_step(run)) > self._failed_at.get(run.id, -1):
            # Again while it gets further, and alone: the fault may have been another run's, or the group's size.
            self._failed_at[run.id] = step
            self.waiting.insert(0, (run,))
        elif error:
            self._settle(run, f"failed: {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}")
        else:
            self._settle(run, f"failed: its worker saw no lease in {self.store.folder}")

    def _settle(self, run: AnyRun, why_not: str | None) -> None:
        self.unfinished.remove(run.id)
        self._settled_cost += self.costs[run.id]
        if why_not:
            self.failures[run] = why_not
            note(f"{run} {why_not}")
