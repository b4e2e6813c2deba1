import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from refit import simulated, with_covariates
from scipy import stats

import dimred
from dimred import OLS, PCR, PLSR
from dimred.inference.effect_sizes import Unexplained

DATA = with_covariates(simulated(60, 6))


def from_moments(formula, data):
    return OLS.from_correlation(formula, data.corr(), nobs=len(data)).fit()


@pytest.mark.parametrize("weights", [None, np.arange(60) % 4 + 1.0])
def test_each_folds_squares_equal_a_refit(weights):
    groups = np.arange(60) // 5
    res = OLS.from_formula("y ~ x0 + x1", DATA, weights=weights).fit(
        cov_type="jackknife", groups=groups
    )
    data = DATA.assign(w=1.0 if weights is None else weights / weights.mean())
    rests = [data[groups != group] for group in range(12)]
    wanted = [smf.wls("y ~ x0 + x1", rest, weights=rest.w).fit().ssr for rest in rests]
    assert_allclose(
        Unexplained.of_fit(res.inference, res.inference.resampling).in_folds, wanted
    )


def test_one_predictor_from_moments_gives_fishers_interval():
    data = simulated(2000, 2)[["y", "x0"]]
    res = from_moments("y ~ x0", data)
    limits = np.array(stats.pearsonr(data.x0, data.y).confidence_interval())
    assert_allclose(res.rsquared_conf_int(), np.sort(limits**2), atol=1e-4)
    assert_allclose(res.std_conf_int().iloc[0], limits, atol=2e-3)


def test_standardized_limits_approach_a_jackknife_of_the_standardized_fit():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(600, 2))
    y = x @ [1, 0.5] + 0.5 * rng.normal(size=600)
    res = OLS(y, x).fit(cov_type="jackknife")
    refits = [np.delete(np.column_stack([x, y]), row, 0) for row in range(600)]
    moments = np.array([np.corrcoef(rows.T) for rows in refits])
    slopes = np.linalg.solve(moments[:, :2, :2], moments[:, :2, 2:])[..., 0]
    width = 2 * stats.t.ppf(0.975, 599) * np.sqrt(599 * slopes.var(axis=0))
    assert_allclose(np.ptp(res.std_conf_int().to_numpy(), axis=1), width, rtol=0.03)


@pytest.mark.parametrize("model", [OLS, PCR, PLSR, dimred.SPCR, dimred.GramSchmidt])
def test_standardized_limits_agree_with_the_tests_in_any_units(model):
    moved = DATA.assign(x0=DATA.x0 + 1e9, y=DATA.y * 1e-12)
    res, other = (
        model.from_formula("y ~ .", d.assign(k=1)).fit() for d in (DATA, moved)
    )
    for alpha in 0.01, 0.2, 0.7:
        limits = res.std_conf_int(alpha)
        assert (limits[0] * limits[1] > 0).equals(res.pvalues.iloc[1:] < alpha)
    assert_allclose(res.std_conf_int(), other.std_conf_int(), atol=1e-5)
    assert_allclose(res.rsquared_conf_int(), other.rsquared_conf_int(), atol=1e-5)


@pytest.mark.parametrize("model", [PCR, PLSR])
def test_the_change_beyond_covariates_is_that_of_a_comparison(model):
    res = model.from_formula("y ~ .", DATA, covariates="age + dose").fit(2)
    steps = dimred.compare(res, smf.ols("y ~ age + dose", DATA).fit())
    wanted = [*res.rsquared_conf_int(0.1), *res.rsquared_change_conf_int(0.1)]
    assert_allclose(steps.conf_int(0.1).loc[2], wanted)


def test_steps_have_effect_sizes_whoever_fitted_them():
    steps = dimred.hierarchical("y", ["1", "dose", "x0 + x1"], DATA)
    small, large = (smf.ols(f, DATA).fit() for f in ("y ~ dose", "y ~ dose + x0 + x1"))
    gain = small.ssr - large.ssr
    sizes = steps.table.loc[3, ["f_squared", "partial_eta_sq"]]
    assert_allclose(sizes, [gain / large.ssr, gain / small.ssr])
    limits = steps.conf_int()
    assert_allclose(limits.loc[1], 0)
    assert_allclose(limits.loc[2:], dimred.compare(small, large).conf_int())
    assert ((limits["change_lower"] > 0) <= (steps.table["pvalue"] < 0.05)).all()
    assert "f-squared" in str(steps)


def test_a_terms_partial_eta_squared_is_its_squared_partial_correlation():
    res = OLS.from_formula("y ~ x0 + x1 + age", DATA).fit()
    table, partial = res.anova().iloc[:-1], res.correlations["partial"]
    assert_allclose(table["partial_eta_sq"], partial**2)
    assert_allclose(table["f_squared"], partial**2 / (1 - partial**2))


def test_fits_without_error_give_no_false_precision():
    assert (
        OLS.from_formula("y ~ x0 + x1", DATA.head(3))
        .fit()
        .rsquared_conf_int()
        .isna()
        .all()
    )
    exact = pd.DataFrame({"x": np.arange(9.0), "y": 2 * np.arange(9.0)})
    assert OLS.from_formula("y ~ x", exact).fit().rsquared_conf_int().isna().all()


def test_intervals_of_supervised_components_cover_on_noise():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        x, y = rng.normal(size=(30, 40)), rng.normal(size=30)
        res = PLSR(y, x).fit(2)
        limits, (lower, upper) = res.components.conf_int(), res.rsquared_conf_int()
        truth = 1 - (1 + res.params @ res.params)
        covered.append([*((limits[0] < 0) & (limits[1] > 0)), lower < truth < upper])
    assert (np.mean(covered, axis=0) >= 0.85).all()


def test_constraints_that_rule_out_the_mean_leave_no_interval():
    model = OLS.from_formula("y ~ x0 + x1", DATA)
    assert model.fit_constrained("x0 = 5").rsquared_conf_int().isna().all()
    summed = OLS.from_formula("y ~ I(x0 + x1)", DATA).fit()
    assert_allclose(
        model.fit_constrained("x0 = x1").rsquared_conf_int(), summed.rsquared_conf_int()
    )
