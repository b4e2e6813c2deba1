"""Wide folds, which never write out their weights, against plain refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import pca_weights, pls_weights, refit, screened_weights

from dimred.numerics.equation import uncentred
from dimred.numerics.folds import Folds
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.partition import Partition
from dimred.numerics.refits import Method, fit_folds
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.pls import PartialLeastSquares
from dimred.numerics.rules.screening import Screen
from dimred.numerics.sample import Sample

PCA, PLS = (PrincipalAxes(), pca_weights), (PartialLeastSquares(), pls_weights)


def factors(n, p, strengths, noise=1.0):
    rng = np.random.default_rng([n, p])
    scores = rng.normal(size=(n, len(strengths)))
    x = (scores * strengths) @ rng.normal(size=(len(strengths), p))
    return x + noise * rng.normal(size=(n, p)), scores.sum(1) + rng.normal(size=n)


def check(case, x, y, k, n_folds, standardize=True, rtol=1e-9):
    rule, plain = case
    sample, labels = Sample.of(x, y[:, None]), np.arange(len(y)) % n_folds
    folds = Folds(sample, Partition.of_labels(labels))
    method = Method(rule, SquaredError(), standardize)
    (fits,) = fit_folds(folds, [method], k, replicates=True, by_row=True)
    by_row = fits.errors[np.argsort(folds.partition.rows)]
    rows = np.column_stack([np.ones(len(y)), x])
    for fold in (0, n_folds - 1):
        held = labels == fold
        expected = refit(plain, x[~held], y[~held], k, standardize=standardize)
        found = uncentred(fits.replicates[0, fold], sample)
        # Fitted values weigh each coefficient by its column's size.
        assert_allclose(rows @ found, rows @ expected, atol=rtol * np.abs(y).max())
        assert_allclose(found, expected, atol=rtol * np.abs(expected).max())
        errors = (y - rows @ expected)[held]
        assert_allclose(by_row[held, k, 0], errors, atol=rtol * np.abs(y).max())


@pytest.mark.parametrize("case", [PCA, PLS])
@pytest.mark.parametrize("shape", [(130, 900), (150, 160), (260, 200)])
@pytest.mark.parametrize(("k", "each_row"), [(2, True), (4, True), (3, False)])
def test_factors_that_stand_out(case, shape, k, each_row):
    check(case, *factors(*shape, [2, 1.6, 1.3, 1]), k, shape[0] if each_row else 40)


@pytest.mark.parametrize("n_features", [30, 250, 590])
def test_screens_of_any_width(n_features):
    case = Screen(n_features=n_features), screened_weights(n_features)
    check(case, *factors(200, 600, [2, 1.5, 1]), 3, 40)


@pytest.mark.parametrize("case", [PCA, PLS])
def test_data_large_enough_to_be_shared_by_columns(case):
    check(case, *factors(60, 36_000, [2, 1]), 2, 20)


@pytest.mark.parametrize("case", [PCA, PLS])
@pytest.mark.parametrize("n_folds", [6, 30])
def test_components_a_million_times_shorter_than_the_first(case, n_folds):
    x, y = factors(30, 80, 10.0 ** -np.arange(7), noise=1e-8)
    check(case, x, y, 7, n_folds, rtol=1e-8)


@pytest.mark.parametrize("case", [PCA, PLS])
def test_units_a_million_apart(case):
    x, y = factors(30, 80, [2, 1])
    x[:, :2] *= [1e6, 1e3]
    check(case, x, y, 4, 30, standardize=False, rtol=1e-8)
