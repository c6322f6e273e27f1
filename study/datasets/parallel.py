"""A parallel `map` whose memory does not grow with its input."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Generator[Result, None, None]:
    """`map(work, items)` on `jobs` processes, which keep only a few items ahead of the consumer."""
    if jobs == 1:
        yield from map(work, items)
        return
    from loky import ProcessPoolExecutor  # a cached data set opens without it

    pending: deque[Future[Result]] = deque()
    with ProcessPoolExecutor(jobs, initializer=_follow_parent, initargs=(os.getpid(),)) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
