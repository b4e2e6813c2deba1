"""Strata, late entry, survival curves and proportional hazards, against R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose

import dimred
from dimred import GLM, PCR, PLSR, SPCR, Ridge
from dimred.numerics.outcomes.risk_sets import Lifetimes, SurvivalCurve

STORED = Path(__file__).parents[1] / "r_results"
R = json.loads((STORED / "survival.json").read_text())
TIMES = [0.5, 1, 2.5, 4]
CASES = {"plain": {}, "strata": {"strata": "centre"}, "entry": {"entry": "start"}}
CASES["both"] = CASES["strata"] | CASES["entry"]


@pytest.fixture(scope="module")
def data():
    frame, row = pd.read_csv(STORED / "families.csv"), np.arange(60)
    start = np.minimum(row % 4, frame["time"] - 0.5)
    return frame.assign(start=start, centre=row % 5 // 2)


def model_of(data, case="both", method=GLM, right="x1 + x2", **options):
    if method is GLM:
        right = f"site + {right}"
    else:
        options["covariates"] = "site"
    return method.from_formula(
        f"time ~ {right}", data, family="cox", status="event", **CASES[case], **options
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("method", "setting"), [(GLM, ()), (PCR, (2,)), (PLSR, (2,)), (Ridge, (0,))]
)
def test_a_full_fit_equals_coxph_survfit_and_zph(data, case, method, setting):
    res, r = model_of(data, case, method).fit(*setting, cov_type="nonrobust"), R[case]
    for name in ("params", "bse", "llf"):
        assert_allclose(getattr(res, name), r[name], rtol=1e-6)
    assert_allclose(res.validate(data).concordance, r["concordance"])
    assert_allclose(res.predict_survival(data[:4], TIMES), r["survival"], rtol=1e-6)
    assert_allclose(res.predict_survival(times=TIMES)[:4], r["survival"], rtol=1e-6)
    for transform, chi2 in r["zph"].items():
        found = res.proportional_hazards(transform)
        assert_allclose(found.table["chi2"], chi2, rtol=1e-6)
    assert found.table["df"].to_dict() == {"site": 2, "x1": 1, "x2": 1, "GLOBAL": 4}
    assert_allclose(np.sort(found.residuals["x1"]), np.sort(r["scaled"]), rtol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_weights_equal_r(data, case):
    res, r = model_of(data, case, weights="w").fit(cov_type="HC0"), R[case]
    assert_allclose(res.params, r["weighted"], rtol=1e-6)
    assert_allclose(res.bse, r["weighted_bse"], rtol=1e-6)
    found = res.predict_survival(data[:4], TIMES)
    assert_allclose(found, r["weighted_survival"], rtol=1e-6)


def test_kaplan_meier_equals_survfit(data):
    rows = Lifetimes(*data[["time", "event", "start"]].to_numpy(float).T)
    curve, r = SurvivalCurve.of(rows), R["km"]
    at = np.searchsorted(curve.time, r["time"])
    assert_allclose(curve.survival[at], r["survival"])
    assert_allclose(curve.band[:, at], [r["lower"], r["upper"]])
    assert curve.at_risk(np.array(r["time"])).tolist() == r["at_risk"]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), n_strata=st.integers(1, 12))
def test_sums_over_risk_sets_equal_plain_ones(seed, n_strata):
    rng = np.random.default_rng(seed)
    time, strata = rng.integers(1, 6, 25) * 1.0, rng.integers(n_strata, size=25)
    entry = np.floor(time * rng.random(25))
    rows = Lifetimes(time, 1.0 * (rng.random(25) < 0.6), entry, strata)
    when, where = time[rows.failures, None], strata[rows.failures, None]
    at_risk = (entry < when) & (when <= time) & (strata == where)
    values, jumps = rng.random((2, 25)), rng.random((2, len(when)))
    assert_allclose(rows.at_risk(values), values @ at_risk.T, atol=1e-12)
    assert_allclose(rows.faced(jumps), jumps @ at_risk, atol=1e-12)


@pytest.mark.parametrize("method", [GLM, PCR, PLSR, SPCR, Ridge])
def test_strata_ignore_their_own_clocks_and_every_report_works(data, method):
    right, later = "x1 + x2 + x3 + x4", 100.0 * data["centre"]
    moved = data.assign(time=data["time"] + later, start=data["start"] + later)
    first, second = (model_of(d, "both", method, right).fit() for d in (data, moved))
    assert_allclose(second.summary_frame(), first.summary_frame(), rtol=1e-5)
    assert "No. Strata" in str(first) and "baseline" in str(first.paragraph())
    tests = first.proportional_hazards()
    assert tests.table.notna().all(axis=None) and "χ²" in str(tests.paragraph())
    assert "GLOBAL" in str(tests)


def test_splitting_the_follow_up_changes_nothing(data):
    cut = data[data["time"] > 3.5]
    pieces = [
        data.drop(cut.index),
        cut.assign(time=3.25, event=0),
        cut.assign(start=3.25),
    ]
    split = pd.concat(pieces).reset_index(names="patient")
    whole, parts = model_of(data).fit(), model_of(split).fit()
    assert_allclose(parts.bse, whole.bse)
    assert_allclose(parts.validate(split).concordance, whole.validate(data).concordance)


@pytest.mark.parametrize("case", CASES)
def test_events_in_perfect_order_get_the_prior(data, case):
    ordered = data.assign(time=10 + data["x1"].rank(), event=1)
    res = model_of(ordered, case).fit()
    assert res.separated and res.params["x1"] < 0 and np.isfinite(res.bse).all()


def test_matched_sets_with_one_time_are_conditional_logistic_regression():
    from statsmodels.discrete.conditional_models import ConditionalLogit

    sets, case = np.divmod(np.arange(120), 3)
    case = case == 0
    x = np.random.default_rng(0).normal(size=(120, 2)) + case[:, None] + sets[:, None]
    res = GLM(np.ones(120), x, family="cox", status=case, strata=sets).fit()
    expected = ConditionalLogit(1 * case, x, groups=sets).fit(method="newton", disp=0)
    assert_allclose(res.params, expected.params, rtol=1e-6)


def test_a_fading_effect_is_found_by_every_method():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1)) + rng.normal(size=(300, 5))
    early = rng.exponential(np.exp(-x.mean(axis=1)))
    time = np.where(early < 0.5, early, 0.5 + rng.exponential(size=300))
    for method in GLM, PCR, PLSR, Ridge:
        res = method(time, x, family="cox", status=np.ones(300)).fit()
        assert res.proportional_hazards().pvalue < 0.001


def test_calibration_without_censoring_is_the_share_of_events():
    rng = np.random.default_rng(0)
    chance, time = rng.random(200), rng.exponential(size=200)
    found = Lifetimes(time, np.ones(200)).calibration(1.0, chance, np.ones(200))
    bins = np.argsort(chance).reshape(10, 20)
    assert_allclose(found[1], (time[bins] <= 1).mean(axis=1))
    assert_allclose(found[0], chance[bins].mean(axis=1))


def test_the_plots(data):
    res = model_of(data).fit()
    ax = res.plot_survival(1).axes[0]
    at_four = np.sum((data["start"] < 4) & (data["time"] >= 4))
    written = {(text.xy[0], text.get_text()) for text in ax.texts}
    assert len(ax.collections) == 1 and (0, "At risk") in written
    assert any(text == str(at_four) for time, text in written if time == 4) == (
        4 in ax.get_xticks()
    )
    for owner in res, res.validate(data):
        legend = owner.plot_calibration(3).axes[0].get_legend()
        assert "by time 3" in legend.get_texts()[-1].get_text()
    assert len(res.proportional_hazards().plot().axes) == 4
    assert res.proportional_hazards().plot("x2").axes[0].get_title().startswith("x2")
    plt.close("all")


def test_pooled_fits_and_incomplete_rows_predict_survival(data):
    res = model_of(data).fit()
    new = data[:3].assign(x1=[np.nan, 9, 9], centre=[0, np.nan, 0])
    found = dimred.pool([res, res]).predict_survival(new, 2)
    assert found[2].isna().tolist() == [True, True, False]
    assert_allclose(found, res.predict_survival(new, 2))
    with pytest.warns(UserWarning, match="No row was followed past"):
        res.predict_survival(new, 1e6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: model_of(d.assign(start=d["time"])), "entry|enter"),
        (lambda d: model_of(d).fit().validate(d.assign(start=99)), "must enter before"),
        (lambda d: model_of(d).fit().predict_survival(d.assign(centre=7), 1), "7"),
        (lambda d: model_of(d).fit().predict_survival(d, -1), "from 0 up"),
        (lambda d: model_of(d).fit().plot_calibration(1e6), "No row was followed"),
        (lambda d: model_of(d.assign(x1=d["centre"])), "within any stratum"),
        (
            lambda d: dimred.compare(model_of(d).fit(), model_of(d, "entry").fit()),
            "different strata",
        ),
    ],
)
def test_bad_requests_name_their_cause(data, call, message):
    with pytest.raises(ValueError, match=message):
        call(data)
