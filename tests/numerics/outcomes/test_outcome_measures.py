"""The measures and curves of binary and survival outcomes, against plain counts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dimred.numerics.outcomes import measures
from dimred.numerics.outcomes.risk_sets import Lifetimes

ROWS = st.lists(
    st.tuples(st.integers(1, 9), st.booleans(), st.integers(0, 4), st.integers(1, 3)),
    min_size=1,
    max_size=25,
)


def auc(event, *risk_and_weights):
    return measures.Pairs(1.0 - event, event).measure(*risk_and_weights).value


def simulated(n=90):
    rng = np.random.default_rng(0)
    probability = rng.uniform(0.05, 0.95, n).round(1).clip(0.1, 0.9)
    return rng.random(n) < probability, probability, rng.integers(1, 4, n)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(ROWS)
def test_concordance_equals_a_count_of_every_pair(rows):
    agreeing = pairs = 0
    for time, event, risk, weight in rows:
        for other_time, other_event, other_risk, other_weight in rows:
            if event and (other_time, not other_event) > (time, False):
                pairs += weight * other_weight
                agreeing += weight * other_weight * (1 + np.sign(risk - other_risk)) / 2
    columns = np.array(rows, float).T
    found = measures.Pairs(*columns[:2]).measure(*columns[2:]).value
    np.testing.assert_allclose(found, agreeing / pairs if pairs else np.nan)


@pytest.mark.parametrize("kind", [bool, float])
def test_weighted_measures_equal_their_definitions_on_repeated_rows(kind):
    event, probability, weights = simulated()
    y, p = np.repeat(event, weights), np.repeat(probability, weights)
    given = event.astype(kind), probability, weights / 7
    assert auc(*given) == pytest.approx(np.mean(1 + np.sign(p[y, None] - p[~y])) / 2)
    found = measures.binary_measures(*given, 0.35)
    assert found["brier"].value == pytest.approx(np.mean((y - p) ** 2))
    assert found["log_loss"].value == pytest.approx(
        -np.log(np.where(y, p, 1 - p)).mean()
    )
    assert found["balanced_accuracy"].value == pytest.approx(
        (np.mean(p[y] > 0.35) + np.mean(p[~y] < 0.35)) / 2
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_one_class_has_losses_but_no_ranking(value):
    event, probability = np.full(3, value), np.full(3, abs(value - 0.2))
    assert np.isnan(auc(event, probability))
    found = measures.binary_measures(event, probability, np.ones(3), 0.5)
    assert np.isnan(found["balanced_accuracy"].value)
    assert found["brier"].value == pytest.approx(0.04)
    assert found["log_loss"].value == pytest.approx(-np.log(0.8))
    with pytest.raises(ValueError, match="rows without"):
        measures.roc_curve(event, probability, np.ones(len(event)))


def test_calibration_bins_keep_ties_together():
    event = np.array([0, 0, 0, 1, 1, 1, 0])
    chances = np.array([0.2] * 4 + [0.6, 0.7, 0.8])
    curve = measures.calibration_curve(event, chances, np.ones(7))
    np.testing.assert_allclose(curve[0], [0.2, 0.7])
    np.testing.assert_allclose(curve[1], [1 / 4, 2 / 3])
    # R: prop.test(1, 4, correct = FALSE)$conf.int
    np.testing.assert_allclose(curve[2:, 0], [0.04558726, 0.69935816])


def test_survival_curves_are_products_over_each_risk_group():
    time, event = np.array([1.0, 2, 3, 4, 5, 6, 7]), np.array([1, 0, 1, 1, 0, 0, 0])
    weights = np.array([2, 1, 1, 1, 1, 2, 2]) / 10
    low, high = Lifetimes(time, event).by_risk(-time, weights, 2)
    assert (low.time.tolist(), low.survival.tolist()) == ([0, 7], [1, 1])
    assert high.time.tolist() == [0, 1, 3, 4, 4]
    np.testing.assert_allclose(high.survival, [1, 0.6, 0.3, 0, 0], atol=1e-12)
    assert high.at_risk(np.array([0, 2.5])).tolist() == [4, 2]
