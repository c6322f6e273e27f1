"""Where runs train: the workers of a Dask cluster that share the cache and output folders."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from study.datasets.cache import Dataset
from study.errors import InputError
from study.hardware import hardware
from study.jobs import require_access
from study.store import Store

SECONDS_TO_CONNECT = 5
SECONDS_FOR_A_WORKER = 10
DECODERS = 8


class DaskWorkers:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        self.address = address
        try:
            self.client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except OSError, ValueError, TypeError:
            raise InputError(f"--scheduler {address}: no Dask scheduler answers there") from None
        try:
            self.client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
            precisions = {found.precision for found in self._on_every_worker(hardware)}
        except TimeoutError:
            self.close()
            raise InputError(f"--scheduler {address}: the cluster has no workers") from None
        except BaseException:
            self.close()
            raise
        self.precision = "bf16" if precisions == {"bf16"} else "32"
        self.decoders = DECODERS

    @property
    def count(self) -> int:
        """At least one, so that work waits at the scheduler while lost workers are replaced."""
        try:
            return max(len(self.client.nthreads()), 1)
        except OSError:
            raise InputError(f"--scheduler {self.address}: the scheduler has gone; finished runs are kept") from None

    def submit(self, function: Callable[..., Any], *args: Any) -> Future:
        return self.client.get_executor(pure=False).submit(function, *args)

    def check_access(self, dataset: Dataset, store: Store | None) -> None:
        self._on_every_worker(require_access, dataset.train, store)

    def close(self) -> None:
        self.client.close()

    def _on_every_worker(self, function: Callable[..., Any], *args: Any) -> list[Any]:
        answers = self.client.run(function, *args, on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, Exception):
                raise InputError(f"worker {worker}: {str(answer).strip().splitlines()[0]}")
        return list(answers.values())
