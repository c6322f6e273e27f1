"""What every command runs within."""

from collections.abc import Iterator
from contextlib import contextmanager

from study.garbage import collected_rarely
from study.terminal import busy


@contextmanager
def command() -> Iterator[None]:
    with busy(), collected_rarely():
        yield
