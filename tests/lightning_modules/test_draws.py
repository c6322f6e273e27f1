import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_modules.draws import Pairs


def drawn(labels, targets, steps, **options):
    pairs = Pairs(np.array(labels), targets, lambda *positions: positions, seed=0, **options)
    return (np.array(domain) for domain in zip(*(pairs[step] for step in range(steps)), strict=True))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(sources=st.integers(1, 9), targets=st.integers(1, 9), size=st.integers(1, 9))
def test_each_domain_shows_every_row_equally_often_whatever_their_sizes(sources, targets, size):
    source, target = drawn([0] * sources, targets, sources * targets, size=size, balanced=False)
    assert np.bincount(source.ravel()).tolist() == [targets * size] * sources
    assert np.bincount(target.ravel()).tolist() == [sources * size] * targets


def test_a_balanced_batch_holds_each_class_about_equally_and_reaches_every_row():
    labels = np.array([5] * 20 + [0, 2, 2])
    source, _ = drawn(labels, 4, 99, size=7, balanced=True)
    assert {tuple(sorted(np.unique(batch, return_counts=True)[1])) for batch in labels[source]} == {(2, 2, 3)}
    assert set(source.ravel()) == set(range(23))


def test_the_targets_examples_join_a_balanced_batch_without_thinning_any_class():
    labels = np.r_[np.arange(5000) % 10, np.arange(30) % 10]
    source, _ = drawn(labels, 4, 50, size=20, balanced=True, examples=30)
    assert {tuple(np.bincount(batch)) for batch in labels[source]} == {(2,) * 10}
    assert (source >= 5000).sum(1).mean() > 2.9
