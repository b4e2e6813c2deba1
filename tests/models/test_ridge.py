import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from refit import simulated
from sklearn import linear_model

import dimred
from dimred import Ridge
from dimred.numerics.outcomes import penalty_path
from dimred.sklearn import RidgeClassifier, RidgeRegressor

FOLDER = Path(__file__).parents[1] / "r_results"
DATA = pd.read_csv(FOLDER / "families.csv")
FROM_R = json.loads((FOLDER / "ridge.json").read_text())
TERMS = " + ".join(f"x{j}" for j in range(1, 9))
FAMILIES = {
    "gaussian": (f"time ~ {TERMS}", {}),
    "binomial": (f"died ~ {TERMS}", {}),
    "poisson": (f"time ~ {TERMS}", {"exposure": DATA["age"]}),
    "cox": (f"time ~ {TERMS}", {"status": "event"}),
}
SHAPES = [(13, 13), (14, 13), (20, 60), (70, 6)]


def model_of(family, data=DATA, kind=Ridge, **options):
    formula, own = FAMILIES[family]
    return kind.from_formula(formula, data, family=family, **own, **options)


def arrays(n, p, seed=0):
    """Skewed predictors, so that a fold's scaling is not the whole sample's."""
    frame = simulated(n, p, seed)
    y = frame.pop("y").to_numpy()
    return np.exp(frame.to_numpy() / 4), y


def scaled(x):
    return (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)


def plain_fit(x, y, penalty):
    fit = linear_model.Ridge(penalty, solver="svd").fit(scaled(x), y)
    slopes = fit.coef_ / x.std(axis=0, ddof=1)
    return np.append(y.mean() - x.mean(axis=0) @ slopes, slopes)


def hat_matrix(x, penalty):
    z = scaled(x)
    return z @ np.linalg.solve(z.T @ z + penalty * np.eye(z.shape[1]), z.T)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("penalty", [1e-3, 2, 1e9])
def test_coefficients_equal_scikit_learns(shape, penalty):
    x, y = arrays(*shape)
    res = Ridge(y, x).fit(penalty)
    assert_allclose(res.params, plain_fit(x, y, penalty), rtol=1e-8)
    assert res.df_model == pytest.approx(np.trace(hat_matrix(x, penalty)), abs=1e-9)
    raw = Ridge(y, x, standardize=False).fit(penalty).params[1:]
    assert_allclose(raw, linear_model.Ridge(penalty).fit(x, y).coef_, rtol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("weights", [None, "w"])
def test_coefficients_equal_glmnets_and_coxphs(family, weights):
    res = model_of(family, covariates="age", weights=weights).fit(FROM_R["penalty"])
    expected = FROM_R["weighted" if weights else "plain"][family]
    assert_allclose(res.params, expected, rtol=1e-6)


def test_no_penalty_is_least_squares():
    formula = f"time ~ {TERMS} + site"
    ours = Ridge.from_formula(formula, DATA).fit(0, cov_type="nonrobust")
    theirs = dimred.OLS.from_formula(formula, DATA).fit(cov_type="nonrobust")
    names = "params bse pvalues vif f_pvalue df_model rsquared_adj rsquared_cv"
    for name in names.split():
        found, expected = getattr(ours, name), getattr(theirs, name)
        found = found[expected.index] if np.ndim(found) else found
        assert_allclose(found, expected, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_no_penalty_is_maximum_likelihood(family):
    ours, theirs = model_of(family).fit(0), model_of(family, kind=dimred.GLM).fit()
    assert_allclose(ours.params, theirs.params, rtol=1e-7)
    assert ours.df_model == pytest.approx(8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [1, 3])
def test_the_jackknife_and_held_out_error_equal_plain_refits(shape, size):
    (x, y), labels = arrays(*shape), np.arange(shape[0]) // size
    res = Ridge(y, x).fit(0.5, groups=labels)
    each = np.array(
        [plain_fit(x[labels != g], y[labels != g], 0.5) for g in set(labels)]
    )
    errors = y - np.sum(each[labels] * np.insert(x, 0, 1, axis=1), axis=1)
    assert_allclose(res.raw_bse, each.std(axis=0) * (len(each) - 1) ** 0.5, rtol=1e-5)
    assert res.rmse_cv == pytest.approx(np.mean(errors**2) ** 0.5)


def test_the_bootstrap_equals_plain_refits():
    x, y = arrays(15, 20)
    res = Ridge(y, x).fit(3, cov_type="bootstrap")
    each = [plain_fit(x[at], y[at], 3) for at in res.inference.resampling.resamples()]
    assert_allclose(res.raw_bse, np.std(each, axis=0, ddof=1), rtol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_a_likelihoods_jackknife_equals_that_of_refits(family):
    rests = (DATA.drop(index=row) for row in DATA.index)
    each = [model_of(family, rest, standardize=False).fit(7).params for rest in rests]
    found = model_of(family, standardize=False).fit(7).raw_bse
    assert_allclose(found, np.std(each, axis=0) * (len(DATA) - 1) ** 0.5, rtol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("size", [1, 5])
def test_one_step_stands_in_for_refits_of_long_data(family, size, monkeypatch):
    (x, y), rng = arrays(250, 8), np.random.default_rng(0)
    y = {"binomial": y > 0, "poisson": rng.poisson(np.exp(y / 2)), "cox": np.exp(-y)}[
        family
    ]
    status = {"status": rng.random(250) < 0.7} if family == "cox" else {}
    model = Ridge(
        y, scaled(np.log(x)), family=family, groups=np.arange(250) // size, **status
    )
    stepped = model.fit(5).raw_bse
    monkeypatch.setattr(penalty_path, "MAX_ROWS_REFITTED", 250)
    assert_allclose(stepped, model.fit(5).raw_bse, rtol=0.05)


def test_vifs_and_textbook_errors_follow_their_formulas():
    x, y = arrays(30, 6)
    res = Ridge(y, x).fit(4, cov_type="nonrobust")
    correlation = np.corrcoef(x.T)
    inverse = np.linalg.inv(correlation + 4 / 29 * np.eye(6))
    vif, hat = np.diag(inverse @ correlation @ inverse), hat_matrix(x, 4)
    variance = res.ssr / (29 - np.trace(2 * hat - hat @ hat))
    assert_allclose(res.vif, vif)
    assert_allclose(res.bse[1:] ** 2, variance * vif / (30 * x.var(axis=0)))


@pytest.mark.parametrize("shape", [(13, 13), (30, 60), (70, 6)])
def test_each_criterion_finds_its_best_penalty(shape):
    (x, y), grid, n = arrays(*shape), np.geomspace(1e-2, 1e4, 700), shape[0]
    model, labels = Ridge(y, x), np.arange(n) % 4

    def by_folds(penalty):
        left = np.eye(n) - hat_matrix(x, penalty) - 1 / n
        held = [labels == fold for fold in range(4)]
        return sum(
            np.sum(np.linalg.solve(left[at][:, at], left[at] @ y) ** 2) for at in held
        )

    def gcv(penalty):
        left = np.eye(n) - hat_matrix(x, penalty) - 1 / n
        return np.sum((left @ y) ** 2) / np.trace(left) ** 2

    def loo(penalties):
        return -linear_model.RidgeCV(penalties).fit(scaled(x), y).best_score_

    assert loo([model.fit("loo").penalty]) < loo(grid) * 1.0001
    assert gcv(model.fit("gcv").penalty) < min(map(gcv, grid)) * 1.0001
    assert (
        by_folds(model.fit("cv", cv=labels).penalty) < min(map(by_folds, grid)) * 1.0001
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_has_the_posterior_mean_df(shape):
    (x, y), n = arrays(*shape), shape[0]
    contrasts = np.linalg.svd(np.ones((n, 1)))[0][:, 1:]
    z, y_left, df, logs = contrasts.T @ scaled(x), y @ contrasts, [], []
    for penalty in np.geomspace(1e7, 1e-7, 600):
        spread = np.eye(n - 1) + z @ z.T / penalty
        squares = y_left @ np.linalg.solve(spread, y_left)
        logs.append(-np.linalg.slogdet(spread)[1] / 2 - (n - 1) / 2 * np.log(squares))
        df.append(n - 1 - np.trace(np.linalg.inv(spread)))
    expected = np.average(df, weights=np.exp(logs - max(logs)) * np.gradient(df))
    assert Ridge(y, x).fit().df_model == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("penalty", [None, "loo"])
def test_cross_validation_chooses_the_penalty_again(penalty):
    x, y = arrays(10, 8)
    fits = (Ridge(np.delete(y, i), np.delete(x, i, 0)).fit(penalty) for i in range(10))
    errors = y - [fit.predict(x).iloc[i] for i, fit in enumerate(fits)]
    assert Ridge(y, x).fit(penalty).rmse_cv == pytest.approx(np.mean(errors**2) ** 0.5)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_groups_keep_replicates_from_passing_for_signal(family):
    rng, labels = np.random.default_rng(0), np.arange(90) // 3
    x = rng.normal(size=(30, 25))[labels] + rng.normal(size=(90, 25)) / 100
    model, new = Ridge(labels % 2, x, family=family), rng.normal(size=(500, 25))
    with warnings.catch_warnings(action="ignore"):
        unaware = model.fit()
    assert model.fit(groups=labels).predict(new).std() < unaware.predict(new).std() / 2


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_a_covariates_level_without_events_does_not_shrink_the_slopes(family):
    x, y = arrays(60, 150)
    event = y > 0
    level = np.isin(np.arange(60), np.flatnonzero(~event)[:3])
    outcome, own = (np.exp(-y), {"status": event}) if family == "cox" else (event, {})
    res = Ridge(outcome, x, covariates=1.0 * level, family=family, **own).fit(50)
    own = {name: values[~level] for name, values in own.items()}
    others = Ridge(outcome[~level], x[~level], family=family, **own).fit(50)
    sizes = [np.linalg.norm(fit.std_params) for fit in (res, others)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.1)
    assert np.isfinite(res.params).all() and res.bse.iloc[-151] > 1


def test_it_stands_beside_the_other_methods():
    found = dimred.compare_methods(FAMILIES["gaussian"][0], DATA, penalty=3)
    alone = model_of("gaussian").fit(3)
    assert_allclose(found.table["Ridge"][:8], alone.std_params)
    assert found.table.loc["penalty", "Ridge"] == 3


def test_the_unit_of_overdispersed_counts_does_not_change_their_shrinkage():
    (x, y), rng = arrays(40, 20), np.random.default_rng(0)
    counts = rng.poisson(np.exp(y))
    first, second = (Ridge(k * counts, x, family="poisson").fit() for k in (1, 1000))
    assert second.df_model == pytest.approx(first.df_model, rel=1e-3)


def test_a_vanishing_penalty_gives_the_limit_of_small_ones():
    x, y = arrays(20, 60)
    small, tiny = (Ridge(y, x).fit(penalty) for penalty in (1e-5, 1e-30))
    assert_allclose(tiny.bse, small.bse, rtol=1e-3)


def test_wide_data_in_groups_leave_a_likelihood_its_degrees_of_freedom():
    x, y = arrays(60, 150)
    res = Ridge(y > 0, x, family="binomial", groups=np.arange(60) // 3).fit(50)
    df = res.inference.estimates.df[1:]
    assert 5 < df.min() <= df.max() < 19


def test_a_nearly_exact_fit_is_hardly_shrunk():
    x, noise = arrays(200, 5)
    res = Ridge(x.sum(axis=1) + 1e-4 * noise, x).fit()
    assert_allclose(res.params[1:], 1, atol=1e-4)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from(["gaussian", "binomial", "cox"]), st.integers(0, 99))
def test_order_units_and_equal_weights_change_nothing(family, seed):
    rng = np.random.default_rng(seed)
    data = DATA.sample(30, random_state=rng)
    other = data.iloc[::-1].assign(x1=1e3 * data["x1"] + 5, w=3.0)
    first, second = (
        model_of(family, data).fit(),
        model_of(family, other, weights="w").fit(),
    )
    assert second.penalty == pytest.approx(first.penalty, rel=1e-4)
    assert_allclose(second.std_params, first.std_params, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reference_level_changes_no_prediction(family):
    formula, own = FAMILIES[family]
    first, second = (
        Ridge.from_formula(f"{formula} + {site}", DATA, family=family, **own).fit()
        for site in ("site", "C(site, Treatment('c'))")
    )
    assert_allclose(first.predict(), second.predict(), atol=1e-5)
    assert first.bse["site[T.c]"] == pytest.approx(
        second.bse.filter(like="T.a").item(), 1e-4
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_reports(family):
    model = model_of(family, covariates="age", weights="w")
    res = pickle.loads(pickle.dumps(model.fit(groups=DATA.index // 2)))
    assert f"{res.penalty:.4g} (averaged)" in str(res.summary())
    assert "ridge regression" in str(res.paragraph())
    assert res.permutation_test.pvalue == res.f_pvalue
    lower, upper = res.conf_int().to_numpy().T
    assert ((lower * upper > 0) == (res.pvalues < 0.05)).all()
    penalty = res.trace.index[-8]
    assert_allclose(res.trace.loc[penalty], model.fit(penalty).std_params, rtol=1e-4)
    ax = res.plot_trace(top=3).axes[0]
    assert len(ax.lines) == 8 + 1 and len(ax.get_legend().texts) == 3 + 1


def test_fits_to_imputations_pool():
    data = simulated(60, 6)
    data.loc[:9, "x1"] = np.nan
    fits = [Ridge.from_formula("y ~ .", d).fit() for d in dimred.impute(data, m=4)]
    pooled = dimred.pool(fits)
    assert_allclose(pooled.params, np.mean([fit.params for fit in fits], axis=0))
    assert pooled.penalty == pytest.approx(np.mean([fit.penalty for fit in fits]))
    assert "Penalty" in str(pooled.summary())


def test_the_estimators_are_the_model():
    x, y = arrays(40, 5)
    assert_allclose(RidgeRegressor(2).fit(x, y).coef_, plain_fit(x, y, 2)[1:])
    theirs = linear_model.LogisticRegression(C=1 / 2, tol=1e-10).fit(scaled(x), y > 0)
    found = RidgeClassifier(2).fit(x, y > 0).predict_proba(x)
    assert_allclose(found, theirs.predict_proba(scaled(x)), atol=1e-6)
    assert RidgeRegressor().fit(x, y).penalty_ == Ridge(y, x).fit().penalty


@pytest.mark.parametrize(
    ("penalty", "message"),
    [
        (-1, "between 0 and"),
        (np.nan, "between 0 and"),
        (1e200, "between 0 and"),
        (True, "must be a number"),
        ([1, 2], "must be a number"),
        ("aic", "one of 'loo'"),
        (0, "fit every row exactly"),
    ],
)
def test_a_bad_penalty_is_refused(penalty, message):
    x, y = arrays(13, 13)
    with pytest.raises((TypeError, ValueError), match=message):
        Ridge(y, x).fit(penalty)


@pytest.mark.parametrize("left", ["count", "Surv(time, died)"])
def test_a_covariates_lone_level_leaves_no_trace_of_the_rows_order(left):
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.normal(size=(40, 5)), columns=[*"abcd", "age"])
    risk = data["a"] + rng.normal(size=40)
    data = data.assign(count=rng.poisson(np.exp(risk / 2) + 1), time=np.exp(-risk))
    data = data.assign(died=1, site=["lone", *rng.choice(["u", "v"], 39)])
    family = "poisson" if left == "count" else "cox"
    options = {"family": family, "covariates": "age + site"}
    one, other = (
        Ridge.from_formula(f"{left} ~ a + b + c + d", rows, **options).fit()
        for rows in (data, data[::-1])
    )
    assert_allclose(one.penalty, other.penalty)
    assert_allclose(one.bse, other.bse, rtol=1e-6)
