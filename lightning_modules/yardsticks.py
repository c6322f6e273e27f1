"""No transfer: the classifier alone, on one domain's labels."""

from lightning_modules.closed_form import Classifying
from lightning_modules.method import Domains


class SourceOnly(Classifying):
    """Learns from the source, and ignores the target."""

    def solve(self, domains: Domains) -> None:
        self.classifier.fit(domains.source, domains.source_labels)


class TargetOnly(Classifying):
    """Learns from the labelled rows of the target, and ignores the source."""

    needs_target_labels = True

    def solve(self, domains: Domains) -> None:
        self.classifier.fit(*domains.target_examples())
