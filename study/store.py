"""Runs on disk, by id. Every file appears whole or not at all, and `result.json` appears last.

runs/<id>/result.json     the scores and settings of a finished run
runs/<id>/weights.pt      the final weights of a base, a given donor, a sweep's choice or a deep method
runs/<id>/hits.pt         which validation images a sweep's choice got right
runs/<id>/checkpoint.pt   an unfinished run's weights, optimiser state and step
runs/lease                names the one study that may train here
"""

import json
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from study import models
from study.files import locked, replacing
from study.runs import GivenDonor, Stored


@dataclass(frozen=True, kw_only=True)
class Result:
    """A diverged run has no loss or scores. Nor has a deep method scores, as it never sees the labels for them."""

    top1: float | None = None
    top5: float | None = None
    train_loss: float | None = None
    seconds: float

    @property
    def diverged(self) -> bool:
        return self.train_loss is None


@dataclass(frozen=True)
class Store:
    folder: Path
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def within(cls, out: Path) -> Self:
        """That of an output folder, by a path that holds in any worker."""
        return cls(out.absolute() / "runs")

    @contextmanager
    def leased(self) -> Iterator[None]:
        """Wait for sole use of the store. Workers train only while `is_leased`, wherever they are."""
        with locked(self._lease):
            for draft in self.folder.glob("**/.draft-*"):  # left by a process that was killed
                draft.unlink(missing_ok=True)
            _write(self._lease, self.token.encode())
            try:
                yield
            finally:
                self.revoke()

    def revoke(self) -> None:
        """Ask every worker to save a checkpoint and stop."""
        self._lease.unlink(missing_ok=True)

    def is_leased(self) -> bool:
        with suppress(FileNotFoundError):
            return self._lease.read_text() == self.token
        return False

    def result(self, run: Stored | GivenDonor) -> Result | None:
        path = self._path(run, "result.json")
        try:
            return Result(**models.readable(json.loads(path.read_bytes()), path)["result"])
        except FileNotFoundError, ValueError:
            return None

    def is_complete(self, run: Stored) -> bool:
        """Whether training the run again would add nothing."""
        result = self.result(run)
        return result is not None and (result.diverged or all(self.has(run, name) for name in run.files))

    def finish(self, run: Stored, result: Result) -> None:
        record = {"format": models.FORMAT, "result": asdict(result), "settings": run.settings}
        _write(self._path(run, "result.json"), json.dumps(record, indent=1, default=repr).encode())
        for name in ("checkpoint.pt", "step"):
            self._path(run, name).unlink(missing_ok=True)

    def has(self, run: Stored | GivenDonor, name: str) -> bool:
        """Whether a file of tensors is there and whole. A zip file that was cut short lacks its directory."""
        return zipfile.is_zipfile(self._path(run, f"{name}.pt"))

    def save(self, run: Stored | GivenDonor, name: str, content: Any) -> None:
        models.save(self._path(run, f"{name}.pt"), {name: content})

    def load(self, run: Stored | GivenDonor, name: str) -> Any:
        return models.load(self._path(run, f"{name}.pt"))[name]

    def report_step(self, run: Stored, step: int) -> None:
        path = self._path(run, "step")
        path.parent.mkdir(exist_ok=True)
        with suppress(OSError):  # it only feeds the progress bar
            path.write_text(str(step))

    def reported_step(self, run: Stored) -> int:
        with suppress(OSError, ValueError):
            return int(self._path(run, "step").read_text())
        return 0

    @property
    def _lease(self) -> Path:
        return self.folder / "lease"

    def _path(self, run: Stored | GivenDonor, name: str) -> Path:
        return self.folder / run.id / name


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
