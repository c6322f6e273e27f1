"""What every transfer method is given, and what it promises."""

import inspect
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from lightning_modules.trainer import bare_trainer

Input = Literal["features", "images", "text"]


class Domains(NamedTuple):
    """All that a method may learn from. Labels are class numbers. Those that score the target are never in here."""

    source: Tensor
    source_labels: Tensor
    target: Tensor
    labelled: Tensor | None = None  # further rows of the target's domain, whose labels may be used
    labels: Tensor | None = None

    def check(self) -> None:
        for name, rows in (("source", self.source), ("target", self.target), ("labelled target", self.labelled)):
            if rows is None:
                continue
            if not len(rows):
                raise ValueError(f"the {name} has no rows")
            if rows.shape[1:] != self.source.shape[1:]:
                raise ValueError(f"the {name} has {rows[0].numel()} features, the source {self.source[0].numel()}")
            if not rows.sum().isfinite():
                raise ValueError(f"the {name} holds a NaN or an infinity")

    def target_examples(self) -> tuple[Tensor, Tensor]:
        """The labelled target rows and their labels, for a method that cannot do without."""
        if self.labelled is None or self.labels is None:
            raise ValueError("needs some labelled rows of the target")
        return self.labelled, self.labels


class Method(LightningModule):
    """`Trainer(max_epochs=1).fit(method, method.batches(domains))`, then `method(rows)` scores the target's classes.

    After `classes`, a method takes only settings: plain values with defaults. They and its state dict restore it.
    Input that it cannot work with is a `ValueError`.
    """

    inputs: ClassVar[tuple[Input, ...]] = ("features",)  # what it can learn from, best first
    needs_target_labels: ClassVar[bool] = False
    accelerator: ClassVar[str] = "cpu"

    def __init__(self, classes: int) -> None:
        super().__init__()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a backbone that is given as a module
            self.save_hyperparameters(logger=False)
        self.classes = classes
        self.remarks: list[str] = []  # what the user should know of this fit
        self.tables: dict[str, dict[str, Sequence]] = {}  # what it found on the way, as columns, by title

    @classmethod
    def setting_names(cls) -> set[str]:
        """Those of its constructor and, if that passes on `**settings`, of its base's."""
        names: set[str] = set()
        for base in (base for base in cls.__mro__ if "__init__" in vars(base)):
            arguments = inspect.getfullargspec(vars(base)["__init__"])
            names.update(arguments.args[2:], arguments.kwonlyargs)
            if not arguments.varkw:
                break
        return names

    def batches(self, domains: Any) -> DataLoader:
        """One epoch that holds all of the training."""
        raise NotImplementedError

    def conclude(self) -> None:
        """After training, fill in `remarks` and `tables` from the state, or raise `ValueError` if it is of no use."""

    def embedded(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor] | None:
        """Rows of both domains as the classifier sees them, if the method moves them."""
        return None

    def predict_step(self, batch: Any) -> Tensor:
        """Takes rows, or a `TensorDataset`'s batch with the rows first."""
        return self(batch[0] if isinstance(batch, list | tuple) and isinstance(batch[0], Tensor) else batch)


def fit(method: Method, domains: Any) -> Method:
    """Fit on one device, with no logs, checkpoints or tips. Returns the method, ready to predict."""
    with _quiet(), torch.random.fork_rng(devices=[]):
        bare_trainer(method.accelerator).fit(method, method.batches(domains))
    method.conclude()
    return method.eval().requires_grad_(False)


@contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        logging.disable(before)
