"""A fitted method with its preprocessing: what `adapt` saves, and `predict` applies."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import loky
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lightning_modules.method import Method
from lightning_modules.registry import method_class, method_names
from study.adaptation.domain import Domain
from study.adaptation.encoding import Encoder, restore_encoder
from study.adaptation.reader import Reader, read_pictures
from study.datasets.views import View
from study.errors import InputError
from study.labelling import labelled

ROWS_AT_A_TIME = 8192


@dataclass(frozen=True)
class Adapted:
    name: str
    method: Method
    classes: list[str]
    reader: Reader
    encoder: Encoder | View | None  # a view for a network that takes images

    def content(self) -> dict[str, Any]:
        return {
            "kind": "adapted",
            "method": self.name,
            "settings": dict(self.method.hparams),
            "state": dict(self.method.state_dict()),
            "classes": self.classes,
            "reader": self.reader.state(),
            "encoder": self.encoder._asdict() if isinstance(self.encoder, Encoder) else None,
            "view": asdict(self.encoder) if isinstance(self.encoder, View) else None,
        }

    @classmethod
    def restore(cls, content: dict[str, Any]) -> Self:
        if (name := content["method"]) not in method_names():
            raise InputError(f"the model's method, {name}, comes from a package that is not installed")
        method = method_class(name)(**content["settings"])
        method.load_state_dict(content["state"])
        view = content.get("view")
        encoder = View(**view) if view else content["encoder"] and restore_encoder(content["encoder"])
        return cls(name, method.eval(), content["classes"], Reader.restore(content["reader"]), encoder)

    def predictions(self, domain: Domain) -> pd.DataFrame:
        return labelled(domain.items, self._scores(domain).numpy(), self.classes)

    @torch.no_grad()
    def _scores(self, domain: Domain) -> Tensor:
        if isinstance(self.encoder, View):
            from study.inference import outputs

            assert domain.images
            return outputs(self.method, domain.images, self.encoder, loky.cpu_count())
        chunks = (domain.rows[start : start + ROWS_AT_A_TIME] for start in range(0, len(domain.rows), ROWS_AT_A_TIME))
        return torch.cat([self.method(self.encoder(rows) if self.encoder else rows.tolist()) for rows in chunks])


def predict(model: dict[str, Any], source: Path) -> pd.DataFrame:
    """The predictions of a saved model for new data of the target's domain."""
    adapted = Adapted.restore(model)
    if isinstance(adapted.encoder, View):  # it needs no features, nor the published weights that would make them
        pictures = read_pictures(source)
        rows = np.empty((len(pictures.source.items), 0))
        return adapted.predictions(Domain(source, rows, names=pictures.items, images=pictures.source))
    return adapted.predictions(adapted.reader.read([], source)[1])
