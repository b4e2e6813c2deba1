"""Parallel analysis may stop early only where more draws would not change it."""

import numpy as np
import pytest

from dimred.inference.tuning.null_eigenvalues import NullEigenvalues, null_eigenvalues
from dimred.numerics.sample import Sample


@pytest.mark.parametrize("n_draws", [8, 40])
@pytest.mark.parametrize(("observed", "count"), [(1.4, 0), (1.9, 1)])
def test_a_close_call_is_almost_never_settled_wrongly(n_draws, observed, count):
    """The draws are standard normal, so the true threshold is 1.645."""
    every = np.random.default_rng(0).normal(size=(1500, n_draws, 1))
    found = [NullEigenvalues(np.array([observed]), draws, 95.0) for draws in every]
    assert sum(one.is_settled and one.count != count for one in found) <= 1


def test_clear_factors_in_large_data_take_few_draws():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 400))
    sample = Sample.of(x + rng.normal(size=x.shape))
    found = null_eigenvalues(sample, True, 0, stop_when_settled=True)
    assert (found.count, len(found.draws)) == (2, 8)
