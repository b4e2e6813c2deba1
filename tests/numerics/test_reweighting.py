"""Batched resamples against plain refits of the same rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from refit import pca_weights, pls_weights, refit, screened_weights, simulated

from dimred.numerics.equation import uncentred
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.refits import Method, fit_resamples, resampled_changes
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.pls import PartialLeastSquares
from dimred.numerics.rules.screening import Screen
from dimred.numerics.sample import Sample

CASES = [
    (PrincipalAxes(), pca_weights),
    (PartialLeastSquares(), pls_weights),
    (Screen(n_features=4), screened_weights(n_features=4)),
]


def check(case, shape, seed, n_covariates=0, standardize=True, trouble=None):
    frame, rng, n = simulated(*shape, seed), np.random.default_rng(seed), shape[0]
    x, y = frame.drop(columns="y").to_numpy(copy=True), frame["y"].to_numpy()
    covariates = x[:, :n_covariates] + rng.normal(size=(n, n_covariates))
    if trouble == "rare value":
        x[:, 1] = np.arange(n) == 3
    elif trouble == "outlier":
        x[3, 1] = 1e7
    elif trouble == "constant":
        x[:, 1] = 2.0
    # Clusters of unequal size give resamples of unequal length.
    draws = [rng.integers(n, size=n + extra) for extra in range(-4, 8)]
    sample = Sample.of(x, y[:, None], covariates)
    method = Method(case[0], SquaredError(), standardize)
    found = uncentred(fit_resamples(sample, method, 2, draws)[0].T, sample).T
    for own, rows in zip(found, draws, strict=True):
        plain = refit(case[1], x[rows], y[rows], 2, covariates[rows], standardize)
        assert_allclose(own, plain, atol=1e-8 * np.abs(plain).max())


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from([(20, 6), (20, 40), (90, 6)]),
    seed=st.integers(0, 1000),
    n_covariates=st.integers(0, 2),
    standardize=st.booleans(),
    trouble=st.sampled_from([None, "rare value", "constant"]),
)
def test_resamples_equal_refits(case, shape, seed, n_covariates, standardize, trouble):
    check(case, shape, seed, n_covariates, standardize, trouble)


@pytest.mark.parametrize("case", CASES)
def test_a_row_that_dominates_a_column(case):
    check(case, (40, 6), 0, trouble="outlier")


def test_resamples_large_enough_to_iterate():
    check(CASES[0], (260, 240), 0)


def test_whole_weights_equal_repeated_rows():
    frame, rng = simulated(30, 5), np.random.default_rng(0)
    x, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    weights, rows = rng.integers(1, 4, 30), rng.integers(30, size=30)
    sample = Sample.of(x, y[:, None], weights=weights.astype(float))
    method = Method(PartialLeastSquares(), SquaredError(), True)
    found = uncentred(fit_resamples(sample, method, 2, [rows])[0, 0], sample)
    repeated = np.repeat(rows, weights[rows])
    assert_allclose(found, refit(pls_weights, x[repeated], y[repeated], 2), rtol=1e-9)


def test_least_squares_resamples_with_and_without_a_rare_level():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.c_[rng.normal(size=(25, 3)), np.arange(25) == 0])[0]
    resid, draws = rng.normal(size=25), rng.integers(25, size=(20, 25))
    assert 0 < np.sum(draws.min(axis=1) == 0) < 20
    plain = [np.linalg.lstsq(basis[rows], resid[rows], 1e-6)[0] for rows in draws]
    assert_allclose(resampled_changes(basis, resid, draws), plain, atol=1e-10)
