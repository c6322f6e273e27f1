"""Models by name, their published weights and views, and weights from a user's file."""

import difflib
import logging
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision import models as torchvision_models

from lightning_modules.networks.zoo import untrained
from study.datasets.views import View
from study.errors import InputError
from study.models import read_tensors
from study.terminal import clock_hidden

Weights = dict[str, Tensor]

CONTAINERS = ("state_dict", "model_state_dict", "model", "weights")  # where training scripts put the weights
AUXILIARY = re.compile(r"aux(logits|\d)\.", re.IGNORECASE)  # Inception's extra heads, which are not built here
RENAMED = {  # the keys of torchvision's DenseNet and ViT files are older than its models
    r"(denselayer\d+\.(?:norm|conv))\.(\d)": r"\1\2",
    r"(encoder_layer_\d+\.mlp)\.linear_1": r"\1.0",
    r"(encoder_layer_\d+\.mlp)\.linear_2": r"\1.3",
}


def full_name(name: str) -> str:
    """`library/architecture.tag`. A bare name is timm's if timm has it, and gets its default weights' tag."""
    library, _, short = name.strip().lower().rpartition("/")
    architecture, _, tag = short.partition(".")
    known = {"timm": timm.list_models(), "torchvision": torchvision_models.list_models(torchvision_models)}
    for candidate, architectures in known.items():
        if library in ("", candidate) and architecture in architectures:
            tags = _tags(candidate, architecture)
            if tag and tag not in tags:
                raise InputError(f"--model {name}: no such weights; it has {', '.join(tags) or 'none'}")
            return ".".join([f"{candidate}/{architecture}", *([tag] if tag else tags[:1])])
    near = difflib.get_close_matches(architecture, {*known["timm"], *known["torchvision"]}, n=4)
    hint = f"; did you mean {', '.join(near)}?" if near else ""
    raise InputError(f"--model {name}: {library or 'timm or torchvision'} has no such model{hint}")


def view_of(model: str | nn.Module) -> View:
    """That of the named weights, or of a module that timm made. For any other module, ImageNet's usual one."""
    if isinstance(model, str) and model.startswith("torchvision/"):
        shown = _torchvision_weights(model).transforms()
        size, resize, interpolation = shown.crop_size[0], shown.resize_size[0], shown.interpolation.value
        return View(size=size, resize=resize, interpolation=interpolation, mean=(*shown.mean,), std=(*shown.std,))
    if isinstance(model, str):
        published = timm.get_pretrained_cfg(model.removeprefix("timm/"))
        config = published.to_dict() if published else None
    else:
        config = getattr(model, "pretrained_cfg", None)
    if not config:
        return View()
    size = config["input_size"][-1]
    resize = max(int(size / config["crop_pct"]), size)
    shared = {key: config[key] for key in ("interpolation", "mean", "std")}
    return View(size=size, resize=resize, squash=config.get("crop_mode") == "squash", **shared)


@clock_hidden()
def pretrained(name: str, remedy: str = "give a copy with --weights FILE") -> nn.Module:
    """The model with its published weights before the head, from the library's own cache or else downloaded."""
    library, _, short = name.partition("/")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        if library == "timm":
            return timm.create_model(short, pretrained=True, num_classes=2)  # some weights come with no head
        weights = _torchvision_weights(name).get_state_dict(progress=True, check_hash=True, weights_only=True)
    except Exception as error:  # the libraries' downloaders raise many kinds
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(f"--model {name}: cannot get its weights ({cause}); {remedy}") from None
    model = untrained(name, 1000)
    load_into(model, weights, name)
    return model


def read_weights(path: Path) -> Weights:
    """The tensors of a torch, safetensors or `.npz` file. Nothing in it is executed."""
    content: Any
    try:
        if path.suffix.lower() == ".safetensors":
            content = load_file(path)
        elif path.suffix.lower() == ".npz":
            with np.load(path, allow_pickle=False) as arrays:
                content = {key: torch.from_numpy(array) for key, array in arrays.items()}
        else:
            content = read_tensors(path)
    except SafetensorError, ValueError, TypeError, EOFError, zipfile.BadZipFile:
        raise InputError(f"{path}: is damaged, or holds more than arrays of numbers") from None
    while isinstance(content, Mapping) and (inner := [k for k in CONTAINERS if isinstance(content.get(k), Mapping)]):
        content = content[inner[0]]
    weights = {k: v for k, v in content.items() if isinstance(v, Tensor)} if isinstance(content, Mapping) else {}
    if not weights:
        raise InputError(f"{path}: holds no named tensors")
    return weights


def load_into(model: nn.Module, weights: Weights, origin: Path | str, head: str | None = None) -> None:
    """Load every tensor outside `head`, whatever prefix the keys share, or name the first that does not fit."""

    def in_body(key: str) -> bool:
        counter = key.endswith("num_batches_tracked")  # older files have none
        return not (counter or AUXILIARY.match(key) or (head and key.startswith(f"{head}.")))

    for former, present in RENAMED.items():
        weights = {re.sub(former, present, key): value for key, value in weights.items()}
    wanted = {key: tensor for key, tensor in model.state_dict().items() if in_body(key)}
    first = next(iter(wanted))
    prefix = min((key.removesuffix(first) for key in weights if f".{key}".endswith(f".{first}")), key=len, default="")
    found = {key.removeprefix(prefix): tensor for key, tensor in weights.items() if key.startswith(prefix)}
    for key in filter(in_body, wanted | found):
        if key not in found or key not in wanted:
            fault = f"it lacks {key}" if key in wanted else f"the model has no {key}"
        elif found[key].shape != wanted[key].shape:
            fault = f"its {key} is {tuple(found[key].shape)}, not {tuple(wanted[key].shape)}"
        else:
            continue
        raise InputError(f"{origin}: these are not this model's weights: {fault}")
    model.load_state_dict({key: found[key] for key in wanted}, strict=False)


def _tags(library: str, architecture: str) -> list[str]:
    """The names of an architecture's published weights, the default first."""
    if library == "timm":
        names = [name.partition(".")[2] for name in timm.list_pretrained(f"{architecture}.*")]
        default = getattr(timm.get_pretrained_cfg(architecture), "tag", None)
    else:
        choices = torchvision_models.get_model_weights(architecture)
        names, default = [weights.name.lower() for weights in choices], choices["DEFAULT"].name.lower()
    return sorted(names, key=lambda name: name != default)


def _torchvision_weights(name: str) -> Any:
    architecture, _, tag = name.removeprefix("torchvision/").partition(".")
    return torchvision_models.get_model_weights(architecture)[tag.upper()]
