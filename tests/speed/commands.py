"""`make bench CASE=commands`: each command and interface, on generated inputs of a usual size and ten times that."""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from study.datasets.imagenet import kinds_by_wnid
from tests.speed.harness import peak_memory

ROOT = Path(__file__).absolute().parents[2]
SHORT_STUDY = "--experiments similar --seeds 0 --layers 7 --epochs 2"

# The arguments of the command line, the Python call, and those of make. They run in this order, in the inputs' folder.
COMMANDS = {
    "study": (
        f"study --preset tiny-imagenet --data images --out study {SHORT_STUDY}",
        "study('tiny-imagenet', data='images', out='study', experiments=['similar'], seeds=[0], layers=[7], epochs=2)",
        f"study PRESET=tiny-imagenet DATA={{here}}/images OUT={{here}}/study ARGS='{SHORT_STUDY}'",
    ),
    "figures": (
        "figures results.csv --out figures",
        "figures('results.csv', 'figures')",
        "figures OUT={here}/figures",
    ),
    "splits": ("splits --data images --out splits", "splits('images', out='splits')"),
    "sweep": (
        "sweep --target images --size 64 --layers 5 --epochs 0.25 --out sweep",
        "sweep('images', size=64, layers=[5], epochs=0.25, out='sweep')",
    ),
    "predict-images": (
        "predict sweep/model images --out predict-images",
        "predict('sweep/model', 'images', out='predict-images')",
    ),
    "adapt": (
        "adapt --source source.csv --target target.csv --method gfk,ot-sinkhorn,dann --out adapt",
        "adapt('source.csv', 'target.csv', 'gfk,ot-sinkhorn,dann', out='adapt')",
    ),
    "predict-table": (
        "predict adapt/gfk/model target.csv --out predict-table",
        "predict('adapt/gfk/model', 'target.csv', out='predict-table')",
    ),
    "rank-sources": ("rank-sources source.csv --target target.csv", "rank_sources(['source.csv'], 'target.csv')"),
}


def write_inputs(folder, scale):
    """At a scale of 1: 1,000 photos of 128 px, two tables of 5,000 rows by 100 columns, and a study of 180 nets."""
    random = np.random.default_rng(0)
    for wnid in list(kinds_by_wnid())[:10]:
        pattern = random.integers(0, 200, (8, 8, 3))
        for number in range(100 * scale):
            path = folder / "images" / ("train" if number % 5 else "val") / wnid / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray((pattern + random.integers(0, 56, pattern.shape)).astype(np.uint8)).resize((128, 128)).save(
                path
            )
    centres = random.normal(size=(5, 100)) / 3
    for name, shift in (("source", 0), ("target", 0.3)):
        labels = random.integers(5, size=5000 * scale)
        rows = pd.DataFrame(centres[labels] + shift + random.normal(size=(len(labels), 100))).round(5)
        rows.add_prefix("x").assign(label=labels).to_csv(folder / f"{name}.csv", index=False)
    nets = pd.read_csv(ROOT / "figures/sample/results.csv")
    copies = (nets.assign(seed=nets["seed"] + 4 * n, split_seed=nets["split_seed"] + 4 * n) for n in range(scale))
    pd.concat(copies).to_csv(folder / "results.csv", index=False)


def ways(folder, line, call, make=None):
    if make:
        yield "make", ["make", "--silent", "-C", ROOT, *shlex.split(make.format(here=folder))]
    yield "command line", [Path(sys.executable).with_name("transferability"), *line.split()]
    yield "python", [sys.executable, "-P", "-c", f"import study; study.{call}"]


def time_commands(folder, names):
    """Each starts with no results and no cached images."""
    environment = os.environ | {"TRANSFERABILITY_DATA": str(folder / "cache")}
    for name in names:
        for interface, arguments in ways(folder, *COMMANDS[name]):
            for made in (folder / name, *folder.glob("cache/images-*")):
                shutil.rmtree(made, ignore_errors=True)
            if name == "figures":  # make looks for the table in the folder
                (folder / name).mkdir()
                shutil.copy(folder / "results.csv", folder / name)
            start = time.perf_counter()
            with tempfile.TemporaryFile() as output:
                peak = peak_memory(arguments, stdout=output, cwd=folder, env=environment)
            yield {"command": name, "interface": interface, "seconds": time.perf_counter() - start, "peak_rss_mb": peak}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    args = parser.parse_args()

    rows = []
    for scale in args.scales:
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), scale)
            for row in time_commands(Path(folder), args.commands):
                rows.append({"scale": scale} | row)
                print("{command} at {scale}x, by {interface}: {seconds:.1f} s".format(**rows[-1]), file=sys.stderr)
    table = pd.DataFrame(rows).round(1)
    args.out.mkdir(parents=True, exist_ok=True)
    table.to_csv(args.out / "commands.csv", index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
