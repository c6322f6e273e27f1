"""Where runs train: processes on this machine, one for each core or GPU."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Protocol

import loky

from study.datasets.cache import Dataset
from study.hardware import hardware
from study.processes import pool, submit
from study.store import Store

MAX_DECODERS = 16


class Workers(Protocol):
    """What the runner needs of a machine or a cluster."""

    @property
    def count(self) -> int: ...

    @property
    def precision(self) -> str:
        """The fastest that every worker has."""

    @property
    def decoders(self) -> int:
        """The cores that each worker may use to feed its GPU."""

    def submit(self, function: Callable[..., Any], *args: Any) -> Future:
        """Start `function` on an idle worker."""

    def check_access(self, dataset: Dataset, store: Store | None) -> None:
        """Raise `InputError` unless every worker sees the images and the store."""

    def close(self) -> None:
        """Give back what the workers hold. It is safe to call this twice."""


class LocalWorkers:
    """Long-lived processes, started on first use. Each is a pool of its own, so one crash takes down no other."""

    def __init__(self, jobs: int | None = None) -> None:
        self.hardware = hardware()
        self.precision = self.hardware.precision
        self.count = jobs or self.hardware.gpus or loky.cpu_count()
        self.decoders = min(max(loky.cpu_count() // self.count - 1, 0), MAX_DECODERS)
        self._pools: dict[int, loky.ProcessPoolExecutor] = {}
        self._last: dict[int, Future] = {}

    def submit(self, function: Callable[..., Any], *args: Any) -> Future:
        slot = next(slot for slot in range(self.count) if slot not in self._last or self._last[slot].done())
        try:
            self._last[slot] = submit(self._pools[slot], function, *args)
        except KeyError, loky.BrokenProcessPool:  # not yet started, or dead
            self._pools[slot] = pool(1, self._environment(slot))
            self._last[slot] = submit(self._pools[slot], function, *args)
        return self._last[slot]

    def check_access(self, dataset: Dataset, store: Store | None) -> None:
        """These workers see what this process sees."""

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].shutdown(kill_workers=True)

    def _environment(self, slot: int) -> dict[str, str]:
        environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        if self.hardware.kind == "cuda":
            gpu = slot % self.hardware.gpus
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[gpu] if visible else str(gpu)
        return environment


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """The workers of the Dask cluster at `scheduler`, else `jobs` local ones."""
    if scheduler:
        from study.cluster import DaskWorkers

    workers = DaskWorkers(scheduler) if scheduler else LocalWorkers(jobs)
    try:
        yield workers
    finally:
        workers.close()
