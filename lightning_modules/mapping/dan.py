"""Deep Adaptation Networks. Long, Cao, Wang and Jordan 2015, arXiv:1502.02791."""

from torch import Tensor

from lightning_modules.deep import Deep, Layers, ramp
from lightning_modules.mmd import mmd2


class DAN(Deep):
    """CE(source) + lambda sum_l MMD^2(source_l, target_l), over the task's own layers: the bottleneck and the logits.

    The five Gaussian kernels have equal weights, where the paper learns them.
    """

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        features, logits = (mmd2(*layer.tensor_split([len(labels)])) for layer in (layers.features, layers.logits))
        return self.weight * ramp(progress) * (features + logits)
