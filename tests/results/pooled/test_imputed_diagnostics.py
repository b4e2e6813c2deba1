"""The diagnostics on imputed data agree with the frames, and find nothing in noise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

import dimred


@pytest.fixture(scope="module")
def holed():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.normal(size=(200, 3)) + rng.normal(size=(200, 1)))
    df = df.set_axis(list("abc"), axis=1).assign(g=rng.choice(list("uvw"), 200))
    df["y"] = df.a + (df.g == "v") + rng.normal(size=200)
    return df.mask(rng.random(df.shape) < [0.2, 0.1, 0, 0.1, 0.05])


@pytest.fixture(scope="module")
def res(holed):
    return dimred.OLS.from_formula("y ~ .", holed, missing="impute").fit()


@pytest.fixture(scope="module")
def frames(res):
    names = ["one", "a", "b", "c", "v", "w"]
    return [
        pd.DataFrame(fit.model.exog, columns=names).assign(y=fit.model.endog)
        for fit in res.fits
    ]


def test_collinearity_is_that_of_the_mean_covariance(holed, res, frames):
    spread = np.mean([frame.iloc[:, 1:-1].cov() for frame in frames], axis=0)
    vif = np.diag(np.linalg.inv(spread)) * np.diag(spread)
    for report in (
        dimred.collinearity(res),
        dimred.collinearity("y ~ .", holed, missing="impute"),
    ):
        assert_allclose(report.vif, vif)
        assert report.nobs == 200
        assert "Imputed" in report.summary().as_text()
    assert dimred.collinearity(holed, missing="impute").nobs == 200


def test_associations_pool_each_frames_effects(holed, res):
    found = dimred.associations("y ~ .", holed, missing="impute")
    each = [dimred.associations(fit).table for fit in res.fits]
    mean = sum(each) / len(each)
    pd.testing.assert_frame_equal(found.table, dimred.associations(res).table)
    assert_allclose(found.table["effect"], mean["effect"])
    widths = [t["ci_upper"]["a"] - t["ci_lower"]["a"] for t in (found.table, mean)]
    assert widths[0] > 1.02 * widths[1]
    assert found.table["fwer"][["a", "g"]].max() < 0.05
    assert found.paragraph() and found.summary().as_text()


def test_hierarchical_ends_in_the_pooled_fit(holed, res):
    steps = dimred.hierarchical("y", ["a + b + c", "g"], holed, missing="impute")
    assert_allclose(steps.results[1].params, res.params)
    test = res.f_test(np.eye(6)[4:])
    assert steps.table["pvalue"][2] == pytest.approx(test.pvalue)
    lower, upper = steps.conf_int().loc[2, ["change_lower", "change_upper"]]
    assert 0 <= lower < steps.table["rsquared_change"][2] < upper
    assert steps.paragraph() and steps.summary().as_text()


def test_shares_of_rsquared_are_the_frames_means(holed, res):
    parts = dimred.commonality("y ~ .", holed, missing="impute")
    shares = dimred.relative_importance("y ~ .", holed, missing="impute", n_draws=60)
    assert parts.rsquared == pytest.approx(np.mean([fit.rsquared for fit in res.fits]))
    assert_allclose(shares["importance"], parts.by_term["importance"])
    assert (shares["lower"] < shares["upper"]).all()


def test_the_terms_that_matter_are_found(holed, res):
    for search in dimred.stepwise, dimred.best_subsets:
        assert search("y ~ .", holed, missing="impute").terms == ("a", "g")
    for function in dimred.effect_tree, dimred.credible_sets:
        assert set(function(res).findings["terms"]) == {("a",), ("g",)}


def test_compare_methods_pools_every_method(holed):
    found = dimred.compare_methods("y ~ a + b + c", holed, missing="impute", cv=5)
    assert {fit.n_imputations for fit in found.results.values()} == {20}
    assert found.paragraph() and found.summary().as_text()


def test_parallel_analysis_counts_only_the_pairs_seen():
    rng = np.random.default_rng(1)
    full = pd.DataFrame(rng.normal(size=(300, 4)))
    found = dimred.parallel_analysis(
        full.mask(rng.random((300, 4)) < 0.3), missing="impute"
    )
    right = dimred.parallel_analysis(full[:147])
    assert_allclose(found.table["threshold"], right.table["threshold"], atol=0.04)


@pytest.mark.parametrize("smaller", ["a", "c"])
def test_compare_refits_on_the_larger_models_frames(holed, smaller):
    df = holed.dropna(subset="y")
    small, large = (
        dimred.OLS.from_formula(f"y ~ {terms}", df, missing="impute", m=6).fit()
        for terms in (smaller, f"{smaller} + g")
    )
    test = large.f_test("g[T.v] = 0, g[T.w] = 0")
    assert dimred.compare(large, small).table["pvalue"][2] == pytest.approx(test.pvalue)


@pytest.mark.parametrize(
    ("left", "family"), [("y + c", "gaussian"), ("g", "multinomial")]
)
def test_collinearity_imputes_where_no_one_fit_serves(holed, left, family):
    report = dimred.collinearity(
        f"{left} ~ a + b", holed, family=family, missing="impute"
    )
    assert report.nobs == holed[[left[-1], "a", "b"]].notna().any(axis=1).sum()
    assert_allclose(report.vif, 1 / (1 - holed.a.corr(holed.b) ** 2), rtol=0.1)
    assert "information matrix" not in " ".join(report.summary().notes)


def test_an_iterator_of_splits_serves_every_frame_and_step(holed):
    data, folds = holed.dropna(subset="y"), KFold(4)
    model = dimred.PLSR.from_formula("y ~ a + b + c", data, missing="impute", m=2)
    once, again = model.fit(cv=folds.split(data)), model.fit(cv=folds)
    assert_allclose(once.params, again.params)
    steps = dimred.hierarchical("y", ["c", "I(c**2)"], data, cv=folds.split(data))
    wanted = dimred.OLS.from_formula("y ~ c + I(c**2)", data).fit(cv=folds)
    assert_allclose(steps.results[-1].rsquared_cv, wanted.rsquared_cv)


def test_groups_in_cov_kwds_reach_the_imputation(holed):
    data = holed.assign(school=np.arange(200) // 5)
    model = dimred.OLS.from_formula("y ~ a + b", data, missing="impute", m=2)
    nested = model.fit(groups=None, cov_kwds={"groups": "school"})
    assert_allclose(nested.params, model.fit(groups="school").params)
    with pytest.raises(AttributeError, match="cross_validate"):
        model.cross_validate()
