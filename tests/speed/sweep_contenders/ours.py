"""What `transferability sweep` does between opening its data and choosing."""

import tempfile
from pathlib import Path

from study.store import Store
from study.workers import open_workers
from tests.speed.harness import answer, seconds_since_start, start_workers, timed
from tests.speed.sweep_contenders import shared


def main():
    with open_workers() as workers, tempfile.TemporaryDirectory() as out:
        start_workers(workers, "timm")
        figures, store = {"import_seconds": seconds_since_start()}, Store(Path(out))
        with timed(figures, "prepare_seconds"):
            sweep = shared.sweep()
        with timed(figures, "seconds"), store.leased():
            assert not sweep.train(store, Path(out), workers)
        answer(figures | {"mean_top1": sum(store.result(run).top1 for run in sweep.runs) / len(sweep.runs)})


if __name__ == "__main__":
    main()
