"""Domain-Adversarial Neural Networks. Ganin et al. 2016, arXiv:1505.07818."""

from torch import Tensor

from lightning_modules.adversarial.discriminator import Adversarial, domain_loss
from lightning_modules.deep import Layers, ramp


def reverse_gradient(features: Tensor, factor: float) -> Tensor:
    """The identity going forward. Going back, it multiplies the gradient by `-factor`."""
    return features.detach() - factor * (features - features.detach())


class DANN(Adversarial):
    """CE(source) + BCE(D(R(z)), domain). The reversal R carries lambda, so D always learns at the full rate."""

    strength, precise = 0.1, False

    def alignment(self, layers: Layers, labels: Tensor, progress: float) -> Tensor:
        features = reverse_gradient(layers.features, self.weight * ramp(progress))
        return domain_loss(self.discriminator(features), len(labels))
