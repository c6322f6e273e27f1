"""Turns, scales and shifts each image of a batch at random. It never mirrors, which would spoil digits and text."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional as F

# At a strength of 1, the most in either direction:
TURN = 0.2  # radians
ZOOM = 0.25  # the logarithm of the scale
SHIFT = 0.15  # of half the side


def jittered(images: Tensor, strength: float) -> Tensor:
    """(N, C, H, W) in and out. The border's pixels fill what comes into view."""
    draws = (2 * torch.rand(4, len(images), device=images.device) - 1) * strength
    angle, scale, (right, down) = TURN * draws[0], (ZOOM * draws[1]).exp(), SHIFT * draws[2:]
    cos, sin = scale * angle.cos(), scale * angle.sin()
    maps = torch.stack([cos, -sin, right, sin, cos, down], dim=1).view(-1, 3)
    with torch.autocast(images.device.type, enabled=False):  # a grid in bfloat16 would miss by whole pixels
        height, width = images.shape[2:]
        grid = (maps @ _centres(height, width, images.device)).view(-1, 2, height, width).permute(0, 2, 3, 1)
        moved = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
    return moved.contiguous(memory_format=torch.channels_last)


@lru_cache(maxsize=1)
def _centres(height: int, width: int, device: torch.device) -> Tensor:
    """A column (x, y, 1) for each pixel. One product with these is much faster than `affine_grid` on a CPU."""
    grid = F.affine_grid(torch.eye(2, 3, device=device)[None], [1, 1, height, width], align_corners=False)
    return F.pad(grid.view(-1, 2), (0, 1), value=1).T.contiguous()
