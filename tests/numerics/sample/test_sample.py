"""The compressed sample and its factorization, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dimred.numerics.equation import least_squares
from dimred.numerics.partition import Partition
from dimred.numerics.sample import Sample
from dimred.numerics.sample.factorization import factorize


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    n=st.sampled_from([9, 60]),
    c=st.integers(0, 2),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_the_root_and_the_fit_equal_weighted_least_squares(n, c, weighted, seed):
    rng = np.random.default_rng(seed)
    x, y, covariates = (rng.normal(3, 2, (n, width)) for width in (4, 1, c))
    weights = rng.uniform(0.2, 5, n) if weighted else None
    weights = weights / weights.mean() if weighted else None
    sample = Sample.of(x, y, covariates, weights=weights)

    roots = np.sqrt(weights)[:, None] if weighted else np.ones((n, 1))
    fixed, rest = roots * np.c_[np.ones(n), covariates], roots * np.c_[x, y]
    left = rest - fixed @ np.linalg.lstsq(fixed, rest, rcond=None)[0]
    assert_allclose(sample.root.T @ sample.root, left.T @ left, atol=1e-9)
    assert_allclose(sample.residual_rows(slice(None)), left, atol=1e-10)
    assert (sample.nobs, sample.df) == (n, n - 1 - c)
    assert sample.total_weight == pytest.approx(np.sum(roots**2))

    fit = least_squares(sample)
    params = np.linalg.lstsq(np.c_[fixed, rest[:, :4]], rest[:, 4], rcond=None)[0]
    assert_allclose(fit.params, params, atol=1e-9)
    assert_allclose(fit.basis().T @ fit.basis(), np.eye(5 + c), atol=1e-9)


def test_later_dependent_columns_are_aliased_with_their_recipe():
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    columns = np.c_[a, 2 * a, b, a - b]
    factors = factorize(columns, np.linalg.norm(columns, axis=0))
    assert factors.aliased.tolist() == [1, 3]
    assert_allclose(factors.dependencies, [[2, 1], [0, -1]], atol=1e-12)


def test_a_resample_draws_whole_sets():
    labels = np.array([0, 1, 1, 2, 2, 2])
    draws = list(Partition.of_labels(labels).resamples(50, np.random.default_rng(0)))
    for rows in draws:
        times = np.bincount(rows, minlength=6)
        assert times[1] == times[2] and times[3] == times[4] == times[5]
        assert times[[0, 1, 3]].sum() == 3
    assert len({tuple(rows) for rows in draws}) > 10
