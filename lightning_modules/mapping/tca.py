"""Transfer Component Analysis. Pan, Tsang, Kwok and Yang 2011, "Domain Adaptation via Transfer Component Analysis"."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_modules.checks import require_above, require_choice
from lightning_modules.closed_form import Aligner
from lightning_modules.linalg import oriented, principal_directions, radius, sample, squared_distances
from lightning_modules.method import Domains
from lightning_modules.mmd import median_bandwidth
from lightning_modules.subspaces import choose_dimensions, usual_dimensions

LANDMARKS = 1000  # of each domain, for the RBF kernel
KERNEL_ROWS = 10_000  # of each domain, on which its components are fitted


def transfer_components(source: Tensor, target: Tensor, count: int, mu: float) -> Tensor:
    """The top solutions of S w = lambda (g g' + mu I) w, as unit columns. With kernel rows, this is the paper's form.

    S is the pooled scatter, and g = X'e the gap between the means, for e of unit length. The right side's inverse
    root only shrinks the direction of g, so this is PCA of the shrunken rows, and needs no n x n matrix.
    """
    gap = (source.mean(0) - target.mean(0)).double() / (1 / len(source) + 1 / len(target)) ** 0.5
    along, cut = F.normalize(gap, dim=0), 1 - (mu / (mu + gap @ gap)).sqrt()
    rows = torch.cat([source, target])
    rows.addr_(rows @ along.to(rows.dtype), along.to(rows.dtype), alpha=-float(cut))
    directions = principal_directions(rows, count)
    return oriented(F.normalize(directions - cut * along.outer(along @ directions), dim=0))


class TCA(Aligner):
    """Keeps the directions of most variance in which the domains' means agree. A smaller `mu` insists on it more.

    `unit_rows` scales each row to length 1 before and after, as the Office-Caltech protocol does.
    """

    components: Tensor
    landmarks: Tensor
    bandwidth: Tensor

    def __init__(
        self,
        classes: int,
        dimensions: int | None = None,
        mu: float = 1.0,
        kernel: str = "linear",
        unit_rows: bool = False,
        classifier: str = "linear",
    ) -> None:
        super().__init__(classes, classifier)
        require_above(0, mu=mu)
        require_choice("kernel", kernel, "linear", "rbf")
        require_choice("unit_rows", unit_rows, True, False)
        self.dimensions, self.mu, self.kernel, self.unit_rows = dimensions, mu, kernel, unit_rows

    def align(self, domains: Domains) -> Tensor:
        source, target = self._rescaled(domains.source), self._rescaled(domains.target)
        mu = self.mu
        if self.kernel == "rbf":
            source, target = self._on_landmarks(source, target)
        elif not self.unit_rows:  # as if the rows had unit length on average
            mu *= float(radius(source - source.mean(0))) ** 2
        most = min(len(source) + len(target) - 1, source.shape[1])
        count = choose_dimensions(self.dimensions, usual_dimensions(self.classes), most)
        self.keep(components=transfer_components(source, target, count, mu).to(source.dtype))
        return self.embed_source(domains.source)

    def embed_source(self, rows: Tensor) -> Tensor:
        chunks = self._rescaled(rows).split(KERNEL_ROWS)
        return self._rescaled(torch.cat([self._features(chunk) @ self.components for chunk in chunks]))

    def embed_target(self, rows: Tensor) -> Tensor:
        return self.embed_source(rows)

    def _on_landmarks(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        landmarks = torch.cat([sample(source, LANDMARKS), sample(target, LANDMARKS)])
        self.keep(landmarks=landmarks, bandwidth=median_bandwidth(squared_distances(landmarks, landmarks)))
        if len(landmarks) < len(source) + len(target):
            self.remarks.append(f"the kernel is approximated on {len(landmarks):,} of the rows")
        return self._features(sample(source, KERNEL_ROWS)), self._features(sample(target, KERNEL_ROWS))

    def _features(self, rows: Tensor) -> Tensor:
        return rows if self.kernel == "linear" else (squared_distances(rows, self.landmarks) / -self.bandwidth).exp()

    def _rescaled(self, rows: Tensor) -> Tensor:
        return F.normalize(rows) if self.unit_rows else rows
