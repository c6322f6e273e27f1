"""The one `Trainer` that everything here is fitted with."""

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment


def bare_trainer(accelerator: str, precision: str = "32", *callbacks: Callback) -> Trainer:
    """For one device, with no logs, checkpoints or progress bar."""
    return Trainer(
        accelerator=accelerator,
        devices=1,
        precision="bf16-mixed" if precision == "bf16" else "32-true",
        max_epochs=1,  # the loader holds every step that is left
        barebones=True,
        callbacks=list(callbacks),
        plugins=[LightningEnvironment()],  # on its own, even inside a SLURM job
    )
