"""The one `Trainer` that everything here is fitted with."""

from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from lightning_modules.emulation import EmulatedBfloat16
from lightning_modules.processor import cpu_has_bfloat16


def bare_trainer(accelerator: str, precision: str = "32", *callbacks: Callback) -> Trainer:
    """For one device, with no logs, checkpoints or progress bar."""
    plugins: list[Any] = [LightningEnvironment()]  # on its own, even inside a SLURM job
    if emulated := precision == "bf16" and accelerator == "cpu" and not cpu_has_bfloat16():
        plugins.append(EmulatedBfloat16())
    return Trainer(
        accelerator=accelerator,
        devices=1,
        precision=None if emulated else "bf16-mixed" if precision == "bf16" else "32-true",
        max_epochs=1,  # the loader holds every step that is left
        barebones=True,
        callbacks=list(callbacks),
        plugins=plugins,
    )
