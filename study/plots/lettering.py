"""The fonts of the figures, and users' names in a form that those can draw."""

from functools import cache

from matplotlib import font_manager

from study.display import escaped, printable

FONT = "DejaVu Sans"  # ships with matplotlib, so the bytes are the same on every machine
FOR_OTHER_SCRIPTS = (  # those of Linux, macOS and Windows
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Droid Sans Fallback", "WenQuanYi Zen Hei"),
    "Arial Unicode MS",
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)


def fonts() -> list[str]:
    """Each character is drawn in the first of these that has it."""
    installed = font_manager.get_font_names()
    return [FONT, *(family for family in FOR_OTHER_SCRIPTS if family in installed)]


def legible(name: str) -> str:
    """With escapes, such as `\\u732b`, where no font has the character. As boxes, all such names would look alike."""
    return "".join(letter if _is_drawn(letter) else escaped(letter) for letter in printable(name))


@cache
def _is_drawn(letter: str) -> bool:
    files = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in fonts())
    return any(font_manager.get_font(file).get_char_index(ord(letter)) for file in files)
