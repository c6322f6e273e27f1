import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


# Lowest first. A module may import only from its own layer, or from one before it.
LAYERS = [
    "errors display terminal garbage invocation locations files processes",
    "tables recipe presets options outputs labelling models",
    "datasets",
    "results findings advice answer",
    "plots",
    "runs plan store hardware fitting training workers cluster jobs runner estimate ledger",
    "published inference image_features",
    "layer_study sweeps adaptation",
    "benchmarks prediction",
    "commands cli __init__ __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_the_modules_know_neither_the_study_nor_paths():
    found = [(path.name, name[0]) for path in (ROOT / "lightning_modules").rglob("*.py") for name in imported(path)]
    assert found
    assert [pair for pair in found if pair[1] in ("study", "pathlib", "os")] == []


def test_the_study_imports_one_way():
    found = [
        (path.relative_to(ROOT).with_suffix("").parts[1], name[1])
        for path in (ROOT / "study").rglob("*.py")
        for name in imported(path)
        if name[0] == "study"
    ]
    assert found
    assert [(user, used) for user, used in found if LAYER_OF[user] < LAYER_OF[used]] == []


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("study.cli", {"torch", "pandas", "numpy"}), ("study.plots", {"torch"}), ("study.plan", {"torch"})],
)
def test_light_modules_stay_light(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert not heavy & set(loaded)
