"""Sort the 1000 ILSVRC-2012 classes into man-made and natural with WordNet 3.0, as Yosinski et al. did.

Needs Debian's `wordnet-base`. The wnids are those of the list that it rewrites, unless `--wnids` names another file.
"""

import argparse
import re
from pathlib import Path

CLASSES = Path(__file__).parents[1] / "study/datasets/resources/classes.csv"

NATURAL_ROOTS = {
    "n00004475",  # organism
    "n00019128",  # natural object
    "n09287968",  # geological formation
    "n07705711",  # produce
}
EXCEPTIONS = {
    "n07802026": "natural",  # hay
    "n07711569": "man-made",  # mashed potato
}


def read_hypernyms(nouns: Path) -> dict[str, list[str]]:
    """Each synset's parents. In `data.noun` a line starts with its offset, and `@` points at a hypernym: wndb(5WN)."""
    lines = (line.partition("|")[0] for line in nouns.read_text().splitlines() if line[:1].isdigit())
    return {f"n{line[:8]}": [f"n{offset}" for offset in re.findall(r" @i? (\d{8}) n ", line)] for line in lines}


def is_natural(wnid: str, hypernyms: dict[str, list[str]]) -> bool:
    return wnid in NATURAL_ROOTS or any(is_natural(parent, hypernyms) for parent in hypernyms[wnid])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"), help="the folder of data.noun")
    parser.add_argument("--wnids", type=Path, default=CLASSES, help="a file whose lines start with the wnids")
    parser.add_argument("--out", type=Path, default=CLASSES)
    args = parser.parse_args()
    nouns = args.wordnet / "data.noun"
    if not nouns.is_file():
        parser.exit(1, f"{nouns}: not found; install wordnet-base, or give WordNet 3.0's folder with --wordnet\n")

    hypernyms = read_hypernyms(nouns)
    rows = ["wnid,kind"]
    for wnid in sorted(re.findall(r"^n\d{8}", args.wnids.read_text(), flags=re.MULTILINE)):
        kind = "natural" if is_natural(wnid, hypernyms) else "man-made"
        rows.append(f"{wnid},{EXCEPTIONS.get(wnid, kind)}")
    args.out.write_text("\n".join(rows) + "\n", newline="\n")


if __name__ == "__main__":
    main()
