"""Labels of rows, and rows that are not independent."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from refit import simulated

from dimred import OLS, PCR, PLSR, SPCR, GramSchmidt

MODELS = [OLS, GramSchmidt, PCR, PLSR, SPCR]
SCHOOLS = simulated(60, 4).assign(school=np.arange(60) // 5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("option", ["groups", "cv"])
def test_the_column_of_labels_is_no_predictor(model, option):
    swept = model.from_formula("y ~ .", SCHOOLS)
    res = swept.fit(**{option: "school"})
    reference = model.from_formula("y ~ . - school", SCHOOLS).fit(**{option: "school"})
    pd.testing.assert_frame_equal(res.summary_frame(), reference.summary_frame())
    assert any("school gives" in note for note in res.summary().notes)
    assert "school" in swept.exog_names
    written = model.from_formula("y ~ x0 + school", SCHOOLS).fit(**{option: "school"})
    assert "school" in written.params


def test_other_fits_leave_the_labels_out_too():
    res = OLS.from_formula("y ~ .", SCHOOLS).fit_constrained("x0 = x1", groups="school")
    assert "school" not in res.params
    for model in (PLSR, SPCR):
        curves = [
            model.from_formula(formula, SCHOOLS)
            .cross_validate(2, groups="school")
            .rmsep
            for formula in ("y ~ .", "y ~ . - school")
        ]
        assert_allclose(*curves)


def clustered(noise, seed=0, p=30):
    rng, labels = np.random.default_rng(seed), np.arange(60) // 3
    x = rng.normal(size=(20, p))[labels] + noise * rng.normal(size=(60, p))
    return rng.normal(size=20)[labels], x, labels


@pytest.mark.parametrize("model", [OLS, PLSR])
def test_cv_labels_of_alike_rows_are_groups(model):
    y, x, labels = clustered(1.0, p=8)
    fit = model(y + np.random.default_rng(1).normal(size=60), x).fit
    res = fit(cv=labels)
    assert_allclose(res.pvalues, fit(groups=labels).pvalues)
    assert any("same cv label" in note for note in res.summary().notes)
    assert fit(cv=np.arange(60) % 20).inference.resampling.groups is None


@pytest.mark.parametrize("model", [OLS, PCR, PLSR, SPCR])
@pytest.mark.parametrize("classes", [False, True])
def test_replicates_without_labels_get_a_warning(model, classes):
    y, x, labels = clustered(0.2)
    order = np.random.default_rng(0).permutation(60)
    built = model((1.0 * (y > 0) if classes else y)[order], x[order])
    with pytest.warns(UserWarning, match="groups="):
        built.fit()
    with warnings.catch_warnings(action="error"):
        built.fit(groups=labels[order])


@pytest.mark.parametrize("shape", [(13, 13), (60, 2), (60, 200), (400, 12)])
@pytest.mark.parametrize("step", [0.2, 1.0, 100.0])
def test_a_rounded_response_is_not_taken_for_replicates(shape, step):
    data = simulated(*shape, signal=3.0)
    with warnings.catch_warnings(action="error"):
        PCR.from_formula("y ~ .", data.assign(y=np.ceil(data.y / step))).fit(1)
