"""Turns, scales and shifts each image of a batch at random. It never mirrors, which would spoil digits and text."""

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
    maps = torch.stack([cos, -sin, right, sin, cos, down], dim=1).view(-1, 2, 3)
    with torch.autocast(images.device.type, enabled=False):  # a grid in bfloat16 would miss by whole pixels
        grid = F.affine_grid(maps, list(images.shape), align_corners=False)
        moved = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
    return moved.contiguous(memory_format=torch.channels_last)
