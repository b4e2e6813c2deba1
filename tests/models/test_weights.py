"""Weighted fits, against repeated rows, statsmodels' WLS and R's survey package."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import dimred
from dimred.inference import bias_reduction

STORED = Path(__file__).parents[1] / "r_results"
R = json.loads((STORED / "survey_and_mice.json").read_text(encoding="utf-8"))
SURVEY = pd.read_csv(STORED / "survey.csv")
CLUB = pd.read_csv(STORED / "club_sandwich.csv")
FORMULA = "y ~ x1 + x2 + x3 + x4 + g"
METHODS = {
    "OLS": {},
    "GramSchmidt": {},
    "PCR": {"n_components": 2},
    "PLSR": {"n_components": 2},
    "SPCR": {"n_components": 2, "n_features": 4},
}


def simulated(n, p, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 1)) + rng.normal(size=(n, p)) * np.linspace(0.5, 2, p)
    frame = pd.DataFrame(x).add_prefix("x")
    frame["age"] = x[:, 0] + rng.normal(size=n)
    frame["y"] = 3 + x[:, 0] - x[:, 1] + rng.normal(size=n)
    return frame.assign(w=rng.integers(0, 6, n))


def fitted(method, frame, **options):
    if method not in ("OLS", "GramSchmidt"):
        options["covariates"] = "age"
    model = getattr(dimred, method).from_formula("y ~ .", frame, **options)
    return model.fit(**METHODS[method])


@pytest.mark.filterwarnings("ignore:Most rows share their response")
@pytest.mark.parametrize("shape", [(60, 6), (22, 12), (15, 40)])
@pytest.mark.parametrize("method", METHODS)
def test_whole_weights_give_the_estimates_of_repeated_rows(method, shape):
    frame = simulated(*shape)
    res = fitted(method, frame, weights="w")
    repeated = fitted(method, frame.loc[frame.index.repeat(frame.w)].drop(columns="w"))
    assert res.nobs == (frame.w > 0).sum()
    for name in "params", "std_params", "rsquared", "vif":
        assert_allclose(getattr(res, name), getattr(repeated, name), 1e-7, 1e-9)
    assert_allclose(res.resid, repeated.resid.groupby(level=0).first(), atol=1e-8)
    if hasattr(res, "components"):
        for name in "loadings", "params", "weights":
            found = [getattr(fit.components, name) for fit in (res, repeated)]
            assert_allclose(*found, atol=1e-9)


@pytest.mark.parametrize("shape", [(40, 5), (16, 30)])
@pytest.mark.parametrize("method", ["PCR", "PLSR", "SPCR"])
def test_the_jackknife_leaves_out_weighted_rows(method, shape):
    frame = simulated(*shape).assign(w=lambda f: f.w + 0.5)
    # An outlier sends its fold down the route that refits from the rows.
    frame.loc[3, "x2"] = 1e4
    res = fitted(method, frame, weights="w")
    refits = [fitted(method, frame.drop(i), weights="w") for i in frame.index]
    held = pd.concat([fit.predict(frame.loc[[i]]) for i, fit in enumerate(refits)])
    centred = frame.y - np.average(frame.y, weights=frame.w)
    share = frame.w @ (frame.y - held) ** 2 / (frame.w @ centred**2)
    assert res.rsquared_cv == pytest.approx(1 - share)
    if method != "SPCR":
        spread = (
            np.std([fit.params for fit in refits], axis=0) * (len(frame) - 1) ** 0.5
        )
        assert_allclose(res.bse[:2], spread[:2], rtol=1e-6)
        assert_allclose(res.model.cross_validate(2).predictions[2], held, rtol=1e-6)


def test_nonrobust_is_statsmodels_wls():
    res = dimred.OLS.from_formula(FORMULA, SURVEY, weights="w").fit(
        cov_type="nonrobust"
    )
    wls = smf.wls(FORMULA, SURVEY, weights=SURVEY.w).fit()
    for name in "params", "bse", "pvalues":
        assert_allclose(getattr(res, name), getattr(wls, name)[res.params.index])
    for name in "rsquared", "rsquared_adj", "fvalue", "f_pvalue", "llf", "aic", "bic":
        assert getattr(res, name) == pytest.approx(getattr(wls, name))
    assert_allclose(res.to_statsmodels().bse, res.bse)


def test_ols_is_svyglm():
    model = dimred.OLS.from_formula(FORMULA, SURVEY, weights="w")
    n, rows, schools = len(SURVEY), R["svyglm"]["rows"], R["svyglm"]["schools"]
    res = model.fit(cov_type="HC0")
    assert_allclose(res.params, list(rows["params"].values()))
    assert_allclose(res.bse * (n / (n - 1)) ** 0.5, list(rows["bse"].values()))
    res = model.fit(cov_type="cluster", groups="school")
    factor = (res.df_resid / (n - 1)) ** 0.5
    assert_allclose(res.bse * factor, list(schools["bse"].values()))


def test_the_default_is_hc3():
    res = dimred.OLS.from_formula(FORMULA, SURVEY, weights="w").fit()
    wls = smf.wls(FORMULA, SURVEY, weights=SURVEY.w).fit(cov_type="HC3")
    assert_allclose(res.bse, wls.bse[res.bse.index])
    w = SURVEY.w
    assert res.f_test("x2 = 0").pvalue == pytest.approx(res.pvalues["x2"])
    line = next(x for x in res.summary().as_text().splitlines() if "Kish" in x)
    assert float(line.split()[3]) == pytest.approx(w.sum() ** 2 / (w @ w), abs=0.05)


@pytest.mark.parametrize(
    ("case", "expected"),
    list(CLUB.groupby(["formula", "weighted", "groups"])),
)
def test_each_coefficient_has_clubsandwichs_df(case, expected):
    formula, weighted, groups = case
    frame = SURVEY.assign(district=np.digitize(SURVEY.school, [2, 3, 4, 6, 9]))
    model = dimred.OLS.from_formula(
        formula.replace("factor", "C"), frame, weights="w" if weighted else None
    )
    res = model.fit(groups=None if groups == "row" else groups)
    # With a dummy for each group, the intercept rests on the first group alone.
    at = slice(int("factor" in formula), 3)
    assert_allclose(res.df_inference[at], expected["df"][at], rtol=1e-6)
    if groups != "row":
        res = model.fit(groups=groups, cov_type="CR2" if weighted else None)
        assert_allclose(res.bse[at], expected["se"][at])
        assert_allclose(res.pvalues[at], expected["p"][at], rtol=1e-6)
        # The joint test's df are a quicker approximation to clubSandwich's.
        joint = res.f_test("x1 = 0, x2 = 0").df_denom + 1
        assert joint == pytest.approx(expected["joint_df"].iloc[0] + 1, rel=0.1)
    for test in (res.t_test, res.f_test):
        assert test("x2 = 0").pvalue == pytest.approx(res.pvalues["x2"])


def test_all_the_components_have_the_df_of_least_squares():
    options = {"weights": "w", "groups": "school"}
    ols, pcr = (
        method.from_formula("y ~ x1 + x2 + x3", SURVEY, **options)
        for method in (dimred.OLS, dimred.PCR)
    )
    assert_allclose(pcr.fit(3).df_inference, ols.fit().df_inference)


def test_many_df_are_near_the_exact_ones(monkeypatch):
    frame = simulated(3000, 4).assign(g=np.arange(3000) // 5)
    model = dimred.OLS.from_formula("y ~ x0 + x1", frame, weights="w", groups="g")
    rough = model.fit().df_inference
    monkeypatch.setattr(bias_reduction, "MANY_DF", np.inf)
    assert rough.min() > 100
    assert_allclose(rough, model.fit().df_inference, rtol=0.02)


@pytest.mark.parametrize("groups", [None, "g"])
@pytest.mark.parametrize("method", METHODS)
def test_equal_weights_change_nothing(method, groups):
    frame = simulated(50, 6).drop(columns="w")
    labels = np.sqrt(np.arange(50)).astype(int) if groups else None
    plain, weighted = (
        fitted(method, frame, weights=weights, groups=labels)
        for weights in (None, np.full(50, 3.0))
    )
    for name in "bse", "pvalues", "df_inference", "f_pvalue":
        assert_allclose(getattr(weighted, name), getattr(plain, name))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from(list(METHODS)), st.sampled_from([1e-30, 7.0, 1e30]))
def test_neither_the_weights_scale_nor_the_row_order_matters(method, factor):
    frame = simulated(50, 6)
    res = fitted(method, frame, weights="w")
    other = fitted(method, frame.assign(w=frame.w * factor)[::-1], weights="w")
    other = pickle.loads(pickle.dumps(other))
    for name in "params", "bse", "pvalues", "f_pvalue", "rsquared_adj", "scale", "aic":
        assert_allclose(getattr(res, name), getattr(other, name), rtol=1e-7)


def test_arrays_take_weights():
    x, y = SURVEY[["x1", "x2", "x3"]], SURVEY.y
    res = dimred.PLSR(y, x, weights=SURVEY.w).fit(1, groups=SURVEY.school)
    model = dimred.PLSR.from_formula("y ~ x1 + x2 + x3", SURVEY, weights="w")
    assert_allclose(res.pvalues, model.fit(1, groups="school").pvalues)


def test_models_with_different_weights_are_not_compared():
    full = dimred.OLS.from_formula(FORMULA, SURVEY, weights="w").fit()
    with pytest.raises(ValueError, match="different weights"):
        dimred.compare(full, dimred.OLS.from_formula("y ~ x1", SURVEY).fit())


def test_the_weighted_permutation_statistic_has_the_variances_of_the_null():
    rng = np.random.default_rng(3)
    x, y, w = rng.normal(size=(25, 4)), rng.normal(size=25), rng.lognormal(size=25)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    kernel, e = z @ z.T * (1 - np.eye(25)), w * (y - np.average(y, weights=w))
    expected = e @ kernel @ e / np.sqrt(2 * e**2 @ kernel**2 @ e**2)
    found = dimred.PLSR(y, x, weights=w).fit(1).permutation_test.table
    assert_allclose(found.loc["covariance", "statistic"], expected)
