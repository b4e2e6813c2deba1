"""The rules that choose the number of components."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import simulated

from dimred import PCR, PLSR, SPCR


def test_cross_validation_goes_further_while_the_error_falls():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 60))
    y = x.sum(axis=1) + 0.01 * rng.normal(size=150)
    model = PCR(y, x * np.geomspace(1, 1e-3, 60), standardize=False)
    assert model.fit("cv").n_components > model.rule.usual_max_count


@pytest.mark.parametrize("rule", ["kaiser", "parallel", 0.7])
def test_spcr_counts_among_the_predictors_kept(rule):
    data = simulated(60, 30)
    res = SPCR.from_formula("y ~ .", data).fit(rule, n_features=12)
    plain = PCR(data["y"], data[res.selected]).fit(rule)
    assert res.n_components == plain.n_components
    assert_allclose(res.params[plain.params.index], plain.params)


def test_spcr_tunes_on_the_folds_asked_for():
    model = SPCR.from_formula("y ~ .", simulated(60, 30))
    curve = model.fit(1, cv=5, seed=3).threshold_curve
    for row in curve.iloc[[0, 6]].itertuples():
        alone = model.cross_validate(1, n_features=row.n_features, cv=5, seed=3)
        assert_allclose(row.rmsep, alone.rmsep[1])
    assert not np.allclose(curve["rmsep"], model.fit(1).threshold_curve["rmsep"])


def test_the_summary_of_cross_validation_shows_the_folds_and_the_choice():
    found = PLSR.from_formula("y ~ .", simulated(40, 8)).cross_validate(4, cv=5)
    lines = found.summary().as_text().splitlines()
    assert any("5-fold" in line for line in lines)
    marked = [line.split() for line in lines if "#" in line and line[0].isdigit()]
    assert [int(row[0]) for row in marked] == [found.n_components]
    shown = float(marked[0][1].strip("#"))
    assert shown == pytest.approx(found.rmsep[found.n_components], abs=1e-3)


@pytest.mark.parametrize("method", [PLSR, SPCR])
def test_adjusted_rsquared_of_long_noise_is_near_zero(method):
    rng = np.random.default_rng(0)
    options = {"n_features": 5} if method is SPCR else {}
    fits = [
        method(rng.normal(size=1100), rng.normal(size=(1100, 80))).fit(5, **options)
        for _ in range(8)
    ]
    plain = np.mean([fit.rsquared for fit in fits])
    # The usual formula would take off only 5 / 1,099.
    assert plain > 0.015
    assert abs(np.mean([fit.rsquared_adj for fit in fits])) < plain / 4
