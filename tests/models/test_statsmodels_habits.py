"""What users of statsmodels type out of habit works, or says what to call."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

import dimred
from dimred import OLS, PCR, PLSR, SPCR, GramSchmidt

FOLDER = Path(__file__).parents[1] / "r_results"
DATA = pd.read_csv(FOLDER / "simulated.csv")
CAR = json.loads((FOLDER / "conventions.json").read_text())["robust_type_2"]
GROUPS = np.arange(40) // 4
FORMULA = "y ~ x1 + x2 + x5 + x6"
every_model = pytest.mark.parametrize("kind", [OLS, GramSchmidt, PCR, PLSR, SPCR])


@every_model
def test_cov_kwds_and_use_t(kind):
    model = kind.from_formula(FORMULA, DATA)
    res = model.fit(cov_type="cluster", cov_kwds={"groups": GROUPS}, use_t=True)
    assert_allclose(res.bse, model.fit(cov_type="cluster", groups=GROUPS).bse)
    assert not np.allclose(res.bse, model.fit().bse, equal_nan=True)
    with pytest.raises(ValueError, match="t distribution"):
        model.fit(use_t=False)
    assert res.t_test("x2 = 0", use_t=True).pvalue == pytest.approx(res.pvalues["x2"])
    with pytest.raises(ValueError, match="kernel"):
        model.fit(cov_kwds={"kernel": "bartlett"})
    with pytest.raises(ValueError, match="twice"):
        model.fit(groups=GROUPS, cov_kwds={"groups": GROUPS // 2})


@every_model
def test_exog_and_endog_reproduce_the_fit(kind):
    options = {} if kind in (OLS, GramSchmidt) else {"covariates": "g"}
    data = DATA.assign(x1=DATA["x1"].mask(DATA.index == 3))
    model = kind.from_formula(FORMULA, data, **options)
    model.exog[:], model.endog[:] = 0, 0
    res = model.fit()
    assert model.exog.shape == (39, len(model.exog_names))
    assert_allclose(model.endog, DATA["y"].drop(3))
    assert_allclose(model.endog - model.exog @ res.params, res.resid, atol=1e-10)


def test_endog_of_several_responses():
    model = PLSR.from_formula("y + y2 ~ x1 + x2", DATA)
    assert_allclose(model.endog, DATA[["y", "y2"]])


@pytest.mark.parametrize("use_f", [None, True, False])
def test_wald_test(use_f):
    ours, theirs = (
        fit.wald_test("x1 = 0, x2 = x5", use_f=use_f, scalar=True)
        for fit in (OLS.from_formula(FORMULA, DATA).fit(), smf.ols(FORMULA, DATA).fit())
    )
    assert ours.distribution == theirs.distribution
    assert_allclose([ours.statistic, ours.pvalue], [theirs.statistic, theirs.pvalue])


@pytest.mark.parametrize("kind", [OLS, GramSchmidt])
def test_get_influence(kind):
    ours = kind.from_formula(FORMULA, DATA).fit().get_influence()
    theirs = smf.ols(FORMULA, DATA).fit().get_influence()
    assert_allclose(ours.cooks_distance, theirs.cooks_distance)


@pytest.mark.parametrize(
    ("kind", "formula", "name", "advice"),
    [
        (PCR, FORMULA, "get_influence", "distances"),
        (PLSR, "y + y2 ~ x1 + x2", "get_influence", "distances"),
        (OLS, FORMULA, "summary2", "summary_frame"),
        (SPCR, FORMULA, "summary2", "summary_frame"),
        (PLSR, "y + y2 ~ x1 + x2", "summary2", "summary_frame"),
        (OLS, FORMULA, "get_robustcov_results", "cov_type"),
        (OLS, FORMULA, "outlier_test", "to_statsmodels"),
    ],
)
def test_an_absent_method_says_what_to_call(kind, formula, name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(kind.from_formula(formula, DATA).fit(), name)


@pytest.mark.parametrize("typ", [1, 2, 3])
@pytest.mark.parametrize("formula", ["y ~ g + x1 + g:x1 + x5", "y ~ g + x1 - 1"])
def test_anova_lm_takes_the_statsmodels_fit(formula, typ):
    res = OLS.from_formula(formula, DATA).fit().to_statsmodels()
    found = anova_lm(pickle.loads(pickle.dumps(res)), typ=typ)
    wanted = anova_lm(smf.ols(formula, DATA).fit(), typ=typ)
    pd.testing.assert_frame_equal(found, wanted)


def test_anova_lm_skips_aliased_columns_and_keeps_names():
    data = DATA[["y", "x1", "g"]].assign(twice=2 * DATA["x1"], **{"a b": DATA["x2"]})
    res = OLS.from_formula("y ~ .", data).fit()
    found = anova_lm(res.to_statsmodels())
    assert list(found.index) == ["x1", "g", "a b", "Residual"]
    assert_allclose(found["sum_sq"], res.anova(1)["sum_sq"].drop("twice"))


@pytest.mark.parametrize(
    "options", [{"groups": [0, 0, 1, 1, 2]}, {"cov_type": "HC1"}, {"cov_type": "HAC"}]
)
def test_a_saturated_fit_converts(options):
    res = OLS.from_formula(FORMULA, DATA.head(5)).fit(**options)
    assert_allclose(res.to_statsmodels().params, res.params)


@pytest.mark.parametrize("cov_type", ["HC0", "HC3"])
@pytest.mark.parametrize("formula", CAR)
def test_robust_type_two_is_cars(formula, cov_type):
    wanted = pd.Series(CAR[formula][cov_type])
    found = OLS.from_formula(formula, DATA).fit(cov_type=cov_type).anova(2)["F"]
    assert_allclose(found[wanted.index], wanted, rtol=1e-8)


def test_clustered_type_two_tests_the_common_slope():
    whole = smf.ols("y ~ x1 * g", DATA).fit(
        cov_type="cluster", cov_kwds={"groups": GROUPS}
    )
    common = smf.ols("y ~ x1 + g", DATA).fit().model
    slope = common.pinv_wexog[common.exog_names.index("x1")] @ whole.model.exog
    res = OLS.from_formula("y ~ x1 * g", DATA).fit(cov_type="cluster", groups=GROUPS)
    assert_allclose(res.anova(2).loc["x1", "F"], whole.f_test(slope).fvalue)


@every_model
def test_errors_name_the_public_class(kind):
    model = kind.from_formula(FORMULA, DATA)
    calls = [kind, kind.from_formula, lambda: model.fit(1, 2), lambda: model.fit(k=1)]
    for call in calls:
        with pytest.raises(TypeError, match=rf"^{kind.__name__}\b"):
            call()
    assert pickle.loads(pickle.dumps(kind.fit)) is kind.fit


@pytest.mark.parametrize("search", [dimred.stepwise, dimred.best_subsets])
def test_errors_name_the_public_report(search):
    found = search(FORMULA, DATA)
    with pytest.raises(TypeError, match=rf"^{type(found).__name__}\b"):
        found.inclusion_frequencies(k=1)
