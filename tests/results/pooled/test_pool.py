"""Pooled fits, against R's mice and against Rubin's rules written out."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from refit import simulated

import dimred

STORED = Path(__file__).parents[2] / "r_results"
R = json.loads((STORED / "survey_and_mice.json").read_text(encoding="utf-8"))
LONG = pd.read_csv(STORED / "imputed.csv", index_col=".id")
MICE = [frame.drop(columns=".imp") for _, frame in LONG.groupby(".imp")]
FORMULA = "y ~ x1 + x2 + x3 + x4 + g"
METHODS = {
    "OLS": {},
    "GramSchmidt": {},
    "PCR": {"n_components": 2},
    "PLSR": {"n_components": 2},
    "SPCR": {"n_components": 2, "n_features": 5},
}


def pooled(method, frames, formula="y ~ .", model=None, **options):
    build = getattr(dimred, method).from_formula
    options = METHODS[method] | options
    return dimred.pool(build(formula, d, **model or {}).fit(**options) for d in frames)


def rubin(values, errors):
    between = (1 + 1 / len(values)) * np.var(values, axis=0, ddof=1)
    return np.mean(values, axis=0), np.sqrt(np.mean(np.square(errors), 0) + between)


@pytest.fixture(scope="module")
def frames():
    frame = simulated(90, 8)
    holed = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    return dimred.impute(holed, 6)


def test_coefficients_are_those_of_mice():
    res, table = pooled("OLS", MICE, FORMULA), pd.DataFrame(R["pool"])
    assert_allclose(res.params, table["estimate"])
    assert_allclose(res.bse, table["std.error"])
    assert_allclose(res.df_inference, table["df"])
    assert_allclose(res.pvalues, table["p.value"])
    assert_allclose(res.conf_int(), table[["2.5 %", "97.5 %"]])
    assert_allclose(res.missing_information, table["fmi"])
    assert_allclose(np.diag(res.cov_params()), table["std.error"] ** 2)
    assert res.t_test("x2 = 0").pvalue == pytest.approx(table["p.value"][2])


def test_rsquared_is_that_of_mice():
    res = pooled("OLS", MICE, FORMULA)
    assert res.rsquared == pytest.approx(R["rsquared"][0])
    assert res.rsquared_adj == pytest.approx(R["rsquared_adj"])
    lower, upper = res.rsquared_conf_int()
    own = np.mean([fit.rsquared_conf_int() for fit in res.fits], axis=0)
    assert lower < own[0] < own[1] < upper


@pytest.mark.parametrize(
    ("name", "formula"),
    [("model", "y ~ 1"), ("block", "y ~ x1 + x2"), ("one", "y ~ x1 + x3 + x4 + g")],
)
def test_compare_is_mices_d1(name, formula):
    full = pooled("OLS", MICE, FORMULA)
    found = dimred.compare(full, pooled("OLS", MICE, formula))
    step = found.table.loc[2, ["f_change", "df_num", "df_denom", "pvalue"]]
    assert_allclose(step, list(R["D1"][name].values()))
    assert "6 imputations" in found.summary().as_text()


def test_the_model_test_and_f_test_are_d1():
    res, d1 = pooled("OLS", MICE, FORMULA), R["D1"]
    assert_allclose(
        [res.fvalue, res.f_pvalue], [d1["model"]["F.value"], d1["model"]["P(>F)"]]
    )
    assert res.f_test(np.eye(7)[3:]).pvalue == pytest.approx(d1["block"]["P(>F)"])


def test_the_route_by_directions_is_close_to_d1():
    # With every component, PCR is OLS on axes that differ between the imputations.
    ols = pooled("OLS", MICE, FORMULA)
    pcr = pooled("PCR", MICE, FORMULA, n_components=6, cov_type="nonrobust")
    assert pcr.fvalue == pytest.approx(ols.fvalue, rel=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_rubins_rules_for_every_method(method, frames):
    res = pickle.loads(pickle.dumps(pooled(method, frames, "y ~ . - x0 + center(x0)")))
    fits, new = res.fits, frames[0].iloc[:4]
    tested = np.isfinite([fit.bse for fit in fits]).all(axis=0)
    mean, errors = rubin([fit.params for fit in fits], [fit.bse for fit in fits])
    assert_allclose(res.params, mean)
    assert_allclose(res.bse[tested], errors[tested])
    assert_allclose(res.std_params, np.mean([fit.std_params for fit in fits], axis=0))
    assert_allclose(res.summary_frame()["std_coef"][1:], res.std_params)
    each = [fit.get_prediction(new) for fit in fits]
    mean, errors = rubin([p.predicted_mean for p in each], [p.se_mean for p in each])
    table = res.get_prediction(new).summary_frame()
    assert_allclose(table[["mean", "mean_se"]].T, [mean, errors])
    assert_allclose(res.predict(new), mean)
    assert (table["obs_ci_lower"] < table["mean_ci_lower"]).all()
    assert res.validate(new).nobs == 4
    assert res.f_pvalue < 0.01
    assert "No. Imputations:" in res.summary().as_text()


@pytest.mark.parametrize("method", METHODS)
def test_nothing_missing_gives_the_one_fit(method):
    res = pooled(method, [simulated(200, 8, signal=0.15)] * 5)
    one = res.fits[0]
    for name in "params", "bse", "std_params", "std_bse", "rsquared", "rsquared_cv":
        assert_allclose(getattr(res, name), getattr(one, name))
    assert_allclose(res.std_conf_int(), one.std_conf_int())
    assert_allclose(res.rsquared_conf_int(), one.rsquared_conf_int())
    # Barnard and Rubin's df are two short of the complete data's.
    assert res.f_pvalue == pytest.approx(one.f_pvalue, abs=1e-3)
    assert_allclose(res.conf_int(), one.conf_int(), atol=1e-3)


@pytest.mark.parametrize("rotation", [None, "promax"])
def test_components_are_matched_before_they_are_pooled(rotation):
    # Two factors of like size trade places and signs between the imputations.
    rng = np.random.default_rng(1)
    factors = np.linalg.qr(rng.normal(size=(150, 2)))[0] * 150**0.5
    x = np.repeat(factors, 4, axis=1) * np.tile([1, -1], 4)
    frame = pd.DataFrame(x + 0.5 * rng.normal(size=x.shape)).add_prefix("x")
    frame["y"] = factors[:, 0] + rng.normal(size=150)
    res = pooled("PCR", dimred.impute(frame.mask(rng.random(frame.shape) < 0.1), 10))
    parts, each = res.components, [fit.components for fit in res.fits]
    if rotation:
        parts, each = parts.rotated(rotation), [one.rotated(rotation) for one in each]
        assert_allclose(dimred.pool(each).bse, parts.bse)
        assert np.diag(parts.correlation) == pytest.approx(1)
    values, errors, loadings, moved = [], [], [], False
    for one in each:
        alike = np.corrcoef(each[0].scores.T, one.scores.T)[:2, 2:]
        order = np.abs(alike).argmax(axis=1)
        signs = np.sign(alike[[0, 1], order])
        moved |= order[0] == 1 or (signs < 0).any()
        values.append(one.params.iloc[order] * signs)
        errors.append(one.bse.iloc[order])
        loadings.append(one.loadings.iloc[:, order] * signs)
    assert moved
    assert_allclose([parts.params, parts.bse], rubin(values, errors))
    assert_allclose(parts.loadings, np.mean(loadings, axis=0))
    assert np.corrcoef(parts.scores.T, each[0].scores.T).diagonal(2).min() > 0.9
    assert "matched" in parts.summary().as_text()


def test_marker_items_name_the_pooled_components(frames):
    parts = pooled("PCR", frames).components.rotated(names={"x0": "Even", "x1": "Odd"})
    assert parts.loadings.loc["x2", "Even"] > 0.5 > parts.loadings.loc["x2", "Odd"]
    assert parts.params["Even"] > 0 > parts.params["Odd"]


@pytest.mark.parametrize("method", ["PCR", "PLSR"])
def test_compare_adds_components(method, frames):
    small, large = (pooled(method, frames, n_components=k) for k in (1, 2))
    each = [b.compare_f_test(a)[1] for a, b in zip(small.fits, large.fits, strict=True)]
    assert min(each) < large.compare_f_test(small)[1] < 1
    assert "2 components" in dimred.compare(large, small).summary().as_text()


def test_weights_groups_and_covariates_go_through(frames):
    model = {"weights": 1 + np.arange(90) % 4, "covariates": "x0"}
    res = pooled("PLSR", frames, model=model, groups=np.arange(90) // 3)
    assert_allclose(
        res.bse, rubin([f.params for f in res.fits], [f.bse for f in res.fits])[1]
    )
    assert "Kish" in res.summary().as_text()


@pytest.fixture(scope="module")
def clinical():
    frame = pd.read_csv(STORED / "families.csv").drop(columns=["split", "w", "site"])
    return dimred.impute(
        frame.mask(np.random.default_rng(2).random(frame.shape) < 0.05), 4
    )


@pytest.mark.parametrize("cov_type", [None, "nonrobust"])
@pytest.mark.parametrize("method", ["PCR", "PLSR", "SPCR"])
@pytest.mark.parametrize(
    ("formula", "model", "ratios"),
    [
        ("died ~ . - time - event", {"family": "binomial"}, "odds_ratios"),
        ("time ~ . - died", {"family": "cox", "status": "event"}, "hazard_ratios"),
    ],
)
def test_binary_and_survival_fits(formula, model, ratios, method, cov_type, clinical):
    model = model | {"covariates": "age"}
    res = pooled(method, clinical, formula, model, cov_type=cov_type)
    fits, new = res.fits, clinical[0]
    mean, errors = rubin([fit.params for fit in fits], [fit.bse for fit in fits])
    assert_allclose(getattr(res, ratios)().iloc[:, 0], np.exp(mean))
    assert_allclose(res.bse[np.isfinite(errors)], errors[np.isfinite(errors)])
    assert res.pvalues[np.isfinite(errors)].notna().all()
    assert res.components.pvalues.notna().all()
    assert np.median([fit.f_pvalue for fit in fits]) / 2 <= res.f_pvalue <= 1
    table = res.get_prediction(new).summary_frame()
    assert_allclose(table["mean"], np.mean([fit.predict(new) for fit in fits], axis=0))
    assert table["mean"].between(table["mean_ci_lower"], table["mean_ci_upper"]).all()
    assert res.validate(new).nobs == len(new)
    assert ratios.split("_")[0] in res.summary().as_text()
    with pytest.raises(AttributeError, match="no meaning"):
        _ = res.rsquared
    if method != "SPCR":
        small = pooled(
            method, clinical, formula, model, cov_type=cov_type, n_components=1
        )
        assert 0 < dimred.compare(res, small).table["pvalue"][2] <= 1


def test_a_constant_made_of_dummies_is_not_tested():
    cells, usual = (pooled("OLS", MICE, f) for f in ("y ~ g + x1 - 1", "y ~ g + x1"))
    assert cells.fvalue == pytest.approx(usual.fvalue, rel=0.15)


def pcr(frame, formula="y ~ .", count=2, **options):
    return dimred.PCR.from_formula(formula, frame).fit(count, **options)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda d: pcr(d, "y ~ . - x1"), "differ in formula.*same call"),
        (lambda d: pcr(d[1:]), "differ in rows.*90.*89"),
        (lambda d: pcr(d[::-1]), "differ in rows"),
        (lambda d: pcr(d.drop(columns="x3")), "differ in predictors.*x3"),
        (lambda d: pcr(d, count=3), r"count of components.*n_components=2"),
        (lambda d: pcr(d, cov_type="nonrobust"), "differ in cov_type"),
        (lambda d: pcr(d, groups=np.arange(90) // 3), "differ in groups"),
        (lambda d: dimred.OLS.from_formula("y ~ .", d).fit(), "differ in method"),
    ],
)
def test_fits_that_differ_are_refused(other, message, frames):
    with pytest.raises(ValueError, match=message):
        dimred.pool([pcr(frames[0]), pcr(frames[1]), other(frames[2])])


def test_other_things_are_refused(frames):
    with pytest.raises(ValueError, match="at least two"):
        dimred.pool([pcr(frames[0])])
    with pytest.raises(TypeError, match="a list of fits"):
        dimred.pool(pcr(frames[0]))
    with pytest.raises(TypeError, match="not DataFrame"):
        dimred.pool(frames)
    res = pooled("OLS", frames)
    with pytest.raises(TypeError, match="only with pooled"):
        dimred.compare(res, res.fits[0])
    with pytest.raises(ValueError, match="same order"):
        dimred.compare(res, pooled("OLS", frames[::-1], "y ~ x1"))
    with pytest.raises(AttributeError, match=r"not pooled.*fits\[0\]"):
        res.anova()


def test_a_summary_shows_no_test_that_was_not_pooled():
    frames = [dimred.datasets.load_kbit(nobs=40).iloc[:, :5] for _ in range(2)]
    y, a, b = frames[0].columns[:3]
    models = [dimred.OLS(df[y], df[[a, b]]) for df in frames]
    constrained = dimred.pool(model.fit_constrained([0, 1, -1]) for model in models)
    assert "(constraints)" not in constrained.summary().as_text()
    permuted = dimred.pool(dimred.PLSR(df[y], df[[a, b]]).fit(1) for df in frames)
    assert "F-statistic" not in permuted.summary().as_text()
