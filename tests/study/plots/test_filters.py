import numpy as np
import pytest
from matplotlib.figure import Figure

from study.plots.filters import draw_filters, mosaic


def test_each_filter_is_scaled_to_its_own_peak_around_grey():
    weights = np.zeros((3, 3, 2, 2))
    weights[0, 0, 0, 1] = 0.01
    weights[1, 2, 1, 0] = -50
    image = mosaic(weights)
    assert image.shape == (2, 8, 3)
    assert image[0, 1].tolist() == [1, 0.5, 0.5]
    assert image[1, 3].tolist() == [0.5, 0.5, 0]
    assert (image[:, 6:] == 0.5).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_the_picture_is_saved_under_the_samples_notice(tmp_path, monkeypatch, channels):
    titles, savefig = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda self, *a, **k: (titles.append(self.get_suptitle()), savefig(self, *a, **k))
    )
    weights = np.random.default_rng(0).normal(size=(7, channels, 5, 5))
    draw_filters({"A": weights, "B": -weights, r"$\bad$": weights}, tmp_path, "sample")
    assert (tmp_path / "filters.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "filters.pdf").read_bytes().startswith(b"%PDF")
    assert ["not ImageNet" in title for title in titles] == [True, True]
