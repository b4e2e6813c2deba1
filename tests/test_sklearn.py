import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dimred
from dimred.sklearn import (
    PCRClassifier,
    PCRRegressor,
    PLSRClassifier,
    PLSRRegressor,
    RidgeClassifier,
    RidgeRegressor,
    SPCRClassifier,
    SPCRRegressor,
)

REGRESSORS = [PCRRegressor, PLSRRegressor, SPCRRegressor]
CLASSIFIERS = [PCRClassifier, PLSRClassifier, SPCRClassifier]
RIDGES = [RidgeRegressor, RidgeClassifier]
DATA = dimred.datasets.load_kbit(40)
X, Y = DATA.drop(columns="kbit"), DATA["kbit"]
NEW = dimred.datasets.load_kbit(20, seed=1).drop(columns="kbit")


@parametrize_with_checks([kind() for kind in REGRESSORS + CLASSIFIERS + RIDGES])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_importing_dimred_does_not_load_scikit_learn():
    code = "import sys, dimred; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("ours", "steps"),
    [
        (PCRRegressor(3), [StandardScaler(), PCA(3), LinearRegression()]),
        (PCRRegressor(3, standardize=False), [PCA(3), LinearRegression()]),
        (PLSRRegressor(3), [PLSRegression(3)]),
        (PLSRRegressor(3, standardize=False), [PLSRegression(3, scale=False)]),
        (
            SPCRRegressor(2, n_features=5),
            [
                SelectKBest(f_regression, k=5),
                StandardScaler(),
                PCA(2),
                LinearRegression(),
            ],
        ),
    ],
)
def test_predictions_equal_scikit_learns_own(ours, steps):
    theirs = make_pipeline(*steps).fit(X, Y).predict(NEW)
    np.testing.assert_allclose(ours.fit(X, Y).predict(NEW), theirs, rtol=1e-9)


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_the_results_are_those_of_the_model(regressor):
    options, groups = {"cv": 4, "seed": 3}, np.arange(40) // 2
    fitted = regressor(**options).fit(X, Y, groups=groups)
    model = getattr(dimred, regressor.__name__.removesuffix("Regressor"))
    direct = model.from_formula("kbit ~ .", DATA).fit("cv", groups=groups, **options)
    pd.testing.assert_frame_equal(
        fitted.results_.summary_frame(), direct.summary_frame()
    )
    assert fitted.results_.rsquared_cv == pytest.approx(direct.rsquared_cv)
    assert fitted.results_.model.endog_names == "kbit"
    assert fitted.n_components_ == direct.n_components


def test_a_threshold_screens_by_correlation():
    selected = SPCRRegressor(1, threshold=0.3).fit(X, Y).results_.selected
    assert selected == X.columns[X.corrwith(Y).abs() > 0.3].tolist()


@pytest.mark.parametrize("algorithm", ["nipals", "simpls"])
def test_several_responses(algorithm):
    x, y = X.drop(columns="Def1"), DATA[["kbit", "Def1"]]
    fitted = PLSRRegressor(3, algorithm=algorithm).fit(x, y)
    direct = dimred.PLSR(y, x, algorithm=algorithm).fit(3)
    assert fitted.coef_.shape == (2, 12)
    assert list(fitted.results_) == ["kbit", "Def1"]
    np.testing.assert_allclose(fitted.predict(x), direct.predict(x))


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_constant_columns_keep_their_place(regressor):
    padded = np.insert(X.to_numpy(), [2, 5, 9], [1, 7, 1], axis=1)
    fitted, plain = regressor(2).fit(padded, Y), regressor(2).fit(X, Y)
    np.testing.assert_allclose(fitted.coef_, np.insert(plain.coef_, [2, 5, 9], 0))
    np.testing.assert_allclose(fitted.predict(padded), plain.predict(X))


def test_rows_are_paired_by_position_whatever_the_labels():
    relabelled = Y.set_axis(Y.index[::-1]).rename("Def1")
    fitted = PCRRegressor(2).fit(X, relabelled)
    np.testing.assert_allclose(fitted.coef_, PCRRegressor(2).fit(X, Y).coef_)


def test_a_grid_search_finds_the_errors_of_cross_validate():
    search = GridSearchCV(
        PLSRRegressor(),
        {"n_components": [1, 2]},
        cv=LeaveOneOut(),
        scoring="neg_mean_squared_error",
    ).fit(X, Y)
    rmsep = dimred.PLSR(Y, X).cross_validate(2).rmsep[[1, 2]]
    np.testing.assert_allclose(-search.cv_results_["mean_test_score"], rmsep**2)
    assert search.best_estimator_.results_.n_components == rmsep.idxmin()


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_names_reach_the_results_through_a_searched_pipeline(regressor):
    holed = X.mask(np.eye(*X.shape, dtype=bool))
    pipeline = make_pipeline(
        SimpleImputer().set_output(transform="pandas"), regressor()
    )
    grid = {f"{regressor.__name__.lower()}__n_components": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(holed, Y)
    results = search.best_estimator_[-1].results_
    assert results.std_params.index.tolist() == X.columns.tolist()
    np.testing.assert_allclose(search.predict(holed), results.fittedvalues)


def test_a_bad_option_gets_the_models_message():
    with pytest.raises(ValueError, match="more than the rank"):
        PCRRegressor(14).fit(X, Y)


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_the_third_argument_weights_the_rows(regressor):
    weights = np.arange(40) % 4
    rows = np.repeat(np.arange(40), weights)
    found = regressor(cv=LeaveOneOut()).fit(X, Y, weights)
    wanted = regressor(cv=rows).fit(X.to_numpy()[rows], Y.to_numpy()[rows])
    np.testing.assert_allclose(found.coef_, wanted.coef_)
    with pytest.raises(TypeError, match=f"^{regressor.__name__}.fit"):
        regressor().fit(X, Y, None, rows)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_classifier_predicts_as_its_model_does(classifier):
    # On its own, dimred would take "case" for the event.
    labels = pd.Series(np.where(Y.median() < Y, "case", "control"), name="group")
    ours = classifier().fit(X, labels)
    method = getattr(dimred, classifier.__name__.removesuffix("Classifier"))
    res = method(labels == "control", X, family="binomial").fit("cv")
    assert ours.classes_.tolist() == ["case", "control"]
    np.testing.assert_allclose(ours.predict_proba(NEW)[:, 1], res.predict(NEW))
    facts = ours.results_.summary().frames[0]["value"]
    assert (facts["Dep. Variable"], facts["Event"]) == ("group", "control")
