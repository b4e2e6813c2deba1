"""Binary and survival outcomes, against R and against plain refits."""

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
from refit import pca_weights, pls_weights, screened_weights, simulated
from scipy import optimize, special

import dimred
from dimred import OLS, PCR, PLSR, SPCR

STORED = Path(__file__).parents[1] / "r_results"
PREDICTORS = " + ".join(f"x{j}" for j in range(1, 9))
FAMILY = {
    "died": {"family": "binomial"},
    "split": {"family": "binomial"},
    "time": {"family": "cox", "status": "event"},
}
METHODS = [
    (PCR, {}, pca_weights),
    (PLSR, {}, pls_weights),
    (SPCR, {"n_features": 4}, screened_weights(n_features=4)),
]
both_families = pytest.mark.parametrize("response", ["died", "time"])


@pytest.fixture(scope="module")
def data():
    return pd.read_csv(STORED / "families.csv")


def model_of(method, response, data, **options):
    formula = f"{response} ~ {PREDICTORS}"
    return method.from_formula(formula, data, **FAMILY[response], **options)


@pytest.mark.parametrize("response", FAMILY)
@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("plain", {}),
        ("covariates", {"covariates": "age + site"}),
        ("weighted", {"covariates": "age", "weights": "w"}),
    ],
)
def test_pcr_equals_brglm2_and_coxph_on_the_scores(data, response, case, options):
    expected = json.loads((STORED / "families.json").read_text())[case][response]
    model = model_of(PCR, response, data, **options)
    res = model.fit(2, cov_type="nonrobust")
    assert_allclose(res.params, expected["params"], rtol=1e-6)
    assert_allclose(model.fit(2).params, res.params)
    assert_allclose(res.components.tvalues.abs(), expected["z"], rtol=1e-6)
    found, wanted = res.predict(data), np.array(expected["predicted"])
    if response == "time":
        found, wanted = found - found.mean(), wanted - wanted.mean()
    assert_allclose(found, wanted, atol=1e-6)
    if case != "weighted":
        assert_allclose(res.llf, expected["llf"], rtol=1e-6)


def plain_likelihood(family, columns, y, event, offset=0.0, ridge=0.0):
    """Firth's estimate by a general optimizer, or statsmodels' Cox fit."""
    if family == "cox":
        if not columns.shape[1]:
            return np.empty(0)
        offset = np.zeros(len(y)) + offset
        model = sm.PHReg(y, columns, event, ties="efron", offset=offset)
        start = model.fit().params
        return optimize.root(lambda b: model.score(b) - ridge * b, start, tol=1e-12).x

    def score(b):
        p = special.expit(offset + columns @ b)
        hat = np.sum(np.linalg.qr(columns * np.sqrt(p * (1 - p))[:, None])[0] ** 2, 1)
        return columns.T @ (y - p + hat * (0.5 - p)) - ridge * b

    def penalized(b):
        p = special.expit(offset + columns @ b)
        information = (columns.T * p * (1 - p)) @ columns
        prior = np.linalg.slogdet(information)[1] - np.sum(ridge * b**2)
        return np.log(np.where(y, p, 1 - p)).sum() + prior / 2

    # Separated classes can give a second peak, further out.
    near = optimize.root(score, np.zeros(columns.shape[1]), tol=1e-12).x
    far = optimize.root(score, 3 * near, tol=1e-12).x
    with np.errstate(all="ignore"):
        return far if penalized(far) > penalized(near) + 1e-9 else near


def plain_fit(family, rule, x, working, y, event, covariate, slope, penalty):
    """Return the intercept, if any, the covariate's coefficient and the slopes."""
    fixed = np.column_stack([np.ones(len(x)), covariate])
    scale = 1 / x.std(axis=0)
    z, rest = (
        a - fixed @ np.linalg.lstsq(fixed, a, rcond=None)[0]
        for a in (x * scale, working)
    )
    weights = rule(z, rest, 2)
    weights = weights @ np.linalg.inv(np.linalg.qr(z @ weights, "r")) * len(z) ** 0.5
    used = fixed[:, int(family == "cox") :]
    ridge = np.append(np.zeros(used.shape[1]), [penalty * len(y)] * 2)
    found = plain_likelihood(
        family, np.hstack([used, z @ weights]), y, event, 0.0, ridge
    )
    own, slopes = found[:-2], slope * scale * (weights @ found[-2:])
    spill = np.linalg.lstsq(fixed, x @ slopes, rcond=None)[0]
    if slope < 1:
        own = plain_likelihood(family, used, y, event, x @ slopes - fixed @ spill)
    return np.append(own - spill[-len(own) :], slopes)


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("case", METHODS)
@pytest.mark.parametrize(("n", "p", "grouped"), [(24, 30, False), (70, 6, True)])
def test_the_jackknife_equals_plain_refits(family, case, n, p, grouped):
    method, options, rule = case
    frame, rng = simulated(n, p, seed=1), np.random.default_rng(1)
    risk, x, covariate = frame.pop("y").to_numpy(), frame.to_numpy(), rng.normal(size=n)
    y, event = 1.0 * (risk + rng.normal(size=n) > 0), None
    if family == "cox":
        y = np.ceil(4 * rng.exponential(size=n) * np.exp(-risk / 2))
        event = 1.0 * (rng.random(n) < 0.8)
    labels = np.arange(n) // 5 if grouped else np.arange(n)
    model = method(y, x, covariates=covariate, family=family, status=event)
    res = model.fit(2, groups=labels if grouped else None, **options)

    def without(label, slope=1.0, penalty=0.0):
        at = labels != label
        parts = (
            x,
            model.sample.rows()[2][:, 0],
            y,
            y if event is None else event,
            covariate,
        )
        return plain_fit(family, rule, *(a[at] for a in parts), slope, penalty)

    assert_allclose(
        res.params, without(-1, res.calibration_slope), rtol=1e-6, atol=1e-9
    )
    # The ridge is on scores of the same length in every fold.
    penalty = res.inference.fit.ridge[-1] / n
    replicates = [without(label, 1.0, penalty) for label in np.unique(labels)]
    bse, tested = np.std(replicates, 0) * np.sqrt(len(replicates) - 1), res.bse.notna()
    assert_allclose(res.raw_bse[tested], bse[tested], rtol=1e-5)


@both_families
def test_the_rule_sees_what_the_covariates_leave(data, response):
    working = model_of(PLSR, response, data, covariates="age").sample.rows()[2][:, 0]
    age = data[["age"]].to_numpy(float)
    if response == "died":
        fixed = sm.add_constant(age)
        b = plain_likelihood("binomial", fixed, data["died"].to_numpy(), None)
        assert_allclose(working, data["died"] - special.expit(fixed @ b), atol=1e-8)
    else:
        # Martingale residuals at the estimate solve its score equations.
        assert_allclose(working @ sm.add_constant(age), 0, atol=1e-7)
        assert (working <= data["event"]).all() and working.std() > 0.5


@both_families
def test_the_held_out_deviance_equals_plain_refits(data, response):
    x, labels = data.filter(like="x").to_numpy(), np.arange(60) % 4
    y, event, deviance = data[response].to_numpy(), data["event"].to_numpy(), 0.0
    for label in range(4):
        at = labels != label
        options = {"status": event[at]} if response == "time" else {}
        refit = PCR(y[at], x[at], **FAMILY[response] | options).fit(2)
        predicted = refit.predict(x).to_numpy()
        if response == "died":
            deviance -= 2 * np.log(np.where(y, predicted, 1 - predicted))[~at].sum()
        else:
            whole = sm.PHReg(y, predicted[:, None], event, ties="efron")
            deviance -= 2 * (whole.loglike(np.ones(1)) - refit.llf)
    found = model_of(PCR, response, data).cross_validate(2, cv=labels)
    assert_allclose(found.deviance[2], deviance / 60, rtol=1e-4)


def test_slopes_are_shrunk_by_the_slope_of_held_out_predictions(data):
    model = model_of(PLSR, "died", data)
    eta = special.logit(model.cross_validate(2).predictions)
    columns = sm.add_constant((eta[2] - eta[0]).to_numpy())
    slope = plain_likelihood("binomial", columns, data["died"].to_numpy(), None)[1]
    assert 0.1 < slope < 1
    assert_allclose(model.fit(2).calibration_slope, slope, rtol=1e-3)
    every = model.fit(8)
    assert every.calibration_slope == 1
    assert_allclose(every.params, model_of(PCR, "died", data).fit(8).params, rtol=1e-6)


def test_held_out_measures_equal_refits_without_each_block(data):
    res = model_of(PCR, "died", data).fit(2)
    blocks, events = res.inference.risks.blocks, []
    for block in range(len(blocks)):
        held = data.iloc[blocks[block]]
        predicted = model_of(PCR, "died", data.drop(held.index)).fit(2).predict(held)
        assert_allclose(res.predictions_cv[held.index], predicted, atol=1e-4)
        events.append(held["died"].sum())
    assert max(events) - min(events) <= 1
    assert_allclose(res.brier_cv, np.mean((data["died"] - res.predictions_cv) ** 2))


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_noise_is_not_significant_and_predicts_nothing(family):
    rng, pvalues, measures = np.random.default_rng(0), [], []
    for _ in range(40):
        x, event = rng.normal(size=(40, 100)), rng.permutation(40) < 20
        y, status = (event, None) if family == "binomial" else (rng.random(40), event)
        res = PLSR(y, x, family=family, status=status).fit()
        pvalues.append(res.f_pvalue)
        measures.append(res.auc_cv if family == "binomial" else res.concordance_cv)
    assert np.mean(np.less(pvalues, 0.05)) <= 0.15
    # Three standard errors of this mean.
    assert abs(np.mean(measures) - 0.5) < 0.07


@both_families
@settings(max_examples=4, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), method=st.sampled_from([PCR, PLSR]))
def test_row_order_and_units_change_nothing(data, response, seed, method):
    moved = data.sample(frac=1, random_state=seed).assign(
        x1=lambda d: 1e6 * d["x1"] + 1e9
    )
    first, second = (model_of(method, response, d).fit() for d in (data, moved))
    assert_allclose(second.std_params, first.std_params, rtol=1e-4)
    assert_allclose(second.pvalues.iloc[-8:], first.pvalues.iloc[-8:], rtol=1e-4)
    assert second.f_pvalue == first.f_pvalue
    assert_allclose(second.predictions_cv.sort_index(), first.predictions_cv, atol=1e-3)


def test_labels_and_booleans_are_the_same_response(data):
    plain = model_of(PLSR, "died", data).fit(1)
    for coded, event in (
        (data["died"] == 1, "True"),
        (data["died"].map({0: "no", 1: "yes"}), "yes"),
    ):
        res = model_of(PLSR, "died", data.assign(died=coded)).fit(1)
        assert_allclose(res.params, plain.params)
        assert event in res.summary().as_text().split("Event:")[1].split()[0]


@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
def test_separation_gives_finite_estimates(data, method):
    ordered = data.assign(time=data["x1"].rank(), event=1, cured=data["x1"] > 10)
    for formula, options in (
        ("cured ~ x1", FAMILY["died"]),
        ("time ~ x1", FAMILY["time"]),
    ):
        res = method.from_formula(formula, ordered, **options).fit(1)
        assert np.isfinite(res.summary_frame().iloc[:, :6]).all(axis=None)
        assert 1 < abs(res.std_params["x1"]) < 50


@both_families
def test_ratios_are_the_exponentials(data, response):
    res = model_of(PLSR, response, data).fit()
    ratios = res.odds_ratios(0.1) if response == "died" else res.hazard_ratios(0.1)
    assert_allclose(ratios.iloc[:, 0], np.exp(res.params))
    assert_allclose(ratios.iloc[:, 1:3], np.exp(res.conf_int(0.1)))
    assert ("Intercept" in res.params) == (response == "died")


@both_families
def test_compare_is_walds_test_for_principal_components(data, response):
    model = model_of(PCR, response, data, covariates="age")
    table = dimred.compare(model.fit(2), model.fit(1)).table
    assert_allclose(table["pvalue"][2], model.fit(2).components.pvalues["PC2"])
    supervised = model_of(PLSR, response, data)
    steps = dimred.compare(supervised.fit(1), supervised.fit(3))
    assert steps.table["pvalue"][2] > 0.05 and "held-out" in steps.summary().as_text()


@both_families
def test_rotated_components_reproduce_the_fit(data, response):
    res = model_of(PCR, response, data).fit(2)
    parts = res.components.rotated()
    eta = special.logit(res.predict()) if response == "died" else res.predict()
    assert_allclose(parts.scores @ parts.params, eta - eta.mean(), atol=1e-8)
    assert (parts.bse > 0).all()


@both_families
@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
@pytest.mark.parametrize(
    "options", [{}, {"groups": np.arange(60) // 4, "cv": 5}, {"cov_type": "nonrobust"}]
)
def test_every_report_is_complete(data, response, method, options):
    res = model_of(method, response, data, covariates="site", weights="w").fit(
        **options
    )
    res = pickle.loads(pickle.dumps(res))
    text = res.summary().as_text()
    assert "ratio" in text and "nan" not in text.replace("Covariance", "")
    limits = res.get_prediction(data.head()).summary_frame()
    assert (
        limits["mean"].between(limits["mean_ci_lower"], limits["mean_ci_upper"]).all()
    )
    assert np.isfinite(res.components.conf_int()).all(axis=None)
    assert_allclose(
        res.t_test("x1 = 0" if method is not SPCR else "site[T.b] = 0").pvalue,
        res.pvalues["x1" if method is not SPCR else "site[T.b]"],
    )
    assert np.isfinite([res.aic, res.f_pvalue, res.adjusted_pvalues().min()]).all()


def test_plots_draw_the_held_out_rows(data):
    binary, survival = (model_of(SPCR, y, data).fit() for y in ("died", "time"))
    assert "AUC" in " ".join(t.get_text() for t in binary.plot_roc().findobj(plt.Text))
    assert len(survival.plot_survival(3).axes[0].get_legend().get_texts()) >= 3
    for plot in binary.plot_calibration, binary.plot_classes, binary.plot_threshold:
        assert plot().axes[0].has_data()
    assert "deviance" in survival.plot_cv().axes[0].get_ylabel()
    plt.close("all")


@both_families
def test_the_bootstrap_is_near_the_jackknife(data, response):
    model = model_of(PCR, response, data)
    ratios = model.fit(2, cov_type="bootstrap").bse / model.fit(2).bse
    assert ratios.between(0.7, 1.6).all()


@both_families
@pytest.mark.parametrize("name", ["ssr", "rsquared", "rsquared_cv", "scale", "fvalue"])
def test_what_has_no_meaning_says_so(data, response, name):
    with pytest.raises(AttributeError, match="no meaning with family"):
        getattr(model_of(PCR, response, data).fit(1), name)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: PCR.from_formula("site ~ x1", d, family="binomial"), "classes|3"),
        (lambda d: PCR.from_formula("site ~ x1", d[d["site"] != "c"]), "binomial"),
        (lambda d: PCR.from_formula("time ~ x1", d, family="cox"), "needs status"),
        (lambda d: PCR.from_formula("time ~ x1", d, status="event"), "goes with"),
        (lambda d: PCR.from_formula("died ~ x1", d, family="gamma"), "one of"),
        (lambda d: model_of(PCR, "time", d.assign(time=d["time"] - 5)), "negative"),
        (lambda d: model_of(PCR, "died", d.assign(died=d.index < 2)), "Too few events"),
        (
            lambda d: model_of(PCR, "time", d.assign(event=d.index < 2)),
            "Too few events",
        ),
        (lambda d: model_of(PCR, "time", d).fit(1).plot_residuals(), "plot_survival"),
        (lambda d: OLS.from_formula("died ~ x1", d, family="binomial"), "PCR, PLSR"),
        (lambda d: model_of(PCR, "time", d).fit(1).auc_cv, "concordance_cv"),
        (
            lambda d: dimred.compare(
                model_of(PCR, "died", d).fit(2), OLS.from_formula("died ~ 1", d).fit()
            ),
            "one family",
        ),
    ],
)
def test_bad_requests_name_their_cause(data, call, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        call(data)


@pytest.mark.parametrize("method", [OLS, PLSR])
def test_least_squares_on_two_classes_is_noted(data, method):
    assert "family='binomial'" in str(method.from_formula("died ~ x1 + x2", data).fit())


@both_families
@pytest.mark.parametrize("pooled", [False, True])
def test_compare_f_test_agrees_with_compare(data, response, pooled):
    model = model_of(PLSR, response, data)
    small, large = model.fit(1), model.fit(3)
    if pooled:
        small, large = dimred.pool([small, small]), dimred.pool([large, large])
    pvalue = large.compare_f_test(small)[1]
    assert pvalue == dimred.compare(small, large).table["pvalue"][2] > 0.05


def test_a_hazard_is_not_opposed_to_its_times():
    rng = np.random.default_rng(1)
    risk = rng.normal(size=80)
    df = pd.DataFrame(risk[:, None] + rng.normal(size=(80, 4))).add_prefix("x")
    df = df.assign(age=rng.normal(size=80), time=rng.exponential(np.exp(-risk)), dead=1)
    options = {"family": "cox", "status": "dead", "covariates": "age"}
    res = PCR.from_formula("time ~ .", df, **options).fit(1)
    assert "opposite sign" not in " ".join(dimred.collinearity(res).findings)


@both_families
@pytest.mark.parametrize("method", [PCR, PLSR])
def test_the_notes_name_one_test_of_the_model(data, response, method):
    notes = model_of(method, response, data).fit(1).summary().notes
    assert sum("permutations" in note or "shuffl" in note for note in notes) == 1


def test_a_reduced_fit_has_held_out_measures_of_its_own():
    """One of twelve equally noisy measures predicts far worse than all of them."""
    rng = np.random.default_rng(0)
    trait = rng.normal(size=160)
    x = trait[:, None] + 2 * rng.normal(size=(160, 12))
    res = SPCR(trait > 0, x, family="binomial").fit(1)
    assert res.reduce(1).auc_cv < res.auc_cv - 0.1
