"""`make bench CASE=study`: one random split's 37 runs, by a plain script, a tuned one and the product."""

import argparse
from functools import partial
from pathlib import Path

from tests.speed.harness import compare, measure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Tiny ImageNet, as a folder or an archive")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--precision", choices=["32", "bf16"], help="of tuned and ours; default: the hardware's")
    parser.add_argument("--contenders", nargs="+", default=["plain", "tuned", "ours"])
    args = parser.parse_args()

    settings = args.data, args.steps, args.precision or ""
    contenders = {name: partial(measure, f"tests.speed.study_contenders.{name}", *settings) for name in args.contenders}
    compare("study-float32" if args.precision == "32" else "study", contenders, args.repeats, args.out)


if __name__ == "__main__":
    main()
