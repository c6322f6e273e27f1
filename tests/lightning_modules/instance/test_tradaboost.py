import pytest
import torch

from lightning_modules.instance.tradaboost import TrAdaBoost, boost
from lightning_modules.instance.tradaboost_net import training_weights
from lightning_modules.method import Domains, fit
from tests.domains import blobs, domains


def with_wrong_target_labels():
    given = domains()
    return given._replace(labels=torch.cat([given.labels[:2].flip(0), given.labels[2:]]))


def test_after_a_round_its_learner_is_at_chance_on_the_target():
    given = with_wrong_target_labels()
    first = next(boost(given, 3, 20, even_start=False))
    missed = (given.labelled @ first.coefficients.T + first.biases).argmax(1) != given.labels
    target = first.weights[len(given.source) :]
    assert float(target[missed].sum() / target.sum()) == pytest.approx(1 - 1 / 3)


def test_the_correction_stops_the_source_from_fading():
    def best_row_against_target(corrected):
        *_, last = boost(with_wrong_target_labels(), 3, 20, corrected)
        return float(last.weights[:90].max() / last.weights[90:].sum())

    assert best_row_against_target(corrected=True) == pytest.approx(1 / 90)
    assert best_row_against_target(corrected=False) < 0.5 / 90


def test_flipped_source_labels_end_below_half_the_weight_of_clean_ones():
    rows, labels = blobs(200, classes=2)
    flipped = torch.arange(200) % 5 < 2
    examples = blobs(20, classes=2, seed=1)
    method = fit(TrAdaBoost(2), Domains(rows, labels ^ flipped, examples[0], *examples))
    weights = torch.tensor(method.tables["weights"]["weight"])
    assert weights[flipped].mean() < weights[~flipped].mean() / 2


def test_a_perfect_first_learner_is_kept_and_a_rare_class_is_predicted():
    rows, labels = blobs(200, classes=5)
    common = (labels != 4) | (torch.arange(200) < 20)
    examples, (unseen, truth) = blobs(10, classes=5, seed=1), blobs(100, classes=5, seed=2)
    given = Domains(rows[common], labels[common], unseen, *examples)
    assert next(boost(given, 5, 20)).error == 0
    predictions = fit(TrAdaBoost(5), given)(unseen).argmax(1)
    assert all((predictions[truth == label] == label).float().mean() > 0.8 for label in range(5))


def test_learners_no_better_than_chance_leave_a_usable_classifier_and_a_remark():
    rows, labels = blobs(classes=2)
    given = Domains(rows, labels, rows, rows[:1].repeat(2, 1), torch.tensor([0, 1]))
    assert {each.error for each in boost(given, 2, 20)} == {0.5}
    method = fit(TrAdaBoost(2), given)
    assert (method(rows).argmax(1) == labels).float().mean() > 0.9
    assert "beat chance" in method.remarks[0]


def test_a_first_learner_that_misses_every_target_row_leaves_finite_weights():
    rows, labels = blobs(classes=2)
    rounds = list(boost(Domains(rows, labels, rows, rows[:4], 1 - labels[:4]), 2, 20, even_start=False))
    assert rounds[0].error == 1
    assert all(each.weights.isfinite().all() and each.weights.min() > 0 for each in rounds)


def test_the_networks_weights_drop_negligible_rows_and_balance_the_domains():
    weights = training_weights(torch.tensor([3.0, 1.0, 0.02, 10.0, 30.0]), 3)
    assert weights.tolist() == pytest.approx([0.375, 0.125, 0, 0.125, 0.375])
