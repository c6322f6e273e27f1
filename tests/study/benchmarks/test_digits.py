import pandas as pd
import pytest
from PIL import Image

import study
from study.benchmarks import digits
from study.errors import InputError
from tests import digit_files


def test_it_scores_both_directions_and_draws_them(tmp_path, monkeypatch, in_process):
    for name in ("mnist", "usps"):
        for part in ("train", "test"):
            digit_files.write(tmp_path / "data" / name, name, part)
    monkeypatch.setattr(digits, "ENTRIES", {name: digits.ENTRIES[name] for name in ("source-only", "tpn")})
    means = digits.run(tmp_path / "data", tmp_path / "out", seeds=(0, 1), steps=40, batch=20, jitter=0)

    results = pd.read_csv(tmp_path / "out/results.csv")
    assert list(results) == ["method", "source", "target", "seed", "accuracy"]
    assert len(results.drop(columns="accuracy").drop_duplicates()) == len(results) == 8
    assert results["accuracy"].between(0.8, 1).all()
    assert means["accuracy"].mean() == pytest.approx(results["accuracy"].mean())
    assert means["published"].tolist() == [0.752, 0.921, 0.571, 0.941]
    assert Image.open(tmp_path / "out/usps-mnist.png").width > 1000


def test_it_names_the_file_that_is_missing(tmp_path):
    digit_files.write(tmp_path, "mnist", "train")
    with pytest.raises(InputError, match="holds no t10k-images-idx3-ubyte"):
        study.benchmark("digits", data=tmp_path, out=tmp_path / "out")
