"""Child processes that leave Ctrl-C to their parent, and end when it does. Scripts need no `__main__` guard."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any

from loky import ProcessPoolExecutor

from study.garbage import RARE_THRESHOLD


def pool(processes: int, environment: dict[str, str] | None = None) -> ProcessPoolExecutor:
    environment = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"} | (environment or {})  # loky takes mapped images for a leak
    return ProcessPoolExecutor(processes, initializer=_follow_parent, initargs=(os.getpid(),), env=environment)


def submit[Result](processes: ProcessPoolExecutor, function: Callable[..., Result], *args: Any) -> Future[Result]:
    """A pool starts its processes on the first submission. They inherit, and so start with, Ctrl-C ignored."""
    if processes._processes or threading.current_thread() is not threading.main_thread():
        return processes.submit(function, *args)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return processes.submit(function, *args)
    finally:
        signal.signal(signal.SIGINT, handler)


def ordered_map[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Generator[Result]:
    """`map(work, items)` on `jobs` processes, which keep only a few items ahead of the consumer."""
    if jobs == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    with pool(jobs) as processes:
        for item in items:
            pending.append(submit(processes, work, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _follow_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    gc.set_threshold(RARE_THRESHOLD)  # until a job's first `collected`, when its libraries have loaded
    multiprocessing.set_start_method("spawn", force=True)  # a DataLoader's children do not know loky's
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
