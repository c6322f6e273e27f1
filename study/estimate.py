"""What a plan will cost, before it runs."""

from collections.abc import Sequence
from pathlib import Path

from study import jobs
from study.files import require_space
from study.runs import FORWARD_SHARE, Group, Run, grouped
from study.terminal import progress
from study.workers import Workers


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
        scoring = FORWARD_SHARE * len(group[0].target.val) / recipe.batch_size
        return step_seconds[_shape(group)] * (recipe.solver.steps + scoring)

    free_at = [0.0] * workers.count  # play the queue through
    ends: dict[str, float] = {}
    for group in groups:
        donor = group[0].donor
        free_at.sort()
        free_at[0] = max(free_at[0], ends.get(donor.id, 0.0) if donor else 0.0) + seconds(group)
        ends[group[0].id] = free_at[0]
    return max(free_at)


def bytes_to_store(runs: Sequence[Run], workers: int) -> int:
    """The most that the store will grow by: the weights that it keeps, and the checkpoints of the largest groups."""

    if not runs:
        return 0
    recipe = runs[0].recipe
    network = recipe.network(max(len(run.target.classes) for run in runs))
    weights = sum(tensor.nbytes for tensor in network.state_dict().values())
    checkpoints = sorted(len(group) + 1 for group in grouped(runs, workers))[-workers:]  # one is being replaced
    return weights * (sum(bool(run.files) for run in runs) + (3 if recipe.solver.adam else 2) * sum(checkpoints))


def require_room(runs: Sequence[Run], workers: int, out: Path) -> None:
    require_space(out, bytes_to_store(runs, workers), "choose another --out")


def _shape(group: Group) -> tuple[int, ...]:
    return tuple(run.depth for run in group)
