import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]


def test_the_modules_know_neither_the_study_nor_paths():
    files = list((ROOT / "lightning_modules").rglob("*.py"))
    assert files
    assert [(path.name, name) for path in files for name in imported(path) if name in ("study", "pathlib", "os")] == []


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("study.cli", {"torch", "pandas", "numpy"}), ("study.plots", {"torch"}), ("study.plan", {"torch"})],
)
def test_light_modules_stay_light(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert not heavy & set(loaded)
