"""Deep Domain Confusion. Tzeng, Hoffman, Zhang, Saenko and Darrell 2014, arXiv:1412.3474."""

from torch import Tensor

from lightning_modules.deep import Deep, Layers
from lightning_modules.mmd import linear_mmd2


class DDC(Deep):
    """CE(source) + lambda |mean(source) - mean(target)|^2, on the bottleneck."""

    strength = 0.002  # the paper has 0.25, for features of another scale

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        return self.weight * linear_mmd2(*layers.features.tensor_split([len(labels)]))
