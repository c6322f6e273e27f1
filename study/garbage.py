"""When the cycle collector runs. Left alone, it takes a quarter of the time that torch and Lightning need to load."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

USUAL_THRESHOLD = gc.get_threshold()[0]
RARE_THRESHOLD = 200_000  # new objects between two collections


@contextmanager
def collected_rarely() -> Iterator[None]:
    """For imports and large tables, which make many objects and little garbage."""
    before = gc.get_threshold()
    gc.set_threshold(RARE_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def collected() -> Iterator[None]:
    """A Trainer and its module refer to each other, and would keep their tensors through a worker's next job."""
    _imports_are_done()
    gc.collect()  # what a failed job left, which its exception held on to
    yield
    gc.collect()


@cache
def _imports_are_done() -> None:
    """Spare the collector the objects that torch and Lightning made."""
    gc.freeze()
    gc.set_threshold(USUAL_THRESHOLD)
