"""An expert's script: a bare loop on decoded images, batched augmentation, bfloat16, channels-last, all cores."""

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from study.datasets.augment import crop_and_mirror
from tests.speed.harness import answer, seconds_since_start, timed
from tests.speed.study_contenders import shared
from tests.speed.study_contenders.shared import DEVICE


def decoded(pairs):
    pixels = np.stack([np.asarray(Image.open(path).convert("RGB")) for path, _ in pairs])
    return torch.from_numpy(pixels).to(DEVICE), torch.tensor([label for _, label in pairs], device=DEVICE)


def view(pixels, recipe, augment):
    margin, count = recipe.preprocessing.side - recipe.preprocessing.crop, len(pixels)
    corners = torch.randint(margin + 1, (count, 2)) if augment else torch.full((count, 2), margin // 2)
    mirrored = int((torch.rand(count) < 0.5 * augment).sum())
    crops = crop_and_mirror(pixels, recipe.preprocessing.crop, corners.to(DEVICE), mirrored)
    return crops.float().sub_(128).div_(64)


def fit(network, pixels, labels, recipe, autocast):
    solver, size = recipe.solver, recipe.batch_size
    optimizer = solver.optimizer(network)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, solver.rate_factor)
    for step in range(solver.steps):
        position = step % (len(pixels) // size) * size
        if position == 0:
            order = torch.randperm(len(pixels), device=DEVICE)
        batch = order[position : position + size]
        with autocast:
            loss = F.cross_entropy(network(view(pixels.index_select(0, batch), recipe, True)), labels[batch])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()


@torch.inference_mode()
def score(network, pixels, labels, recipe, autocast):
    network.eval()
    with autocast:
        guesses = [network(view(batch, recipe, False)).argmax(1) for batch in pixels.split(recipe.batch_size)]
    return (torch.cat(guesses) == labels).float().mean().item()


def main():
    data, recipe = shared.settings()
    torch.optim.SGD([torch.zeros(1)]).zero_grad()  # the first optimiser imports a large part of torch
    torch.backends.cudnn.benchmark = True
    figures = {"import_seconds": seconds_since_start()}
    with timed(figures, "prepare_seconds"):
        images = {key: decoded(pairs) for key, pairs in shared.files(data).items()}
    with timed(figures, "seconds"):
        autocast = torch.autocast(DEVICE.type, torch.bfloat16, enabled=recipe.precision == "bf16")
        bases, scores = {}, []
        for target, *cut in shared.GRID:
            network = shared.network_for(recipe, bases, *cut).to(DEVICE, memory_format=torch.channels_last)
            shared.freeze_statistics(network, *cut)
            fit(network, *images[target, "train"], recipe, autocast)
            scores.append(score(network, *images[target, "val"], recipe, autocast))
            bases.setdefault(target, network)
    answer(figures | {"mean_top1": sum(scores) / len(scores)})


if __name__ == "__main__":
    main()
