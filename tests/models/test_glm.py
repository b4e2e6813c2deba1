"""GLM and counts, against R and against plain refits."""

import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose

import dimred
from dimred import GLM, OLS, PCR, PLSR, SPCR

STORED = Path(__file__).parents[1] / "r_results"
R = json.loads((STORED / "glm.json").read_text())
OUTCOMES = {
    "binomial": ("died", {}),
    "poisson": ("count", {"exposure": "days"}),
    "cox": ("time", {"status": "event"}),
}
every_family = pytest.mark.parametrize("family", OUTCOMES)


@pytest.fixture(scope="module")
def data():
    frame, row = pd.read_csv(STORED / "families.csv"), np.arange(60)
    count = np.floor(frame["time"] * 7) % 13
    return frame.assign(count=count, days=1 + row % 7, ward=row // 3)


def model_of(family, data, right="site + x1 + x2", method=GLM, **options):
    response, own = OUTCOMES[family]
    formula = f"{response} ~ {right}"
    return method.from_formula(formula, data, family=family, **own, **options)


@every_family
def test_glm_equals_r(data, family):
    model, r = model_of(family, data), R[family]
    res = model.fit(cov_type="nonrobust")
    for name in {"params", "bse", "llf", "llnull", "aic", "bic", "deviance"} & set(r):
        assert_allclose(getattr(res, name), r[name], rtol=1e-6, err_msg=name)
    assert_allclose(res.prsquared, 1 - r["llf"] / r["llnull"], rtol=1e-6)
    assert_allclose(model.fit(cov_type="HC0").bse, r["hc0"], rtol=1e-6)
    if "hc3" in r:
        assert_allclose(model.fit(cov_type="HC3").bse, r["hc3"], rtol=1e-6)
        assert_allclose(res.predict(data), r["fitted"], rtol=1e-6)
    default = r["hc3" if family == "poisson" else "bse"]
    assert_allclose(model.fit().bse, default, rtol=1e-6)
    weighted = model_of(family, data, weights="w").fit(cov_type="HC0")
    assert_allclose(weighted.params, r["weighted"], rtol=1e-6)
    assert_allclose(weighted.bse, r["weighted_hc0"], rtol=1e-6)


@every_family
def test_anova_equals_r(data, family):
    res = model_of(family, data, "site + x1 + x2 + site:x1").fit(cov_type="nonrobust")
    for typ in (1, 2):
        assert_allclose(res.anova(typ)["PR(>F)"], R[family][f"type{typ}"], rtol=1e-6)
    summed = model_of(family, data, "C(site, Sum) + x1 + x2 + C(site, Sum):x1")
    assert_allclose(res.anova(3), summed.fit(cov_type="nonrobust").anova(3), rtol=1e-6)


def test_separation_turns_to_firth_and_says_so(data):
    split = data.assign(
        died=data["x1"] > 10, count=data["count"] * (data["site"] != "b")
    )
    fits = {
        "binomial": model_of("binomial", split, "x1 + x2").fit(),
        "poisson": GLM.from_formula("count ~ site + x1", split, family="poisson").fit(),
    }
    for family, res in fits.items():
        assert_allclose(res.params, R["firth"][family], rtol=1e-6)
        assert res.separated and "separated" in res.summary().as_text()
    # Rows without counts have no residuals, which is no sign of precision.
    assert fits["poisson"].bse["site[T.b]"] > 1


@every_family
@pytest.mark.parametrize("nobs", [150, 20_000])
def test_a_rare_level_without_events_has_a_usable_interval(family, nobs):
    rng = np.random.default_rng(0)
    rare = np.arange(nobs) < 4
    event = (rng.random(nobs) < 0.4) & ~rare
    frame = pd.DataFrame({"rare": 1 * rare, "x": rng.normal(size=nobs), "days": 1})
    frame = frame.assign(died=event, count=1 * event, event=event)
    res = model_of(family, frame.assign(time=rng.random(nobs)), "rare + x").fit()
    assert res.separated and res.pvalues["rare"] > 0.05
    assert 1 < res.bse["rare"] < 10


def test_a_far_outlier_is_no_separation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    y = rng.random(100) < 1 / (1 + np.exp(-x))
    expected = sm.Logit(y[1:], sm.add_constant(x[1:])).fit(disp=0).params
    x[0], y[0] = 1e5, True
    res = GLM(y, x, family="binomial").fit()
    assert not res.separated
    assert_allclose(res.params, expected, rtol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_groups_get_the_one_step_jackknife(data, family):
    res = model_of(family, data, groups="ward").fit()
    x, mean = res.model.exog, res.fittedvalues.to_numpy()
    variance = mean * (1 - mean) if family == "binomial" else mean
    steps = [
        np.linalg.solve((x.T * variance * rest) @ x, x.T @ (res.resid * rest))
        for rest in (data["ward"].to_numpy() != np.arange(20)[:, None])
    ]
    assert_allclose(res.bse, np.std(steps, axis=0) * 19**0.5, rtol=1e-6)


@every_family
def test_held_out_predictions_equal_refits(data, family):
    res = model_of(family, data).fit()
    blocks = res.inference.risks.blocks
    for block in range(len(blocks)):
        held = data.iloc[blocks[block]]
        refit = model_of(family, data.drop(held.index)).fit().predict(held)
        gaps = res.predictions_cv[held.index] - refit
        assert_allclose(gaps, gaps.mean() * (family == "cox"), atol=1e-6)


@every_family
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99))
def test_order_units_and_coding_change_no_test(data, family, seed):
    moved = data.sample(frac=1, random_state=seed)
    moved = moved.assign(x1=1e6 * moved["x1"] + 1e9, days=moved["days"] * 1e8)
    first = model_of(family, data, weights="w").fit()
    second = model_of(family, moved, "x2 + C(site, Sum) + x1", weights="w").fit()
    assert_allclose(second.f_pvalue, first.f_pvalue, rtol=1e-6)
    assert_allclose(second.pvalues["x1"], first.pvalues["x1"], rtol=1e-6)
    assert_allclose(second.anova().iloc[[1, 2, 0]], first.anova(), rtol=1e-6)


@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
def test_all_the_components_of_counts_are_the_glm(data, method):
    options = {"n_features": 2} if method is SPCR else {}
    res = model_of("poisson", data, "x1 + x2", method, covariates="site").fit(
        2, **options
    )
    assert_allclose(res.params, R["poisson"]["params"], rtol=1e-6)
    assert_allclose(res.predict(data), R["poisson"]["fitted"], rtol=1e-6)
    assert_allclose(res.rate_ratios()["rate_ratio"], np.exp(res.params))


@pytest.mark.parametrize("method", [GLM, PLSR])
@pytest.mark.parametrize("pooled", [False, True])
def test_expected_counts_follow_the_exposure(data, method, pooled):
    res = model_of("poisson", data, "x1 + x2 + x3", method).fit()
    res = dimred.pool([res, res]) if pooled else res
    bare = data.drop(columns="days")
    assert_allclose(res.predict(bare, exposure=1) * data["days"], res.predict())
    limits = res.get_prediction(bare, exposure=2 * data["days"]).conf_int()
    assert_allclose(limits, 2 * res.get_prediction(data).conf_int())
    with pytest.raises(ValueError, match="rows lack"):
        res.predict(bare)


def test_the_held_out_deviance_of_counts_equals_refits(data):
    from sklearn.metrics import mean_poisson_deviance

    labels, expected = np.arange(60) % 4, np.empty(60)
    for held in labels == np.arange(4)[:, None]:
        refit = model_of("poisson", data[~held], "x1 + x2 + x3", PCR).fit(2)
        expected[held] = refit.predict(data[held])
    found = model_of("poisson", data, "x1 + x2 + x3", PCR).cross_validate(2, cv=labels)
    assert_allclose(found.predictions[2], expected, rtol=1e-4)
    deviance = mean_poisson_deviance(data["count"], expected)
    assert_allclose(found.deviance[2], deviance, rtol=1e-4)


def test_few_events_get_a_permutation_test_of_the_model():
    rng = np.random.default_rng(0)
    fits = [
        GLM(np.arange(24) < 12, rng.normal(size=(24, 8)), family="binomial").fit()
        for _ in range(150)
    ]
    own, textbook = np.mean([[r.f_pvalue < 0.05, r.llr_pvalue < 0.05] for r in fits], 0)
    assert own < 0.09 < textbook and "permutation" in str(fits[0])


@every_family
def test_principal_components_of_noise_are_seldom_significant(family):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(40):
        y, options = np.arange(30) < 15, {}
        if family == "cox":
            y, options = rng.random(30), {"status": y}
        res = PCR(1.0 * y, rng.normal(size=(30, 8)), family=family, **options).fit(3)
        pvalues.append(res.f_pvalue)
    assert np.mean(np.less(pvalues, 0.05)) <= 0.15


def test_overdispersed_noise_is_seldom_significant():
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(150):
        x, days = rng.normal(size=(60, 3)), rng.lognormal(size=60)
        y = rng.poisson(5 * days * rng.exponential(size=60))
        model = GLM(y, x, family="poisson", exposure=days)
        pvalues.append([model.fit(cov_type=c).f_pvalue for c in (None, "nonrobust")])
    default, textbook = np.mean(np.less(pvalues, 0.05), axis=0)
    assert default < 0.1 and textbook > 0.5


@pytest.mark.parametrize("family", ["gaussian", *OUTCOMES])
def test_validation_weights_count_as_repeated_rows(data, family):
    frame = data.assign(w=1 + np.arange(60) % 3)
    if family == "gaussian":
        res = OLS.from_formula("age ~ x1", frame, weights="w").fit()
    else:
        res = model_of(family, frame, weights="w").fit()
    weighted = res.validate(frame)
    repeated = res.validate(frame.loc[frame.index.repeat(frame["w"])].drop(columns="w"))
    for name in set(weighted.measures) - {"n_events", "sep", "rpd"}:
        assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=1e-12)
    assert "weights" in str(weighted) and "weights" not in str(repeated)


@pytest.mark.parametrize("family", ["gaussian", *OUTCOMES])
@pytest.mark.parametrize("method", [GLM, PLSR])
@pytest.mark.parametrize("pooled", [False, True])
def test_every_name_on_offer_works(data, family, method, pooled):
    if family == "gaussian":
        res = method.from_formula("age ~ x1 + x2 + x3", data).fit()
    else:
        res = model_of(family, data, "x1 + x2 + x3", method).fit()
    res = pickle.loads(pickle.dumps(dimred.pool([res, res]) if pooled else res))
    names = [name for name in dir(res) if not name.startswith("_")]
    assert "inference" not in names and ("rsquared" in names) == (family == "gaussian")
    for name in names:
        found = getattr(res, name)
        if inspect.ismethod(found):
            given = inspect.signature(found).parameters.values()
            if all(p.default is not p.empty for p in given) and "plot" not in name:
                found()
    assert "nan" not in res.summary().as_text().replace("Covariance", "")


@every_family
def test_hierarchical_is_the_sequential_anova(data, family):
    response, own = OUTCOMES[family]
    blocks = ["site", "x1", "x2", "site:x1"]
    steps = dimred.hierarchical(
        response, blocks, data, family=family, cov_type="nonrobust", **own
    )
    assert_allclose(steps.table["pvalue"], R[family]["type1"], rtol=1e-6)
    assert_allclose(
        steps.table["deviance_change"], steps.results[-1].anova(1)["deviance"]
    )
    assert "likelihood ratio" in str(steps) and "χ²(1)" in str(steps.paragraph())
    assert not hasattr(steps, "conf_int") and len(steps.to_list()) == 4


@every_family
@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
@pytest.mark.parametrize("groups", [None, "ward"])
def test_the_covariates_glm_is_tested_against_components(data, family, method, groups):
    right = "x1 + x2 + x3 + x4"
    full = model_of(family, data, right, method, covariates="age", groups=groups).fit(2)
    steps = dimred.compare(full, model_of(family, data, "age", groups=groups).fit())
    assert_allclose(steps.table["pvalue"][2], full.f_pvalue)
    assert "nan" not in f"{steps} {steps.paragraph()}"


def test_fits_of_other_exposures_are_not_compared(data):
    small = GLM.from_formula("count ~ x1", data, family="poisson").fit()
    with pytest.raises(ValueError, match="different exposures"):
        dimred.compare(small, model_of("poisson", data).fit())


@every_family
@pytest.mark.parametrize("is_wide", [False, True])
def test_compare_methods_holds_each_methods_own_fit(data, family, is_wide):
    response, own = OUTCOMES[family]
    noise = np.random.default_rng(0).normal(size=(60, 70 if is_wide else 2))
    frame = data[[response, *own.values(), "x1"]].join(
        pd.DataFrame(noise).add_prefix("z")
    )
    both = dimred.compare_methods(
        f"{response} ~ .", frame, family=family, n_components=1, n_features=2, **own
    )
    assert both.table["GLM"].isna().all() == is_wide
    for method in [PLSR] if is_wide else [GLM, PLSR]:
        alone = model_of(family, frame, ".", method).fit(*[1] * (method is PLSR))
        found = both.table[method.__name__]
        assert_allclose(found[alone.std_params.index], alone.std_params)
        chief = next(iter(alone.model.family.held_out))
        assert_allclose(found[chief], getattr(alone, chief))
    assert "nan" not in f"{both} {both.paragraph()}"


def test_plots_of_counts(data):
    res = model_of("poisson", data).fit()
    for plot in res.plot_predictions, res.plot_coefficients, res.validate(data).plot:
        assert plot().axes[0].has_data()
    plt.close("all")


@every_family
def test_aliased_and_absent_predictors(data, family):
    res = model_of(family, data.assign(twice=2 * data["x1"]), "x1 + twice").fit()
    assert np.isnan(res.params["twice"]) and "aliased" in res.summary().as_text()
    empty = model_of(family, data, "1").fit()
    assert_allclose(empty.llf, R[family]["llnull"], rtol=1e-6)
    assert np.isnan(empty.f_pvalue) and "Log-Likelihood" in empty.summary().as_text()


def test_statsmodels_families_are_accepted(data):
    for name, given_as in (
        ("binomial", sm.families.Binomial()),
        ("poisson", sm.families.Poisson),
    ):
        model = GLM.from_formula("died ~ x1", data, family=given_as)
        assert model.family == name
    plain = GLM.from_formula("age ~ x1", data, family=sm.families.Gaussian()).fit()
    assert_allclose(plain.bse, OLS.from_formula("age ~ x1", data).fit().bse)


@pytest.mark.parametrize("method", [PCR, PLSR, SPCR, dimred.Ridge])
def test_signatures_spell_out_the_options(method):
    for call in method, method.from_formula:
        names = set(inspect.signature(call).parameters)
        assert {"family", "covariates", "standardize", "exposure", "groups"} <= names


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: GLM.from_formula("x1 ~ x2", d, family="poisson"), "whole"),
        (
            lambda d: GLM.from_formula("x1 ~ x2", d, family=sm.families.Gamma()),
            "one of",
        ),
        (
            lambda d: GLM.from_formula(
                "died ~ x2", d, family=sm.families.Binomial(sm.families.links.Probit())
            ),
            "logit link only",
        ),
        (lambda d: model_of("cox", d, "x1 - 1"), "no intercept to remove"),
        (lambda d: model_of("binomial", d, "C(x1) + x2").fit(), "too few"),
        (lambda d: model_of("binomial", d, covariates="age"), "in the formula"),
        (lambda d: model_of("binomial", d).fit().predict(d, exposure=2), "goes with"),
    ],
)
def test_bad_requests_name_their_cause(data, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(data)
