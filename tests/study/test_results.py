import subprocess
import sys

import pandas as pd
import pytest

from study.errors import InputError
from study.results import COLUMNS, read_results, write_results

HEADER = "split,split_seed,treatment,source,target,n,images_per_class,top1,dataset\n"
BASE = "clothes/digits,,base,,digits,0,,0.9,sample\n"


def test_written_bytes_do_not_depend_on_row_order_and_survive_rewriting(tmp_path):
    task = {"split": "random", "split_seed": 10, "target": "B", "images_per_class": None}
    frame = pd.DataFrame(
        [
            task | {"treatment": "AnB", "source": "A", "n": 7, "top1": 2 / 3, "train_loss": float("inf")},
            task | {"treatment": "base", "source": None, "n": 0, "top1": 0.9, "run_id": "0012e4", "remark": "=kept"},
            task | {"treatment": "base", "split_seed": 2, "source": "", "n": 0, "top1": 1, "seconds": 1.26},
        ]
    )
    first, second, third = (tmp_path / f"{name}.csv" for name in "abc")
    write_results(frame, first)
    write_results(frame[::-1], second)
    write_results(read_results(first), third)
    assert first.read_bytes() == second.read_bytes() == third.read_bytes()
    assert first.read_text().splitlines() == [
        ",".join([*COLUMNS, "remark"]),
        "random,2,base,,B,0,,1.00000,,,,,,,,,1.3,",
        "random,10,base,,B,0,,0.90000,,,,,,0012e4,,,,'=kept",
        "random,10,AnB,A,B,7,,0.66667,,,,,,,,,,",
    ]


def test_values_are_typed_and_keywords_take_any_case(tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(HEADER + "Random,1.0,anb+,A,B,3,,5e-1,\n")
    row = read_results(path).iloc[0]
    assert row[["split", "split_seed", "treatment", "n", "top1", "network"]].tolist() == [
        "random",
        1,
        "AnB+",
        3,
        0.5,
        "",
    ]
    assert row["seed"] is pd.NA


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("randm,0,base,,B,0,,0.5,", "row 3, column split: 'randm'"),
        ("random,0,BnA,B,A,1,,0.5,", "row 3, column treatment: 'BnA'"),
        ("random,0,base,,,0,,0.5,", "row 3, column target: an empty cell"),
        ("random,0.5,base,,B,0,,0.5,", "row 3, column split_seed: '0.5'"),
        ("random,0,base,,B,2,,0.5,", "row 3, column n: '2'"),
        ("random,0,AnB,A,B,0,,0.5,", "row 3, column n: '0'"),
        ("random,0,AnB,A,B,,,0.5,", "row 3, column n: an empty cell"),
        ("random,0,base,,B,0,,62.5,", "row 3, column top1: '62.5' is not an accuracy from 0 to 1"),
        ("random,0,base,,B,0,,,", "row 3, column top1: an empty cell"),
        ("reduced,,base,,all,0,,0.5,", "row 3, column images_per_class"),
        ("random,0,base,,B,0,,0.5,imagenet", "row 3, column dataset: 'imagenet' differs from 'sample'"),
        ("man-made/natural,,base,,natural,0,,0.5,", "row 3, column split: .* differs from 'clothes/digits'"),
        (BASE.replace("0.9", "0.8"), "rows 2 and 3 are the same run"),
    ],
)
def test_bad_values_are_named(tmp_path, row, message):
    path = tmp_path / "results.csv"
    path.write_text(HEADER + BASE + row)
    with pytest.raises(InputError, match=rf"results\.csv.*{message}"):
        read_results(path)


def test_a_header_alone_is_refused(tmp_path):
    (tmp_path / "results.csv").write_text(HEADER)
    with pytest.raises(InputError, match="no rows"):
        read_results(tmp_path / "results.csv")


def test_reading_results_loads_no_heavy_library():
    check = "import sys, study.results; assert not {'torch', 'matplotlib', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
