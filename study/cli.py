"""The command line: arguments only. Results go to standard output, all else to standard error."""

import io
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from study import commands
from study.adaptation import cli as adaptation
from study.benchmarks import commands as benchmarks
from study.display import printable, say, show
from study.errors import InputError, RunsFailedError
from study.garbage import left_at_exit
from study.locations import cache_folder
from study.presets import EXPERIMENTS, PRESETS

if TYPE_CHECKING:
    from pandas import DataFrame

app = typer.Typer(
    help="Which layers of a network transfer, and how best to move knowledge from one task to another.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Data = Annotated[Path | None, Option(help="The data set: a folder, or the archive as downloaded.")]
Seeds = Annotated[str | None, Option(metavar="0,1", help="Seed s picks random split s, and seeds the training.")]
Layers = Annotated[str | None, Option(metavar="1,4,7", help="The numbers of layers to transfer. Default: all.")]
Precision = Annotated[str | None, Option(metavar="32|bf16", help="Default: bf16 where the hardware has it.")]
Jobs = Annotated[int | None, Option(help="Runs at a time. Default: one for each GPU, or else each core.")]


@app.command()
def study(
    preset: Annotated[str, Option(metavar="NAME", help=f"The data and recipe: {', '.join(PRESETS)}.")] = "sample",
    data: Data = None,
    out: Annotated[Path | None, Option(help="The folder for runs and results. Default: out/PRESET.")] = None,
    experiments: Annotated[str | None, Option(metavar="NAMES", help=f"Some of {', '.join(EXPERIMENTS)}.")] = None,
    seeds: Seeds = None,
    layers: Layers = None,
    epochs: Annotated[float | None, Option(help="The length of every run, in passes over half the images.")] = None,
    precision: Precision = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs, and estimate time and disk.")] = False,
) -> None:
    """Run the layer-transfer study, and draw its figures."""
    table = commands.study(
        preset,
        data=data,
        out=out,
        experiments=_words(experiments),
        seeds=_numbers("--seeds", seeds),
        layers=_numbers("--layers", layers),
        epochs=epochs,
        precision=precision,
        jobs=jobs,
        scheduler=scheduler,
        dry_run=dry_run,
    )
    if dry_run:
        show(table, "run_id", "split", "seed", "treatment", "source", "target", "n", "images_per_class", "status")
    else:
        from study.findings import findings

        _show_findings(findings(table), commands.study_folder(preset, out))


@app.command()
def sweep(
    target: Annotated[Path, Option(metavar="DIR", help="Your images, in a folder for each class.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for runs, results and the model.")],
    source: Annotated[Path | None, Option(metavar="DIR", help="Train the donor on these images.")] = None,
    weights: Annotated[str | None, Option(metavar="pretrained|FILE", help="The donor. Default: pretrained.")] = None,
    model: Annotated[str, Option(metavar="NAME", help="A timm or torchvision model.")] = "resnet18",
    layers: Annotated[str | None, Option(metavar="1,layer3", help="Where to cut, by number or name.")] = None,
    seeds: Annotated[str, Option(metavar="0,1", help="Repeat every run with each of these.")] = "0",
    images_per_class: Annotated[str | None, Option(metavar="5,20,100", help="Repeat at each training size.")] = None,
    epochs: Annotated[float | None, Option(help="The length of every run, in passes over its images.")] = None,
    size: Annotated[int | None, Option(help="Pixels a side. Default: the weights' own; 64 with --source.")] = None,
    mirror: Annotated[bool, Option("--mirror", help="Also train on mirror images.")] = False,
    margin: Annotated[float, Option(help="The points of accuracy that a cheaper choice may cost.")] = 2.0,
    controls: Annotated[bool, Option("--controls", help="Also run BnB, BnB+ and random weights.")] = False,
    precision: Precision = None,
    jobs: Jobs = None,
) -> None:
    """Find which layers of a model to keep, freeze or fine-tune for your images."""
    table = commands.sweep(
        target,
        out=out,
        source=source,
        weights=weights,
        model=model,
        layers=_words(layers),
        seeds=_numbers("--seeds", seeds) or [],
        images_per_class=_numbers("--images-per-class", images_per_class),
        epochs=epochs,
        size=size,
        mirror=mirror,
        margin=margin,
        controls=controls,
        precision=precision,
        jobs=jobs,
    )
    from study.answer import choices

    _show_choices(choices(table, out / "results.csv"), out)
    say(f"Model: {out / 'model'}")


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="What sweep or adapt saved.")],
    input: Annotated[Path, Argument(metavar="INPUT", help="The images, table or texts to label.")],
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Default: print the labels.")] = None,
) -> None:
    """Label new data with a saved model."""
    table = commands.predict(model, input, out=out)
    if out:
        say(f"{len(table):,} predictions: {out}")
    else:
        show(table, "item", "prediction")


@app.command()
def figures(
    results: Annotated[Path, Argument(metavar="RESULTS.csv", help="A table with a row for each trained net.")],
    out: Annotated[Path, Option(help="The folder for the figures and report.")],
) -> None:
    """Draw the figures, findings and report from a results table."""
    table = commands.figures(results, out)
    (_show_findings if "finding" in table else _show_choices)(table, out)


@app.command()
def splits(out: Annotated[Path, Option(metavar="FILE.csv", help="The table to write.")], data: Data = None) -> None:
    """List each class's task in the random and man-made/natural splits."""
    say(f"{len(commands.splits(data, out=out))} classes: {out}")


app.command()(adaptation.adapt)
app.command()(adaptation.rank_sources)


@app.command()
def benchmark(
    name: Annotated[str, Argument(metavar="|".join(benchmarks.BENCHMARKS))],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    data: Annotated[
        Path | None, Option(metavar="PATH", help="The data, laid out as docs/methods.md or deep.md says.")
    ] = None,
) -> None:
    """Run the published protocols, and print our means beside the published ones."""
    show(benchmarks.benchmark(name, data=data, out=out))


@left_at_exit()
def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # names may hold letters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))  # where it lists the fonts
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, as Ctrl-C does
    try:
        app()
    except (InputError, RunsFailedError) as error:
        sys.exit(printable(f"error: {error}"))
    except OSError as error:
        sys.exit(printable(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"))


def _words(text: str | None) -> list[str] | None:
    return None if text is None else text.replace(",", " ").split()


def _numbers(option: str, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(word) for word in _words(text) or []]
    except ValueError:
        raise InputError(f"{option} {text}: expected whole numbers with commas between them, such as 1,2") from None


def _show_findings(findings: DataFrame, out: Path) -> None:
    show(findings, "finding", "claim", "effect", "low", "high", "paper", "verdict", decimals=1)
    say("", f"Report and figures: {out / 'report.md'}")


def _show_choices(choices: DataFrame, out: Path) -> None:
    from study.answer import largest, sentence

    percent = {column: 100 * choices[column] for column in ("top1", "low", "high", "cost")}
    show(choices.assign(**percent), *["size"] * bool(choices["size"].any()), "choice", *percent, decimals=1)
    say("", sentence(largest(choices)), "", f"Report and figures: {out / 'report.md'}")
