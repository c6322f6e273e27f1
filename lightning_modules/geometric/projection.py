"""The base of the methods that project each domain by a matrix made from the two subspaces."""

from typing import ClassVar

from torch import Tensor

from lightning_modules.checks import require_choice
from lightning_modules.closed_form import Aligner
from lightning_modules.linalg import principal_directions
from lightning_modules.method import Domains
from lightning_modules.subspaces import (
    agreeing_dimensions,
    choose_dimensions,
    most_dimensions,
    pls_directions,
    usual_dimensions,
)


class Projection(Aligner):
    """Each domain is centred on its own mean. `dimensions` is a number or "auto", and `basis` is the source's."""

    breadth: ClassVar[int] = 1  # the default dimensions, as a multiple of the usual
    source_mean: Tensor
    target_mean: Tensor
    source_map: Tensor
    target_map: Tensor

    def __init__(
        self, classes: int, dimensions: int | str | None = None, basis: str = "pca", classifier: str = "linear"
    ) -> None:
        super().__init__(classes, classifier)
        require_choice("basis", basis, "pca", "pls")
        self.dimensions, self.basis = dimensions, basis

    def maps(self, source_basis: Tensor, target_basis: Tensor) -> tuple[Tensor, Tensor]:
        """The source's matrix and the target's, from two (features, d) orthonormal bases."""
        raise NotImplementedError

    def align(self, domains: Domains) -> Tensor:
        source, target = domains.source, domains.target
        automatic, usual = self.dimensions == "auto", usual_dimensions(self.classes) * self.breadth
        count = choose_dimensions(None if automatic else self.dimensions, usual, most_dimensions(source, target))
        if automatic:
            count = agreeing_dimensions(source, target)
            self.remarks.append(f"chose {count} dimensions")
        if self.basis == "pls":
            source_basis = pls_directions(source, domains.source_labels, count)
        else:
            source_basis = principal_directions(source, count)
        source_map, target_map = self.maps(source_basis, principal_directions(target, count))
        self.keep(source_mean=source.mean(0), source_map=source_map.to(source.dtype))
        self.keep(target_mean=target.mean(0), target_map=target_map.to(target.dtype))
        return self.embed_source(source)

    def embed_source(self, rows: Tensor) -> Tensor:
        return rows @ self.source_map - self.source_mean @ self.source_map

    def embed_target(self, rows: Tensor) -> Tensor:
        return rows @ self.target_map - self.target_mean @ self.target_map
