"""OLS, constraints and Gram-Schmidt against statsmodels and plain algebra."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from refit import simulated

from dimred import OLS, PCR, PLSR, GramSchmidt

DATA = simulated(60, 4).assign(g=np.tile(list("abc"), 20), school=np.arange(60) // 4)
FORMULA = "y ~ g + x0 + x1 + x2"
MEASURES = "params bse tvalues pvalues rsquared rsquared_adj fvalue f_pvalue df_model"
MEASURES += " df_resid nobs ssr ess scale llf aic bic resid fittedvalues"


@pytest.mark.parametrize(
    "formula", [FORMULA, "y ~ x0 + x1 - 1", "y ~ x0 * np.exp(x1 / 9)"]
)
@pytest.mark.parametrize(
    ("cov_type", "keywords"),
    [
        *((name, None) for name in ("nonrobust", "HC0", "HC1", "HC2", "HC3")),
        ("cluster", {"groups": DATA["school"]}),
        ("HAC", {"maxlags": 3}),
    ],
)
def test_everything_equals_statsmodels(formula, cov_type, keywords):
    options = {"cov_type": cov_type, "cov_kwds": keywords}
    ours = OLS.from_formula(formula, DATA).fit(**options)
    theirs = smf.ols(formula, DATA).fit(**options, use_t=True)
    for name in MEASURES.split():
        assert_allclose(
            getattr(ours, name), getattr(theirs, name), rtol=1e-8, err_msg=name
        )
    assert_allclose(ours.cov_params(), theirs.cov_params(), rtol=1e-8)
    assert_allclose(ours.conf_int(0.1), theirs.conf_int(0.1), rtol=1e-8)
    assert_allclose(ours.to_statsmodels().bse, theirs.bse, rtol=1e-8)
    found, wanted = (
        res.get_prediction(DATA[:5]).summary_frame() for res in (ours, theirs)
    )
    assert_allclose(found["mean_se"], wanted["mean_se"], rtol=1e-8)
    if cov_type != "cluster":
        assert_allclose(found, wanted, rtol=1e-8)


@pytest.mark.parametrize(
    "hypothesis", ["x0 = x1", "x0 = 0.2, Intercept + 5 * x2 = 1", np.eye(6)[1:3]]
)
def test_hypotheses_equal_statsmodels(hypothesis):
    ours, theirs = OLS.from_formula(FORMULA, DATA).fit(), smf.ols(FORMULA, DATA).fit()
    assert_allclose(
        ours.t_test(hypothesis).summary_frame(),
        theirs.t_test(hypothesis).summary_frame(),
    )
    for use_f in (True, False):
        found, wanted = (
            r.wald_test(hypothesis, use_f=use_f, scalar=True) for r in (ours, theirs)
        )
        assert_allclose(
            [found.statistic, found.pvalue], [wanted.statistic, wanted.pvalue]
        )
        assert "p" in str(found)


def test_repeated_and_contradictory_hypotheses():
    res = OLS.from_formula(FORMULA, DATA).fit()
    assert res.f_test("x0 = x1, x1 = x2, x0 = x2").df_num == 2
    for refuse in res.f_test, res.model.fit_constrained:
        with pytest.raises(ValueError, match="contradict"):
            refuse("x0 = 1, x0 = 2")


def test_correlations_and_cross_validated_fit():
    res = OLS.from_formula("y ~ x0 + x1 + x2", DATA).fit()
    x, y = (smf.ols(f"{name} ~ x1 + x2", DATA).fit().resid for name in ("x0", "y"))
    wanted = [DATA["x0"].corr(DATA["y"]), x.corr(y), x.corr(DATA["y"])]
    assert_allclose(res.correlations.loc["x0"], wanted)
    assert_allclose(res.vif["x0"], DATA["x0"].var() / x.var())
    press = res.to_statsmodels().get_influence().ess_press
    assert_allclose(res.rsquared_cv, 1 - press / (res.ssr + res.ess))


@pytest.mark.parametrize("shift", [0, 1e9])
def test_aliased_and_constant_columns_change_nothing_else(shift):
    data = DATA.assign(twice=2 * DATA["x0"] + shift, same=0.1)
    res = OLS.from_formula("y ~ x0 + twice + same + x1", data).fit()
    plain = OLS.from_formula("y ~ x0 + x1", data).fit()
    assert res.params[["twice", "same"]].isna().all()
    assert_allclose(res.pvalues.dropna(), plain.pvalues)
    assert np.isinf(res.vif[["x0", "twice"]]).all()
    assert_allclose(res.vif["x1"], plain.vif["x1"])
    notes = " ".join(str(res.summary()).split())
    assert "twice is aliased: it is an exact combination of x0." in notes
    assert "Constant, and so left out: same" in notes
    with pytest.raises(ValueError, match="no test of 'twice'"):
        res.t_test("twice = 0")


def test_new_rows_that_break_a_dependency_are_flagged():
    data = DATA.assign(twice=2 * DATA["x0"])
    res = OLS.from_formula("y ~ x0 + twice", data).fit()
    assert_allclose(res.predict(data), res.fittedvalues)
    with pytest.warns(UserWarning, match="'twice'") as caught:
        res.predict(data.assign(twice=1.0))
    assert caught[0].filename == __file__


def test_more_predictors_than_rows_have_no_tests():
    res = OLS.from_formula("y ~ .", simulated(8, 12)).fit()
    assert res.params.notna().sum() == 8
    assert res.pvalues.isna().all()
    assert np.isnan([res.f_pvalue, res.rsquared_adj, res.aic]).all()
    assert "no residual degrees of freedom" in str(res.summary())


def test_omitted_variable_bias_is_the_refit():
    res = OLS.from_formula(FORMULA, DATA).fit()
    for term, rest in ("x0", "g + x1 + x2"), ("g", "x0 + x1 + x2"):
        table = res.omitted_variable_bias(term)
        assert_allclose(table["reduced"], smf.ols(f"y ~ {rest}", DATA).fit().params)
    table = res.omitted_variable_bias("x0")
    assert_allclose(table["slope"], smf.ols("x0 ~ g + x1 + x2", DATA).fit().params)
    assert_allclose(table["bias"], table["slope"] * res.params["x0"])


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC3"])
def test_equal_coefficients_are_regression_on_the_sum(cov_type):
    model = OLS.from_formula("y ~ x0 + x1 + x2", DATA)
    res = model.fit_constrained("x0 = x2", cov_type=cov_type)
    summed = smf.ols("y ~ I(x0 + x2) + x1", DATA).fit(cov_type=cov_type, use_t=True)
    for name in ("params", "bse", "pvalues"):
        assert_allclose(getattr(res, name), getattr(summed, name).iloc[[0, 1, 2, 1]])
    assert_allclose([res.fvalue, res.aic], [summed.fvalue, summed.aic])
    assert_allclose(
        res.constraint_test.pvalue, res.unconstrained.f_test("x0 = x2").pvalue
    )
    with pytest.raises(ValueError, match="no variance"):
        res.t_test("x0 = x2")


def test_constraints_with_offsets_and_on_the_intercept():
    res = OLS.from_formula("y ~ x0 + x1 + x2", DATA).fit_constrained(
        "x0 + x1 = 1, Intercept = 2"
    )
    moved = smf.ols("I(y - x1 - 2) ~ I(x0 - x1) + x2 - 1", DATA).fit()
    assert_allclose(
        res.params,
        [2, moved.params.iloc[0], 1 - moved.params.iloc[0], moved.params.iloc[1]],
    )
    assert_allclose(res.bse, [np.nan, *moved.bse.iloc[[0, 0, 1]]])
    assert_allclose(res.resid, moved.resid)
    assert np.isnan(res.fvalue)
    assert "Constraints" in str(res.summary())


def test_a_constraint_identifies_exactly_collinear_columns():
    data = DATA.assign(twice=2 * DATA["x0"])
    res = OLS.from_formula("y ~ x0 + twice", data).fit_constrained("x0 = twice")
    assert_allclose(res.params.iloc[1:], smf.ols("y ~ x0", data).fit().params["x0"] / 3)


def test_gram_schmidt_gives_sequential_tests_and_the_same_fit():
    res = GramSchmidt.from_formula(FORMULA, DATA).fit()
    plain = smf.ols(FORMULA, DATA).fit()
    sequential = sm.stats.anova_lm(plain)["F"]
    assert_allclose(res.tvalues.iloc[3:] ** 2, sequential.iloc[1:-1])
    assert_allclose(res.f_test("g[T.b] = 0, g[T.c] = 0").fvalue, sequential["g"])
    assert_allclose(res.back_transform().bse, plain.bse)
    new = DATA[:4].assign(x1=0.0)
    assert_allclose(
        res.get_prediction(new).summary_frame(),
        plain.get_prediction(new).summary_frame(),
    )


def test_gram_schmidt_of_chosen_terms_and_aliased_ones():
    data = DATA.assign(total=DATA["x0"] + DATA["x1"])
    res = GramSchmidt.from_formula(
        "y ~ x0 + x1 + total + x2", data, terms=["x1", "total"]
    ).fit()
    rest = data.assign(x1=smf.ols("x1 ~ x0", data).fit().resid)
    assert_allclose(res.params.dropna(), smf.ols("y ~ x0 + x1 + x2", rest).fit().params)
    assert "total is aliased" in str(res.summary())


@pytest.mark.parametrize(
    ("r", "sd", "weights"),
    [
        ((0.5, 0.8, 0.85), [10, 15, 20], [0.5, 0.6]),
        ((0.4, 0.6, 0.45), [8, 5, 16], [0.5, 0.25]),
    ],
)
def test_two_samples_with_one_equation(r, sd, weights):
    names = ["x1", "x2", "y"]
    corr = pd.DataFrame(
        [[1, r[0], r[1]], [r[0], 1, r[2]], [r[1], r[2], 1]], names, names
    )
    res = OLS.from_correlation(
        "y ~ x1 + x2", corr, 100, sd=sd, mean=[50, 50, 100]
    ).fit()
    assert_allclose(res.params, [10, 1.0, 0.8])
    assert_allclose(res.std_params, weights)


@pytest.mark.parametrize(("method", "count"), [(OLS, ()), (PCR, (2,))])
def test_moments_give_what_the_rows_do(method, count):
    data = simulated(60, 4)
    model = method.from_correlation(
        "y ~ .", data.corr(), 60, sd=data.std(), mean=data.mean()
    )
    res = model.fit(*count)
    rows = method.from_formula("y ~ .", data).fit(*count, cov_type="nonrobust")
    assert_allclose(res.summary_frame(), rows.summary_frame(), rtol=1e-8)
    assert_allclose([res.f_pvalue, res.aic], [rows.f_pvalue, rows.aic])
    assert_allclose(res.predict(data), rows.fittedvalues)
    assert "correlation matrix" in str(res.summary())
    for needs_rows in (
        lambda: res.resid,
        lambda: res.rsquared_cv,
        lambda: model.fit(*count, cov_type="jackknife"),
    ):
        with pytest.raises(ValueError, match="needs the rows"):
            needs_rows()


@pytest.mark.parametrize("typ", [2, 3])
def test_a_robust_covariance_carries_into_the_table_of_terms(typ):
    ours = OLS.from_formula(FORMULA, DATA).fit(cov_type="HC3").anova(typ)
    theirs = sm.stats.anova_lm(smf.ols(FORMULA, DATA).fit(), typ=typ, robust="hc3")
    assert_allclose(ours["F"][:-1], theirs["F"][ours.index[:-1]])


def test_a_factor_can_stand_in_for_the_intercept():
    res = OLS.from_formula("y ~ g + x0 - 1", DATA).fit()
    reference = smf.ols("y ~ g + x0 - 1", DATA).fit()
    for name in MEASURES.split():
        assert_allclose(getattr(res, name), getattr(reference, name), err_msg=name)
    robust = OLS.from_formula("y ~ g + x0 - 1", DATA).fit(cov_type="HC3")
    usual = smf.ols("y ~ g + x0", DATA).fit(cov_type="HC3")
    assert_allclose(robust.fvalue, usual.fvalue)


@pytest.mark.parametrize("cov_type", ["HC0", "HC3", "jackknife", "bootstrap"])
def test_a_level_with_one_row_keeps_its_own_variance(cov_type):
    data = DATA.assign(lone=np.arange(60) == 0)
    model = OLS.from_formula("y ~ x0 + lone", data)
    res, name = model.fit(cov_type=cov_type), model.exog_names[-1]
    assert_allclose(res.bse[name], model.fit().bse[name], rtol=0.05)
    assert "single row" in res.summary().as_text()
    if cov_type.startswith("HC"):
        rest = smf.ols("y ~ x0", data.iloc[1:]).fit(cov_type=cov_type)
        assert_allclose(res.bse["x0"], rest.bse["x0"])


def test_dummies_of_the_clusters_keep_their_own_variance():
    formula = "y ~ C(school) + x0"
    model = OLS.from_formula(formula, DATA)
    res = model.fit(cov_type="cluster", groups=DATA["school"])
    reference = smf.ols(formula, DATA).fit(
        "pinv", "cluster", {"groups": DATA["school"]}
    )
    assert_allclose(res.bse["x0"], reference.bse["x0"])
    assert_allclose(res.bse[1:-1], model.fit().bse[1:-1], rtol=0.2)


@pytest.mark.parametrize("options", [{"cov_type": "HC3"}, {"groups": "school"}])
def test_every_coefficient_can_be_fixed(options):
    model = OLS.from_formula("y ~ x0", DATA)
    res = model.fit_constrained("Intercept = 1, x0 = 2", **options)
    wald = model.fit(**options).f_test("Intercept = 1, x0 = 2")
    assert_allclose(res.constraint_test.fvalue, wald.fvalue)
    assert "Constraints" in res.summary().as_text()


def test_groups_may_cover_only_the_subset():
    data, mask = DATA.assign(x0=DATA["x0"].mask(DATA.index == 9)), DATA.index > 5
    model = OLS.from_formula("y ~ x0", data, subset=mask)
    by_name = model.fit(groups="school")
    assert_allclose(model.fit(groups=data["school"][mask]).bse, by_name.bse)


def test_a_summary_can_be_relabelled():
    res = OLS.from_formula("y ~ x0 + x1", DATA).fit()
    summary = res.summary(title="Table 2", yname="IQ", xname={"x0": "Reading"})
    assert summary.title == "Table 2"
    assert summary.frames[0].loc["Dep. Variable", "value"] == "IQ"
    assert list(summary.frames[-1].index) == ["Intercept", "Reading", "x1"]
    assert list(res.summary(xname=list("abc")).frames[-1].index) == list("abc")
    for wrong in ({"X0": "Reading"}, ["Reading"]):
        with pytest.raises(ValueError, match="xname"):
            res.summary(xname=wrong)


@pytest.mark.parametrize("model", ["OLS", "PLSR"])
def test_a_level_within_one_fold_of_long_data_keeps_its_error(model):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["y", "a", "b"])
    folds = OLS.from_formula("y ~ a + b", data).fit().inference.resampling.folds
    data["rare"] = 1.0 * (folds.partition.labels == 0)
    if model == "OLS":
        res = OLS.from_formula("y ~ .", data).fit(cov_type="jackknife")
    else:
        res = PLSR.from_formula("y ~ a + b", data, covariates="rare").fit(1)
    held = res.inference.resampling.folds.partition.labels[data["rare"] > 0]
    assert np.ptp(held) == 0
    assert res.bse["rare"] == pytest.approx(3**-0.5, rel=0.1)
