import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from study.datasets.augment import Draw, prepare


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    count=st.integers(1, 6),
    size=st.integers(1, 6),
    margin=st.integers(0, 4),
    channels=st.sampled_from([1, 3]),
    mean_image=st.booleans(),
    seed=st.integers(0, 99),
)
def test_a_batch_equals_its_images_done_one_by_one(count, size, margin, channels, mean_image, seed):
    torch.manual_seed(seed)
    side = size + margin
    pixels = torch.randint(256, (count, side, side, channels), dtype=torch.uint8)
    corners, mirror = torch.randint(margin + 1, (count, 2)), torch.arange(count) < seed % (count + 1)
    mean = 255 * torch.rand((side, side, channels) if mean_image else (channels,))
    std, untouched = 1 + torch.rand(channels), pixels.clone()

    batch = prepare(Draw(pixels, torch.zeros(count), corners, int(mirror.sum())), size, mean, std)

    for got, image, (top, left), flip in zip(batch, pixels, corners, mirror, strict=True):
        expected = ((image - mean) / std)[top : top + size, left : left + size].permute(2, 0, 1)
        torch.testing.assert_close(got, expected.flip(2) if flip else expected)
    assert batch.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(pixels, untouched)
