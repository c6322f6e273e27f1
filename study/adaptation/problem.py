"""The user's domains, as each kind of method takes them. The labels that score the target stay out of its reach."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from lightning_modules.deep import Deep
from lightning_modules.method import Domains, Method
from lightning_modules.yardsticks import TargetOnly
from study.adaptation.domain import Domain, in_order, respelled
from study.adaptation.encoding import Encoder, encoder_for, in_range_of
from study.errors import InputError
from study.terminal import note

if TYPE_CHECKING:
    from lightning_modules.source_free.ssftl import TextTask

FEW_CLASSES = 20


class Given(NamedTuple):
    """One kind of input: what a method is fitted to, and what turns the target's rows into what it predicts from."""

    data: Any
    encoder: Encoder | None


class Problem:
    def __init__(
        self,
        sources: Sequence[Domain],
        unseen: Domain,
        labelled: Domain | None,
        classes: Sequence[str] | None = None,
        tags: Path | None = None,
        label_tags: Path | None = None,
    ) -> None:
        self.sources, self.unseen, self.labelled = sources, unseen, labelled
        self.target, self.tags, self.label_tags = unseen.rows, tags, label_tags
        self.source_labels: list[str] = []
        for source in sources:
            self.source_labels += respelled(source.required_labels(), in_order(self.source_labels))
        examples = labelled.required_labels() if labelled else []
        known = in_order(self.source_labels)
        if len(known) > max(len(self.source_labels) / 2, FEW_CLASSES):
            raise InputError(f"{sources[0].path}: its {len(known):,} labels hardly repeat, so they are not classes")
        self.classes = list(classes or in_order([*known, *respelled(examples, known)]))
        if len(self.classes) < 2:
            raise InputError(f"{sources[0].path}: every row is labelled {self.classes[0]}; it needs two classes")
        self.examples, self.example_labels = labelled.rows if labelled else self.target[:0], self.numbered(examples)
        if labelled and (self.example_labels < 0).any():
            raise InputError(f"{labelled.path}: {examples[int(self.example_labels.argmin())]} is not one of --classes")
        self.shared = self.numbered(self.source_labels) >= 0  # the source's rows of the target's classes

    def obstacle(self, method: type[Method]) -> str | None:
        """Why the method does not apply, if it does not."""
        if method.needs_target_labels and not len(self.examples):
            return "needs --target-labelled"
        if "features" in method.inputs:
            lacking = set(self.classes) - set(respelled(self.source_labels, self.classes))
            if self.shared.any() or issubclass(method, TargetOnly):
                lacking -= {self.classes[label] for label in self.example_labels}
            return f"needs source rows of {', '.join(in_order(list(lacking)))}" if lacking else None
        if "text" not in method.inputs or not self.sources[0].is_text:
            return f"needs {' or '.join(method.inputs)}"
        return None if self.tags else "needs --tags and --classes"

    def trains_on_images(self, method: Method) -> bool:
        """A deep method does, unless it is given a backbone for the features."""
        domains = (*self.sources, self.unseen, *filter(None, [self.labelled]))
        return isinstance(method, Deep) and method.hparams["backbone"] == "auto" and all(d.images for d in domains)

    def given(self, method: type[Method]) -> Given:
        return self.features if "features" in method.inputs else Given(self.text_task, None)

    @property
    def source_rows(self) -> dict[str, np.ndarray]:
        """The file and the item of each source row that the methods are given, as columns."""
        files = np.repeat([str(source.path) for source in self.sources], [len(source.rows) for source in self.sources])
        items = np.array([item for source in self.sources for item in source.items], object)
        return {"source": files[self.shared], "item": items[self.shared]}

    @cached_property
    def features(self) -> Given:
        parts = [in_range_of(source.rows, self.target) for source in self.sources]
        if any(part is not source.rows for part, source in zip(parts, self.sources, strict=True)):
            note("The source and the target look like pixels of different ranges, so the source gets the target's")
        source, labels = parts[0] if len(parts) == 1 else np.concatenate(parts), self.numbered(self.source_labels)
        if not self.shared.any():  # only target-only applies
            source, labels = self.examples, self.example_labels
        elif not self.shared.all():
            source, labels = source[self.shared], labels[self.shared]
        encode = encoder_for(source, self.target)
        domains = Domains(encode(source), torch.from_numpy(labels), encode(self.target))
        if len(self.examples):
            examples = encode(in_range_of(self.examples, self.target))
            domains = domains._replace(labelled=examples, labels=torch.from_numpy(self.example_labels))
        return Given(domains, encode)

    @cached_property
    def text_task(self) -> TextTask:
        from lightning_modules.source_free.ssftl import TextTask
        from study.adaptation.tagging import open_bank, read_prototypes

        assert self.tags
        source_classes = sorted(set(self.source_labels))
        places = read_prototypes([*source_classes, *self.classes], self.tags, self.label_tags)
        bank = open_bank([text for source in self.sources for text in source.rows], self.source_labels)
        source_places, target_places = np.split(places, [len(source_classes)])
        examples = self.examples.tolist(), self.example_labels.tolist()
        return TextTask(bank, source_places, self.classes, target_places, self.target.tolist(), *examples)

    def numbered(self, labels: Sequence[str]) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.classes)}
        return np.array([numbers.get(label, -1) for label in respelled(labels, self.classes)], np.int64)
