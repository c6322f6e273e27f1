from itertools import combinations

import pytest
import torch
from torch.distributions import Categorical, kl_divergence

from lightning_modules.deep import Layers
from lightning_modules.method import Domains, fit
from lightning_modules.mmd import gaussian_kernel, kernel_mmd2
from lightning_modules.prototypical.tpn import TPN, class_level_loss, sample_level_loss
from tests.domains import blobs, domains

SOURCE, LABELS = blobs(12, features=4, classes=4)
TARGET = blobs(15, features=4, classes=3, shift=0.5, seed=1)[0]  # which lacks the last class
ROWS = torch.cat([SOURCE, TARGET]) / 4


def plain_sets():
    """For each class that the target shows, the positions of its source, kept target and pooled rows."""
    prototypes = torch.stack([ROWS[:12][c == LABELS].mean(0) for c in range(4)])
    scores = (-torch.cdist(ROWS[12:], prototypes).square()).softmax(1)
    sets = []
    for c in range(4):
        source = [row for row in range(12) if LABELS[row] == c]
        if target := [12 + row for row in range(15) if scores[row, c] > 0.8]:
            sets.append((source, target, source + target))
    assert len(sets) == 3 and 3 < sum(len(target) for _, target, _ in sets) < 15
    return sets


def test_the_sources_loss_scores_each_row_by_the_prototypes_of_the_other_rows():
    rows, losses = SOURCE / 4, []
    for row, label in enumerate(LABELS):
        others = torch.arange(12) != row
        prototypes = torch.stack([rows[others & (c == LABELS)].mean(0) for c in range(4)])
        losses.append(-(-(rows[row] - prototypes).square().sum(1)).log_softmax(0)[label])
    torch.testing.assert_close(TPN(4).source_loss(rows, LABELS), torch.stack(losses).mean())


def test_the_class_level_loss_has_its_closed_form():
    kernel, expected = gaussian_kernel(ROWS), []
    for source, _, both in plain_sets():
        share = len(source) / len(both)
        expected.append((1 + share**2 + (1 - share) ** 2) * kernel_mmd2(kernel[both][:, both], len(source)))
    sets = TPN(4, threshold=0.8).memberships(ROWS, LABELS)
    torch.testing.assert_close(class_level_loss(ROWS, sets), torch.stack(expected).mean())


def test_the_sample_level_loss_is_the_symmetric_divergence_of_the_three_scores():
    prototypes = (torch.stack([ROWS[rows].mean(0) for rows in kind]) for kind in zip(*plain_sets(), strict=True))
    scores = [Categorical(logits=-torch.cdist(ROWS, each).square()) for each in prototypes]
    expected = sum((kl_divergence(p, q) + kl_divergence(q, p)).mean() / 2 for p, q in combinations(scores, 2))
    torch.testing.assert_close(sample_level_loss(ROWS, TPN(4, threshold=0.8).memberships(ROWS, LABELS)), expected)


@pytest.mark.parametrize(("target", "threshold"), [(SOURCE, 0.6), (TARGET, 1)])
def test_equal_domains_or_no_kept_rows_leave_only_the_sources_loss(target, threshold):
    rows = torch.cat([SOURCE, target])
    assert TPN(4, threshold=threshold).alignment(Layers(rows, rows), LABELS, 1).item() == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("rows", [1, 2, 15])
def test_gradients_stay_finite_when_the_target_lacks_classes(rows):
    embeddings = (30 * torch.cat([SOURCE, TARGET[:rows]])).requires_grad_()
    TPN(4).alignment(Layers(embeddings, embeddings), LABELS, 1).backward()
    assert embeddings.grad.isfinite().all() and embeddings.grad.any()


def test_it_predicts_by_the_nearest_mean_of_the_finished_networks_source():
    data = domains(labelled=False)
    method = fit(TPN(3, steps=30), data)
    source, target = method.embedded(data.source, data.target)
    means = torch.stack([source[data.source_labels == c].mean(0) for c in range(3)])
    assert (method.prototypes - means).norm(dim=1).max() < 0.1 * torch.pdist(means).min()
    assert torch.equal(method(data.target).argmax(1), torch.cdist(target, means).argmin(1))


@pytest.mark.parametrize("choice", ["target", "both"])
def test_other_prototypes_are_means_of_the_pseudo_labelled_target_and_a_missing_class_keeps_the_sources(choice):
    source, labels = blobs(60)
    target, truth = blobs(60, classes=2, shift=0.3, seed=1)
    method = fit(TPN(3, steps=60, batch=60, weight=0, prototypes=choice), Domains(source, labels, target))
    plain = fit(TPN(3, steps=60, batch=60, weight=0), Domains(source, labels, target)).prototypes
    assert method.kept.tolist() == [0.5, 0.5, 0]
    own = torch.stack([method.embed_target(target)[truth == c].mean(0) for c in range(2)])
    share = 1 if choice == "target" else 30 / 50
    expected = torch.cat([share * own + (1 - share) * plain[:2], plain[2:]])
    torch.testing.assert_close(method.prototypes, expected, atol=1e-4, rtol=1e-4)


def test_a_class_with_no_source_row_never_wins():
    data = domains(labelled=False)
    method = fit(TPN(4, steps=20), data)
    everywhere = torch.cat([data.target * scale for scale in (0, 0.1, 0.5, 1)] + [data.source.mean(0, keepdim=True)])
    assert not method(everywhere)[:, 3].any() and not method.kept[3]
    assert (method(data.source).argmax(1) == data.source_labels).float().mean() > 0.9


@pytest.mark.parametrize(("threshold", "warned"), [(0.6, False), (1, True)])
def test_it_says_when_it_is_unsure_of_most_of_the_target(threshold, warned):
    remarks = fit(TPN(3, steps=30, threshold=threshold), domains(labelled=False)).remarks
    assert any("confident of only 0%" in remark for remark in remarks) == warned
