"""Joint Adaptation Networks. Long, Zhu, Wang and Jordan 2017, arXiv:1605.06636."""

from torch import Tensor

from lightning_modules.deep import Deep, Layers, ramp
from lightning_modules.mmd import gaussian_kernel, kernel_mmd2

SCORE_BANDWIDTH = 1.68


class JAN(Deep):
    """CE(source) + lambda MMD^2 under k(features, features') k(scores, scores'), which matches their joint law."""

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        scores = gaussian_kernel(layers.logits.softmax(1), SCORE_BANDWIDTH, widths=[1])
        return self.weight * ramp(progress) * kernel_mmd2(gaussian_kernel(layers.features) * scores, len(labels))
