"""Iteration finds what an SVD does, and says when it has not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dimred.numerics.rules.batch import Batch, Deletion
from dimred.numerics.rules.lanczos import MAX_VECTORS, iterated_scores
from dimred.numerics.rules.pca import principal_components
from dimred.numerics.sample.spectrum import Spectrum

CROWD = np.linspace(2, 0, 296)
SPECTRA = {
    "standing out": ([90, 50, 20, 15, *CROWD], True),
    "tied after the last": ([90, 50, 30, 9, 9, *CROWD[1:]], True),
    "twice repeated": ([90, 50, 50, 15, *CROWD], False),
    "thrice repeated": ([50, 50, 50, 20, *CROWD], False),
    "crowded": (np.linspace(2, 1, 300), False),
    "of low rank": ([3, 2, *np.zeros(298)], False),
    "zero": (np.zeros(300), False),
}


@pytest.mark.parametrize("rotate", [False, True])
@pytest.mark.parametrize("name", SPECTRA)
def test_only_the_leading_components_are_trusted(name, rotate):
    values, expected = SPECTRA[name]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300)))[0]
    root = (axes if rotate else np.eye(300)) * np.sqrt(values)
    squares = np.tile(np.sum(root**2, axis=0), (8, 1))
    batch = Batch(root, np.ones((8, 300)), squares, np.zeros((8, 1, 300)))
    assert iterated_scores(batch[:1], 3, MAX_VECTORS)[3].tolist() == [expected]
    path = principal_components(batch, 3)
    scores, lengths = path.scores[0], path.lengths[0]
    assert_allclose(lengths**2, values[:3], atol=1e-10)
    assert_allclose(scores @ root @ root.T, lengths[:, None] ** 2 * scores, atol=1e-9)
    assert_allclose(scores @ scores.T, np.diag(lengths > 0), atol=1e-12)
    assert_allclose(path.directions[0] @ root.T, lengths[:, None] * scores, atol=1e-10)


def test_a_component_that_a_fold_lifts_past_the_start_is_not_missed():
    """The start holds none of the third axis, which takes the second one's place."""
    root, scale = np.diag(np.sqrt([90, 50, 20, 15, *CROWD])), np.ones(300)
    gone = np.eye(300)[None, 1:2]
    whole, y = Spectrum.of(root, scale, 300), np.zeros((1, 1, 300))
    squares = np.sum(root**2, axis=0)[None]
    batch = Batch(root, scale[None], squares, y, Deletion(gone, gone), lambda: whole)
    assert not iterated_scores(batch, 2, MAX_VECTORS)[3].any()
    assert_allclose(principal_components(batch, 2).lengths[0] ** 2, [90, 20])
