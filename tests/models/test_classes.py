"""Several classes, Pareto scaling and OPLS, against slow and plain refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_wine

import dimred
from dimred import GLM, PCR, PLSR, SPCR, Ridge
from dimred.sklearn import PCRClassifier, PLSRClassifier, SPCRClassifier

X, CODES = (part[::3] for part in load_wine(return_X_y=True))
NAMES = [f"m{j}" for j in range(13)]
DATA = pd.DataFrame(X, columns=NAMES).assign(kind=np.array([*"ABC"])[CODES])
Y, ROWS = np.eye(3)[CODES], np.arange(len(X))
WEIGHTS = np.random.default_rng(0).uniform(0.3, 2, len(X))
WEIGHTS /= WEIGHTS.mean()


def model(kind=PLSR, data=DATA, **options):
    return kind.from_formula("kind ~ .", data, family="multinomial", **options)


def pls(x, y, count):
    return PLSRegression(count, tol=1e-24, max_iter=9999).fit(x, y)


def log_odds(columns, rows, weights):
    """Textbook discriminants, with one more row at the mean."""
    shares = weights @ Y / weights.sum()
    own = weights * np.isin(ROWS, rows)
    z = columns - own @ columns / own.sum()
    sizes = own @ Y + shares
    means = (z.T * own) @ Y / sizes
    within = ((z.T * own) @ z - (means * sizes) @ means.T) / own.sum()
    slopes = np.linalg.solve(within, means)
    return z @ slopes - np.sum(means * slopes, axis=0) / 2 + np.log(shares)


def test_coefficients_and_q2_are_those_of_pls_da():
    res = model().fit(3)
    assert_allclose(res.params.iloc[1:], pls(X, Y, 3).coef_.T, atol=1e-7)
    assert res["B"].vip.equals(res.vip["B"].rename(None))
    held = [pls(X[i != ROWS], Y[i != ROWS], 3).predict(X[[i]])[0] for i in ROWS]
    q2 = metrics.r2_score(Y, held, multioutput="raw_values")
    assert_allclose([res[k].q2_cv for k in res], q2, atol=1e-7)
    assert res.q2_cv == pytest.approx(q2.mean())


@pytest.mark.parametrize("weights", [np.ones(len(X)), WEIGHTS])
def test_probabilities_are_calibrated_discriminants(weights):
    options = {"covariates": "m0", "weights": weights}
    folds = ROWS % 5
    res = model(**options).fit(2, cv=folds)

    def parts(rows):
        own = options | {"weights": weights[rows]}
        scores = model(data=DATA.iloc[rows], **own).fit(2).components.transform(DATA)
        without = log_odds(X[:, :1], rows, weights)
        return without, log_odds(np.c_[X[:, 0], scores], rows, weights) - without

    without, added = parts(ROWS)
    expected = special.softmax(without + res.calibration_slope * added, axis=1)
    assert_allclose(res.predict(DATA), expected, atol=1e-9)
    eta = np.c_[np.ones(len(X)), X] @ res.discriminants.to_numpy()
    assert_allclose(special.softmax(eta, axis=1), expected, atol=1e-9)

    each = np.array([parts(ROWS[folds != fold]) for fold in range(5)])
    without, added = each[folds, 0, ROWS], each[folds, 1, ROWS]
    targets = Y + (weights @ Y / len(X) - Y) / 4 / len(X)
    grid = np.geomspace(0.01, 1, 2000)
    logs = special.log_softmax(without + grid[:, None, None] * added, axis=2)
    best = grid[np.argmax(np.sum(logs * targets, axis=2) @ weights)]
    assert res.calibration_slope == pytest.approx(best, rel=0.005)


def test_validation_and_held_out_measures_match_scikit_learn():
    res = model(data=DATA[::2]).fit()
    new, found = DATA[1::2], res.validate(DATA[1::2])
    called, cv = res.predict_class(new), res.predictions_cv
    assert_allclose(found.confusion, metrics.confusion_matrix(new["kind"], called))
    assert_allclose(found.log_loss, metrics.log_loss(new["kind"], res.predict(new)))
    both = DATA["kind"][::2], cv.idxmax(axis=1)
    assert_allclose(res.confusion_cv, metrics.confusion_matrix(*both))
    assert_allclose(res.balanced_accuracy_cv, metrics.balanced_accuracy_score(*both))
    assert res.f_pvalue < 0.01 < 0.8 < found.balanced_accuracy


def test_performance_sets_the_fit_beside_its_covariates():
    res = model(covariates="m0").fit(2, cv=ROWS % 5)
    each = [log_odds(X[:, :1], ROWS[k != ROWS % 5], ROWS * 0 + 1.0) for k in range(5)]
    held, fitted = np.array(each)[ROWS % 5, ROWS], log_odds(X[:, :1], ROWS, Y.sum(1))
    for found, eta in (
        (res.performance(), held),
        (res.validate(DATA).performance(), fitted),
    ):
        alone = metrics.log_loss(CODES, special.softmax(eta, axis=1))
        assert found.loc["log_loss", "covariates_only"] == pytest.approx(alone)
        assert (found["gain_lower"] > 0).all()
        assert found["value"].between(found["ci_lower"], found["ci_upper"]).all()
    assert res.performance().loc["log_loss", "value"] == res.log_loss_cv


@pytest.mark.parametrize("kind", [PCR, PLSR, SPCR])
def test_noise_gets_no_confidence(kind):
    rng, found = np.random.default_rng(0), []
    for _ in range(8):
        res = kind(ROWS % 3, rng.normal(size=(60, 100)), family="multinomial").fit(cv=5)
        new = res.predict(rng.normal(size=(200, 100)))
        found.append([res.balanced_accuracy_cv, -np.log(new).mean(axis=None)])
    accuracy, loss = np.mean(found, axis=0)
    assert accuracy < 0.42
    assert loss < 1.1 * np.log(3)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.permutations([*"ABC"]), st.randoms(), st.sampled_from([PCR, PLSR, SPCR]))
def test_the_order_of_classes_and_rows_does_not_matter(order, random, kind):
    data = DATA.assign(kind=pd.Categorical(DATA["kind"], order))
    res = model(kind, data.sample(frac=1, random_state=random.randrange(99))).fit()
    assert list(res.predict()) == order
    assert_allclose(res.predict(DATA)[[*"ABC"]], model(kind).fit().predict(), atol=1e-6)


def test_the_screen_and_associations_follow_the_analysis_of_variance():
    f = pd.Series(stats.f_oneway(*(X[k == CODES] for k in range(3)))[0], NAMES)
    assert set(model(SPCR).fit(2, n_features=5).selected) == set(f.nlargest(5).index)
    table = dimred.associations(model().fit(1)).table
    assert_allclose(table["correlation"] ** 2, 2 * f / (2 * f + len(X) - 3))
    assert_allclose(table.filter(like="mean").T, DATA.groupby("kind").mean())
    table = dimred.associations(model(covariates="m0").fit(1)).table
    means = smf.ols("m1 ~ kind + center(m0) - 1", DATA).fit().params.iloc[:3]
    assert_allclose(table.filter(like="mean").loc["m1"], means)
    assert_allclose(table.loc["m1", "difference"], np.ptp(means))


@pytest.mark.parametrize("tool", [dimred.credible_sets, dimred.effect_tree])
def test_the_predictors_that_matter_are_found(tool):
    x = np.random.default_rng(0).normal(size=(60, 6))
    x[:, :2] += 3 * Y[:, :2]
    data = pd.DataFrame(x, columns=NAMES[:6]).assign(kind=DATA["kind"])
    found = tool("kind ~ .", data, family="multinomial").findings
    assert set(found["terms"]) == {("m0",), ("m1",)}


def test_imputed_fits_average_their_probabilities():
    gaps = DATA.assign(m6=DATA["m6"].mask(ROWS % 5 == 0))
    frames = dimred.impute(gaps, m=3)
    fits = [model(data=frame).fit(2) for frame in frames]
    res = dimred.pool(fits)
    assert_allclose(res.predict(DATA), sum(fit.predict(DATA) for fit in fits) / 3)
    assert_allclose(res.params, sum(fit.params for fit in fits) / 3)
    assert res.confusion_cv.to_numpy().sum() == len(X)
    assert res.predict_class(gaps).isna().equals(gaps["m6"].isna().rename("kind"))


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [(PCRClassifier, PCR), (PLSRClassifier, PLSR), (SPCRClassifier, SPCR)],
)
def test_the_classifiers_take_several_classes(estimator, kind):
    found, res = estimator(3).fit(X, DATA["kind"]), model(kind).fit(3)
    assert_allclose(found.predict_proba(X), res.predict(), atol=1e-9)
    assert list(found.predict(X)) == list(res.predict_class())


def test_refusals_name_their_cause():
    for kind in GLM, Ridge:
        with pytest.raises(ValueError, match="PCR, PLSR, SPCR, associations and"):
            model(kind)
    for tool in dimred.stepwise, dimred.compare_methods:
        with pytest.raises(ValueError, match="family='binomial' and event='C'"):
            tool("kind ~ .", DATA, family="multinomial")
    with pytest.raises(ValueError, match="Too few rows of a class: 'C' has 2"):
        model(data=DATA[: np.argmax(CODES == 2) + 2])
    res = model().fit(2)
    with pytest.raises(ValueError, match="not among the model's levels: 'Z'"):
        res.validate(DATA.assign(kind="Z"))
    with pytest.raises(KeyError, match="no class 'Z'"):
        res["Z"]
    with pytest.raises(ValueError, match="one response, or of two classes"):
        res.components.orthogonal()
    with pytest.raises(TypeError, match="'pareto', not 'unit'"):
        model(standardize="unit")


@pytest.mark.parametrize("kind", [PCR, PLSR])
@pytest.mark.parametrize("rows", [12, 60])
def test_pareto_scaling_is_redone_in_every_fold(kind, rows):
    x, y = X[:rows, 1:], X[:rows, 0]

    def held_out(i):
        rest = np.arange(rows) != i
        scaled = x / np.sqrt(x[rest].std(axis=0, ddof=1))
        res = kind(y[rest], scaled[rest], standardize=False).fit(2)
        return res.predict(scaled[[i]]).iloc[0]

    found = kind(y, x, standardize="pareto")
    expected = [held_out(i) for i in range(rows)]
    assert_allclose(found.cross_validate(2).predictions[2], expected)
    assert "were Pareto-scaled" in found.fit(2).paragraph()


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_orthogonal_components_are_trygg_and_wolds(family):
    y = 1.0 * (CODES == 1)
    res = PLSR(y, X, family=family, standardize="pareto").fit(3)
    z = (X - X.mean(axis=0)) / np.sqrt(X.std(axis=0, ddof=1))
    left, w, scores = z.copy(), z.T @ y / np.linalg.norm(z.T @ y), []
    for _ in range(2):
        p = left.T @ left @ w
        p -= w * (w @ p)
        scores.append(t := left @ p / np.linalg.norm(p))
        left -= np.outer(t, t @ left / (t @ t))
    found, t = res.components.orthogonal(), left @ w
    assert_allclose(found.scores["Predictive"], t, atol=1e-9)
    assert_allclose(found.scores.iloc[:, 1:].abs(), np.abs(scores).T, atol=1e-9)
    assert_allclose(found.loadings, np.corrcoef(z.T, found.scores.T)[:13, 13:])
    dots = found.plot_s().axes[0].collections[0].get_offsets()
    assert_allclose(dots[:, 0], z.T @ t / (len(y) - 1))
    plain = PLSR(y, X, standardize="pareto").fit(3)
    assert_allclose(np.corrcoef(t, plain.predict())[0, 1], 1)
    if family != "gaussian":
        assert_allclose(res.q2_cv, plain.rsquared_cv)
