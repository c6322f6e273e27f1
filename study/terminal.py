"""Progress and notes, on standard error. Standard output is kept for results."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

SECONDS_BETWEEN_LOG_LINES = 15

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def note(message: str) -> None:
    console.print(message)


def duration(seconds: float) -> str:
    """A time span as a person would round it."""
    for limit, size, unit, decimals in ((100, 1, "s", 0), (6000, 60, "min", 0), (180_000, 3600, "h", 1)):
        if seconds < limit:
            return f"{seconds / size:.{decimals}f} {unit}"
    return f"{seconds / 86_400:,.1f} days"


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left, or a line now and then in a log. Yields `update(done, detail="")`."""
    columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn()
    status = TextColumn("{task.description}", markup=False)
    with Progress(*columns, status, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total)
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
