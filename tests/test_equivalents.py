"""The differences that docs/equivalents.md states are the true ones."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import dimred

FOLDER = Path(__file__).parent / "r_results"
DATA = pd.read_csv(FOLDER / "simulated.csv")
R = json.loads((FOLDER / "conventions.json").read_text())


def test_simpls_scores_have_unit_length_in_r():
    res = dimred.PLSR(DATA["y"], DATA.filter(like="x"), algorithm="simpls").fit(3)
    parts, wanted = res.components, R["simpls"]
    length = np.linalg.norm(parts.scores, axis=0)
    assert_allclose(parts.scores.abs() / length, np.abs(wanted["scores"]))
    assert_allclose(parts.weights.abs() / length, np.abs(wanted["weights"]))
    assert_allclose(res.x_loadings.abs() * length, np.abs(wanted["loadings"]))


def test_r_measures_cell_means_about_zero():
    formula, y = "y ~ g + x1 - 1", DATA["y"]
    res = dimred.OLS.from_formula(formula, DATA).fit()
    assert_allclose(res.rsquared, smf.ols(formula, DATA).fit().rsquared)
    assert_allclose(1 - res.ssr / (y @ y), R["cell_means"]["rsquared"])
    assert res.df_model + 1 == R["cell_means"]["df_model"]


def test_a_t_threshold_converts_to_a_correlation():
    x, t = DATA.filter(like="x"), 3
    kept = [c for c in x if abs(smf.ols(f"y ~ {c}", DATA).fit().tvalues[c]) >= t]
    model = dimred.SPCR(DATA["y"], x, standardize=False)
    res = model.fit(2, threshold=t / np.sqrt(t**2 + len(x) - 2))
    assert res.selected == kept
    scores = np.linalg.svd(x[kept] - x[kept].mean())[0][:, :2]
    assert_allclose(res.fittedvalues, DATA["y"].mean() + scores @ scores.T @ DATA["y"])


def test_statsmodels_reorders_a_formula():
    formula = "y ~ x1 + g"
    ours = dimred.OLS.from_formula(formula, DATA).fit().params
    theirs = smf.ols(formula, DATA).fit().params
    assert list(ours.index) == ["Intercept", "x1", "g[T.b]", "g[T.c]"]
    assert list(theirs.index) == ["Intercept", "g[T.b]", "g[T.c]", "x1"]
    assert_allclose(ours[theirs.index], theirs)
