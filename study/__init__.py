"""What to run, on what, and what came of it. Each command is a function here, and returns a DataFrame."""

from study.adaptation.commands import adapt, rank_sources
from study.benchmarks.commands import benchmark
from study.commands import figures, predict, splits, study, sweep
from study.errors import InputError, RunsFailedError

__all__ = [
    "InputError",
    "RunsFailedError",
    "adapt",
    "benchmark",
    "figures",
    "predict",
    "rank_sources",
    "splits",
    "study",
    "sweep",
]
