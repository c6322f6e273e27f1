from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from study.datasets.catalogue import open_dataset
from study.errors import InputError
from study.plan import plan
from study.presets import PAPER, SAMPLE, TINY_IMAGENET
from study.results import read_results
from study.runs import costs, grouped
from study.training import module_for
from tests import trees

LAYERS = range(1, 8)


@pytest.fixture
def sample():
    return open_dataset("sample", None, 28, 1)


def ids(runs):
    return {run.id for run in runs}


def test_the_samples_grid(sample):
    runs = plan(sample, SAMPLE, LAYERS)
    assert Counter((run.target.split, run.treatment) for run in runs) == {
        ("random", "base"): 6,
        **{("random", treatment): 21 for treatment in ("BnB", "BnB+", "AnB", "AnB+", "random-weights")},
        ("clothes/digits", "base"): 4,
        ("clothes/digits", "AnB"): 28,
        ("clothes/digits", "random-weights"): 28,
        ("reduced", "base"): 9,
    }
    for position, run in enumerate(runs):
        if run.donor:
            assert run.donor.id in ids(runs[:position])
            assert run.donor.seed == run.seed
            shared = set(run.donor.target.classes) & set(run.target.classes)
            assert len(shared) == (10 if run.treatment.startswith("BnB") else 0)
    assert {run.target.name for run in runs if run.target.split == "random" and run.n} == {"B"}
    assert [len(run.target.train) for run in runs[-9:]] == [20 * n for n in (1, 2, 5, 10, 25, 50, 100, 250, 400)]


def test_the_papers_random_weights_and_reduced_nets(tmp_path):
    runs = plan(open_dataset("imagenet", trees.ilsvrc(tmp_path), 256, 1), PAPER, LAYERS)
    floor = [run.target for run in runs if run.treatment == "random-weights"]
    assert [(task.split, task.name, len(task.classes)) for task in floor] == [("whole", "all", 8)] * 7
    schedules = {
        (run.target.split == "reduced", run.recipe.solver.steps, run.recipe.solver.divide_every) for run in runs
    }
    assert schedules == {(False, 450_000, 100_000), (True, 200_000, 64_000)}


def test_the_matched_control_has_tasks_of_one_size(tmp_path):
    data = trees.tiny_imagenet(tmp_path, trees.NATURAL[:3] + trees.MAN_MADE)
    runs = plan(open_dataset("tiny-imagenet", data, 64, 1), replace(TINY_IMAGENET, experiments=("matched",)), [1])
    assert {len(run.target.classes) for run in runs} == {3}
    assert Counter((run.treatment, run.n) for run in runs) == {("base", 0): 8, ("AnB", 7): 8}
    assert all(set(run.target.classes) <= set(trees.MAN_MADE) for run in runs if run.target.name == "man-made")


def test_tiny_imagenet_puts_random_weights_beside_the_pair_and_shortens_reduced_nets_as_the_paper_does(tmp_path):
    runs = plan(open_dataset("tiny-imagenet", trees.tiny_imagenet(tmp_path), 64, 1), TINY_IMAGENET, [3])
    floor = {(run.target.name, run.seed) for run in runs if run.treatment == "random-weights"}
    assert floor == {("man-made", 0), ("man-made", 1), ("natural", 0), ("natural", 1)}
    assert {run.steps for run in runs if run.target.split == "reduced"} == {round(15_625 * 200 / 450)}


def test_the_selfer_experiment_is_task_bs_base_and_bnb_of_the_similar_one(sample):
    selfer, similar = (plan(sample, replace(SAMPLE, experiments=(name,)), LAYERS) for name in ("selfer", "similar"))
    assert ids(selfer) == ids(run for run in similar if run.target.name == "B" and run.treatment in ("base", "BnB"))


def test_the_plan_takes_for_frozen_the_treatments_whose_modules_freeze():
    for run in plan(open_dataset("sample", None, 28, 1), SAMPLE.with_seeds((0,)), [3]):
        assert len(module_for(run, run.donor and run.recipe.network(2)).frozen_stages) == run.depth


def test_epochs_convert_at_the_size_of_a_random_half():
    preset = PAPER.with_epochs(18, training_images=1_280_000)
    assert (preset.recipe.solver.steps, preset.recipe.solver.divide_every) == (45_000, 10_000)
    assert (preset.reduced_solver.steps, preset.reduced_solver.divide_every) == (20_000, 6_400)


def test_any_changed_setting_changes_every_id(sample):
    recipe = SAMPLE.recipe
    variants = [
        recipe,
        recipe.lasting(5),
        replace(recipe, precision="bf16"),
        replace(recipe, batch_size=64),
        replace(recipe, solver=replace(recipe.solver, momentum=0.8)),
        replace(recipe, preprocessing=replace(recipe.preprocessing, mirror=True)),
        replace(recipe, network=replace(recipe.network, options=recipe.network.options | {"dropout": 0.3})),
    ]
    plans = [ids(plan(sample, replace(SAMPLE, recipe=variant), [1])) for variant in variants]
    assert len(set().union(*plans)) == sum(map(len, plans))


def test_an_id_does_not_depend_on_what_else_was_asked_for(sample):
    part = replace(SAMPLE.with_seeds((1,)), experiments=("random-weights",))
    assert ids(plan(sample, part, [4])) < ids(plan(sample, SAMPLE, LAYERS))


def test_the_published_rows_keep_their_ids(sample):
    """A change to what an id hashes would have every stored study trained again."""
    rows = read_results(Path(__file__).parents[2] / "figures/sample/results.csv")
    preset = replace(SAMPLE, recipe=replace(SAMPLE.recipe, precision=rows["precision"][0]))
    assert ids(plan(sample, preset, LAYERS)) == set(rows["run_id"])


def test_ids_follow_the_pixels_and_not_the_path(tmp_path):
    here, there = trees.tiny_imagenet(tmp_path / "here"), trees.tiny_imagenet(tmp_path / "there")

    def runs(data):
        return plan(open_dataset("tiny-imagenet", data, 64, 1), replace(TINY_IMAGENET, experiments=("similar",)), [1])

    before = runs(here)
    assert ids(runs(there)) == ids(before)

    wnid = trees.WNIDS[0]
    trees.write_image(there / f"train/{wnid}/images/{wnid}_0.JPEG", wnid, seed=99)
    used_it = [run for run in before if any(part and wnid in part.target.classes for part in (run, run.donor))]
    assert 0 < len(used_it) < len(before)
    assert ids(before) - ids(runs(there)) == ids(used_it)


def test_groups_share_their_batches_and_donor_and_donors_go_first(sample):
    runs = plan(sample, SAMPLE, LAYERS)
    groups = grouped(runs, workers=2)
    assert sorted(run.id for group in groups for run in group) == sorted(ids(runs))
    for group in groups:
        assert len({(run.batch_order, run.donor and run.donor.id, run.treatment) for run in group}) == 1
        assert len(group) == 7 or not group[0].depth
    assert ids(run for group in groups[:10] for run in group) == {run.donor.id for run in runs if run.donor}


def test_a_group_pays_for_its_frozen_pass_once(sample):
    base, *frozen = plan(sample, replace(SAMPLE, experiments=("selfer",)).with_seeds((0,)), [4, 7])
    [whole], [middle], [last] = (costs([run]) for run in (base, *frozen))
    assert middle == pytest.approx(whole / 2)  # a quarter of the work is trained, and the rest runs forwards
    assert whole / 3 < last < middle
    assert sum(costs(frozen)) == pytest.approx(last + whole / 4)


def test_too_few_classes(tmp_path):
    dataset = open_dataset("tiny-imagenet", trees.tiny_imagenet(tmp_path, trees.WNIDS[:3]), 64, 1)
    with pytest.raises(InputError, match="at least two classes"):
        plan(dataset, TINY_IMAGENET, LAYERS)
