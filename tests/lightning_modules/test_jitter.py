import math

import torch

from lightning_modules.jitter import SHIFT, ZOOM, jittered
from lightning_modules.randomness import stream


def test_no_strength_changes_nothing():
    images = torch.arange(2 * 3 * 5 * 7.0).view(2, 3, 5, 7)
    torch.testing.assert_close(jittered(images, 0), images, atol=1e-3, rtol=0)


def test_a_central_square_is_scaled_and_moved_within_the_stated_bounds():
    images = torch.zeros(500, 1, 40, 40)
    images[..., 15:25, 15:25] = 1
    with stream("jitter"), torch.autocast("cpu"):
        moved = jittered(images, 1)[:, 0]
    area = moved.sum((1, 2))
    zoom, shift = (area / 100).log() / 2, (moved.sum(1) @ torch.arange(40.0) / area - 19.5) / 20
    assert 0.9 * ZOOM < zoom.max() < 1.1 * ZOOM and 0.9 * ZOOM < -zoom.min() < 1.1 * ZOOM
    assert SHIFT < shift.abs().max() < SHIFT * math.sqrt(2) * math.exp(ZOOM)
