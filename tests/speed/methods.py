"""`make bench CASE=methods`: each method against skada's and adapt's, on Office-Caltech and on 10,000 rows.

Each library has one process, in which a case is run once on a few rows before it is timed.
"""

import argparse
import json
import select
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

from lightning_modules.linalg import squared_distances
from study.benchmarks.office_caltech import read_domains
from tests.speed.harness import compare

PEERS = {
    "tca": ["skada", "adapt"],
    "sa": ["skada", "adapt"],
    "tradaboost": ["adapt"],
    "ot-exact": ["skada"],
    "ot-sinkhorn": ["skada"],
    "ot-lpl1": ["skada"],
    "ot-group-lasso": ["skada"],
}


def shifted_blobs(rows, features=512, classes=10):
    """Two domains of `rows` each, with a falling spectrum as learnt features have. The target is bent and shifted."""
    random = np.random.default_rng(0)
    normal = partial(random.standard_normal, dtype=np.float32)
    spectrum = np.arange(1, features + 1, dtype=np.float32) ** -0.5
    means = 0.5 * normal((classes, features)) * spectrum
    source_mix = np.linalg.qr(normal((features, features))).Q
    target_mix = source_mix + 0.5 * normal((features, features)) / features**0.5
    for mix, shift in ((source_mix, 0), (target_mix, normal(features) * spectrum)):
        labels = random.integers(classes, size=rows)
        yield (means[labels] + normal((rows, features)) * spectrum + shift) @ mix, labels


def write_task(path, source, target):
    """Labels three target rows a class. The largest cost is 1, as skada's class transports cannot scale it."""
    (xs, ys), (xt, yt) = (map(np.asarray, domain) for domain in (source, target))
    scale = float(squared_distances(torch.from_numpy(xs), torch.from_numpy(xt)).max().sqrt())
    known = np.isin(np.arange(len(yt)), [np.flatnonzero(yt == label)[:3] for label in np.unique(yt)])
    np.savez(path, xs=xs / scale, ys=ys, xt=xt[~known] / scale, yt=yt[~known], xl=xt[known] / scale, yl=yt[known])


class Contender:
    """A library's process. One that runs out of patience is ended, and its time is a lower bound."""

    def __init__(self, library, python, patience):
        self.command = [python, "-m", "tests.speed.method_contenders", library]
        self.patience, self.process, self.given_up = patience, None, set()

    def __call__(self, method, task):
        if (method, task) not in self.given_up:
            self.process = self.process or subprocess.Popen(self.command, stdin=-1, stdout=-1, bufsize=0)
            self.process.stdin.write(f"{json.dumps([method, str(task)])}\n".encode())
            self.process.stdout.readline()  # warmed up
            if select.select([self.process.stdout], [], [], self.patience)[0]:
                return json.loads(self.process.stdout.readline()) | {"peak_rss_mb": np.nan, "finished": 1}
            self.given_up.add((method, task))
            self.close()
        return {"seconds": self.patience, "peak_rss_mb": np.nan, "finished": 0}

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of Office-Caltech10's SURF features")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--peers", default=".venv/peers/bin/python", help="a Python that has skada and adapt")
    parser.add_argument("--methods", nargs="+", default=list(PEERS))
    parser.add_argument("--tasks", nargs="+", default=["office", "10000"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--patience", type=float, default=600, help="seconds, after which a contender is stopped")
    args = parser.parse_args()

    contenders = {name: Contender(name, args.peers, args.patience) for name in ("skada", "adapt")}
    contenders["ours"] = Contender("ours", sys.executable, args.patience)
    office = read_domains(args.data)
    with tempfile.TemporaryDirectory() as folder:
        for task in args.tasks:
            path = Path(folder, f"{task}.npz")
            pair = (office["caltech"], office["amazon"]) if task == "office" else shifted_blobs(int(task) // 2)
            write_task(path, *pair)
            for method in args.methods:
                runs = {name: partial(contenders[name], method, path) for name in ("ours", *PEERS[method])}
                compare(f"{method}-{task}", runs, args.repeats, args.out)
    for contender in contenders.values():
        contender.close()


if __name__ == "__main__":
    main()
