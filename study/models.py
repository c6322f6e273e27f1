"""Files of tensors: the store's, and the models that `sweep` and `adapt` leave for `predict`.

Each is a dictionary of tensors and plain values, saved by torch with its `format`. A model also has a `kind`.
"""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from study.errors import InputError
from study.files import replacing

FORMAT = 1


def save(path: Path, content: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch would turn a full disk into a RuntimeError about file positions
    torch.save({"format": FORMAT} | content, buffer)
    with replacing(path) as draft:
        draft.write_bytes(buffer.getbuffer())


def read_tensors(path: Path) -> Any:
    """What a torch file holds, if that is only tensors and plain values. Nothing in it is executed."""
    with path.open("rb") as file:
        try:
            return torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise InputError(f"{path}: holds more than tensors and plain values, so it was not opened") from None
        except Exception:  # torch's reader fails in many ways on other files
            raise InputError(f"{path}: is cut short, or is not a file that torch saved") from None


def load(path: Path) -> dict[str, Any]:
    """What `save` wrote."""
    return readable(read_tensors(path), path)


def readable(content: Any, path: Path) -> dict[str, Any]:
    """`content`, if it is in a format that this release knows."""
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path}: is not a file that transferability wrote")
    if content["format"] > FORMAT:
        raise InputError(f"{path}: written by a newer release of transferability; upgrade to read it")
    return content
