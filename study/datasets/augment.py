"""Crops, mirrors and scales a whole batch at once, on whichever device holds it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from study.datasets.views import View


class Draw(NamedTuple):
    """A batch as it is cached, with the random choices that were made for it."""

    pixels: Tensor  # uint8 (N, H, W, C)
    labels: Tensor
    corners: Tensor  # (N, 2): the top and the left of each image's crop
    mirrored: int  # this many of the first images; a shuffled batch makes that a fair coin for each


def crop_and_mirror(pixels: Tensor, size: int, corners: Tensor, mirrored: int) -> Tensor:
    """(N, H, W, C) in, (N, C, size, size) out, channels last in memory."""
    count, channels = len(pixels), pixels.shape[3]
    windows = pixels.flatten(2).unfold(1, size, 1).unfold(2, size * channels, channels)  # a view of every crop
    chosen = torch.arange(count, device=pixels.device), corners[:, 0], corners[:, 1]
    if pixels.is_cpu:  # NumPy copies a row at a time, where torch would copy a value at a time
        crops = torch.from_numpy(windows.numpy()[tuple(index.numpy() for index in chosen)])
    else:
        crops = windows[chosen]
    crops = crops.reshape(count, size, size, channels).contiguous().permute(0, 3, 1, 2)
    crops[:mirrored] = crops[:mirrored].flip(3)
    return crops


def prepare(draw: Draw, size: int, mean: Tensor, std: Tensor) -> Tensor:
    """What the network sees, in float32. `mean` is per channel, or an image (H, W, C) that is cropped with each."""
    if mean.dim() > 1:
        images = crop_and_mirror(draw.pixels - mean, size, draw.corners, draw.mirrored)
    else:
        images = crop_and_mirror(draw.pixels, size, draw.corners, draw.mirrored).float().sub_(mean[:, None, None])
    return images.div_(std[:, None, None])


def central(pixels: np.ndarray, view: View, device: torch.device | str = "cpu") -> Draw:
    """Cached images (N, H, W, C), to be shown as the view says."""
    corners = torch.full((len(pixels), 2), (view.resize - view.size) // 2, device=device)
    return Draw(torch.from_numpy(pixels).to(device), torch.empty(0), corners, 0)


def shown(draw: Draw, view: View) -> Tensor:
    """`prepare`, at the view's size and with its normalisation."""
    settings, device = view.preprocessing(), draw.pixels.device
    mean, std = (torch.tensor(values, device=device) for values in (settings.mean, settings.std))
    return prepare(draw, view.size, mean, std)
