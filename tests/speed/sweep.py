"""`make bench CASE=sweep`: a pretrained ResNet-18's 11 runs, by a plain Lightning script and by the product."""

from functools import partial

from tests.speed.harness import case_parser, compare, measure


def main():
    parser = case_parser(__doc__, steps=8, data="a folder of images for each class")
    args = parser.parse_args()

    contenders = {
        name: partial(measure, f"tests.speed.sweep_contenders.{name}", args.data, args.steps)
        for name in ("plain", "ours")
    }
    compare("sweep", contenders, args.repeats, args.out)


if __name__ == "__main__":
    main()
