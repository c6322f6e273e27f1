"""Which methods to run, and with which settings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lightning_modules.deep import Deep
from lightning_modules.method import Method
from lightning_modules.registry import method_class, method_names
from study.adaptation.problem import Problem
from study.adaptation.reader import Reader
from study.errors import InputError
from study.terminal import note

YARDSTICKS = ("source-only", "target-only")
DEEP_YARDSTICK = "source-only-net"


def choose_methods(problem: Problem, names: Sequence[str] | None, settings: Mapping[str, Any]) -> dict[str, Method]:
    """The yardsticks and the named methods, or with no names all that apply, each with the settings that it has."""
    if settings.get("backbone", "auto") not in ("auto", "mlp"):
        raise InputError(f"--set backbone={settings['backbone']}: can be mlp; choose a network for images with --model")
    chosen: dict[str, Method] = {}
    used: set[str] = set()
    for name, kind in _applicable(problem, names).items():
        own = {key: value for key, value in settings.items() if key in kind.setting_names()}
        used |= set(own)
        try:
            chosen[name] = kind(len(problem.classes), **own)
        except ValueError as error:
            if own:
                raise InputError(f"--set: for {name}, {error}") from None
            _refuse(name, f"cannot run on its defaults: {error}", names, tell=True)
    if not chosen:
        raise InputError("--method all: no method applies to these classes")
    if unknown := [key for key in settings if key not in used]:
        raise InputError(f"--set {unknown[0]}: none of {', '.join(chosen)} has this setting")
    return chosen


def _applicable(problem: Problem, names: Sequence[str] | None) -> dict[str, type[Method]]:
    """In the order to run them, which puts each yardstick before the methods that are held against it."""
    kinds: dict[str, type[Method]] = {}
    for name in dict.fromkeys([*YARDSTICKS, *(names or method_names())]):
        try:
            kind = method_class(name)
        except Exception as error:  # another package's code
            _refuse(name, f"cannot be loaded ({error})", names, tell=True)
            continue
        if obstacle := problem.obstacle(kind):
            _refuse(name, obstacle, names, tell=name == YARDSTICKS[0])
            continue
        if issubclass(kind, Deep):
            kinds.setdefault(DEEP_YARDSTICK, method_class(DEEP_YARDSTICK))
        kinds[name] = kind
    return kinds


def require_stages(frozen: int, problem: Problem, methods: Iterable[Method], reader: Reader) -> None:
    """Only a trained backbone has stages to freeze."""
    stages = len(reader.backbone.stages) if any(map(problem.trains_on_images, methods)) else 0
    if frozen > stages:
        raise InputError(f"--set frozen={frozen}: the backbone has {stages} trained stages")


def _refuse(name: str, cause: str, named: Sequence[str] | None, *, tell: bool) -> None:
    if named and name in named:
        raise InputError(f"--method {name}: {cause}")
    if tell:
        note(f"{name} is left out: it {cause}")
