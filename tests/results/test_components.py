"""What PCR, PLSR and SPCR report, and the rules for their tuning."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from refit import pls_weights, refit, simulated, with_covariates

import dimred
from dimred import OLS, PCR, PLSR, SPCR
from dimred.inference.tuning.null_eigenvalues import null_eigenvalues

DATA = simulated(50, 9)
X = DATA.drop(columns="y")
Z = (X - X.mean()) / X.std()
METHODS = [PCR, PLSR, SPCR]


@pytest.mark.parametrize("method", METHODS)
def test_weights_scores_and_loadings_fit_together(method):
    res = method.from_formula("y ~ .", DATA).fit(3)
    parts = res.components
    assert_allclose(parts.weights @ parts.params, res.std_params, atol=1e-12)
    assert_allclose(Z @ parts.weights, parts.scores, atol=1e-10)
    assert_allclose(parts.transform(DATA.iloc[5:8, ::-1]), parts.scores[5:8])
    correlations = np.corrcoef(Z.T, parts.scores.T)
    assert_allclose(parts.loadings, correlations[:9, 9:], atol=1e-12)
    assert_allclose(correlations[9:, 9:], np.eye(3), atol=1e-12)
    assert_allclose(
        parts.variance["x_share"], np.mean(correlations[:9, 9:] ** 2, axis=0)
    )
    assert_allclose(parts.variance["y_cumulative"].iloc[-1], res.rsquared)
    assert (parts.weights.max() >= -parts.weights.min() - 1e-6).all()


@pytest.mark.parametrize("method", METHODS)
def test_textbook_inference_is_ols_on_the_scores(method):
    data = with_covariates(DATA)
    res = method.from_formula("y ~ .", data, covariates="age + dose").fit(
        2, cov_type="nonrobust"
    )
    exog = sm.add_constant(
        pd.concat([data[["age", "dose"]], res.components.scores], axis=1)
    )
    plain = sm.OLS(data["y"], exog).fit()
    assert_allclose(res.components.pvalues, plain.pvalues.iloc[3:])
    assert_allclose(res.f_pvalue, plain.f_test(np.eye(5)[3:]).pvalue)
    assert_allclose([res.rsquared_adj, res.aic], [plain.rsquared_adj, plain.aic])
    assert_allclose(
        res.get_prediction().summary_frame(), plain.get_prediction().summary_frame()
    )
    assert "textbook" in str(res.summary())


def test_orthogonal_predictors_need_only_one_pls_component():
    x = np.array(np.meshgrid(*[[-1.0, 1.0]] * 4)).reshape(4, -1).T
    y = x @ [1, 2, 0, 0.5] + np.arange(16) % 3
    for k in (1, 4):
        res = PLSR(y, x).fit(k)
        assert_allclose(res.params, OLS(y, x).fit().params, atol=1e-10)
        assert "PLS1" in str(res.summary())


def test_effective_df_is_the_trace_of_the_derivative():
    x, y = simulated(12, 20).iloc[:, :-1].to_numpy(), simulated(12, 20)["y"].to_numpy()
    rows = np.column_stack([np.ones(12), x])
    trace = sum(
        rows[i]
        @ (refit(pls_weights, x, y + step, 2) - refit(pls_weights, x, y - step, 2))
        / 2e-5
        for i, step in enumerate(1e-5 * np.eye(12))
    )
    res = PLSR(y, x).fit(2)
    assert_allclose(res.effective_df, trace, rtol=1e-7)
    assert_allclose(res.scale, res.ssr / (12 - trace), rtol=1e-6)
    assert_allclose(res.aic, -2 * res.llf + 2 * trace, rtol=1e-6)


def test_vip():
    res = PLSR.from_formula("y ~ .", DATA).fit(3)
    weights = pls_weights(Z.to_numpy(), (DATA["y"] - DATA["y"].mean()).to_numpy(), 3)
    shares = res.components.variance["y_share"].to_numpy()
    assert_allclose(res.vip, np.sqrt(9 * weights**2 @ shares / shares.sum()))


@pytest.mark.parametrize("method", [PCR, PLSR])
def test_rules_for_the_count(method):
    model = method.from_formula("y ~ .", DATA)
    assert model.fit("kaiser").n_components == np.sum(np.linalg.eigvalsh(X.corr()) > 1)
    assert (
        model.fit("parallel").n_components
        == dimred.parallel_analysis(X).n_components
        == 2
    )
    cumulative = model.fit(9).components.variance["x_cumulative"]
    assert model.fit(0.9).n_components == 1 + np.sum(cumulative < 0.9)
    squares = model.cross_validate(9).predictions.sub(DATA["y"], axis=0) ** 2
    lowest = squares.mean().idxmin()
    within = squares.mean() <= squares[lowest].mean() + squares[lowest].sem()
    assert model.fit("cv").n_components == max(1, within.idxmax())


@pytest.mark.parametrize("shape", [(30, 8), (20, 400), (600, 10)])
def test_parallel_analysis_matches_plain_shuffling(shape):
    x = simulated(*shape).drop(columns="y")
    rng, z = np.random.default_rng(1), ((x - x.mean()) / x.std()).to_numpy()
    draws = [
        np.linalg.svd(rng.permuted(z, axis=0), compute_uv=False)[:5]
        for _ in range(1000)
    ]
    plain = np.square(draws) / (len(x) - 1)
    table = dimred.parallel_analysis(x).table.head(5)
    # Half a standard deviation is about five standard errors of the difference.
    assert (
        abs(table["threshold"] - np.percentile(plain, 95, axis=0))
        < plain.std(axis=0) / 2
    ).all()


@pytest.mark.parametrize("seed", range(10))
def test_stopping_early_does_not_change_the_count(seed):
    sample = PCR.from_formula("y ~ .", simulated(20, 6, seed)).sample
    counts = {
        null_eigenvalues(sample, True, 0, stop_when_settled=s).count
        for s in (True, False)
    }
    assert len(counts) == 1


def test_summary_tells_of_signal_in_dropped_components():
    model = PCR((Z["x0"] - Z["x2"] + 0.1 * np.sin(np.arange(50))).rename("y"), X)
    assert "dropped hold signal" in " ".join(str(model.fit(2).summary()).split())
    assert "dropped hold signal" not in " ".join(str(model.fit(9).summary()).split())


def test_screened_out_predictors_have_no_test():
    model = SPCR.from_formula("y ~ .", DATA)
    res = model.fit(1, n_features=4)
    strength = X.corrwith(DATA["y"]).abs()
    assert set(res.selected) == set(strength.nlargest(4).index)
    assert model.fit(1, threshold=res.threshold).selected == res.selected
    out = X.columns.difference(res.selected)
    assert (res.params[out] == 0).all()
    assert res.pvalues[out].isna().all()
    assert res.importance.notna().all(axis=None)
    holm = res.adjusted_pvalues("bonferroni").dropna()
    assert_allclose(holm, np.minimum(9 * res.pvalues[res.selected], 1))
    with pytest.raises(ValueError, match="screened out"):
        res.t_test(f"{out[0]} = 0")


def test_default_screening_finds_a_few_predictors_among_many():
    rng = np.random.default_rng(0)
    factor, x = rng.normal(size=80), rng.normal(size=(80, 400))
    x[:, :10] += 2 * factor[:, None]
    model = SPCR(factor + 0.5 * rng.normal(size=80), x)
    res = model.fit()
    signal = {f"x{j + 1}" for j in range(10)}
    assert signal <= set(res.selected)
    assert len(res.selected) < 100
    curve = res.threshold_curve.set_index(["n_features", "n_components"])
    plain = model.cross_validate(2, n_features=len(res.selected))
    assert_allclose(curve.loc[len(res.selected), "rmsep"][:2], plain.rmsep[1:])
    reduced = model.fit(1, n_features=60).reduce()
    assert len(signal & set(reduced.selected)) >= 4
    assert len(reduced.selected) == reduced.winnowing.idxmax()
    assert reduced.winnowing.max() > reduced.winnowing[1]


@pytest.mark.parametrize("method", [PCR, PLSR])
def test_several_responses(method):
    res = method.from_formula("y + x8 ~ .", DATA).fit(2)
    assert list(res.params) == list(res.rsquared_adj.index) == list(res) == ["y", "x8"]
    assert_allclose(res.predict(DATA)["x8"], res["x8"].fittedvalues)
    assert_allclose(res.components.weights @ res.components.params, res.std_params)
    assert "Coefficients: x8" in str(res.summary())
    assert res.model.cross_validate(2).rmsep.shape == (3, 2)
    with pytest.raises(AttributeError, match="Take one response"):
        res.t_test("x0 = 0")
    if method is PCR:
        alone = PCR.from_formula("y ~ . - x8", DATA).fit(2)
        assert_allclose(res["y"].summary_frame(), alone.summary_frame())


def test_wald_test_needs_as_many_directions_as_constraints():
    model = PCR.from_formula("y ~ .", DATA)
    for res in (
        model.fit(2, cov_type="nonrobust"),
        model.fit(2, groups=np.arange(50) % 3),
    ):
        assert res.f_test("x0 = 0, x1 = 0").df_num == 2
        with pytest.raises(ValueError, match="only 2 directions"):
            res.f_test("x0 = 0, x1 = 0, x2 = 0")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PCR.from_formula("y ~ .", DATA).summary(), r"Call fit\(\)"),
        (lambda: PCR.from_formula("y ~ . - 1", DATA), "always has an intercept"),
        (
            lambda: PCR.from_formula("y ~ .", DATA, n_components=2),
            r"Pass it to fit\(\)",
        ),
        (lambda: PCR.from_formula("y ~ .", DATA).fit(0), "at least 1"),
        (lambda: PCR.from_formula("y ~ .", DATA).fit(True), "whole number"),
        (lambda: PCR.from_formula("y ~ .", DATA).fit(2.0), "pass an int"),
        (lambda: PCR.from_formula("y ~ .", DATA).fit("scree"), "'parallel', 'kaiser'"),
        (lambda: PCR.from_formula("y ~ .", DATA).fit(10), "rank .* is 9"),
        (
            lambda: PCR.from_formula("y ~ .", DATA).fit(cov_type="cluster"),
            "needs groups",
        ),
        (lambda: PCR.from_formula("y ~ .", DATA).fit(groups=np.ones(50)), "one label"),
        (lambda: PCR.from_formula("y ~ .", DATA).fit(cv=51), "from 2 to 50"),
        (lambda: PCR.from_formula("y ~ .", DATA[:2]).fit(), "too few"),
        (lambda: PCR(DATA["y"], np.full((50, 2), 3.0)).fit(), "No predictor varies"),
        (
            lambda: PCR(DATA["y"], X, covariates=2 * DATA["y"].to_numpy()),
            "no variation",
        ),
        (lambda: PLSR(DATA["y"], X, algorithm="kernel"), "'nipals', 'simpls'"),
        (lambda: SPCR.from_formula("y + x0 ~ .", DATA), "one response"),
        (lambda: SPCR(DATA["y"], X).fit(threshold=0.99), "largest absolute"),
        (lambda: SPCR(DATA["y"], X).fit(3, n_features=2), "2 predictors kept"),
        (lambda: SPCR(DATA["y"], X).fit(threshold=0.1, n_features=2), "not both"),
        (lambda: OLS.from_formula("y ~ .", DATA, covariates="x0"), "in the formula"),
        (lambda: OLS(DATA["y"], X).fit(cov_type="HC3", groups="x0"), "no account"),
        (lambda: OLS(DATA["y"], X).fit().conf_int(95), "between 0 and 1"),
        (
            lambda: PCR(np.arange(5.0), np.tile(X[:5], 2_001)).fit(1).cov_params(),
            "limit is 10,000",
        ),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_too_few_groups_are_explained():
    for method, note in (PCR, "too few to test"), (PLSR, "cannot reach 0.05"):
        res = method.from_formula("y ~ .", DATA).fit(3, groups=np.arange(50) % 3)
        assert note in " ".join(str(res.summary()).split())


def test_rsquared_change_is_beyond_the_covariates():
    data = with_covariates(DATA)
    res = PCR.from_formula("y ~ .", data, covariates="age + dose").fit(3)
    before = sm.OLS(data["y"], sm.add_constant(data[["age", "dose"]])).fit()
    assert_allclose(res.rsquared_change, res.rsquared - before.rsquared)


def test_spcr_predicts_from_the_predictors_it_kept():
    data = with_covariates(DATA).assign(g=np.resize(list("abc"), 50))
    res = SPCR.from_formula("y ~ .", data, covariates="age").fit(1, n_features=3)
    short = data[[*res.selected, "age"]]
    assert_allclose(res.predict(short), res.fittedvalues)
    with pytest.raises(ValueError, match=res.selected[0]):
        res.predict(short.iloc[:, 1:])
    with pytest.raises(ValueError, match="no column"):
        res.get_prediction(short)


def test_pcr_notes_a_tie_at_the_cut():
    # Two factors of nearly equal strength lie behind six predictors.
    basis = np.linalg.qr(Z)[0]
    basis[:, 0] *= 1.01
    model = PCR(DATA["y"], basis[:, [0, 0, 0, 1, 1, 1]] + 0.5 * basis[:, 2:8])
    tied = ["sampling error" in " ".join(model.fit(k).summary().notes) for k in (2, 1)]
    assert tied == [False, True]


def test_the_heading_counts_dropped_rows():
    data = DATA.assign(x0=DATA["x0"].mask(DATA.index < 4))
    facts = PCR.from_formula("y ~ .", data).fit(1).summary().frames[0]["value"]
    assert (facts["No. Observations"], facts["Rows Dropped"]) == (46, 4)


def test_plots_refuse_colours_of_other_rows_and_rows_without_distances():
    df = dimred.datasets.load_kbit(30)
    res = dimred.PCR.from_formula("kbit ~ .", df).fit(2)
    with pytest.raises(ValueError, match="color has 2 values"):
        res.plot_scores(color=[1, 2])
    with pytest.raises(ValueError, match="no distances"):
        res.plot_outliers(df.assign(Def1=np.nan))


@pytest.mark.parametrize("method", [PCR, PLSR])
def test_a_fit_of_a_given_count_leaves_its_tests_until_they_are_asked_for(method):
    x = np.random.default_rng(0).normal(size=(40, 6))
    res = method(x[:, 0], x[:, 1:]).fit(2)
    costly = {"coordinates", "covariance", "association"}
    assert res.std_params.notna().all() and costly.isdisjoint(vars(res.inference))
    res.summary()
    assert not costly.isdisjoint(vars(res.inference))
