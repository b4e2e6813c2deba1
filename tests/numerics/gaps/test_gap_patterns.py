"""The batched draws against statsmodels' own, a pattern at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.imputation.bayes_mi import BayesGaussMI

from dimred.numerics.gaps.gap_patterns import GapPatterns


@pytest.mark.parametrize("share", [0.02, 0.3, 0.9])
def test_draws_equal_statsmodels(share):
    rng = np.random.default_rng(0)
    data, root = rng.normal(size=(200, 7)), rng.normal(size=(9, 7))
    gaps = rng.random(data.shape) < share
    data[gaps] = np.nan
    plain = BayesGaussMI(data.copy(), rng=np.random.default_rng(1))
    plain.cov = root.T @ root
    kinds = gaps @ 2 ** np.arange(7)[::-1]
    plain.patterns = [np.flatnonzero(kinds == k) for k in np.unique(kinds[kinds > 0])]
    plain.update_data()

    patterns = GapPatterns(gaps)
    patterns.redraw(data, plain.mean, plain.cov, np.random.default_rng(1))
    assert patterns.count == len(plain.patterns)
    assert_allclose(data, plain.data, atol=1e-10)
