import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

import dimred
from dimred import OLS, PCR, collinearity

NUMERIC = list("abcd")


def test_matches_the_definitions(frame):
    report, x = collinearity(frame[NUMERIC]), frame[NUMERIC]
    exog = sm.add_constant(x).to_numpy()
    vif = np.array([variance_inflation_factor(exog, j) for j in range(1, 5)])
    assert_allclose(report.vif, vif)
    assert_allclose(report.tolerance, 1 / vif)
    assert_allclose(report.gvif, vif)
    pd.testing.assert_frame_equal(report.correlation, x.corr())
    assert_allclose(report.inverse_correlation, np.linalg.inv(x.corr()))
    assert report.determinant == pytest.approx(np.linalg.det(x.corr()))
    assert report.closest.loc["a"].tolist() == ["b", pytest.approx(x.a.corr(x.b))]
    assert report.dependencies == []


@pytest.mark.parametrize("centered", [False, True])
def test_belsley_matches_a_plain_svd(frame, centered):
    x = frame[NUMERIC]
    columns = x - x.mean() if centered else sm.add_constant(x)
    _, values, vectors = np.linalg.svd(columns / np.linalg.norm(columns, axis=0))
    parts = (vectors / values[:, None]) ** 2
    report = collinearity(x, centered=centered)
    assert_allclose(report.condition_indices, values[0] / values)
    assert_allclose(report.variance_proportions, parts / parts.sum(axis=0))


def test_bodyfat_matches_systat(shared, expected):
    entry = expected["bodyfat_collinearity"]
    report = collinearity(entry["model"], shared("bodyfat_kutner"))
    printed = {"atol": 5e-7, "rtol": 0}
    assert_allclose(report.tolerance, entry["tolerance"], **printed)
    assert_allclose(report.eigenvalues, entry["eigenvalues"], **printed)
    assert_allclose(report.condition_indices, entry["condition_indices"], **printed)
    proportions = pd.DataFrame(entry["variance_proportions"])
    assert_allclose(report.variance_proportions, proportions, **printed)
    near, signs, tests, remedy = report.findings
    assert "triceps is predicted by thigh and midarm" in near
    assert "26.6 (triceps)" in near
    assert "thigh (r = 0.88) and midarm" in signs
    assert "but no predictor is" in tests
    assert remedy.startswith("Remedy")


def test_prestige_gvif_matches_car(shared, expected):
    report = collinearity("prestige ~ education + income + type", shared("prestige"))
    assert report.gvif.to_dict() == pytest.approx(expected["prestige_blocks"]["gvif"])


def test_anchovy_vif_matches_car(shared, expected):
    report = collinearity("anchovy ~ .", shared("anchovy"))
    assert report.vif.to_dict() == pytest.approx(expected["anchovy_pcr"]["vif"])


def test_gvif_is_a_ratio_of_determinants_under_any_coding(frame):
    r = pd.get_dummies(frame[["a", "c", "g"]], drop_first=True).corr().to_numpy()
    gvif = np.linalg.det(r[:2, :2]) * np.linalg.det(r[2:, 2:]) / np.linalg.det(r)
    for term in ["g", "C(g, Sum)"]:
        row = collinearity(f"y ~ a + {term} + c", frame).gvif_table.loc[term]
        assert row.tolist() == pytest.approx([gvif, 2, gvif**0.25])


def test_statsmodels_results_keep_their_factor_terms(frame):
    formula = "y ~ g + a + b + c"
    theirs, ours = (
        collinearity(smf.ols(formula, frame).fit()),
        collinearity(formula, frame),
    )
    pd.testing.assert_frame_equal(theirs.gvif_table, ours.gvif_table)
    assert str(pickle.loads(pickle.dumps(theirs))) == str(ours)


def test_our_results(frame):
    ours = collinearity("y ~ g + a + b + c", frame)
    assert str(collinearity(OLS.from_formula("y ~ g + a + b + c", frame).fit())) == str(
        ours
    )
    pcr = PCR.from_formula("y ~ a + b + c", frame, covariates="g").fit(2)
    report = pickle.loads(pickle.dumps(collinearity(pcr)))
    pd.testing.assert_frame_equal(report.gvif_table, ours.gvif_table)
    assert report.findings[0] == ours.findings[0]
    several = collinearity(PCR.from_formula("y + d ~ g + a + b + c", frame).fit(2))
    assert several.findings[0] == ours.findings[0]


def test_results_from_a_correlation_matrix(frame):
    data = frame.drop(columns="g")
    model = OLS.from_correlation(
        "y ~ .", data.corr(), 80, sd=data.std(), mean=data.mean()
    )
    assert str(collinearity(model.fit())) == str(collinearity("y ~ .", data))


def test_other_statsmodels_results(frame):
    x, vif = frame[NUMERIC], collinearity(frame[NUMERIC]).vif
    exog = sm.add_constant(x, prepend=False).to_numpy()
    assert_allclose(collinearity(sm.OLS(frame.y.to_numpy(), exog).fit()).vif, vif)
    logit = collinearity(sm.Logit(frame.y > frame.y.median(), exog).fit(disp=0))
    assert_allclose(logit.vif, vif)
    assert "without any weights" in logit.summary().notes[0]
    through_origin = collinearity(sm.OLS(frame.y, x).fit())
    unit = x / np.linalg.norm(x, axis=0)
    assert_allclose(through_origin.vif, np.diag(np.linalg.inv(unit.T @ unit)))
    assert "no intercept" in through_origin.summary().notes[0]


def test_exact_dependencies(frame):
    x = frame[NUMERIC].assign(e=5 - frame.a + 0.5 * frame.c, f=-2 * frame.a, k=7.0)
    report = collinearity(x)
    assert report.dependencies == ["e = 5 - a + 0.5 * c", "f = -2 * a"]
    assert np.isinf(report.vif[list("acef")]).all()
    assert np.isnan(report.vif["k"])
    clean = collinearity(frame[NUMERIC])
    assert_allclose(report.vif[["b", "d"]], clean.vif[["b", "d"]])
    assert_allclose(np.diag(report.inverse_correlation), report.vif)
    assert (report.rank, report.determinant) == (4, 0)
    assert np.isinf(report.condition_indices).sum() == 2
    involved = report.variance_proportions.tail(2).sum().round(9)
    assert involved[involved == 1].index.tolist() == ["Intercept", *"acef"]
    assert "Exact dependency: f = -2 * a." in report.summary().notes


def test_separate_near_dependencies_are_told_apart():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "free"])
    x["total"] = x.a + x.b + 0.1 * rng.normal(size=200)
    x["echo"] = x.c + 0.1 * rng.normal(size=200)
    near = [text for text in collinearity(x).findings if text.startswith("Near")]
    named = [set(text.partition("R²")[0].split()) & set(x) for text in near]
    assert named == [{"total", "a", "b"}, {"echo", "c"}]


def test_a_rare_reference_level_is_no_finding(frame):
    data = frame.assign(h=["rare"] + ["x", "z"] * 39 + ["x"])
    report = collinearity("y ~ h + d", data)
    assert report.vif.max() > 10
    assert "mild" in report.findings[0]


def test_products_call_for_centring(frame):
    assert "center(x)" in " ".join(collinearity("y ~ a * c", frame).findings)


def test_wide_data_forms_no_square_matrix():
    x = np.random.default_rng(0).normal(size=(20, 12_000))
    x[:, 11_000] = -x[:, 5] + 0.01 * x[:, 6]
    tracemalloc.start()
    report = collinearity(x)
    text = str(report)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert report.rank == 19
    assert np.isinf(report.vif).all()
    assert report.closest.loc["x6", "partner"] == "x11001"
    assert "x11001" in text
    assert "PLSR" in text
    with pytest.raises(ValueError, match="limit is 10,000"):
        _ = report.correlation


def test_invariant_to_origin_and_units(frame, moved):
    before, after = (collinearity("y ~ .", d, centered=True) for d in (frame, moved))
    assert_allclose(after.gvif, before.gvif, rtol=1e-5)
    assert_allclose(after.condition_indices, before.condition_indices, rtol=1e-5)
    assert after.findings == before.findings
    exact = collinearity("y ~ .", moved.assign(e=moved.a + moved.c))
    assert exact.dependencies == ["e = a + c"]
    assert "inf" in str(exact)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(order=st.permutations(range(5)), seed=st.integers(0, 1000))
def test_invariant_to_row_and_column_order(order, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(30, 5)) + 2 * rng.normal(size=(30, 1)))
    before, after = collinearity(x), collinearity(x.iloc[::-1, list(order)])
    assert_allclose(after.vif.sort_index(), before.vif)
    assert_allclose(after.condition_indices, before.condition_indices)


def test_one_predictor(frame):
    report = collinearity("y ~ a", frame)
    assert report.vif["a"] == pytest.approx(1)
    assert "mild" in report._repr_html_()


def test_plots_name_the_predictors(frame):
    report = collinearity(frame[NUMERIC])
    for plot in (
        report.plot_vif,
        report.plot_correlation,
        report.plot_variance_proportions,
    ):
        labels = {label.get_text() for label in plot().axes[0].get_yticklabels()}
        assert labels >= set(NUMERIC)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda data: collinearity("y ~ a"), TypeError, "needs its data"),
        (lambda data: collinearity(data, "y ~ a"), TypeError, "only with a formula"),
        (lambda data: collinearity(smf.ols("y ~ a", data)), TypeError, "not fitted"),
        (lambda data: collinearity("y ~ 1", data), ValueError, "No predictor varies"),
    ],
)
def test_refusals(frame, call, error, message):
    with pytest.raises(error, match=message):
        call(frame)


def test_gram_schmidt_results_are_diagnosed_as_fitted():
    data = dimred.datasets.load_kbit(nobs=50)
    res = dimred.GramSchmidt.from_formula("kbit ~ Def1 + Def2 + Def3", data).fit()
    assert_allclose(dimred.collinearity(res).vif, 1)


def test_a_family_needs_a_formula_and_classes_need_a_family(frame):
    x = frame[NUMERIC]
    labels = x.assign(y=np.where(frame["y"] > frame["y"].median(), "ill", "well"))
    with pytest.raises(ValueError, match=r'pass family="binomial"'):
        collinearity("y ~ .", labels)
    with pytest.raises(TypeError, match="only with a formula"):
        collinearity(x, family="binomial", event="ill")


R_RESULTS = Path(__file__).parents[1] / "r_results"
OUTCOMES = {
    "binomial": ("died", {}),
    "poisson": ("time", {"exposure": "w"}),
    "cox": ("time", {"status": "event"}),
}


@pytest.mark.parametrize("family", OUTCOMES)
def test_a_likelihoods_vifs_are_cars(family):
    df, (y, options) = pd.read_csv(R_RESULTS / "families.csv"), OUTCOMES[family]
    theirs = json.loads((R_RESULTS / "vif.json").read_text())[family]
    formula = f"{y} ~ x1 + x2 + x5 + age + site"
    res = PCR.from_formula(formula, df, family=family, **options).fit(1)
    for report in (
        collinearity(formula, df, family=family, **options),
        collinearity(res),
    ):
        assert_allclose(report.gvif, theirs, rtol=1e-6)
    plain = dimred.GLM.from_formula(formula, df, family=family, **options).fit()
    assert_allclose(plain.vif.iloc[:4], theirs[:4], rtol=1e-6)
    doubled = collinearity(f"{formula} + I(2 * age)", df, family=family, **options).gvif
    assert_allclose(doubled, [*theirs[:3], np.inf, theirs[4], np.inf], rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ a + b - 1"])
def test_descriptives_are_pandas(frame, formula):
    columns = frame[["y", "a", "b"]]
    expected = columns.agg(["mean", "std"]).T.join(columns.corr())
    pd.testing.assert_frame_equal(collinearity(formula, frame).descriptives, expected)


def test_weighted_descriptives_are_numpys(frame):
    x, w = frame[["a", "b"]], np.linspace(1, 4, len(frame))
    found, spread = collinearity(x, weights=w).descriptives, np.cov(x.T, aweights=w)
    assert_allclose(found["mean"], np.average(x, axis=0, weights=w))
    assert_allclose(np.outer(found["std"], found["std"]) * found[["a", "b"]], spread)


def test_the_papers_correlations_have_pearsons_stars(frame):
    table = collinearity("y ~ a + d", frame)._paper_tables()[0]
    assert table.frame.index.tolist() == ["1. y", "2. a", "3. d"]
    r, pvalue = stats.pearsonr(frame["a"], frame["d"])
    assert_allclose([table.frame.loc["3. d", 2], table.starred[2].iloc[2]], [r, pvalue])
