"""The `benchmark` command as a Python function."""

from __future__ import annotations  # or `inspect.signature` would need the names that only type checkers import

from importlib import import_module
from typing import TYPE_CHECKING

from study import options
from study.errors import InputError
from study.invocation import command
from study.locations import Location, as_path, existing

if TYPE_CHECKING:
    from pandas import DataFrame

BENCHMARKS = ("office-caltech", "text", "digits")


@command()
def benchmark(name: str, *, data: Location | None = None, out: Location) -> DataFrame:
    """Run a published protocol, and write each task's accuracy to `out`. Returns our means beside the published."""
    name = options.one_of("benchmark", name, BENCHMARKS)
    folder, module = existing(data), f"study.benchmarks.{name.replace('-', '_')}"
    if name == "digits":
        return import_module(module).run(folder, as_path(out))
    if not folder:
        raise InputError(f"--data: the {name} data has no dependable download; docs/methods.md says where to get it")
    from study.benchmarks.report import run

    return run(import_module(module), folder, as_path(out))
