"""A column of ones keeps its place among the coefficients, as in statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from refit import simulated

from dimred import OLS, PCR, PLSR, SPCR, GramSchmidt
from dimred.sklearn import PCRRegressor

DATA = simulated(40, 3)
Y, X = DATA["y"].to_numpy(), DATA.drop(columns="y").to_numpy()
HYPOTHESIS = np.array([[1.0, 0, 0, 0], [0, 1, -1, 0]])


@pytest.mark.parametrize("at", [0, 1, 3])
def test_least_squares_equals_statsmodels(at):
    exog = np.insert(X, at, 1.0, axis=1)
    res, wanted = OLS(Y, exog).fit(), sm.OLS(Y, exog).fit()
    assert res.params.index[at] == res.model.exog_names[at] == "Intercept"
    assert_allclose(res.model.exog, exog)
    for fit in (res, res.to_statsmodels()):
        assert_allclose(fit.params, wanted.params)
        assert_allclose(fit.pvalues, wanted.pvalues)
        assert_allclose(fit.conf_int(), wanted.conf_int())
        assert_allclose(fit.cov_params(), wanted.cov_params())
        assert_allclose(fit.f_test(HYPOTHESIS).fvalue, wanted.f_test(HYPOTHESIS).fvalue)
    constrained = res.model.fit_constrained(HYPOTHESIS)
    assert_allclose(HYPOTHESIS @ constrained.params, 0, atol=1e-12)
    table = res.summary(xname=list("abcd")).frames[-1]
    assert list(table.index) == list("abcd")
    assert_allclose(table["coef"], wanted.params)


@pytest.mark.parametrize("model", [OLS, GramSchmidt, PCR, PLSR, SPCR])
def test_only_the_order_differs(model):
    last, first = model(Y, sm.add_constant(X, prepend=False)).fit(), model(Y, X).fit()
    assert list(last.params.index) == ["x1", "x2", "x3", "Intercept"]
    assert_frame_equal(last.summary_frame(), first.summary_frame().iloc[[1, 2, 3, 0]])
    assert_allclose(last.adjusted_pvalues(), first.adjusted_pvalues())
    assert_allclose(last.t_test([1, 0, 0, 0]).pvalue, first.pvalues["x1"])
    assert_frame_equal(*(r.summary(max_rows=2).frames[-1] for r in (last, first)))


def test_a_regressor_takes_the_ones_for_a_constant_feature():
    fitted = PCRRegressor(2).fit(sm.add_constant(X, prepend=False), Y)
    plain = PCRRegressor(2).fit(X, Y)
    assert_allclose(fitted.coef_, [*plain.coef_, 0])
    assert_allclose(fitted.intercept_, plain.intercept_)
