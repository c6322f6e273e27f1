"""The base of the methods that train against a network which guesses each row's domain."""

from dataclasses import replace

from torch import Tensor, nn
from torch.nn import functional as F

from lightning_modules.deep import Deep
from lightning_modules.solver import Solver

WIDTH = 256
RATE = 5.0  # as a multiple of the features', which must not outrun their judge


class Adversarial(Deep):
    """`discriminator` gives the logit of being from the source."""

    @property
    def judged_width(self) -> int:
        return self.head.in_features

    def add_parts(self) -> None:
        """It must be made last, as the solver gives the last part a rate of its own."""
        hidden = nn.Linear(self.judged_width, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        self.discriminator = nn.Sequential(*hidden, nn.Linear(WIDTH, 1))

    def new_solver(self) -> Solver:
        """With less momentum than usual, or the two sides would circle each other."""
        return replace(super().new_solver(), momentum=0.5, head_rate=RATE)


def domain_loss(logits: Tensor, sources: int) -> Tensor:
    """Binary cross-entropy, averaged within each domain and then across the two. The source's rows come first."""
    return (F.softplus(-logits[:sources].float()).mean() + F.softplus(logits[sources:].float()).mean()) / 2
