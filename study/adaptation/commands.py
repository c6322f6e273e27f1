"""The commands as Python functions. Each checks its options first, and only then imports what it needs."""

from __future__ import annotations  # or `inspect.signature` would need the names that only type checkers import

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_modules.registry import method_names
from study import options
from study.errors import InputError
from study.invocation import command
from study.locations import Location, as_path, existing

if TYPE_CHECKING:
    from pandas import DataFrame


@command()
def adapt(
    source: Location | Sequence[Location],
    target: Location,
    method: str | Sequence[str] = "all",
    *,
    out: Location,
    target_labelled: Location | None = None,
    label: str | None = None,
    text: str | None = None,
    model: str | None = None,
    stage: str | None = None,
    tags: Location | None = None,
    classes: Sequence[str] | None = None,
    label_tags: Location | None = None,
    settings: Mapping[str, Any] | None = None,
) -> DataFrame:
    """Fit the named methods, or all that apply. Write their predictions, models, picture and table to `out`.

    Each of the `settings` goes to every method that has it. Returns the table.
    """
    asked = [options.one_of("--method", name, ["all", *method_names()]) for name in _listed("--method", method)]
    names = None if "all" in asked else asked
    classes = None if classes is None else _listed("--classes", classes)
    if classes is not None and len(classes) < 2:
        raise InputError("--classes: name two or more, with commas between them")
    if (tags or "ssftl" in asked) and not (tags and classes):
        raise InputError("--method ssftl: needs both --tags and --classes")
    sources, goal, folder = _all_existing("--source", source), existing(target), as_path(out)
    labelled, tags, label_tags = (existing(path) for path in (target_labelled, tags, label_tags))

    from study.adaptation.job import Adaptation, earlier_results
    from study.adaptation.problem import Problem
    from study.adaptation.reader import Reader
    from study.adaptation.selection import choose_methods, require_stages

    earlier = earlier_results(folder, names)
    reader = Reader(label=label, text=text, model=_network(model), stage=stage)
    taught, unseen = reader.read([*sources, labelled] if labelled else sources, goal)
    examples = taught.pop() if labelled else None
    problem = Problem(taught, unseen.unlabelled(), examples, classes, tags, label_tags)
    methods = choose_methods(problem, names, settings or {})
    if frozen := (settings or {}).get("frozen"):
        require_stages(frozen, problem, methods.values(), reader)
    return Adaptation(problem, unseen, reader, folder).run(methods, earlier, strict=names is not None)


@command()
def rank_sources(
    sources: Sequence[Location],
    target: Location,
    *,
    label: str | None = None,
    text: str | None = None,
    model: str | None = None,
    stage: str | None = None,
) -> DataFrame:
    """The sources, the most promising first, with their Rank of Domain and their MMD to the target."""
    candidates, goal = _all_existing("SOURCE", sources), existing(target)
    from study.adaptation.ranking import rank
    from study.adaptation.reader import Reader

    reader = Reader(label=label, text=text, model=_network(model), stage=stage)
    return rank(*reader.read(candidates, goal, labelled=False))


def _listed(option: str, words: str | Sequence[str]) -> list[str]:
    parts = [str(word).strip() for word in (words.split(",") if isinstance(words, str) else words)]
    if not any(parts):
        raise InputError(f"{option}: give at least one")
    return list(dict.fromkeys(filter(None, parts)))


def _all_existing(option: str, locations: Location | Sequence[Location]) -> list[Path]:
    if not locations:
        raise InputError(f"{option}: give at least one")
    return [existing(each) for each in ([locations] if isinstance(locations, str | Path) else locations)]


def _network(model: str | None) -> str | None:
    """A saved model by its whole path, so that `predict` finds it from any folder."""
    return str(as_path(model).absolute()) if model and as_path(model).is_file() else model
