"""The paper's names. Every recipient trains on task B; they differ in their donor, and in whether its stages move."""

from copy import copy
from itertools import islice
from typing import ClassVar

from pytorch_lightning import Trainer
from torch import nn

from lightning_modules.layerwise.transfer import Architecture, LayerTransfer
from lightning_modules.networks.layers import running_norms
from lightning_modules.randomness import stream
from lightning_modules.solver import Solver

CALIBRATION_BATCHES = 16


class Base(LayerTransfer):
    """Nothing is copied and every stage learns."""

    def __init__(self, architecture: Architecture, classes: int, solver: Solver, *, seed: int | str = 0) -> None:
        super().__init__(architecture, classes, solver, seed=seed)


class BaseA(Base):
    """The base network of task A: the donor of AnB and AnB+."""


class BaseB(Base):
    """The base network of task B: the reference accuracy, and the donor of BnB and BnB+."""


class Recipient(LayerTransfer):
    """The first `n` stages come from `donor`."""

    freezes: ClassVar[bool]

    def __init__(
        self,
        architecture: Architecture,
        classes: int,
        solver: Solver,
        *,
        donor: LayerTransfer | nn.Sequential,
        n: int,
        seed: int | str = 0,
    ) -> None:
        super().__init__(architecture, classes, solver, donor=donor, n=n, frozen=self.freezes, seed=seed)


class BnB(Recipient):
    """BaseB's stages, frozen: the cost of cutting the network at n."""

    freezes = True


class BnBPlus(Recipient):
    """BaseB's stages, fine-tuned: the control for AnB+, with the same total training."""

    freezes = False


class AnB(Recipient):
    """BaseA's stages, frozen: the cost of the cut, plus that of A's specificity."""

    freezes = True


class AnBPlus(Recipient):
    """BaseA's stages, fine-tuned: what transfer adds."""

    freezes = False


class RandomWeights(LayerTransfer):
    """Untrained stages, frozen: the floor. For one seed, every n cuts the same untrained network."""

    def __init__(
        self, architecture: Architecture, classes: int, solver: Solver, *, n: int, seed: int | str = 0
    ) -> None:
        with stream("untrained", seed):
            donor = architecture(classes)
        super().__init__(architecture, classes, solver, donor=donor, n=n, frozen=True, seed=seed)

    def on_train_start(self) -> None:
        super().on_train_start()
        self.calibrate(self.trainer)

    def calibrate(self, trainer: Trainer) -> None:
        """Estimate the frozen normalisation's statistics, once, on the first training batches.

        Without them the stages' output vanishes, and the floor is an artefact.
        """
        momenta = {norm: norm.momentum for norm in running_norms(self.frozen_stages) if not norm.num_batches_tracked}
        if not momenta:
            return
        loader = copy(trainer.train_dataloader)
        assert loader is not None
        loader.num_workers = 0  # persistent workers would share their one iterator with the Trainer's
        for norm in momenta:
            norm.train().momentum = None  # a plain mean over the batches
        with trainer.precision_plugin.train_step_context():
            for step, batch in enumerate(islice(loader, CALIBRATION_BATCHES)):
                images, _ = trainer.strategy.batch_to_device(batch)
                with self.frozen_draws(step):
                    self.frozen_features(images)
        for norm, momentum in momenta.items():
            norm.eval().momentum = momentum
