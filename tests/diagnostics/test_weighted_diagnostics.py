"""The functions that take weights, against repeated rows and by their null level."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from refit import simulated

import dimred

FRAME = simulated(70, 5).assign(w=np.random.default_rng(1).integers(0, 6, 70))
REPEATED = FRAME.loc[FRAME.index.repeat(FRAME.w)].drop(columns="w")
FIGURES = {
    "vif": lambda *a, **k: dimred.collinearity("y ~ .", *a, **k).vif,
    "condition": lambda *a, **k: dimred.collinearity(*a, **k).condition_indices,
    "importance": lambda *a, **k: dimred.relative_importance("y ~ .", *a, **k),
    "commonality": lambda *a, **k: dimred.commonality("y ~ .", *a, **k).table.iloc[
        :, 0
    ],
    "subsets": lambda *a, **k: dimred.best_subsets("y ~ .", *a, **k).table.rsquared,
    "hierarchical": lambda *a, **k: (
        dimred.hierarchical("y", ["x0", ". - x4", "x4"], *a, **k).table.rsquared
    ),
    "parallel": lambda *a, **k: dimred.parallel_analysis(*a, 5, **k).table.eigenvalue,
    "methods": lambda *a, **k: (
        dimred.compare_methods(
            "y ~ .", *a, n_components=2, n_features=3, **k
        ).score_correlations
    ),
}


@pytest.mark.filterwarnings("ignore:Most rows share their response")
@pytest.mark.parametrize("name", FIGURES)
def test_whole_weights_are_repeated_rows(name):
    assert_allclose(
        FIGURES[name](FRAME, weights="w"), FIGURES[name](REPEATED), atol=1e-9
    )


def test_hierarchical_tests_a_step_as_the_weighted_fit_does():
    steps = dimred.hierarchical("y", ["x0", "x1 + x2"], FRAME, weights=FRAME.w)
    full = dimred.OLS.from_formula("y ~ x0 + x1 + x2", FRAME, weights="w").fit()
    assert steps.table.pvalue[2] == pytest.approx(full.f_test("x1, x2").pvalue)
    assert "Kish" in steps.summary().as_text()


def test_collinearity_of_a_fit_keeps_its_weights():
    res = dimred.PCR.from_formula("y ~ .", FRAME, covariates="x0", weights="w").fit(1)
    assert_allclose(dimred.collinearity(res).vif, FIGURES["vif"](REPEATED))


def test_stepwise_counts_the_effective_rows():
    rng = np.random.default_rng(2)
    entered = []
    for _ in range(300):
        frame = pd.DataFrame(rng.normal(size=(100, 2)), columns=["x", "y"])
        weights = np.where(rng.random(100) < 0.2, 10, 1)
        entered.append(len(dimred.stepwise("y ~ x", frame, weights=weights).terms))
    assert 0.02 < np.mean(entered) < 0.09


@pytest.mark.parametrize("shape", [(80, 12), (30, 200), (1500, 8)])
def test_parallel_analysis_of_weighted_noise(shape):
    rng = np.random.default_rng(3)
    found = []
    for _ in range(40):
        weights = np.where(rng.random(shape[0]) < 0.2, 10, 1)
        result = dimred.parallel_analysis(rng.normal(size=shape), 40, weights=weights)
        found.append(result.table.iloc[0, :3])
    observed, expected, threshold = np.array(found, dtype=float).T
    assert np.mean(observed > threshold) < 0.2
    assert observed.mean() == pytest.approx(expected.mean(), rel=0.03)
