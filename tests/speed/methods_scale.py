"""`make bench CASE=methods_scale`: the time and memory of `adapt` on 100,000 rows of 512 features a side."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import study
from tests.speed.harness import answer, compare, measure, timed


def run(method, folder):
    with timed(figures := {}, "seconds"):
        table = study.adapt(folder / "source.npz", folder / "target.npz", method, out=folder / method)
    yardstick, row = table.iloc[0], table.iloc[-1]
    answer(figures | {"fit_seconds": row["seconds"], "accuracy": row["accuracy"], "source_only": yardstick["accuracy"]})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--methods", nargs="+", default=["tca", "sa", "sgf", "gfk", "ot-exact", "ot-sinkhorn"])
    parser.add_argument("--run", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.run:
        return run(args.run, args.out)

    from tests.speed.methods import shifted_blobs

    with tempfile.TemporaryDirectory() as folder:
        for name, (rows, labels) in zip(("source", "target"), shifted_blobs(args.rows), strict=True):
            np.savez(Path(folder, name), X=rows, y=labels)
        for method in args.methods:
            ours = partial(measure, "tests.speed.methods_scale", "--run", method, "--out", folder)
            compare(f"adapt-{method}-{args.rows}", {"ours": ours}, 1, args.out)
    return None


if __name__ == "__main__":
    main()
