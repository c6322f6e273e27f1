"""What each column of a user's table is for. It is decided on the source, and other files must match it by name."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from study.adaptation.domain import FEWEST_COUNTED_ROWS, Domain, as_texts, counts_rows, respelled
from study.errors import InputError
from study.tables import BLANK_GROUPERS, ID_NAME, LABEL_NAMES, numbers, reject
from study.terminal import note

POSSIBLE_LABEL_NAMES = ("target", "category", "y")
NUMBER = rf"[+-]?(?:\d{{1,3}}(?:[{BLANK_GROUPERS}]\d{{3}})+(?:[.,]\d+)?|[\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?)"
NO_LABEL = ("", "nan", "#n/a", "?")
MISSING = (*NO_LABEL, "na", "n/a", "null")  # among words, these may be classes
REMEDY = "fill it in, or remove the row"
MOST_CATEGORIES = 100
LONGEST_CODE = 2
SAMPLED_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class Layout:
    label: str | None
    text: str | None
    numeric: list[str]
    categories: dict[str, list[str]]  # each becomes a column of 0 or 1 for every value
    ids: list[str]
    unused: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame, path: Path, label: str | None, text: str | None, absent: Collection[str]) -> Self:
        """`label` and `text` are the user's choices. `absent` are the columns that the target lacks."""
        if _is_data(table.columns) and not (label or table.columns.isin(LABEL_NAMES).any()):
            raise InputError(f"{path}: the first row holds numbers; add a row above it that names the columns")
        label = label or _label(table.drop(columns=text or []), path, absent)
        rest = table.drop(columns=label or [])
        roles = {name: _role(name, rest[name]) for name in rest}
        if label:
            roles |= dict.fromkeys(_copies(table[label], rest), "the labels over again")

        def having(*wanted: str) -> list[str]:
            return [name for name, role in roles.items() if role in wanted]

        prose = having("prose")
        if not text and ("text" in prose or (prose and not having("number"))):
            text = "text" if "text" in prose else max(prose, key=lambda name: rest[name].str.len().sum())
            headless = label in set(table[label].str.lower()) if label else len(table.columns) == 1
            if headless and text.count("_") >= 2:
                raise InputError(f"{path}: the first row seems to hold a text; add a header, or name it with --text")
        numeric, categorical = ([], []) if text else (having("number", "serial"), having("category"))
        if unused := [name for name in rest if name not in {text, *numeric, *categorical}]:
            note(f"{path}: not used as features: {', '.join(f'{name} ({roles[name]})' for name in unused)}")
        if not text and having("serial"):
            note(f"{path}: used as features, though like ids they never repeat: {', '.join(having('serial'))}")
        if not (text or numeric or categorical):
            raise InputError(f"{path}: no column holds features")
        categories = {name: sorted(set(one_spelling(rest[name], path))) for name in categorical}
        return cls(label=label, text=text, numeric=numeric, categories=categories, ids=having("id"), unused=unused)

    def read(self, table: pd.DataFrame, path: Path, *, labelled: bool) -> Domain:
        """If `labelled`, no row may lack its label."""
        features = [self.text] if self.text else [*self.numeric, *self.categories]
        if missing := [name for name in features if name not in table]:
            raise InputError(f"{path}: the header has no column {', '.join(missing)}, which the source has")
        label = next((name for name in (self.label, *LABEL_NAMES) if name in table and name not in features), None)
        extra = [name for name in table if name not in {label, *features, *self.unused}]
        if extra:
            note(f"{path}: not used, as the source has no such column: {', '.join(extra)}")
        worded = table[[self.text] if self.text else list(self.categories)]
        reject(worded, worded.eq(""), path, f"is not allowed here; {REMEDY}")
        labels = one_spelling(_labels(table[label]), path) if label else None
        if labels is not None and labelled:
            reject(table[[label]], labels.eq(""), path, f"is not a label; {REMEDY}")

        ids = (name for name in (*self.ids, *extra) if name in table and table[name].is_unique)
        names = next((table[name].tolist() for name in ids if _role(name, table[name]) == "id"), None)
        rows = as_texts(table[self.text].tolist()) if self.text else self._features(table, path)
        return Domain(path, rows, None if labels is None else labels.tolist(), names)

    def _features(self, table: pd.DataFrame, path: Path) -> np.ndarray:
        cells = table[self.numeric]
        values = numbers(cells, path)
        reject(cells, ~(values.abs() < 1e30), path, f"is not a usable number; {REMEDY}")
        marks = [
            np.array(respelled(table[name].tolist(), known))[:, None] == np.array(known)
            for name, known in self.categories.items()
        ]
        for name, marked in zip(self.categories, marks, strict=True):
            for row in table.index[~marked.any(1)][:1]:
                note(f"{path}, row {row}, column {name}: the source never has {table.at[row, name]!r}")
        return np.hstack([values.to_numpy(), *marks], dtype=np.float32)


def _label(table: pd.DataFrame, path: Path, absent: Collection[str]) -> str | None:
    """By its name; else the one column of few values that the target lacks, that has a likely name, or is words.

    Words amid the table, beside other columns of few values, are as likely to be a feature.
    """
    if named := [name for name in table if name in LABEL_NAMES]:
        if len(named) > 1:
            raise InputError(f"{path}: the labels could be in {' or '.join(named)}; choose with --label")
        return named[0]
    few = [name for name in table if _has_classes(table[name])]
    words = [name for name in few if not _is_numeric(table[name])]
    columns = [name for name in table if not re.fullmatch(ID_NAME, name)]
    if len(words) == 1 < len(few) and words[0] in columns[1:-1]:
        words = []
    for clue in (absent, POSSIBLE_LABEL_NAMES, words):
        if len(found := [name for name in few if name in clue]) == 1:
            note(f"{path}: taking the labels from column {found[0]}; name another with --label")
            return found[0]
    return None


def _copies(labels: pd.Series, others: pd.DataFrame) -> list[str]:
    """The columns that are the labels in another spelling. As features, they would give the target's labels away."""
    numbered, classes = pd.factorize(labels)
    if not 1 < len(classes) <= len(labels) / FEWEST_COUNTED_ROWS:
        return []
    suspects = (name for name in others if others[name].head(SAMPLED_ROWS).nunique() <= len(classes))
    return [name for name in suspects if (pd.factorize(others[name])[0] == numbered).all()]


def _labels(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.lower().isin(MISSING if _is_numeric(cells) else NO_LABEL), "")


def one_spelling(cells: pd.Series, path: Path) -> pd.Series:
    """Words that differ only in letter case, as the commonest of them. Short codes, such as `Aa`, keep theirs."""
    commonest: dict[str, str] = {}
    words = [word for word in cells.value_counts().index if len(word) > LONGEST_CODE or word.lower() == "no"]
    changes = {word: usual for word in words if (usual := commonest.setdefault(word.casefold(), word)) != word}
    if changes:
        pairs = ", ".join(f"{word} as {usual}" for word, usual in islice(changes.items(), 5))
        note(f"{path}, column {cells.name}: letter case is ignored, so it reads {pairs}")
    return cells.replace(changes)


def _has_classes(cells: pd.Series) -> bool:
    fractions = cells.head(SAMPLED_ROWS).str.fullmatch(r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE][+-]?\d+)?")
    return not fractions.any() and 1 < cells.nunique() <= max(len(cells) / 2, 2)


def _role(name: str, cells: pd.Series) -> str:
    if re.fullmatch(ID_NAME, name):
        return "id"
    if _is_numeric(cells):
        whole = cells.iat[0].isdecimal() and cells.str.fullmatch(r"\d{1,15}").all()
        if not (whole and cells.is_unique and len(cells) >= FEWEST_COUNTED_ROWS):
            return "number"
        return "id" if name.endswith("id") or counts_rows(cells.to_numpy(np.int64)) else "serial"
    distinct = cells.nunique()
    if name == "text" or (cells.head(SAMPLED_ROWS).str.count(r"\s").mean() >= 2 and distinct > len(cells) / 2):
        return "prose"
    if distinct == len(cells):
        return "id"
    return "category" if distinct <= MOST_CATEGORIES else "too many values"


def _is_numeric(cells: pd.Series) -> bool:
    """Mostly numbers, so that a stray word among them is reported, and does not make the column a category."""
    cells = cells.head(SAMPLED_ROWS)
    filled = cells[~cells.str.lower().isin(MISSING)]
    return filled.empty or filled.str.fullmatch(NUMBER).mean() > 0.5


def _is_data(header: pd.Index) -> bool:
    return bool(header.str.fullmatch(NUMBER).mean() > 0.5 and not header.str.fullmatch(r"\d+|.*[a-df-z].*").all())
