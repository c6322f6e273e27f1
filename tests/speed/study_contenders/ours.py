"""What `transferability study` does between opening its data and drawing its figures."""

import tempfile
from dataclasses import replace
from pathlib import Path

from study.datasets.catalogue import open_dataset
from study.layer_study import LayerStudy
from study.plan import plan
from study.presets import TINY_IMAGENET
from study.results import read_results
from study.workers import open_workers
from tests.speed.harness import answer, seconds_since_start, start_workers, timed
from tests.speed.study_contenders import shared


def main():
    data, recipe = shared.settings()
    preset = replace(TINY_IMAGENET, recipe=recipe, experiments=("similar", "random-weights"))
    preset = replace(preset, split_seeds=(0,), random_weights_on=("random",))
    with open_workers() as workers, tempfile.TemporaryDirectory() as out:
        start_workers(workers)
        figures = {"import_seconds": seconds_since_start()}
        with timed(figures, "prepare_seconds"):
            dataset = open_dataset(preset.dataset, data, recipe.preprocessing.side, workers.count)
        assert len(plan(dataset, preset, shared.LAYERS)) == len(shared.GRID)
        with timed(figures, "seconds"):
            grid = LayerStudy(dataset, preset, shared.LAYERS, Path(out))
            with grid.store.leased():
                assert not grid.train(workers)
        answer(figures | {"mean_top1": read_results(Path(out, "results.csv"))["top1"].mean()})


if __name__ == "__main__":
    main()
