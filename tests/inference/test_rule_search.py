"""How SPCR chooses its screen when a likelihood has more predictors than rows."""

import numpy as np
import pytest

import dimred
from dimred.inference.tuning.error_curve import once_shrunk
from dimred.numerics.outcomes.measures import Pairs


def test_shrunk_losses_are_those_of_the_best_factor():
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(40, 1, 1))
    y = 0.4 * steps + rng.normal(size=steps.shape)
    press = np.concatenate([y**2, (y - steps) ** 2], axis=2)
    factor = np.sum(y * steps) / np.sum(steps**2)
    expected = np.concatenate([y**2, (y - factor * steps) ** 2], axis=2)
    assert once_shrunk(press, y * steps) == pytest.approx(expected)


def test_a_weak_signal_among_many_predictors_is_screened():
    rng, sizes, reached = np.random.default_rng(1), [], []
    for _ in range(5):
        risk, x = rng.normal(size=400), rng.normal(size=(400, 1500))
        x[:, :20] += risk[:, None]
        time, event = rng.exponential(np.exp(-0.6 * risk)), np.ones(400)
        res = dimred.SPCR(time[:80], x[:80], family="cox", status=event[:80]).fit()
        sizes.append(len(res.selected))
        predicted = res.predict(x[80:]).to_numpy()
        reached.append(Pairs(time[80:], event[80:]).measure(predicted).value)
    assert np.median(sizes) < 300
    assert np.mean(reached) > 0.58
