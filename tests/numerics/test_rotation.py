import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from dimred.numerics.rotation import ROTATIONS, Rotation


def clustered(rng, count=3):
    pattern = np.kron(np.eye(count), rng.uniform(0.5, 0.8, (4, 1)))
    return pattern + 0.1 * rng.normal(size=pattern.shape) + 0.1


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("method", ROTATIONS)
def test_following_agrees_with_a_fresh_search_to_second_order(method, normalize):
    rng = np.random.default_rng(0)
    loadings = clustered(rng)
    nearby = loadings + 1e-3 * rng.normal(size=(3, *loadings.shape))
    nearby = nearby @ ortho_group.rvs(3, 3, random_state=rng)
    rotation = Rotation(loadings, method, normalize)
    for own, matrix in zip(nearby, rotation.follow(nearby), strict=True):
        searched = own @ Rotation(own, method, normalize).matrix
        # A fresh search may swap two components of nearly equal size.
        same = np.argmax(searched.T @ loadings @ rotation.matrix, axis=0)
        assert_allclose(own @ matrix, searched[:, same], atol=1e-5)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(ROTATIONS), st.integers(1, 4))
def test_the_pattern_ignores_the_starting_axes_and_the_items_order(seed, method, count):
    rng = np.random.default_rng(seed)
    loadings = clustered(rng, count)
    order = rng.permutation(len(loadings))
    turned = loadings[order] @ np.linalg.qr(rng.normal(size=(count, count)))[0]
    matrix = Rotation(loadings, method).matrix
    pattern = turned @ Rotation(turned, method).matrix
    assert_allclose(pattern, (loadings @ matrix)[order], atol=1e-5)
    assert_allclose(np.diag(np.linalg.inv(matrix.T @ matrix)), 1)
    assert (pattern.sum(axis=0) > 0).all()


@pytest.mark.parametrize("method", ROTATIONS)
def test_symmetric_loadings_that_cancel_are_turned_and_signed(method):
    loadings = 0.6 * np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    pattern = loadings @ Rotation(loadings, method).matrix
    assert_allclose(pattern.sum(axis=1), 0.6 * 2**0.5 * np.array([1, -1, 1, -1]), 1e-6)
    assert_allclose(np.abs(pattern).min(axis=1), 0, atol=1e-6)
