"""A picture of the first-layer filters of base nets."""

from math import ceil, sqrt
from pathlib import Path

import numpy as np

from study.plots.style import WIDTH, page, save, theme

PANELS_PER_ROW = 2


def draw_filters(filters: dict[str, np.ndarray], out: Path, dataset: str) -> None:
    """Write `filters.png` and `.pdf` into `out`, a panel per net. Weights are (count, 1 or 3 channels, k, k)."""
    if not filters:
        return
    mosaics = {name: mosaic(weights) for name, weights in filters.items()}
    columns = min(len(mosaics), PANELS_PER_ROW)
    rows = ceil(len(mosaics) / columns)
    aspect = max(image.shape[0] / image.shape[1] for image in mosaics.values())
    with theme():
        figure = page(0.3 + rows * (0.3 + aspect * WIDTH / columns))
        for position, (name, image) in enumerate(mosaics.items(), start=1):
            axes = figure.add_subplot(rows, columns, position, title=name)
            axes.imshow(image, interpolation="none")
            axes.set_axis_off()
        save(figure, out / "filters", dataset)


def mosaic(weights: np.ndarray) -> np.ndarray:
    """Tile filters into one RGB image, white between them. Zero is mid-grey, and each is scaled to its own peak."""
    count, _, height, width = weights.shape
    columns = min(count, ceil(sqrt(2 * count)))
    columns = next((wider for wider in range(columns, 2 * columns) if count % wider == 0), columns)  # full rows
    image = np.ones((ceil(count / columns) * (height + 1) - 1, columns * (width + 1) - 1, 3))
    for index, kernel in enumerate(weights):
        top, left = index // columns * (height + 1), index % columns * (width + 1)
        peak = np.abs(kernel).max() or 1
        image[top : top + height, left : left + width] = 0.5 + kernel.transpose(1, 2, 0) / (2 * peak)
    return image
