import numpy as np
import pytest
import scipy.linalg
import torch
from scipy import sparse

from lightning_modules.method import fit
from lightning_modules.source_free.ssftl import SSFTL, ridge
from lightning_modules.source_free.tags import TagSpace, eigenmap, tag_graph
from tests.domains import tagged_items, text_task


def test_the_graph_counts_shared_items_and_keeps_the_largest_group():
    tags, graph = tag_graph([["a", "b", "c"], ["A", "b", "b"], ["c", "d"], ["x", "y"]])
    assert tags == ["a", "b", "c", "d"]
    assert graph.toarray().tolist() == [[0, 2, 1, 0], [2, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]]


def test_the_eigenmap_solves_the_laplacians_generalised_eigenproblem():
    random = np.random.default_rng(0)
    _, graph = tag_graph([map(str, random.choice(30, 3)) for _ in range(100)])
    degrees = np.diag(graph.sum(1))
    expected = scipy.linalg.eigh(degrees - graph.toarray(), degrees)[1][:, 1:5]
    np.testing.assert_allclose(abs(eigenmap(graph, 4)), abs(expected), atol=1e-8)


def test_a_label_is_its_own_tag_or_its_words_unless_told_otherwise():
    space = TagSpace.of(tagged_items())
    own, words, told = space.prototypes(["Tennis", "rec.tennis", "food"], {"food": ["tennis"]})
    for prototype in (own, words, told):
        np.testing.assert_allclose(prototype, space.places[space.tags.index("tennis")])
    with pytest.raises(ValueError, match="stands for chess, golf"):
        space.prototypes(["chess", "food", "golf"], {})


def test_ridge_matches_the_primal_and_the_dual_closed_forms():
    random = np.random.default_rng(0)
    xl, y, xu, f = (random.normal(size=shape) for shape in ((4, 30), (4, 2), (9, 30), (9, 2)))
    ours = ridge([(sparse.csr_matrix(xl), y, 1.0), (sparse.csr_matrix(xu), f, 0.5)], 0.01)
    primal = np.linalg.solve(xl.T @ xl / 4 + xu.T @ xu / 18 + 0.01 * np.eye(30), xl.T @ y / 4 + xu.T @ f / 18)
    z = np.r_[xl, xu]
    dual = z.T @ np.linalg.solve(z @ z.T + 0.01 * np.diag([4] * 4 + [18] * 9), np.r_[y, f])
    np.testing.assert_allclose(ours, primal, atol=1e-7)
    np.testing.assert_allclose(ours, dual, atol=1e-7)


def test_rotating_the_tag_space_changes_no_score():
    task = text_task(labels=2)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(task.prototypes.shape[1],) * 2)).Q
    turned = task._replace(prototypes=task.prototypes @ turn, source_prototypes=task.source_prototypes @ turn)
    torch.testing.assert_close(fit(SSFTL(3), task)(task.target), fit(SSFTL(3), turned)(task.target))


def test_sources_near_the_targets_classes_rank_first():
    task = text_task((20, 20, 0))
    method = fit(SSFTL(2, weights="proximity"), task._replace(classes=task.classes[:2], prototypes=task.prototypes[:2]))
    sources = method.tables["sources"]
    assert {sources["first_class"][-1], sources["second_class"][-1]} == {"planets", "rockets"}
    assert sources["weight"][0] > 100 * sources["weight"][-1]
    assert sum(sources["weight"]) == pytest.approx(1)


def test_an_unbalanced_target_is_warned_of_and_mended_by_labels_or_a_setting():
    counts = (200, 10, 10)

    def outcome(labels=0, **settings):
        method = fit(SSFTL(3, **settings), task := text_task(counts, labels))
        return (method(task.target).argmax(1).numpy() == np.repeat(range(3), counts)).mean(), method.remarks

    plain, (warning,) = outcome()
    assert "equal size" in warning
    for accuracy, remarks in (outcome(labels=5), outcome(balanced=False)):
        assert accuracy > max(plain, 0.97)
        assert not remarks


def test_classes_with_the_same_tags_and_targets_that_look_all_alike_are_refused():
    task = text_task()
    with pytest.raises(ValueError, match="sport and space have the same tags"):
        fit(SSFTL(3), task._replace(prototypes=task.prototypes[[0, 1, 0]]))
    with pytest.raises(ValueError, match="cannot tell"):
        fit(SSFTL(3), task._replace(target=["unheard", "words"]))
