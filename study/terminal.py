"""Progress and notes, on standard error. Standard output is kept for results."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from study.display import printable

SECONDS_BETWEEN_LOG_LINES = 15

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
_clock = Progress(SpinnerColumn(), TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False)


def note(message: str) -> None:
    console.print(printable(message))


def duration(seconds: float) -> str:
    """A time span as a person would round it."""
    for limit, size, unit, decimals in ((100, 1, "s", 0), (6000, 60, "min", 0), (180_000, 3600, "h", 1)):
        if seconds < limit:
            return f"{seconds / size:.{decimals}f} {unit}"
    return f"{seconds / 86_400:,.1f} days"


@contextmanager
def busy() -> Iterator[None]:
    """On a terminal, a running clock above any bars. It covers the waits that cannot be counted, such as imports."""
    task = _clock.add_task("", total=None)
    try:
        with _clock if console.is_terminal else nullcontext():
            yield
    finally:
        _clock.remove_task(task)


@contextmanager
def clock_hidden() -> Iterator[None]:
    """While a library may draw a bar of its own."""
    running = _clock.live.is_started
    _clock.live.stop()
    try:
        yield
    finally:
        if running:
            _clock.start()


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left, or a line now and then in a log. Yields `update(done, detail="")`."""
    columns = TextColumn("{task.fields[title]}", markup=False), BarColumn(), TaskProgressColumn()
    status = TextColumn("{task.description}", markup=False)
    with Progress(*columns, status, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total, title=printable(title))
        logged = time.monotonic()
        first: tuple[float, float] | None = None

        def update(done: float, detail: str = "") -> None:
            nonlocal first, logged
            now = time.monotonic()
            if done and first is None:  # the rate is taken from here on, so start-up and resumed work do not count
                first = now, done
            if total and first and done > first[1]:
                left = (total - done) * (now - first[0]) / (done - first[1])
                detail = ", ".join(filter(None, [detail, f"{duration(left)} left"]))
            bar.update(task, completed=done, description=detail)
            if not console.is_terminal and now - logged > SECONDS_BETWEEN_LOG_LINES:
                logged = now
                note(f"{title}: {done / total:.0%} {detail}" if total else f"{title}: {done:,.0f} {detail}")

        yield update
