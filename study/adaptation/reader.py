"""Reads tables, arrays, images and texts into domains whose columns agree."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from study.adaptation.documents import documents_below, read_documents
from study.adaptation.domain import Domain, counts_rows
from study.adaptation.layout import Layout, one_spelling
from study.datasets.archives import as_folder
from study.datasets.decode import SUFFIXES as IMAGE_SUFFIXES
from study.datasets.decode import with_one_error
from study.datasets.listing import images_below
from study.datasets.pictures import Pictures, names_pictures, open_pictures
from study.errors import InputError
from study.tables import column_key, read_table
from study.terminal import note

if TYPE_CHECKING:
    from study.image_features import Backbone

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".csv.gz", ".tsv.gz")
ARRAY_SUFFIXES = (".npz", ".mat")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")


@dataclass(kw_only=True)
class Reader:
    """The user's choices, and what the source settled. It is saved with a model, so new data is read the same way."""

    label: str | None = None
    text: str | None = None
    model: str | None = None
    stage: str | None = None
    weights: str | None = None  # a digest of the model's, once images have been read through it
    layout: Layout | None = None
    counters: list[int] = field(default_factory=list)  # the columns of an array that only number its rows
    form: str | None = None

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return replace(cls(**state), layout=state["layout"] and Layout(**state["layout"]))

    @cached_property
    def backbone(self) -> Backbone:
        from study.image_features import Backbone

        assert self.model
        backbone = Backbone.open(self.model)
        if self.weights not in (None, backbone.digest):
            raise InputError(f"{self.model}: no longer has the weights that this model's features were made with")
        self.weights = backbone.digest
        return backbone

    def read(self, sources: Sequence[Path], target: Path, *, labelled: bool = True) -> tuple[list[Domain], Domain]:
        """The sources, in which every row needs a label if `labelled`, and the target."""
        paths = (
            path for path in (*sources, target) if self.text or self.layout or not names_pictures(path, self.label)
        )
        tables = {path: self._table(path) for path in paths if path.name.lower().endswith(TABLE_SUFFIXES)}
        if tables and not self.layout:
            path, table = next(iter(tables.items()))
            self.layout = self._layout(table, path, set(table) - set(tables.get(target, table)))
        wanted = [*((path, tables.get(path), labelled) for path in sources), (target, tables.get(target), False)]
        *taught, unseen = with_one_error(lambda each: self._domain(*each), wanted)
        return taught, unseen

    def _domain(self, path: Path, table: pd.DataFrame | None, labelled: bool) -> Domain:
        if table is not None and self.layout:
            foreign = self.layout.text and self.layout.text not in table  # corpora rarely share their column names
            layout = self._layout(table, path, set()) if foreign else self.layout
            domain = layout.read(table, path, labelled=labelled)
        elif names_pictures(path, self.label):
            domain = self._seen(path, open_pictures(path, self.label))
        else:
            domain = self._arrays(path) if path.suffix.lower() in ARRAY_SUFFIXES else self._folder(path)
        if labelled and "" in (labels := domain.required_labels()):
            raise InputError(f"{path}: item {domain.items[labels.index('')]} has no label")
        form = "text" if domain.is_text else f"{domain.rows.shape[1]} features"
        if form != (self.form or form):
            raise InputError(f"{path}: holds {form}, but the source holds {self.form}")
        self.form = form
        return domain

    def _layout(self, table: pd.DataFrame, path: Path, absent: set[str]) -> Layout:
        label, text = (name if name in table else None for name in (self.label, self.text))
        for option, name, found in (("--label", self.label, label), ("--text", self.text, text)):
            if name and not found and not self.form:
                raise InputError(f"{path}: no column named {name}, as {option} says")
        return Layout.of(table, path, label, text, absent)

    def _table(self, path: Path) -> pd.DataFrame:
        if (table := read_table(path)).empty:
            raise InputError(f"{path}: there are no rows under the header")
        self.label, self.text = (name and _column(table, name) for name in (self.label, self.text))
        return table

    def _arrays(self, path: Path) -> Domain:
        from study.adaptation.arrays import read_arrays

        features = int(self.form.split()[0]) + len(self.counters) if self.form and self.form != "text" else None
        arrays, source_was_images = read_arrays(path, self.label, features), self.weights is not None
        if (not self.form or source_was_images) and (pictures := arrays.pictures()):
            return self._seen(path, pictures)
        domain = arrays.domain()
        if not self.form and not self.layout:
            suspects = (domain.rows[:100] % 1 == 0).all(0) & (domain.rows[0] != domain.rows[-1])
            self.counters = [int(column) for column in suspects.nonzero()[0] if counts_rows(domain.rows[:, column])]
            if self.counters:
                note(f"{path}: not used as features, as they number the rows: columns {self.counters}")
        kept = [column for column in range(domain.rows.shape[1]) if column not in self.counters]
        return replace(domain, rows=domain.rows[:, kept]) if self.counters else domain

    def _folder(self, path: Path) -> Domain:
        if path.is_file() and not path.name.lower().endswith(ARCHIVE_SUFFIXES + IMAGE_SUFFIXES):
            raise InputError(f"{path}: not a kind of file that can be read; give .csv, .tsv, .npz, .mat or a folder")
        if path.is_dir() or path.name.lower().endswith(ARCHIVE_SUFFIXES):
            folder = as_folder(path)
            files = list(documents_below(folder))
            if len(files) > len(list(islice(images_below(folder), len(files)))):
                return read_documents(path, folder, files)
            if not any(images_below(folder)):
                raise InputError(f"{path}: no images or text files in it")
        return self._seen(path, open_pictures(path))

    def _seen(self, path: Path, pictures: Pictures) -> Domain:
        self.model = self.model or ("lenet" if pictures.like_digits else "resnet18")
        features = self.backbone.features(pictures.source, self.stage)
        labels = pictures.labels and one_spelling(pd.Series(pictures.labels, name="label"), path).tolist()
        return Domain(path, features, labels, pictures.items, pictures.source)


def read_pictures(path: Path) -> Pictures:
    """For a network that takes the images themselves."""
    if path.suffix.lower() not in ARRAY_SUFFIXES or names_pictures(path):
        return open_pictures(path)
    from study.adaptation.arrays import read_arrays

    if not (found := read_arrays(path).pictures()):
        raise InputError(f"{path}: holds no square images of pixels, which this model takes")
    return found


def _column(table: pd.DataFrame, name: str) -> str:
    """The table's spelling of a column's name."""
    return next((column for column in table if column == column_key(name)), name)
