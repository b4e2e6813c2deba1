"""missing="impute" fills what a model reads, in ways that agree with that model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dimred

IMPUTE = {"missing": "impute", "m": 4}


@pytest.fixture(scope="module")
def full():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.normal(size=(120, 4)) + rng.normal(size=(120, 1)))
    df = df.set_axis(list("abcd"), axis=1).assign(g=rng.choice(list("uvw"), 120))
    df["y"] = df.a - df.b / 2 + (df.g == "v") + rng.normal(size=120)
    return df.set_axis(np.arange(120)[::-1] // 2)


@pytest.fixture(scope="module")
def holed(full):
    gaps = np.random.default_rng(1).random(full.shape) < 0.1
    return full.mask(gaps)


def outcomes(df, rng):
    """Give each family's response and options, for the same linear predictor."""
    eta, size = df.pop("eta"), len(df)
    due, lost = rng.exponential(np.exp(-eta)), rng.exponential(3, size)
    days = rng.uniform(1, 5, size)
    return {
        "gaussian": (eta + rng.normal(size=size), {}),
        "binomial": (eta + rng.logistic(size=size) > 0, {}),
        "poisson": (rng.poisson(days * np.exp(eta)), {"exposure": days}),
        "cox": (np.minimum(due, lost), {"status": due <= lost}),
    }


@pytest.mark.parametrize("name", ["OLS", "GramSchmidt", "Ridge", "PCR", "PLSR", "SPCR"])
def test_every_model_keeps_its_rows_and_its_data(holed, name):
    before, kind = holed.copy(), getattr(dimred, name)
    model = kind.from_formula("y ~ .", holed, **IMPUTE)
    res = model.fit()
    pd.testing.assert_frame_equal(holed, before)
    assert (res.nobs, res.n_imputations) == (120, 4)
    assert f"Imputed {holed.isna().sum().sum()} missing" in " ".join(
        res.model.design.notes
    )
    assert res.summary().as_text() and res.f_pvalue < 0.01
    assert_allclose(res.params, np.mean([fit.params for fit in res.fits], axis=0))
    assert_allclose(pickle.loads(pickle.dumps(model)).fit().params, res.params)
    assert pickle.loads(pickle.dumps(res)).rsquared_cv == res.rsquared_cv
    assert not np.allclose(model.fit(seed=1).params, res.params)


def test_arrays_give_what_the_formula_does(holed):
    df = holed[["y", "a", "b", "c"]]
    by_formula = dimred.PCR.from_formula("y ~ .", df, covariates="c", **IMPUTE).fit(1)
    y, x, z = df.y.to_numpy(), df[["a", "b"]].to_numpy(), df.c.to_numpy()
    by_arrays = dimred.PCR(y, x, covariates=z, **IMPUTE).fit(1)
    assert list(by_arrays.params.index) == ["Intercept", "z1", "x1", "x2"]
    assert_allclose(by_arrays.params, by_formula.params)


def test_complete_data_are_just_fitted(full):
    res = dimred.OLS.from_formula("y ~ a + g", full.assign(b=np.nan), **IMPUTE).fit()
    assert res.params.equals(dimred.OLS.from_formula("y ~ a + g", full).fit().params)


def test_rows_outside_the_subset_or_without_a_weight_stay_out(holed):
    df = holed.assign(w=[np.nan] * 5 + [0.0] * 5 + [1.0, 2.0] * 55)
    options = {"weights": "w", "subset": np.arange(120) < 100, **IMPUTE}
    res = dimred.OLS.from_formula("y ~ .", df, **options).fit()
    alone = dimred.OLS.from_formula("y ~ .", df[10:100], weights="w", **IMPUTE).fit()
    assert res.nobs == 90
    assert_allclose(res.params, alone.params)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_a_product_is_not_weakened(family):
    rng = np.random.default_rng(2)
    df = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["x", "z"])
    df["eta"] = 0.4 * df.x + 0.3 * df.z + 0.5 * df.x * df.z
    df["y"], options = outcomes(df, rng)[family]
    holed = df.assign(x=df.x.mask(rng.random(3000) < 0.4))
    right, found = (
        dimred.GLM.from_formula("y ~ x * z", data, family=family, **options, **how)
        .fit()
        .params[["x", "x:z"]]
        for data, how in ((df, {}), (holed, IMPUTE))
    )
    assert_allclose(found, right, atol=0.06)


@pytest.mark.parametrize("term", ["x + I(x**2)", "np.log(x)", "I(x / z)", "C(x > 1)"])
def test_curves_are_not_weakened(term):
    rng = np.random.default_rng(3)
    df = pd.DataFrame(rng.lognormal(0, 0.5, (2000, 2)), columns=["x", "z"])
    columns = dimred.OLS.from_formula(f"z2 ~ {term}", df.assign(z2=df.z)).exog
    df["y"] = columns[:, -1] / columns[:, -1].std() + rng.normal(size=2000)
    holed = df.assign(x=df.x.mask(rng.random(2000) < 0.25 + 0.3 * (df.y > df.y.mean())))
    right = dimred.OLS.from_formula(f"y ~ {term}", df).fit().params.iloc[-1]
    res = dimred.OLS.from_formula(f"y ~ {term}", holed, **IMPUTE).fit()
    assert res.params.iloc[-1] == pytest.approx(right, rel=0.1)


def test_groups_given_to_fit_reach_the_imputation():
    rng = np.random.default_rng(4)
    school = np.repeat(np.arange(30), 8)
    df = pd.DataFrame({"size": rng.normal(size=30)[school], "school": school})
    df["y"] = df["size"] + rng.normal(size=240)
    df.loc[rng.random(240) < 0.3, "size"] = np.nan
    df.loc[:15, "size"] = np.nan
    res = dimred.OLS.from_formula("y ~ .", df, **IMPUTE).fit(groups="school")
    assert list(res.params.index) == ["Intercept", "size"]
    for fit in res.fits:
        assert np.ptp(fit.model.exog[:, 1].reshape(30, 8), axis=1).max() == 0


def test_below_reaches_the_imputation(full):
    df = full.assign(a=np.exp(full.a).mask(full.a < -0.5))
    res = dimred.OLS.from_formula("y ~ np.log(a)", df, below="a", **IMPUTE).fit()
    assert res.fits[0].model.exog[df.a.isna(), 1].max() < np.log(df.a.min())


def test_frames_agree_on_a_tuned_count(holed):
    res = dimred.PCR.from_formula("y ~ .", holed[:40], missing="impute").fit("cv")
    assert not res.inference.has_t_tests
    own = {fit.inference.shared.choice.curve.best_count for fit in res.fits}
    assert len(own) > 1
    assert {fit.n_components for fit in res.fits} == {res.n_components} < own


@pytest.mark.parametrize("route", ["model", "pool", "scaled"])
def test_held_out_measures_of_noise_are_at_chance(route):
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(40, 16)))
        df = x.mask(rng.random(x.shape) < 0.3).assign(y=rng.normal(size=40))
        if route == "model":
            res = dimred.PLSR.from_formula("y ~ .", df, missing="impute", m=3).fit(1)
        else:
            frames = dimred.impute(df, 3)
            if route == "scaled":
                frames = [(d - d.mean()) / d.std() for d in frames]
            res = dimred.pool(
                dimred.PLSR.from_formula("y ~ .", d).fit(1) for d in frames
            )
        found.append((res.rsquared_cv, res.f_pvalue))
    rsquared, pvalues = np.transpose(found)
    assert rsquared.mean() < -0.2
    assert np.median(pvalues) > 0.2


def test_held_out_measures_are_those_of_a_refit_on_predicted_fills():
    rng = np.random.default_rng(5)
    df = pd.DataFrame(rng.normal(size=(3000, 2)) + rng.normal(size=(3000, 1)))
    df["y"] = df[0] + rng.normal(size=3000)
    df.loc[:999, 0] = df.loc[2800:, "y"] = np.nan
    model = dimred.PCR.from_formula("y ~ .", df, **IMPUTE)
    by_hand = dimred.OLS.from_formula("y ~ .", df.fillna({0: df[1] / 2})).fit()
    assert model.fit(2).rsquared_cv == pytest.approx(by_hand.rsquared_cv, abs=0.03)
    assert model.cross_validate().rmsep[2] == pytest.approx(by_hand.rmse_cv, rel=0.03)


def test_several_responses_and_constraints(holed):
    res = dimred.PLSR.from_formula("y + a ~ .", holed, **IMPUTE).fit(2)
    assert res.params["a"].equals(res["a"].params)
    assert list(res.predict(holed.head())) == list(res.rsquared_cv.index) == ["y", "a"]
    assert "Imputations" in res.summary().as_text()
    tied = dimred.OLS.from_formula("y ~ a + b", holed, **IMPUTE).fit_constrained(
        "a = b"
    )
    assert tied.params["a"] == pytest.approx(tied.params["b"])
    assert tied.rsquared_cv < tied.rsquared


def test_moderation_matches_the_components_before_pooling(holed):
    model = dimred.PCR.from_formula("y ~ .", holed, covariates="g", **IMPUTE)
    parts = model.fit(2).components
    found, each = parts.moderation("g"), [c.moderation("g") for c in parts._each]
    slopes = np.array([one.slopes.loc["PC1", "coef"] for one in each])
    within = np.mean([one.slopes.loc["PC1", "std_err"] ** 2 for one in each], axis=0)
    errors = np.sqrt(within + 1.25 * slopes.var(axis=0, ddof=1))
    assert_allclose(found.slopes.loc["PC1", "coef"], slopes.mean(axis=0))
    assert_allclose(found.slopes.loc["PC1", "std_err"], errors)
    assert 0 < found.f_pvalue < 1


def test_survival_curves_are_the_fits_means(holed, full):
    df = holed.assign(y=np.exp(-full.y), died=np.arange(120) % 4 > 0)
    model = dimred.GLM.from_formula("Surv(y, died) ~ .", df, family="cox", **IMPUTE)
    res, new = model.fit(), full.head(3)
    each = [fit.predict_survival(new, [1, 2]) for fit in res.fits]
    assert_allclose(res.predict_survival(new, [1, 2]), np.mean(each, axis=0))


@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y + d ~ a + b + c"])
def test_the_paragraph_says_how_values_were_imputed(holed, formula):
    res = dimred.PCR.from_formula(formula, holed, **IMPUTE).fit(2)
    assert "imputed by chained equations" in res.paragraph()
    assert any("mice" in entry for entry in res.paragraph().references)


def test_the_paragraph_claims_no_method_for_frames_made_elsewhere(full):
    frames = full, full.assign(a=full.a.round(1))
    res = dimred.pool(dimred.OLS.from_formula("y ~ a", df).fit() for df in frames)
    assert "2 imputed data sets" in res.paragraph()
    assert "chained" not in res.paragraph()


def test_the_paragraph_keeps_what_every_fit_says_of_its_method(holed):
    ordered = dimred.GramSchmidt.from_formula("y ~ a + b", holed, **IMPUTE).fit()
    assert "residual on the terms before it" in ordered.paragraph()
    model = dimred.OLS.from_formula("y ~ a + b", holed, **IMPUTE)
    assert "constrained so that a = b" in model.fit_constrained("a = b").paragraph()


def test_components_of_a_factor_have_standardized_errors(holed):
    res = dimred.PCR.from_formula("y ~ .", holed, **IMPUTE).fit(2)
    within = np.mean([fit.std_bse**2 for fit in res.fits], axis=0)
    between = np.var([fit.std_params for fit in res.fits], axis=0, ddof=1)
    assert_allclose(res.std_bse, np.sqrt(within + (1 + 1 / 4) * between))
    lower, upper = res.std_conf_int().to_numpy().T
    assert res.std_params.between(lower, upper).all()


def test_several_responses_are_validated_in_one_report(holed, full):
    res = dimred.PCR.from_formula("y + d ~ a + b + c", holed, **IMPUTE).fit(2)
    checked = res.validate(full)
    errors = res.predict(full).to_numpy() - full[["y", "d"]].to_numpy()
    assert_allclose(checked.rmsep, np.sqrt(np.mean(errors**2, axis=0)))
    assert "Validation on New Rows" in str(checked)
