"""The command line of `adapt` and `rank-sources`: arguments only."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lightning_modules.registry import OURS
from study.adaptation import commands
from study.display import say, show
from study.errors import InputError

FORMS = "CSV, TSV, .npz, .mat, a list of images, or a folder of images or texts"

Target = Annotated[Path, Option(metavar="PATH", help="The data to predict. Any labels in it only score the result.")]
Label = Annotated[str | None, Option(metavar="NAME", help="The column or array of labels. Default: find it.")]
Text = Annotated[str | None, Option(metavar="NAME", help="The column of texts. Default: find it.")]
Model = Annotated[str | None, Option(metavar="NAME", help="The network for images. Default: resnet18; digits: lenet.")]
Stage = Annotated[str | None, Option(metavar="NAME", help="Where to cut that network. Default: before its head.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]


def adapt(
    source: Annotated[list[Path], Option(metavar="PATH", help=f"Labelled data: {FORMS}. May be repeated.")],
    target: Target,
    out: Out,
    method: Annotated[str, Option(metavar="NAMES", help=f"All that apply, or some of {', '.join(OURS)}.")] = "all",
    target_labelled: Annotated[Path | None, Option(metavar="PATH", help="Labelled target rows to learn from.")] = None,
    label: Label = None,
    text: Text = None,
    model: Model = None,
    stage: Stage = None,
    tags: Annotated[Path | None, Option(metavar="FILE", help="For ssftl: item,tag rows, or Wiki10+'s XML.")] = None,
    classes: Annotated[str | None, Option(metavar="A,B", help="The target's classes. Default: the source's.")] = None,
    label_tags: Annotated[Path | None, Option(metavar="FILE", help="For ssftl: label,tag rows.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="For each method that has it. May be repeated.")
    ] = None,
) -> None:
    """Try transfer methods on your own source and target, and keep their predictions and models."""
    table = commands.adapt(
        source,
        target,
        method,
        out=out,
        target_labelled=target_labelled,
        label=label,
        text=text,
        model=model,
        stage=stage,
        tags=tags,
        classes=classes,
        label_tags=label_tags,
        settings=dict(map(_setting, settings or [])),
    )
    show(table.drop(columns="note").dropna(axis=1, how="all"))
    say("", *(f"{row.method}: {row.note}" for row in table.itertuples() if row.note), f"Predictions and models: {out}")


def rank_sources(
    sources: Annotated[list[Path], Argument(metavar="SOURCE...", help=f"The candidates: {FORMS}.")],
    target: Target,
    label: Label = None,
    text: Text = None,
    model: Model = None,
    stage: Stage = None,
) -> None:
    """Order candidate sources for a target, the most promising first. Needs no labels."""
    show(commands.rank_sources(sources, target, label=label, text=text, model=model, stage=stage))


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.lower().partition("="))
    if not equals:
        raise InputError(f"--set {text}: expected NAME=VALUE, such as dimensions=20")
    try:
        return name.replace("-", "_"), json.loads(value)
    except ValueError:
        return name.replace("-", "_"), value
