"""Which methods to run, and with which settings."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from lightning_modules.deep import Deep
from lightning_modules.method import Method
from lightning_modules.registry import method_class, method_names
from study.adaptation.problem import Problem
from study.errors import InputError
from study.terminal import note

YARDSTICKS = ("source-only", "target-only")
DEEP_YARDSTICK = "source-only-net"


def choose_methods(problem: Problem, names: Sequence[str] | None, settings: Mapping[str, Any]) -> dict[str, Method]:
    """The yardsticks and the named methods, or with no names all that apply, each with the settings that it has."""
    if settings.get("backbone", "auto") not in ("auto", "mlp"):
        raise InputError(f"--set backbone={settings['backbone']}: can be mlp; choose a network for images with --model")
    chosen: dict[str, Method] = {}
    used, tried = set(), set()
    queue = deque(dict.fromkeys([*YARDSTICKS, *(names or method_names())]))
    while queue:
        tried.add(name := queue.popleft())
        if name in chosen:
            continue
        try:
            kind = method_class(name)
        except Exception as error:  # another package's code
            _refuse(name, f"cannot be loaded ({error})", names, tell=True)
            continue
        if obstacle := problem.obstacle(kind):
            _refuse(name, obstacle, names, tell=name == YARDSTICKS[0])
            continue
        if issubclass(kind, Deep) and DEEP_YARDSTICK not in tried:
            queue.extendleft([name, DEEP_YARDSTICK])
            continue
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


def _refuse(name: str, cause: str, named: Sequence[str] | None, *, tell: bool) -> None:
    if named and name in named:
        raise InputError(f"--method {name}: {cause}")
    if tell:
        note(f"{name} is left out: it {cause}")
