"""What a plan will cost, before it runs."""

from collections.abc import Sequence
from functools import cache

import torch

from study import jobs
from study.runs import Group, Run, grouped
from study.terminal import progress
from study.workers import Workers

SCORING_SHARE = 1 / 3  # a forward pass, against a training step


def seconds_to_train(runs: Sequence[Run], workers: Workers) -> float:
    """From a trial of a few steps for each shape of group, on one worker."""
    groups = grouped(runs, workers.count)
    shapes = {_shape(group): group for group in groups}
    step_seconds = {}
    with progress("Timing a few steps", len(shapes)) as update:
        for shape, group in shapes.items():
            step_seconds[shape] = workers.submit(jobs.time_step, group, workers.decoders).result()
            update(len(step_seconds))

    def seconds(group: Group) -> float:
        recipe = group[0].recipe
        scoring = SCORING_SHARE * len(group[0].target.val) / recipe.batch_size
        return step_seconds[_shape(group)] * (recipe.solver.steps + scoring)

    free_at, ends = [0.0] * workers.count, {}  # play the queue through
    for group in groups:
        donor = group[0].donor
        free_at.sort()
        free_at[0] = max(free_at[0], ends.get(donor.id, 0.0) if donor else 0.0) + seconds(group)
        ends[group[0].id] = free_at[0]
    return max(free_at)


def bytes_to_store(runs: Sequence[Run], workers: int) -> int:
    """The most that the store will grow by: each base's weights, and the checkpoints of the largest groups."""

    @cache
    def weights(classes: int) -> int:
        with torch.device("meta"):
            return sum(tensor.nbytes for tensor in runs[0].recipe.network(classes).state_dict().values())

    sizes = [[weights(len(run.target.classes)) for run in group] for group in grouped(runs, workers)]
    checkpoints = sorted(2 * (sum(group) + max(group)) for group in sizes)  # with momentum, and one being replaced
    return sum(weights(len(run.target.classes)) for run in runs if run.is_base) + sum(checkpoints[-workers:])


def _shape(group: Group) -> tuple[int, ...]:
    return tuple(run.depth for run in group)
