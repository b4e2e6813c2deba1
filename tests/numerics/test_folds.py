"""The fast folds against plain refits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from refit import (
    pca_weights,
    pls_weights,
    refit,
    refit_folds,
    screened_weights,
    simulated,
)

from dimred import OLS, PCR, PLSR, SPCR

METHODS = [
    (PCR, {}, pca_weights),
    (PLSR, {}, pls_weights),
    (SPCR, {"n_features": 4}, screened_weights(n_features=4)),
]


def arrays(n, p, seed):
    frame = simulated(n, p, seed)
    return frame.drop(columns="y").to_numpy(copy=True), frame["y"].to_numpy(copy=True)


def check(case, x, y, k, groups=None, covariates=None, standardize=True, rtol=1e-7):
    method, options, rule = case
    model = method(y, x, covariates=covariates, standardize=standardize)
    res = model.fit(k, groups=groups, **options)
    labels = np.arange(len(y)) if groups is None else groups
    bse, predictions = refit_folds(rule, x, y, k, labels, covariates, standardize)
    params = refit(rule, x, y, k, covariates, standardize)
    assert_allclose(res.params, params, rtol=rtol, atol=1e-10 * np.abs(params).max())
    tested = res.bse.notna()
    assert tested.sum() >= 5
    assert_allclose(res.raw_bse[tested], bse[tested], rtol=rtol)
    found = model.cross_validate(k, groups=groups, **options).predictions[k]
    assert_allclose(found, predictions, rtol=rtol, atol=1e-9)
    press = np.sum((y - predictions) ** 2)
    assert_allclose(1 - res.rsquared_cv, press / np.var(y) / len(y), rtol=rtol)


@pytest.mark.parametrize("case", METHODS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from([(14, 6), (14, 40), (60, 6), (150, 5)]),
    seed=st.integers(0, 1000),
    k=st.integers(1, 3),
    n_groups=st.sampled_from([None, 4, 7]),
    n_covariates=st.integers(0, 2),
    standardize=st.booleans(),
)
def test_folds_equal_refits(case, shape, seed, k, n_groups, n_covariates, standardize):
    x, y = arrays(*shape, seed)
    rng = np.random.default_rng(seed)
    groups = n_groups and rng.permutation(len(y)) % n_groups
    covariates = x[:, :n_covariates] + rng.normal(size=(len(y), n_covariates))
    check(case, x, y, k, groups, covariates if n_covariates else None, standardize)


@pytest.mark.parametrize("case", METHODS)
@pytest.mark.parametrize("shape", [(12, 30), (50, 6)])
@pytest.mark.parametrize("trouble", ["x outlier", "y outlier", "lone value"])
def test_rows_that_dominate_a_column(case, shape, trouble):
    x, y = arrays(*shape, 3)
    if trouble == "x outlier":
        x[4, 1] = 1e9
    elif trouble == "y outlier":
        y[4] = 1e7
    else:
        x[:, 1] = np.eye(len(y))[:, 4]
    check(case, x, y, 2)


@pytest.mark.parametrize("case", METHODS)
@pytest.mark.parametrize("shape", [(12, 30), (50, 6)])
@pytest.mark.parametrize("lone_value", [False, True])
def test_a_covariate_that_one_row_has(case, shape, lone_value):
    (method, options, rule), (x, y) = case, arrays(*shape, 3)
    lone, labels = np.eye(len(y))[:, [4]], np.arange(len(y))
    if lone_value:
        x[:, 1] = lone[:, 0]
    model = method(y, x, covariates=lone)
    res = model.fit(2, **options)
    bse, predictions = refit_folds(rule, x, y, 2, labels, lone)
    tested = res.bse.notna() & (res.bse.index != "z1")
    assert_allclose(res.raw_bse[tested], bse[tested], rtol=1e-7)
    # The row's own level fits it, and the other rows say how large its error is.
    variance = np.mean(np.delete(y - predictions, 4) ** 2)
    assert_allclose(1 - res.rsquared_cv, variance / np.var(y), rtol=1e-7)
    kept = labels != labels[:, None]
    levels = [refit(rule, x[rows], y[rows], 2, lone[rows])[1] for rows in kept]
    levels[4] = y[4] - predictions[4]
    assert_allclose(res.bse["z1"] ** 2, (len(y) - 1) * np.var(levels) + variance)


@pytest.mark.parametrize(
    ("shape", "k"), [((300, 70), 6), ((70, 500), 3), ((260, 120), 1)]
)
def test_larger_principal_folds(shape, k):
    check(METHODS[0], *arrays(*shape, 1), k)


def test_threshold_is_applied_anew_in_each_fold():
    x, y = arrays(30, 25, 2)
    check((SPCR, {"threshold": 0.3}, screened_weights(threshold=0.3)), x, y, 2)


@pytest.mark.parametrize("case", METHODS)
def test_long_data_use_seeded_groups(case):
    method, options, rule = case
    x, y = arrays(100_000, 6, 0)
    res = method(y, x).fit(2, seed=5, **options)
    labels = res.inference.resampling.folds.partition.labels
    bse = refit_folds(rule, x, y, 2, labels)[0]
    tested = res.bse.notna()
    assert_allclose(res.raw_bse[tested], bse[tested], rtol=1e-7)
    assert res.df_inference == 99


@pytest.mark.parametrize("n_groups", [30, 10, 3])
def test_least_squares_jackknife(n_groups):
    x, y = arrays(30, 4, 0)
    groups = np.arange(30) % n_groups
    res = OLS(y, x).fit(cov_type="jackknife", groups=groups)
    bse, predictions = refit_folds(pca_weights, x, y, 4, groups)
    assert_allclose(res.bse, bse, rtol=1e-9)
    assert_allclose(1 - res.rsquared_cv, np.mean((y - predictions) ** 2) / np.var(y))


@pytest.mark.parametrize("algorithm", ["nipals", "simpls"])
@pytest.mark.parametrize("shape", [(15, 20), (40, 5)])
def test_several_responses_are_rescaled_in_each_fold(algorithm, shape):
    x, y = arrays(*shape, 0)
    both = np.column_stack([y, 100 * x[:, 1] + 50 * np.sin(np.arange(len(y)))])
    refits = [
        PLSR(np.delete(both, i, 0), np.delete(x, i, 0), algorithm=algorithm)
        .fit(2)
        .params
        for i in range(len(y))
    ]
    found = PLSR(both, x, algorithm=algorithm).fit(2).raw_bse
    assert_allclose(found, np.std(refits, axis=0) * np.sqrt(len(y) - 1), rtol=1e-8)


@pytest.mark.parametrize("case", METHODS[:2])
@pytest.mark.parametrize("n_groups", [None, 30])
def test_bootstrap_agrees_with_a_plain_one(case, n_groups):
    method, _, rule = case
    x, y = arrays(90, 6, 0)
    groups = n_groups and np.arange(90) % n_groups
    members = np.arange(90).reshape(-1, n_groups or 90).T
    rng = np.random.default_rng(0)
    draws = (rng.choice(members, len(members)).ravel() for _ in range(1000))
    plain = np.std([refit(rule, x[rows], y[rows], 2) for rows in draws], axis=0)
    found = method(y, x).fit(2, cov_type="bootstrap", groups=groups).raw_bse
    # Two independent bootstraps of 1,000 differ by about 3%.
    assert_allclose(found, plain, rtol=0.15)
