"""Runs the contenders of a case in turn, each in a fresh process, and writes `speed.csv`."""

import argparse
import contextlib
import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil


def case_parser(description, *, steps, data="Tiny ImageNet, as a folder or an archive"):
    """The options of a case that times a fixed number of training steps."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help=data)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--repeats", type=int, default=3)
    return parser


@contextlib.contextmanager
def timed(figures, name):
    start = time.perf_counter()
    yield
    figures[name] = time.perf_counter() - start


def seconds_since_start():
    return time.time() - psutil.Process().create_time()


def start_workers(workers, *modules):
    """Have the product's workers do their imports, which are timed apart."""

    def import_everything():
        for module in ("study.training", "torch._dynamo", *modules):  # the first optimiser imports _dynamo
            importlib.import_module(module)

    for future in [workers.submit(import_everything) for _ in range(workers.count)]:
        future.result()


def answer(figures):
    """A contender's last line of output."""
    print(json.dumps(figures))


def peak_memory(arguments, **options):
    """Run a program to its end. Returns the peak of the resident memory summed over its processes, in MB."""
    process, peak = psutil.Popen(list(map(str, arguments)), **options), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
            process.wait(0.25)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return peak / 1e6


def measure(module, *arguments):
    """What `python -m module` answers, and its peak memory."""
    with tempfile.TemporaryFile("w+") as output:
        peak = peak_memory([sys.executable, "-m", module, *arguments], stdout=output)
        output.seek(0)
        return json.loads(output.readlines()[-1]) | {"peak_rss_mb": peak}


def compare(case, contenders, repeats, out):
    """Interleave `contenders` (name: function that returns its figures), and record each one's medians."""
    rows = []
    for repeat in range(repeats):
        for name, contender in contenders.items():
            rows.append({"case": case, "contender": name} | contender())
            print(f"{case}, repeat {repeat + 1}: {name} {rows[-1]['seconds']:.3f} s", file=sys.stderr)
    runs = pd.DataFrame(rows).groupby(["case", "contender"], sort=False)
    table = runs.median().assign(fastest=runs["seconds"].min(), slowest=runs["seconds"].max())
    table["times_ours"] = table["seconds"] / table.loc[(case, "ours"), "seconds"]
    table = table.reindex(columns=list(dict.fromkeys(["seconds", "peak_rss_mb", *table]))).round(4).reset_index()
    print(table.to_string(index=False))

    path = out / "speed.csv"
    out.mkdir(parents=True, exist_ok=True)
    others = [pd.read_csv(path).query("case != @case")] if path.exists() else []
    pd.concat([*others, table]).to_csv(path, index=False)
