"""The shortcuts for a likelihood's folds of long data, against full refits."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from dimred import GLM, PCR, PLSR, SPCR
from dimred.numerics.outcomes import likelihood_outcome
from dimred.numerics.outcomes.likelihood import Likelihood
from dimred.numerics.partition import Partition

NOBS = 600


def model_of(method, family, nobs=NOBS, seed=0):
    """Strong signal, with weights and a rare level among the covariates."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(nobs, 2))
    x = factors @ rng.normal(size=(2, 8)) + rng.normal(size=(nobs, 8))
    covariates = np.column_stack([rng.normal(size=nobs), np.arange(nobs) < 8])
    eta = factors @ [1.2, -0.5] + 0.5 * covariates[:, 0]
    options = {"covariates": covariates, "weights": rng.uniform(0.5, 2, nobs)}
    if family == "binomial":
        y = rng.random(nobs) < special.expit(eta - 1)
    elif family == "poisson":
        options["exposure"] = days = rng.uniform(1, 5, nobs)
        y = rng.poisson(days * np.exp(eta / 2) * rng.gamma(3, 1 / 3, nobs))
    else:
        y = np.ceil(20 * rng.exponential(np.exp(-eta)))
        options["status"] = rng.random(nobs) < 0.7
    return method(y, x, family=family, **options)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize(
    ("method", "options"),
    [(PCR, {"groups": np.arange(NOBS) % 40}), (PLSR, {}), (SPCR, {"n_features": 4})],
)
def test_the_expansion_is_within_3_percent(family, method, options, monkeypatch):
    def numbers():
        res = model_of(method, family).fit(2, **options)
        press = res.inference.shared.fold_fits.loss_sums.sum(axis=0)[:, 0]
        return res.raw_bse.dropna(), press[0] - press[1:], res.inference.risks.eta

    found = numbers()
    monkeypatch.setattr(likelihood_outcome, "FEWEST_ROWS_TO_EXPAND", NOBS)
    exact = numbers()
    assert not np.array_equal(found[0], exact[0])
    assert_allclose(found[0], exact[0], rtol=0.03)
    assert_allclose(found[1], exact[1], rtol=0.03)
    assert np.std(found[2] - exact[2]) < 0.03 * np.std(exact[2])


def test_a_fitted_model_keeps_no_rows_of_its_expansions():
    model = model_of(SPCR, "binomial", 3000)
    before = len(pickle.dumps(model))
    model.fit()
    assert len(pickle.dumps(model)) - before < model.design.x.nbytes / 2


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("method", [PLSR, SPCR])
def test_earlier_fits_of_a_model_change_nothing(method, family):
    used = model_of(method, family)
    used.fit(3, seed=1).summary()
    assert used.sample.expansions
    again, fresh = used.fit(), model_of(method, family).fit()
    assert_allclose(again.bse, fresh.bse, rtol=1e-8)
    assert_allclose(again.inference.risks.eta, fresh.inference.risks.eta, atol=1e-8)


@pytest.mark.parametrize(("method", "family"), [(PCR, "binomial"), (PLSR, "cox")])
def test_a_neighbours_start_changes_nothing(method, family, monkeypatch):
    def numbers():
        res = model_of(method, family, 1100).fit(2, groups=np.arange(1100) % 110)
        return np.r_[res.raw_bse, res.inference.shared.fold_fits.loss_sums.ravel()]

    monkeypatch.setattr(likelihood_outcome, "MOST_PREDICTORS_TO_EXPAND", 0)
    found = numbers()
    monkeypatch.setattr(Likelihood, "start_near", lambda *given: 0 * given[2][..., 0])
    cold = numbers()
    assert not np.array_equal(found, cold)
    assert_allclose(found, cold, rtol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("separated", [False, True])
def test_long_fits_without_a_set_equal_refits(family, separated):
    rng, sets = np.random.default_rng(0), np.arange(1500) % 10
    x, weights = rng.normal(size=(1500, 3)), rng.lognormal(0, 0.5, 1500)
    y = rng.poisson(np.exp(0.4 * x[:, 1] - 0.5))
    if separated:
        # A rare level's only event is in the first set, whose refit has no maximum.
        x[:, 0], y[:20] = np.arange(1500) < 20, np.arange(20) == 0
    y = y if family == "poisson" else y > 0
    fit = GLM(y, x, family=family, weights=weights).fit().inference.fit
    partition = Partition.of_sets([np.flatnonzero(sets == k) for k in range(10)])
    kept = (sets != np.c_[:10]) * fit.sample.row_weights
    expected = fit.refitted(kept, 1e-8, np.zeros((10, 4))) * fit.sample.ones_norm
    assert_allclose(fit.deleted(partition), expected, rtol=0, atol=1e-9)
