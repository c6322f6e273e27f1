"""Settings in, the list of runs out. Pure: nothing here trains or writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from study.datasets.cache import Dataset
from study.datasets.splits import kind_split, matched_splits, random_split, reduced_sizes
from study.datasets.tasks import Task
from study.presets import Preset
from study.recipe import Recipe
from study.runs import GivenDonor, Run


def plan(dataset: Dataset, preset: Preset, layers: Sequence[int]) -> list[Run]:
    """Every run of the preset's experiments, once each, with donors before their recipients."""
    planner = _Planner(dataset, preset, layers)
    experiments = {
        "similar": planner.similar,
        "dissimilar": planner.dissimilar,
        "random-weights": planner.random_weights,
        "reduced": planner.reduced,
        "matched": planner.matched,
        "selfer": planner.selfer,
    }
    return list({run.id: run for name in preset.experiments for run in experiments[name]()}.values())


def base(target: Task, seed: int, recipe: Recipe) -> Run:
    return Run(treatment="base", target=target, seed=seed, recipe=recipe)


def cut(own: Run, treatment: str, donor: Run | GivenDonor | None, layers: Iterable[int]) -> Iterator[Run]:
    """A treatment at each n, with the target, seed and recipe of the base `own`."""
    for n in layers:
        yield Run(treatment=treatment, target=own.target, n=n, donor=donor, seed=own.seed, recipe=own.recipe)


@dataclass
class _Planner:
    dataset: Dataset
    preset: Preset
    layers: Sequence[int]

    def similar(self) -> Iterator[Run]:
        for seed in self.preset.split_seeds:
            a, b = self._random_bases(seed)
            yield from (a, b)
            for treatment, donor in (("BnB", b), ("BnB+", b), ("AnB", a), ("AnB+", a)):
                yield from cut(b, treatment, donor, self.layers)

    def selfer(self) -> Iterator[Run]:
        for seed in self.preset.split_seeds:
            _, b = self._random_bases(seed)
            yield b
            yield from cut(b, "BnB", b, self.layers)

    def dissimilar(self) -> Iterator[Run]:
        for seed in self.preset.pair_seeds:
            yield from self._both_ways(self._pair_bases(seed), self.layers)

    def random_weights(self) -> Iterator[Run]:
        preset, bases = self.preset, []
        if "random" in preset.random_weights_on:
            bases += [self._random_bases(seed)[1] for seed in preset.split_seeds]
        if "pair" in preset.random_weights_on:
            bases += [own for seed in preset.pair_seeds for own in self._pair_bases(seed)]
        if "whole" in preset.random_weights_on:
            bases += [base(self._all_classes("whole"), seed, preset.recipe) for seed in preset.whole_seeds]
        for own in bases:
            yield own
            yield from cut(own, "random-weights", None, self.layers)

    def reduced(self) -> Iterator[Run]:
        whole = self._all_classes("reduced")
        for seed in self.preset.whole_seeds:
            for size in reduced_sizes(whole.train.labels):
                yield base(whole.reduced(size, seed), seed, self.preset.reduced_recipe)

    def matched(self) -> Iterator[Run]:
        last = [self.preset.recipe.network.stages - 1]  # the only n that finding 6 uses
        for seed in self.preset.pair_seeds:
            for split, halves in matched_splits(self.dataset.classes, self.dataset.kinds, seed).items():
                yield from self._both_ways(self._bases(split, halves, seed, split_seed=seed), last)

    def _both_ways(self, bases: list[Run], layers: Sequence[int]) -> Iterator[Run]:
        yield from bases
        for donor, own in permutations(bases):
            yield from cut(own, "AnB", donor, layers)

    def _random_bases(self, seed: int) -> list[Run]:
        return self._bases("random", random_split(self.dataset.classes, seed), seed, split_seed=seed)

    def _pair_bases(self, seed: int) -> list[Run]:
        halves = kind_split(self.dataset.classes, self.dataset.kinds)
        return self._bases("/".join(halves), halves, seed, split_seed=None)

    def _bases(self, split: str, halves: Mapping[str, Sequence[str]], seed: int, split_seed: int | None) -> list[Run]:
        tasks = (
            Task.of_classes(self.dataset, classes, split=split, name=name, split_seed=split_seed)
            for name, classes in halves.items()
        )
        return [base(task, seed, self.preset.recipe) for task in tasks]

    def _all_classes(self, split: str) -> Task:
        return Task.of_classes(self.dataset, self.dataset.classes, split=split, name="all")
