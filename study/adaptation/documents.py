"""A folder of text files."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from study.adaptation.domain import Domain, as_texts
from study.datasets.listing import visible
from study.terminal import note, progress

TEXT_SUFFIX = re.compile(r"|\.(txt|text|md|rst|eml|html?|\d+)", re.IGNORECASE)


def documents_below(folder: Path) -> Iterator[Path]:
    for entry in visible(folder):
        if entry.is_dir():
            yield from documents_below(Path(entry.path))
        elif TEXT_SUFFIX.fullmatch(Path(entry.name).suffix):
            yield Path(entry.path)


def read_documents(path: Path, folder: Path, files: list[Path]) -> Domain:
    """Each file's label is the name of the folder that it lies in, if there are two or more such names."""
    top = Path(os.path.commonpath([file.parent for file in files]))
    filed = [file for file in files if file.parent != top]
    labelled = len({file.parent.name for file in filed}) > 1 and len(filed) > len(files) / 2
    if labelled and len(filed) < len(files):
        note(f"{path}: left out what is in no class folder, such as {min(set(files) - set(filed)).name}")
    names = sorted(file.relative_to(folder).as_posix() for file in (filed if labelled else files))
    texts = []
    with progress(f"Reading {path}", len(names)) as update:
        for name in names:
            texts.append(unicodedata.normalize("NFC", (folder / name).read_text("utf-8-sig", errors="replace")))
            update(len(texts))
    labels = [unicodedata.normalize("NFC", name.split("/")[-2]) for name in names] if labelled else None
    return Domain(path, as_texts(texts), labels, names)
