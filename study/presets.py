"""The studies that ship. They differ in these values alone."""

from dataclasses import dataclass, replace
from typing import Any, Self

from lightning_modules.solver import Solver
from study.recipe import Network, Preprocessing, Recipe

EXPERIMENTS = ("similar", "dissimilar", "random-weights", "reduced", "matched", "selfer")
SMALL_NET = "lightning_modules.networks.small:small_net"
UNNORMALISED_NET = "lightning_modules.networks.small:unnormalised_net"


@dataclass(frozen=True, kw_only=True)
class Preset:
    dataset: str
    recipe: Recipe
    reduced_solver: Solver | None = None  # for the reduced-data nets, where it is not the recipe's
    experiments: tuple[str, ...] = EXPERIMENTS[:4]
    split_seeds: tuple[int, ...] = (0, 1, 2, 3)  # the random splits
    pair_seeds: tuple[int, ...] = (0, 1)  # repeats of the dissimilar pair and of its size-matched control
    whole_seeds: tuple[int, ...] = (0,)  # repeats of the runs on all classes
    random_weights_on: tuple[str, ...] = ("random", "pair")  # B of the random splits, the pair, or the "whole" set

    def with_seeds(self, seeds: tuple[int, ...]) -> Self:
        return replace(self, split_seeds=seeds, pair_seeds=seeds, whole_seeds=seeds)

    def with_epochs(self, epochs: float, training_images: int) -> Self:
        """Recipes count steps, so that a small task trains as long as a large one. An epoch is a random half."""
        recipe = self.recipe.lasting(epochs * training_images / 2 / self.recipe.batch_size)
        if not self.reduced_solver:
            return replace(self, recipe=recipe)
        steps = self.reduced_solver.steps * recipe.solver.steps / self.recipe.solver.steps
        return replace(self, recipe=recipe, reduced_solver=self.reduced_recipe.lasting(steps).solver)

    @property
    def reduced_recipe(self) -> Recipe:
        return replace(self.recipe, solver=self.reduced_solver or self.recipe.solver)


def _small_net(name: str, **options: object) -> Network:
    return Network(name=name, builder=SMALL_NET, options=options)


SAMPLE = Preset(
    dataset="sample",
    recipe=Recipe(
        network=_small_net(
            "small-24", size=24, channels=1, widths=(16, 32, 32, 32, 32, 128, 128), kernel=4, stride=2, dropout=0.1
        ),
        preprocessing=Preprocessing(side=28, crop=24, mirror=False),  # a mirrored digit is not that digit
        solver=Solver(steps=250),
        batch_size=128,
    ),
    split_seeds=(0, 1, 2),
)

TINY_IMAGENET = Preset(
    dataset="tiny-imagenet",
    recipe=Recipe(
        network=_small_net(
            "small-56",
            size=56,
            channels=3,
            widths=(32, 32, 64, 64, 128, 512, 512),
            kernel=6,
            stride=4,
            dropout=0.2,
            pool4=True,
        ),
        preprocessing=Preprocessing(side=64, crop=56),
        solver=Solver(steps=15_625, rate=0.2),  # 40 epochs
        batch_size=128,
    ),
    reduced_solver=Solver(steps=6_944, rate=0.2),  # 4/9 as long, as in the paper
    experiments=EXPERIMENTS[:5],
    random_weights_on=("pair",),
)

CAFFE_SOLVER = Solver(steps=450_000, rate=0.01, nesterov=False, warm_up=0, divide_every=100_000, bias_rate=2)

PAPER = Preset(
    dataset="imagenet",
    recipe=Recipe(
        network=Network(name="caffenet", builder="lightning_modules.networks.caffenet:caffenet"),
        preprocessing=Preprocessing(side=256, crop=227, mean=None, std=(1.0,)),
        solver=CAFFE_SOLVER,
        batch_size=256,
    ),
    reduced_solver=replace(CAFFE_SOLVER, steps=200_000, divide_every=64_000),
    pair_seeds=(0,),
    random_weights_on=("whole",),
)


def _towards_the_paper() -> dict[str, Preset]:
    """Recipes for Tiny ImageNet, in which to look for fragile co-adaptation. Each is an earlier one with one change."""

    def changed(recipe: Recipe, options: dict[str, Any], **fields: Any) -> Recipe:
        options = recipe.network.options | options
        network = Network(name="unnormalised-56", builder=UNNORMALISED_NET, options=options)
        return replace(recipe, network=network, **fields)

    ours, steps = TINY_IMAGENET.recipe, TINY_IMAGENET.recipe.solver.steps
    he = {"gains": (1.41,) * 7 + (1.0,), "biases": (0,) * 8}
    caffenet = {"gains": (0.19, 0.35, 0.48, 0.42, 0.42, 0.48, 0.32, 0.64), "biases": (0, 0.1, 0, 0.1, 0.1, 0.1, 0.1, 0)}
    no_norm = changed(ours, he, solver=replace(ours.solver, rate=0.03))
    solver = changed(no_norm, {"dropout": 0.5}, solver=PAPER.recipe.lasting(steps).solver)
    init = changed(solver, caffenet, preprocessing=replace(ours.preprocessing, std=(1.0,)))
    recipes = {
        "no-norm": no_norm,
        "caffe-solver": solver,
        "caffe-init": init,
        "caffe-ones": changed(init, {"biases": (0, 1, 0, 1, 1, 1, 1, 0)}),
        "caffe-long": init.lasting(3 * steps),
    }
    return {
        f"tiny-{name}": Preset(dataset="tiny-imagenet", recipe=recipe, experiments=("selfer",), split_seeds=(0,))
        for name, recipe in recipes.items()
    }


PRESETS = {"sample": SAMPLE, "tiny-imagenet": TINY_IMAGENET, "paper": PAPER} | _towards_the_paper()
