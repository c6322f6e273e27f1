import inspect
import os
import re

import pandas as pd
import pytest

import study
from lightning_modules.networks.zoo import untrained
from study import models
from study.display import show
from study.tables import read_table
from study.terminal import note
from tests import trees
from tests.commands import run


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("study --preset tiny", "--preset tiny: unknown; choose from sample, tiny-imagenet, paper"),
        ("study --layers 1,8", "--layers 8: out of range"),
        ("study --layers 0", "--layers 0: out of range"),
        ("study --layers one", "--layers one: expected whole numbers"),
        ("study --seeds -1", "--seeds -1: out of range"),
        ("study --seeds ,", "--seeds: give at least one"),
        ("study --epochs nan", "--epochs nan: must be above zero"),
        ("study --jobs 0", "--jobs 0: must be above zero"),
        ("study --precision 16", "--precision 16: unknown"),
        ("study --experiments same", "--experiments same: unknown"),
        ("study --preset paper --data nowhere", "nowhere: no such file or folder"),
        ("figures nothing.csv --out x", "nothing.csv: no such file or folder"),
        ("splits --out /dev/null/splits.csv", "/dev/null"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, cause):
    done = run(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith(f"error: {cause}")
    assert list(tmp_path.iterdir()) == []


def test_a_corrupt_image_is_named_before_training(tmp_path):
    data = trees.tiny_imagenet(tmp_path)
    image = next(data.glob("train/*/images/*_3.JPEG"))
    image.write_bytes(image.read_bytes()[:900])
    done = run("study", "--preset", "tiny-imagenet", "--data", data, "--out", tmp_path / "out")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert image.name in done.stderr
    assert not (tmp_path / "out").exists()


def test_names_that_the_terminal_or_utf8_cannot_hold_are_escaped(tmp_path):
    model = {"kind": "images", "model": "timm/test_resnet", "classes": ["猫", "犬"], "preprocessing": {"size": 32}}
    models.save(tmp_path / "model", model | {"weights": untrained(model["model"], 2).state_dict()})
    photos = trees.class_folders(tmp_path / "photos", ["a"], count=1)
    (photos / "a/0.png").rename(photos / os.fsdecode(b"caf\xe9.png"))
    done = run("predict", tmp_path / "model", photos, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert re.search(r"caf\\udce9\.png +\\u7(32b|2ac)", done.stdout), done.stderr
    study.predict(tmp_path / "model", photos, out=tmp_path / "labels.csv")
    assert read_table(tmp_path / "labels.csv")["item"].tolist() == [r"caf\udce9.png"]


def test_no_name_can_steer_the_terminal_or_break_a_line(tmp_path, capsys):
    name, shown = "\x1b[2J[red]\nقطة", r"\x1b[2J[red]\nقطة"
    note(name)
    show(pd.DataFrame({"item": [name]}))
    assert [text.split() for text in capsys.readouterr()] == [["item", shown], [shown]]
    assert run("figures", name, "--out", tmp_path).stderr == f"error: {shown}: no such file or folder\n"


def test_a_terminal_gets_a_clock_while_a_command_works_and_a_pipe_gets_the_result(tmp_path):
    done = run("splits", "--out", "s.csv", cwd=tmp_path, env=os.environ | {"TTY_COMPATIBLE": "1", "TERM": "xterm"})
    assert "0:00:0" in done.stderr
    assert done.stdout == "1000 classes: s.csv\n"


@pytest.mark.parametrize("function", [name for name in study.__all__ if name.islower()])
def test_each_function_is_a_command_with_help(function):
    done = run(function.replace("_", "-"), "--help")
    assert (done.returncode, done.stderr, "--help" in done.stdout) == (0, "", True)
    assert inspect.signature(getattr(study, function)).return_annotation == "DataFrame"  # as a notebook asks for it
