"""`make bench CASE=study`: one random split's 37 runs, by a plain script, a tuned one and the product."""

from functools import partial

from tests.speed.harness import case_parser, compare, measure


def main():
    parser = case_parser(__doc__, steps=50)
    parser.add_argument("--precision", choices=["32", "bf16"], help="of tuned and ours; default: the hardware's")
    parser.add_argument("--contenders", nargs="+", default=["plain", "tuned", "ours"])
    args = parser.parse_args()

    settings = args.data, args.steps, args.precision or ""
    contenders = {name: partial(measure, f"tests.speed.study_contenders.{name}", *settings) for name in args.contenders}
    compare("study-float32" if args.precision == "32" else "study", contenders, args.repeats, args.out)


if __name__ == "__main__":
    main()
