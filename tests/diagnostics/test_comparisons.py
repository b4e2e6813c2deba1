"""Nested models, and the four methods side by side."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from refit import simulated, with_covariates
from scipy import stats

import dimred
from dimred import OLS, PCR, PLSR, SPCR

DATA = with_covariates(simulated(60, 6)).assign(g=np.tile(list("abc"), 20))
SMALL, LARGE = "y ~ I(x0 + x1)", "y ~ x0 + x1 + g"


def ours(formula, data=DATA, **options):
    return OLS.from_formula(formula, data).fit(**options)


def theirs(formula, data=DATA, **options):
    return smf.ols(formula, data).fit(**options, use_t=True)


@pytest.mark.parametrize("first", [ours, theirs])
@pytest.mark.parametrize("second", [ours, theirs])
def test_f_change_in_either_order(first, second):
    wanted = theirs(LARGE).compare_f_test(theirs(SMALL))
    for fits in (first(SMALL), second(LARGE)), (first(LARGE), second(SMALL)):
        found = dimred.compare(*fits)
        assert_allclose(found.table.loc[2, ["f_change", "pvalue", "df_num"]], wanted)
        assert "R2 change" in str(found.summary())
    assert_allclose(ours(LARGE).compare_f_test(second(SMALL)), wanted)


@pytest.mark.parametrize("fit", [ours, theirs])
def test_a_robust_covariance_gives_a_wald_test(fit):
    wanted = theirs(LARGE, cov_type="HC3").f_test("x0 = x1, g[T.b] = 0, g[T.c] = 0")
    table = dimred.compare(fit(SMALL), fit(LARGE, cov_type="HC3")).table
    assert_allclose(
        table.loc[2, ["f_change", "pvalue"]], [wanted.fvalue, wanted.pvalue]
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: ours("y ~ x2"), "not nested"),
        (lambda: ours("y ~ x0", DATA[1:]), "different rows"),
        (lambda: ours("x5 ~ x0"), "different responses"),
        (lambda: ours("y ~ g + x1 + x0"), "same columns"),
        (lambda: OLS.from_formula("y ~ x0", DATA), "Call fit"),
        (
            lambda: OLS.from_formula("y ~ x0 + x2", DATA).fit_constrained("x2 = 1"),
            "not nested",
        ),
    ],
)
def test_what_cannot_be_compared(other, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dimred.compare(ours(LARGE), other())


def test_principal_components_are_compared_by_f():
    model = PCR.from_formula("y ~ . - g", DATA, covariates="age + dose")
    exog = sm.add_constant(DATA[["age", "dose"]].join(model.fit(4).components.scores))
    plain = [sm.OLS(DATA["y"], exog.iloc[:, : 3 + k]).fit() for k in (0, 1, 4)]
    four, one = (model.fit(k, cov_type="nonrobust") for k in (4, 1))
    table = dimred.compare(four, ours("y ~ age + dose"), one).table
    wanted = [plain[i + 1].compare_f_test(plain[i])[1] for i in (0, 1)]
    assert_allclose(table["pvalue"].iloc[1:], wanted)


@pytest.mark.parametrize(("method", "options"), [(PLSR, {}), (SPCR, {"n_features": 5})])
def test_supervised_components_are_compared_by_permutation(method, options):
    model = method.from_formula("y ~ . - g", DATA, covariates="age + dose")
    one, two = model.fit(1, **options), model.fit(2, **options)
    table = dimred.compare(ours("y ~ age + dose"), one, two).table
    assert table.loc[2, "pvalue"] == one.f_pvalue
    predictions = model.cross_validate(2, **options).predictions
    gains = (DATA["y"] - predictions[1]) * (predictions[2] - predictions[1])
    plain = stats.norm.sf(gains.sum() / np.sqrt(2 * np.sum(gains**2)))
    assert_allclose(table.loc[3, "pvalue"], max(plain, two.f_pvalue))


def test_hierarchical_uses_the_rows_complete_for_every_block():
    data = DATA.rename(columns={"x1": "x 1"})
    data.loc[:4, "x2"] = np.nan
    steps = dimred.hierarchical("y", ["x0", ["x 1", "x2"], "g"], data)
    plain = [
        theirs(f, DATA[5:])
        for f in ("y ~ x0", "y ~ x0 + x1 + x2", "y ~ x0 + x1 + x2 + g")
    ]
    assert_allclose(steps.table["rsquared_adj"], [res.rsquared_adj for res in plain])
    assert_allclose(steps.table.loc[3, "pvalue"], plain[2].compare_f_test(plain[1])[1])
    assert steps.table["df_num"].tolist() == [1, 2, 2]
    assert "Dropped 5 of 60" in str(steps.summary())
    with pytest.raises(ValueError, match="adds nothing"):
        dimred.hierarchical("y", ["x0", "I(2 * x0)"], DATA)


def test_models_of_one_correlation_matrix():
    corr = DATA.drop(columns="g").corr()
    small, large = (
        OLS.from_correlation(f, corr, 60).fit() for f in ("y ~ x1", "y ~ x0 + x1")
    )
    wanted = theirs("y ~ x0 + x1").compare_f_test(theirs("y ~ x1"))
    assert_allclose(large.compare_f_test(small), wanted)
    with pytest.raises(ValueError, match="not nested"):
        large.compare_f_test(OLS.from_correlation("y ~ x1", corr, 61).fit())


def test_methods_side_by_side():
    found = dimred.compare_methods(
        "y ~ . - g - dose", DATA, covariates="age", n_components=2
    )
    alone = PLSR.from_formula("y ~ . - g - dose", DATA, covariates="age").fit(2)
    assert_allclose(found.table["PLSR"][:6], alone.std_params)
    assert found.table.loc["f_pvalue", "PLSR"] == alone.f_pvalue
    assert_allclose(found.table["OLS"][:6], ours("y ~ . - g - dose").std_params[:6])
    first = found.results["PCR"].components.scores["PC1"]
    assert_allclose(
        found.score_correlations.loc["PC1", "PLS2"],
        first.corr(alone.components.scores["PLS2"]),
    )


def test_methods_side_by_side_without_least_squares():
    found = dimred.compare_methods("kbit ~ .", dimred.datasets.load_kbit())
    assert found.table["OLS"].isna().all()
    assert "OLS cannot be estimated" in str(found.summary())


def test_each_block_is_coded_on_its_own():
    data = DATA.assign(x1=DATA["x1"].mask(DATA.index == 3))
    steps = dimred.hierarchical("y", ["g:x0", "x0 + x1"], data)
    fits = [theirs(f, data.dropna()) for f in ("y ~ g:x0", "y ~ g:x0 + x0 + x1")]
    assert_allclose(steps.table["rsquared"], [fit.rsquared for fit in fits])
    assert_allclose(steps.table.loc[2, "f_change"], sm.stats.anova_lm(*fits)["F"][1])
    assert "Dropped 1 of 60" in str(steps)


def test_the_change_from_adding_an_intercept_is_on_one_total():
    fits = theirs("y ~ x0 - 1"), theirs("y ~ x0")
    change = dimred.compare(ours("y ~ x0 - 1"), ours("y ~ x0")).table["rsquared_change"]
    assert_allclose(change[2], (fits[0].ssr - fits[1].ssr) / fits[1].centered_tss)


def test_a_penalized_fit_is_refused():
    with pytest.raises(TypeError, match="penalty"):
        dimred.compare(ours(SMALL), smf.ols(LARGE, DATA).fit_regularized(alpha=0.1))


def test_the_methods_coefficients_are_plotted_together():
    found = dimred.compare_methods("y ~ . - g", DATA, n_features=3, n_components=1)
    (ax,) = found.plot_coefficients(top=4).axes
    names = [tick.get_text() for tick in ax.get_yticklabels()]
    lines = {line.get_label(): line.get_xdata() for line in ax.lines}
    for method in ("OLS", "PCR", "PLSR"):
        assert_allclose(lines[method], found.results[method].std_params[names])
    kept = np.isin(names, found.results["SPCR"].selected)
    assert np.array_equal(np.isfinite(lines["SPCR"]), kept)


def test_a_step_without_a_test_is_not_called_insignificant():
    df = pd.DataFrame({"y": [1.0, 4, 2], "a": [0.0, 1, 3], "b": [2.0, 0, 7]})
    text = str(dimred.hierarchical("y", ["a", "b"], df).paragraph())
    assert "to 1.00, which could not be tested." in text
    assert "not significant" not in text


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_hierarchy_of_one_block_has_a_report(family):
    data = DATA.assign(y=1.0 * (DATA["y"] > DATA["y"].median()))
    found = dimred.hierarchical("y", ["x0 + x1"], data, family=family)
    assert "Model 1: x0 + x1." in str(found.summary())
    assert found.paragraph().startswith("We compared 1 nested model of y")


def test_hierarchical_reads_data_as_the_models_do():
    data, blocks = DATA[["y", "x0", "x1"]], ["x0", "x1"]
    steps = dimred.hierarchical("y", blocks, np.asarray(data.to_records(index=False)))
    assert_allclose(steps.table, dimred.hierarchical("y", blocks, data).table)
    with pytest.raises(TypeError, match="Read a file with pandas"):
        dimred.hierarchical("y", blocks, "scores.csv")
