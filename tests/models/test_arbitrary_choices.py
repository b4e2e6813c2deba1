"""Nothing may hang on a reference level, a contrast, a tie or a rounding."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from refit import simulated
from statsmodels.stats.anova import anova_lm

import dimred
from dimred import OLS, PCR, PLSR, SPCR


def two_factors(n=80):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"A": rng.choice(list("pqr"), n), "x": rng.normal(size=n)})
    data["B"] = rng.choice(list("uv"), n, p=[0.3, 0.7])
    cell = (data.A == "r") & (data.B == "v")
    return data.assign(y=rng.normal(size=n) + 2.0 * cell, w=rng.uniform(1, 3, n))


@pytest.mark.parametrize("right", ["{A} * {B}", "{A} * {B} * x", "{A} / {B} + x"])
@pytest.mark.parametrize("coding", ["{}", "C({}, Treatment(-1))", "C({}, Helmert)"])
@pytest.mark.parametrize("robust", [None, "hc3"])
def test_type_three_is_that_of_sum_contrasts(right, coding, robust):
    data = two_factors()
    summed = smf.ols("y ~ " + right.format(A="C(A, Sum)", B="C(B, Sum)"), data).fit()
    expected = anova_lm(summed, typ=3, robust=robust).F.iloc[1:-1]
    formula = "y ~ " + right.format(A=coding.format("A"), B=coding.format("B"))
    res = OLS.from_formula(formula, data).fit(cov_type=robust and robust.upper())
    assert_allclose(np.sort(res.anova(3).F.iloc[:-1]), np.sort(expected), rtol=1e-8)


def test_weighted_type_three():
    data = two_factors()
    summed = smf.wls("y ~ C(A, Sum) * C(B, Sum)", data, weights=data.w).fit()
    res = OLS.from_formula("y ~ A * B", data, weights="w").fit(cov_type="nonrobust")
    assert_allclose(res.anova(3).F.iloc[:3], anova_lm(summed, typ=3).F.iloc[1:4])


@pytest.mark.parametrize("cell", ["pu", "rv"])
@pytest.mark.parametrize("right", ["A * B", "C(A, Sum) * C(B, Sum)"])
def test_type_three_with_an_empty_cell_is_refused(cell, right):
    data = two_factors()
    res = OLS.from_formula(f"y ~ {right}", data, subset=cell != data.A + data.B).fit()
    with pytest.raises(ValueError, match="empty cell"):
        res.anova(3)


def binary_items(seed):
    rng = np.random.default_rng(seed)
    trait = rng.normal(size=(30, 1))
    items = 1.0 * (trait + 1.5 * rng.normal(size=(30, 40)) > 0)
    return 1.0 * (trait[:, 0] > 0), pd.DataFrame(items).add_prefix("v")


@pytest.mark.parametrize("seed", range(6))
def test_tied_predictors_pass_the_screen_together(seed):
    y, x = binary_items(seed)
    res, other = SPCR(y, x).fit(), SPCR(y, 0.37 * x.iloc[:, ::-1]).fit()
    assert set(res.selected) == set(other.selected)
    assert_allclose(res.rsquared_cv, other.rsquared_cv)
    relevance = x.corrwith(pd.Series(y)).abs()
    assert list(x.columns[relevance > res.threshold - 1e-12]) == res.selected


def test_a_number_of_predictors_that_splits_a_tie_is_refused():
    data = simulated(30, 4).assign(y=lambda d: d.y + 9 * d.x0, twin=lambda d: -d.x0)
    with pytest.raises(ValueError, match="Keep all of them with 2"):
        SPCR.from_formula("y ~ .", data).fit(1, n_features=1)


@pytest.mark.parametrize("n", [9, 120, 20_000])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_dependency_in_single_precision_is_exact(n, dtype):
    rng = np.random.default_rng(n)
    data = pd.DataFrame(100 * rng.dirichlet([3] * 4, n), columns=list("pqrs"))
    data = data.assign(y=rng.normal(size=n)).astype("float32").astype(dtype)
    res = OLS.from_formula("y ~ .", data).fit()
    assert_allclose(res.params[:4], OLS.from_formula("y ~ . - s", data).fit().params)
    assert "s is aliased: it is an exact combination of p, q, r." in res.summary().notes
    assert len(dimred.collinearity("y ~ .", data).dependencies) == 1
    with pytest.raises(ValueError, match="rank of the predictors, which is 3"):
        PCR.from_formula("y ~ .", data).fit(4)


def test_single_precision_aliases_nothing_else():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"year": np.arange(1990.0, 2020), "y": rng.normal(size=30)})
    data["a"] = rng.normal(size=30)
    data["b"] = data.a + 1e-5 * rng.normal(size=30)
    formula = "y ~ a + b + year + I(year**2) + I(year**3)"
    assert OLS.from_formula(formula, data.astype("float32")).fit().params.notna().all()


@pytest.mark.parametrize("model", [PCR, PLSR, SPCR])
def test_a_constant_column_that_puts_the_count_out_of_reach_is_named(model):
    with pytest.raises(ValueError, match=r"constant in the rows used: 'flat'"):
        model.from_formula("y ~ .", simulated(20, 2).assign(flat=1.5)).fit(3)


@pytest.mark.parametrize("model", [PCR, PLSR, SPCR])
def test_ordered_categories_are_scored_in_components(model):
    scores = simulated(40, 3).rank().floordiv(9).add(1).astype(int)
    scale = pd.CategoricalDtype(range(1, 6), ordered=True)
    ordered = scores.astype(dict.fromkeys(["x0", "x1", "x2"], scale))
    res = model.from_formula("y ~ .", ordered).fit(2)
    assert_allclose(res.params, model.from_formula("y ~ .", scores).fit(2).params)
    assert any("scored 1, 2" in note for note in res.summary().notes)


@pytest.mark.parametrize("model", [PCR, PLSR, SPCR])
@pytest.mark.parametrize("groups", [None, "pair"])
def test_a_lone_level_gives_one_fit_under_any_reference(model, groups):
    data = simulated(24, 4).assign(pair=np.arange(24) // 2)
    data["site"] = ["lone", *("lone" if groups else "m", "n"), *["m", "n", "o"] * 7]
    data["y"] += 5 * (data.site == "n")
    # The bootstrap is slow, and the same code serves every method.
    for cov_type in ["jackknife", "bootstrap"][: 1 + (model is PCR and not groups)]:
        first, second = (
            model.from_formula(
                "y ~ . - pair", data, covariates=f"C(site, Treatment({level!r}))"
            ).fit(groups=groups, cov_type=cov_type)
            for level in ("lone", "m")
        )
        assert_allclose(first.rsquared_cv, second.rsquared_cv)
        assert_allclose(first.conf_int()[4:], second.conf_int()[4:])
        # Both hold the difference between the levels "lone" and "m".
        assert_allclose(first.bse.iloc[1], second.bse.iloc[1])
        rows = [fit.get_prediction(data).summary_frame() for fit in (first, second)]
        assert_allclose(*rows)


def factorial():
    levels = np.array(list(itertools.product([-1.0, 1.0], repeat=4)) * 2)
    noise = np.random.default_rng(0).normal(size=32)
    data = pd.DataFrame(levels, columns=list("abcd"))
    # The variances along the axes are 2, 1, 1, 1 and 0.
    return data.assign(e=data.d, y=3 * data.a + data.d + noise)


@pytest.mark.parametrize("count", [None, "cv", "kaiser", 0.5])
@pytest.mark.parametrize("names", ["abcd", "abcde"])
def test_components_of_equal_variance_stay_together(count, names):
    first, second = (
        PCR.from_formula("y ~ " + " + ".join(order), factorial()).fit(count)
        for order in (names, names[::-1])
    )
    assert first.n_components in (1, 4)
    assert_allclose(first.params, second.params[first.params.index], atol=1e-12)
    assert_allclose(first.f_pvalue, second.f_pvalue)


@pytest.mark.parametrize("model", [PCR, SPCR])
def test_a_count_that_splits_equal_variances_is_refused(model):
    options = {"n_features": 5} if model is SPCR else {}
    with pytest.raises(ValueError, match="n_components=4"):
        model.from_formula("y ~ .", factorial()).fit(2, **options)
    assert model.from_formula("y ~ .", factorial()).fit(1, **options).n_components == 1


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (OLS, {}),
        (OLS, {"cov_type": "HC3"}),
        (dimred.GramSchmidt, {}),
        (PCR, {"n_components": 4}),
        (PLSR, {"n_components": 4}),
        (PLSR, {"n_components": 4, "cov_type": "nonrobust"}),
    ],
)
def test_an_exact_fit_has_no_tests(dtype, model, options):
    data = simulated(40, 4).assign(y=lambda d: 1e3 + d.x0 + d.x1 / 3).astype(dtype)
    res = model.from_formula("y ~ .", data).fit(**options)
    assert res.pvalues.isna().all()
    assert res.tvalues.isna().all()
    assert any("The fit is exact" in note for note in res.summary().notes)
    with pytest.raises(ValueError, match="no tests"):
        res.f_test("x2 = 0")


def test_a_nearly_exact_fit_is_tested():
    data = simulated(40, 4).assign(y=lambda d: d.x0 + 1e-10 * d.y)
    assert OLS.from_formula("y ~ . + x0", data).fit().pvalues.notna().all()


@pytest.mark.parametrize("model", [OLS, PCR, SPCR])
def test_a_copy_of_the_response_is_noted(model):
    data = simulated(40, 4).assign(score=lambda d: 50 - 10 * d.y)
    notes = model.from_formula("y ~ .", data).fit().summary().notes
    assert "An exact copy of the response is among the predictors: score." in notes


def test_comparisons_of_exact_fits_test_nothing():
    data = simulated(40, 3).assign(y=lambda d: d.x0 + d.x1 / 3)
    steps = dimred.hierarchical("y", ["x0 + x1", "x2"], data)
    assert steps.table.filter(like="pvalue").isna().all(axis=None)
    constrained = OLS.from_formula("y ~ .", data).fit_constrained("x2 = 0")
    assert np.isnan(constrained.constraint_test.pvalue)


def test_a_column_that_is_constant_in_one_fold_is_named():
    data = simulated(20, 1).assign(rare=np.eye(20)[3])
    with pytest.raises(ValueError, match="Constant in that fold: rare"):
        PLSR.from_formula("y ~ .", data).fit(2).summary()


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("shape", [(50, 4), (30, 60)])
def test_a_lone_level_in_fits_of_events(family, shape):
    data = simulated(*shape)
    data["site"] = ["lone", *np.resize(["m", "n", "o"], len(data) - 1)]
    status = np.arange(len(data)) % 4 < 3 if family == "cox" else None
    data["y"] = np.exp(data.y) if family == "cox" else data.y > 0
    first, second = (
        PLSR.from_formula(
            "y ~ .",
            data,
            family=family,
            status=status,
            covariates=f"C(site, Treatment({level!r}))",
        ).fit(1)
        for level in ("lone", "m")
    )
    assert_allclose(first.predictions_cv, second.predictions_cv, atol=1e-3)
    assert_allclose(first.std_bse, second.std_bse, rtol=1e-4)
    lone = [fit.bse.filter(like="site").iloc[0] for fit in (first, second)]
    assert_allclose(*lone, rtol=1e-4)
