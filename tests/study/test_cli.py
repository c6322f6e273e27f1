import pytest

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
