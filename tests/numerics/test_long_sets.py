"""Each long set's triangle against its own rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dimred.numerics.folds import Folds
from dimred.numerics.partition import Partition
from dimred.numerics.sample import Sample


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("gap", [1.0, 1e-7])
def test_roots_keep_the_singular_values_of_their_rows(order, gap):
    rng = np.random.default_rng(0)
    x, y, covariates = (rng.normal(size=(3000, width)) for width in (4, 1, 2))
    x[:, 1] = x[:, 0] + gap * x[:, 1]
    weights = rng.uniform(1, 3, 3000)
    sample = Sample.of(np.asarray(x, order=order), y, covariates, weights=weights)
    sets = [rng.permutation(3000)[:900], np.arange(2900, 3000), np.arange(0, 3000, 7)]
    blocks = list(Folds(sample, Partition.of_sets(sets)).held_rows())
    assert len(blocks) == 3
    for held in blocks:
        root, rows = np.hstack([held.basis[0], held.residuals[0]]), held.rows[0]
        own = np.hstack([sample.fixed_basis(rows), sample.residual_rows(rows)])
        assert_allclose(root.T @ root, own.T @ own, atol=1e-9)
        values = (np.linalg.svd(each, compute_uv=False) for each in (root, own))
        assert_allclose(*values, rtol=1e-6)
