"""What SSFTL borrows: the bank of source classifiers, kept in the cache folder, and the tags that relate classes."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from lightning_modules.source_free.bank import Bank
from lightning_modules.source_free.tags import TagSpace
from study import models
from study.adaptation.reader import ARCHIVE_SUFFIXES, TABLE_SUFFIXES
from study.datasets.archives import as_folder
from study.errors import InputError
from study.locations import cache_folder
from study.tables import read_table
from study.terminal import note

BANK_VERSION = 2


def open_bank(texts: Sequence[str], labels: Sequence[str]) -> Bank:
    """Trained once for each set of labelled texts. A damaged copy is trained again."""
    digest = hashlib.sha256(json.dumps([BANK_VERSION, list(texts), list(labels)]).encode()).hexdigest()
    path = cache_folder() / "banks" / digest[:16]
    try:
        return Bank(**models.load(path)["bank"])
    except FileNotFoundError, InputError:
        note(f"Training the source classifiers on {len(texts):,} texts, once")
    try:
        bank = Bank.train(texts, labels)
    except ValueError as error:
        raise InputError(f"--source: {error}") from None
    models.save(path, {"kind": "bank", "bank": bank._asdict()})
    return bank


def read_prototypes(classes: Sequence[str], tags: Path, label_tags: Path | None) -> np.ndarray:
    """Each class's place in the space of the tags."""
    space, tags_of = read_tag_space(tags), read_label_tags(label_tags) if label_tags else {}
    try:
        return space.prototypes(classes, tags_of)
    except ValueError as error:
        raise InputError(f"{tags}: {error}; give their tags with --label-tags") from None


def read_tag_space(path: Path) -> TagSpace:
    """From a table of `item,tag`, or from Wiki10+'s XML, bare or in its archive."""
    name = path.name.lower()
    if path.is_dir() or (name.endswith(ARCHIVE_SUFFIXES) and not name.endswith(TABLE_SUFFIXES)):
        if not (found := sorted(as_folder(path).rglob("[!.]*.xml"))):
            raise InputError(f"{path}: no XML file of tags in it")
        path = found[0]
    try:
        return TagSpace.of(_xml_items(path) if path.suffix.lower() == ".xml" else _table_items(path))
    except (ValueError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: {error}") from None


def read_label_tags(path: Path) -> dict[str, list[str]]:
    """From a table of `label,tag` or `label,tags`. A label may have many rows, and a cell many tags."""
    table = read_table(path, required=["label"])
    if not (column := next((name for name in ("tag", "tags") if name in table), None)):
        raise InputError(f"{path}: no column named tag")
    cells = table.groupby("label")[column].agg(",".join)
    return {str(label): [tag.strip() for tag in re.split("[,;]", tags)] for label, tags in cells.items()}


def _table_items(path: Path) -> list[list[str]]:
    table = read_table(path, required=["item", "tag"])
    return table[table["item"].ne("") & table["tag"].ne("")].groupby("item")["tag"].agg(list).tolist()


def _xml_items(path: Path) -> list[list[str]]:
    items = []
    for _, element in ElementTree.iterparse(path):
        if element.tag == "article":
            items.append([name.text for name in element.iterfind("tags/tag/name") if name.text])
            element.clear()
    return items
