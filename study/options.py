"""Checks a study's options, and folds them into its preset. Quick: it loads no data and no torch."""

import math
from collections.abc import Sequence
from dataclasses import replace

from study.errors import InputError
from study.presets import EXPERIMENTS, PRESETS, Preset
from study.recipe import PRECISIONS

MAX_SEED = 2**32 - 1
MAX_SIZE = 2048  # pixels a side


def choose_preset(name: str, experiments: Sequence[str] | None, seeds: Sequence[int] | None) -> Preset:
    preset = PRESETS[one_of("--preset", name, tuple(PRESETS))]
    if experiments is not None:
        chosen = _some("--experiments", [one_of("--experiments", each, EXPERIMENTS) for each in experiments])
        preset = replace(preset, experiments=chosen)
    return preset if seeds is None else preset.with_seeds(within("--seeds", seeds, 0, MAX_SEED))


def choose_layers(layers: Sequence[int] | None, stages: int) -> tuple[int, ...]:
    return tuple(range(1, stages)) if layers is None else within("--layers", layers, 1, stages - 1)


def choose_stages(layers: Sequence[int | str] | None, stages: Sequence[str]) -> tuple[int, ...]:
    """As `choose_layers`, but a stage may also go by its name."""
    numbers: dict[int | str, int] = {key: n for n in range(1, len(stages)) for key in (n, str(n))}
    numbers |= {name: n for n, name in enumerate(stages[:-1], start=1)}  # even a name that looks like a number
    for layer in layers or ():
        if layer not in numbers:
            raise InputError(f"--layers {layer}: choose from 1 to {len(stages) - 1}, or {', '.join(stages[:-1])}")
    return choose_layers(None if layers is None else [numbers[layer] for layer in layers], len(stages))


def choose_precision(precision: str | int | None) -> str | None:
    return None if precision is None else one_of("--precision", str(precision), PRECISIONS)


def one_of(option: str, value: str, choices: Sequence[str]) -> str:
    if (word := value.strip().lower().replace("_", "-")) not in choices:
        raise InputError(f"{option} {value}: unknown; choose from {', '.join(choices)}")
    return word


def within(option: str, values: Sequence[int], lowest: int, highest: int) -> tuple[int, ...]:
    for value in values:
        if not lowest <= value <= highest or value != int(value):
            raise InputError(f"{option} {value}: out of range; it must be a whole number from {lowest} to {highest}")
    return _some(option, sorted(map(int, values)))


def require_positive(option: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{option} {value}: must be above zero")


def _some(option: str, values: Sequence) -> tuple:
    if not values:
        raise InputError(f"{option}: give at least one")
    return tuple(dict.fromkeys(values))
