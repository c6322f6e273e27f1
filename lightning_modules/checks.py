"""Checks of a method's settings. Each raises a `ValueError` that names the setting."""

from collections.abc import Callable


def require_choice(setting: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise ValueError(f"{setting} must be {' or '.join(map(str, choices))}, not {value!r}")


def require_above(bound: float, kind: type = float, /, **settings: object) -> None:
    _require_number(kind, lambda value: value > bound, f"above {bound}", settings)


def require_at_least(bound: float, kind: type = float, /, **settings: object) -> None:
    _require_number(kind, lambda value: value >= bound, f"of {bound} or more", settings)


def _require_number(kind: type, allowed: Callable[[float], bool], wording: str, settings: dict[str, object]) -> None:
    for setting, value in settings.items():
        if not (isinstance(value, int | float) and isinstance(value, kind | int) and allowed(value)):
            raise ValueError(f"{setting} must be a {'whole ' * (kind is int)}number {wording}, not {value!r}")
