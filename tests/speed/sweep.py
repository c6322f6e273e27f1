"""`make bench CASE=sweep`: a pretrained ResNet-18's 11 runs, by a plain Lightning script and by the product."""

import argparse
from functools import partial
from pathlib import Path

from tests.speed.harness import compare, measure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of images for each class")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    contenders = {
        name: partial(measure, f"tests.speed.sweep_contenders.{name}", args.data, args.steps)
        for name in ("plain", "ours")
    }
    compare("sweep", contenders, args.repeats, args.out)


if __name__ == "__main__":
    main()
