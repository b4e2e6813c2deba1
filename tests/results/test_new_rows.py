"""Distances, the warning and the test-set report, against plain computations."""

import pickle
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.metrics import r2_score

import dimred

pytestmark = pytest.mark.filterwarnings("error::dimred.OutsideModelWarning")
METHODS = [dimred.PCR, dimred.PLSR, dimred.SPCR]
BOTH = ["score_distance", "residual_distance"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def simulated(n, p, seed=0):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 3))
    x = factors @ rng.normal(size=(3, p)) + rng.normal(size=(n, p))
    frame = pd.DataFrame(x * rng.uniform(1, 3, p) + 10).add_prefix("x")
    return frame.assign(y=factors @ [2, 1, 0] + rng.normal(size=n))


def plain_distances(reducer, z, y, new):
    reducer.fit(z, y)
    scores = reducer.transform(new)
    within = (scores**2 / reducer.transform(z).var(axis=0, ddof=1)).sum(axis=1)
    return np.c_[within, ((new - reducer.inverse_transform(scores)) ** 2).sum(axis=1)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("n", "p", "covariates"), [(20, 60, None), (80, 9, "x0")])
def test_distances_equal_a_plain_computation(method, standardize, n, p, covariates):
    df = simulated(n + 5, p)
    options = {"n_features": 6} if method is dimred.SPCR else {}
    model = method.from_formula(
        "y ~ .", df[:n], standardize=standardize, covariates=covariates
    )
    res = model.fit(3, **options)
    x = df[getattr(res, "selected", model.design.names)]
    z = (x / x[:n].std() if standardize else x).to_numpy()
    fixed = np.c_[np.ones(n + 5), df[[covariates] if covariates else []]]
    z = z - fixed @ np.linalg.lstsq(fixed[:n], z[:n], rcond=None)[0]
    pls = method is dimred.PLSR
    reducer = PLSRegression(3, scale=False) if pls else PCA(3, svd_solver="full")
    found = pd.concat([res.distances(), res.distances(df[n:].drop(columns="y"))])
    expected = plain_distances(reducer, z[:n], df["y"][:n], z)
    np.testing.assert_allclose(found[BOTH], expected, rtol=1e-8)
    assert found.index.equals(df.index)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 999), st.sampled_from(METHODS[:2]), st.sampled_from([8, 50]))
def test_units_and_the_order_of_rows_change_no_distance(seed, method, p):
    df = simulated(30, p, seed)
    other = df.assign(x0=df["x0"] * 1e9, x1=df["x1"] + 1e4).sample(
        frac=1, random_state=1
    )
    first, second = (method.from_formula("y ~ .", d).fit(2) for d in (df, other))
    pd.testing.assert_frame_equal(first.distances(), second.distances().sort_index())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "p"), [(13, 13), (30, 400), (700, 6)])
def test_ordinary_rows_are_seldom_outliers(method, n, p):
    flagged, warned = [], 0
    for seed in range(8):
        df = simulated(n + 200, p, seed)
        options = {"n_features": 5} if method is dimred.SPCR else {}
        res = method.from_formula("y ~ .", df[:n]).fit(2, **options)
        flagged.append(res.distances(df[n:])["outlier"].mean())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            res.get_prediction(df[n:])
        warned += len(caught)
    assert np.mean(flagged) < 0.02
    assert warned == 0


@pytest.mark.parametrize("standardize", [True, False])
def test_spoiled_gasoline_spectra_are_flagged(shared, standardize):
    gasoline = shared("gasoline")
    model = dimred.PLSR.from_formula(
        "octane ~ .", gasoline[:50], standardize=standardize
    )
    res, clean, spoiled = model.fit(), gasoline[50:], gasoline[50:].copy()
    spoiled.loc[:, "nm_1200":"nm_1218"] += 0.05
    res.get_prediction(clean)
    with pytest.warns(dimred.OutsideModelWarning, match="10 of 10") as caught:
        res.get_prediction(spoiled)
    assert caught[0].filename == __file__
    mixed = res.validate(pd.concat([clean[:7], spoiled[7:]]))
    # These ten spectra differ a little from the first fifty even when unspoiled.
    excess = mixed.table["excess"]
    assert excess.loc[57:].min() > 3 * excess.loc[:56].max()
    assert set(mixed.summary().frames[1].index[:3]) == {57, 58, 59}
    for ax in res.plot_outliers(spoiled, top=2).axes:
        assert len(ax.collections[-1].get_offsets()) == 10
        assert ax.collections[-1].get_offsets()[:, 1].max() < ax.get_ylim()[1]


def test_a_wild_fitted_row_is_flagged_and_hides_no_new_one():
    df = simulated(60, 40)
    df.loc[3, "x0"], df.loc[59, "x1"] = -999, 200
    res = dimred.PLSR.from_formula("y ~ .", df[:50]).fit(2)
    assert res.distances().query("outlier").index.tolist() == [3]
    with pytest.warns(dimred.OutsideModelWarning, match=r"1 of 10 new rows \(59\)"):
        res.get_prediction(df[50:])


def test_replicates_are_held_out_together():
    scans = pd.concat([simulated(40, 100)] * 3).sort_index()
    scans.iloc[:, :-1] += np.random.default_rng(1).normal(0, 0.05, (120, 100))
    res = dimred.PLSR.from_formula("y ~ .", scans[:90]).fit(2, groups=scans.index[:90])
    assert not res.distances(scans[90:])["outlier"].any()


def test_spcr_reads_only_the_predictors_that_it_kept():
    df = simulated(40, 30)
    res = dimred.SPCR.from_formula("y ~ .", df[:30]).fit(2, n_features=2)
    found = res.distances(df[30:][res.selected])
    pd.testing.assert_frame_equal(found, res.distances(df[30:]))
    assert not found["residual_distance"].any()


def test_validation_equals_statsmodels_and_scikit_learn():
    df = simulated(70, 3)
    df.loc[41, "y"] = df.loc[42, "x0"] = np.nan
    formula, new = "np.log(y + 20) ~ x0 + x1 + x2", df[40:].dropna()
    report = (
        dimred.OLS.from_formula(formula, df[:40]).fit().validate(df[40:], alpha=0.4)
    )
    theirs = smf.ols(formula, df[:40]).fit().get_prediction(new)
    y, (lower, upper) = np.log(new["y"] + 20), theirs.conf_int(True, 0.4).T
    errors = theirs.predicted_mean - y
    rmsep = np.sqrt(np.mean(errors**2))
    expected = {
        "nobs": 28,
        "n_dropped": 2,
        "rmsep": rmsep,
        "bias": np.mean(errors),
        "sep": np.std(errors, ddof=1),
        "rsquared": r2_score(y, theirs.predicted_mean),
        "rpd": np.std(y, ddof=1) / rmsep,
        "coverage": np.mean((lower < y) & (y < upper)),
    }
    assert {name: getattr(report, name) for name in expected} == pytest.approx(expected)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    points = report.plot().axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(points, np.c_[y, theirs.predicted_mean])


def test_arrays_and_several_responses_are_validated():
    df = simulated(50, 12)
    x, y = df.iloc[:, 1:-1].to_numpy(), df[["y", "x0"]].to_numpy()
    arrays = dimred.PLSR(y[:40], x[:40]).fit(2).validate(x[40:], y[40:])
    res = dimred.PLSR.from_formula("y + x0 ~ .", df[:40]).fit(2)
    report = res.validate(df[40:])
    expected = np.sqrt(((res.predict(df[40:]) - y[40:]) ** 2).mean())
    np.testing.assert_allclose([arrays.rmsep, report.rmsep], [expected] * 2)
    assert report["x0"].rmsep == res["x0"].validate(df[40:]).rmsep
    assert report.summary().frames[0]["RMSEP"].tolist() == report.rmsep.tolist()
    assert len(report.plot().axes) == len(res.plot_predictions().axes) == 2


def test_a_fit_from_correlations_predicts_without_the_check():
    df = simulated(50, 5)
    model = dimred.PCR.from_correlation(
        "y ~ .", df.corr(), nobs=50, sd=df.std(), mean=df.mean()
    )
    res = model.fit(2, cov_type="nonrobust")
    assert "outlier" not in res.validate(df).table
    np.testing.assert_allclose(res.get_prediction(df).predicted_mean, res.predict(df))


NEW = simulated(30, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NEW.drop(columns="y"),), "'y'"),
        ((NEW.assign(y=np.nan),), "nothing to validate"),
        ((NEW, np.ones(3)), "30 new rows, but 3"),
        ((NEW, NEW["y"][::-1]), "different indexes"),
        ((NEW.to_numpy()[:, :4],), "their responses"),
    ],
)
def test_what_cannot_be_validated_is_explained(arguments, message):
    res = dimred.PCR.from_formula("y ~ .", NEW).fit(2)
    with pytest.raises((ValueError, TypeError), match=message):
        res.validate(*arguments)


def test_the_plot_of_predictions_shows_rows_that_were_held_out():
    df = simulated(12, 5)
    fits = [dimred.PLSR.from_formula("y ~ .", df.drop(i)).fit(2) for i in df.index]
    held_out = [fit.predict(df)[i] for i, fit in enumerate(fits)]
    (ax,) = dimred.PLSR.from_formula("y ~ .", df).fit(2).plot_predictions().axes
    np.testing.assert_allclose(
        ax.collections[0].get_offsets(), np.c_[df["y"], held_out]
    )


def test_the_biplot_points_to_each_response_by_its_correlations():
    df = simulated(30, 5)
    res = dimred.PLSR.from_formula("y + x0 ~ .", df).fit(2)
    tips = {text.get_text(): text.xy for text in res.plot_biplot().axes[0].texts}
    stretch = tips["x1"][0] / res.components.loadings.loc["x1"].iloc[0]
    for name in ("y", "x0"):
        expected = res.components.scores.corrwith(df[name]) * stretch
        np.testing.assert_allclose(tips[name], expected)


def test_the_summary_gives_the_held_out_error():
    df = simulated(12, 30)
    fits = [dimred.PLSR.from_formula("y ~ .", df.drop(i)).fit(2) for i in df.index]
    errors = [fit.predict(df)[i] - df["y"][i] for i, fit in enumerate(fits)]
    facts = dimred.PLSR.from_formula("y ~ .", df).fit(2).summary().frames[0]["value"]
    assert facts["Cross-validated RMSE"] == pytest.approx(
        np.mean(np.square(errors)) ** 0.5
    )


@pytest.mark.parametrize(("n", "shown"), [(12, False), (60, True)])
def test_a_column_of_infinite_vifs_gives_way_to_a_note(n, shown):
    summary = dimred.PCR.from_formula("y ~ .", simulated(n, 20)).fit(2).summary()
    assert ("VIF" in summary.frames[-1]) == shown
    assert any("VIFs" in note for note in summary.notes) != shown


def test_whole_weights_give_the_distances_of_repeated_rows():
    df = simulated(40, 6)
    weights = np.arange(40) % 3 + 1
    weighted = dimred.PLSR.from_formula("y ~ .", df, weights=weights).fit(2)
    repeated = dimred.PLSR.from_formula("y ~ .", df.loc[df.index.repeat(weights)]).fit(
        2
    )
    # The variances have the divisors n - 1 of 40 and of 79 rows.
    np.testing.assert_allclose(
        weighted.distances(df)[BOTH] * 40 / 39, repeated.distances(df)[BOTH] * 79 / 78
    )
