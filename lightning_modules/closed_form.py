"""The bases of the methods that are solved in one go, not trained by steps."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from lightning_modules.checks import require_choice
from lightning_modules.classifiers import Linear, NearestNeighbour
from lightning_modules.method import Domains, Method
from lightning_modules.solution import Solution

FEWEST_A_CLASS = 5


class ClosedForm(Solution, Method):
    """Takes all of its data as one batch, solves on the CPU, and keeps the solution in buffers."""

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.automatic_optimization = False

    def solve(self, domains: Any) -> None:
        raise NotImplementedError

    def batches(self, domains: Any) -> DataLoader:
        domains.check()
        return DataLoader([domains], batch_size=None, collate_fn=lambda whole: whole)  # type: ignore[arg-type]

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch if self.trainer.training else super().transfer_batch_to_device(batch, device, dataloader_idx)

    def training_step(self, domains: Any) -> None:
        if self.trainer.num_training_batches != 1:
            raise ValueError("needs all of its data in one batch, as `batches` gives it")
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            self.solve(domains)
        self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None


class Classifying(ClosedForm):
    """Ends in one of the stock classifiers."""

    distorts: ClassVar[bool] = False  # the rows that it learns from are a shrunken or noisy picture of the target

    def __init__(self, classes: int, classifier: str = "linear") -> None:
        super().__init__(classes)
        require_choice("classifier", classifier, "linear", "nearest")
        self.classifier = (
            Linear(classes, cautious=self.distorts) if classifier == "linear" else NearestNeighbour(classes)
        )

    def forward(self, rows: Tensor) -> Tensor:
        return self.classifier(rows)


class Aligner(Classifying):
    """Maps both domains into one space, and fits the classifier there to the source and any labelled target rows."""

    def align(self, domains: Domains) -> Tensor:
        """Find the maps. Returns the mapped source."""
        raise NotImplementedError

    def embed_source(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def embed_target(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def solve(self, domains: Domains) -> None:
        rows, labels = self.align(domains), domains.source_labels
        if len(domains.target) < FEWEST_A_CLASS * self.classes:
            self.remarks.append(f"under {FEWEST_A_CLASS} target rows a class are too few to align to; see source-only")
        if domains.labelled is not None:
            examples, their_labels = domains.target_examples()
            rows, labels = torch.cat([rows, self.embed_target(examples)]), torch.cat([labels, their_labels])
        self.classifier.fit(rows, labels)

    def forward(self, rows: Tensor) -> Tensor:
        return self.classifier(self.embed_target(rows))

    def embedded(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        return self.embed_source(source), self.embed_target(target)
