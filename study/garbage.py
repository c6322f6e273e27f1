"""When the cycle collector runs. Left alone, it takes a quarter of the time that torch and Lightning need to load."""

import atexit
import gc
import os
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


@contextmanager
def left_at_exit() -> Iterator[None]:
    """For a whole program, which would spend its last second on freeing torch's objects.

    Triton's bindings report what is left as leaks, so stderr closes once the program's own exit handlers have run.
    """
    atexit.register(lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), 2))
    try:
        yield
    finally:
        gc.freeze()


@cache
def _imports_are_done() -> None:
    """Spare the collector the objects that torch and Lightning made."""
    gc.freeze()
    atexit.register(gc.unfreeze)  # or Triton's bindings report them as leaks
    gc.set_threshold(USUAL_THRESHOLD)
