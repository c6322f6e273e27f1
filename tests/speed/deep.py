"""`make bench CASE=deep`: DANN, DAN and DeepJDOT against skada's, with one network, batch and number of steps."""

from functools import partial

from tests.speed.harness import case_parser, compare, measure


def main():
    parser = case_parser(__doc__, steps=600, data="a folder that holds MNIST's and USPS's files")
    args = parser.parse_args()

    for method in ("dann", "dan", "deepjdot"):
        contender = partial(measure, "tests.speed.deep_contenders", args.data, args.steps, method)
        contenders = {name: partial(contender, name) for name in ("skada", "ours", "ours-float32")}
        compare(f"{method}-digits", contenders, args.repeats, args.out)


if __name__ == "__main__":
    main()
