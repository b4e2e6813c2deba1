"""More responses than predictors or rows: the same numbers, at a linear cost."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dimred import PCR, PLSR

SHAPES = [(12, 4, 7), (12, 4, 30), (8, 15, 11), (60, 3, 9)]


def simulated(n, p, q):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    return x[:, :2] @ rng.normal(size=(2, q)) + rng.normal(size=(n, q)), x


def slow_slopes(y, x, count, algorithm):
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    weights, left = np.empty((x.shape[1], 0)), x.T @ y
    for _ in range(count):
        weights = np.column_stack([weights, np.linalg.svd(left)[0][:, 0]])
        scores = x @ weights
        if algorithm == "nipals":
            left = x.T @ (y - scores @ np.linalg.pinv(scores) @ y)
        else:
            left -= x.T @ scores @ np.linalg.pinv(x.T @ scores) @ left
    return weights @ np.linalg.pinv(scores) @ y


@pytest.mark.parametrize("algorithm", ["nipals", "simpls"])
@pytest.mark.parametrize("shape", SHAPES)
def test_against_slow_refits(shape, algorithm):
    y, x = simulated(*shape)
    model = PLSR(y, x, standardize=False, algorithm=algorithm)
    res, rows = model.fit(2), np.arange(len(x))
    assert_allclose(res.params[1:], slow_slopes(y, x, 2, algorithm), atol=1e-10)

    press, df, step = np.zeros(y.shape[1]), 1.0, 1e-5
    for row in rows:
        rest_y, rest_x = y[rows != row], x[rows != row]
        slopes = slow_slopes(rest_y, rest_x, 2, algorithm)
        press += (y[row] - rest_y.mean(0) - (x[row] - rest_x.mean(0)) @ slopes) ** 2
        for sign in 1, -1:
            moved = y.copy()
            moved[row, -1] += sign * step
            fitted = (x[row] - x.mean(0)) @ slow_slopes(moved, x, 2, algorithm)
            df += sign * fitted[-1] / (2 * step)
    assert_allclose(model.cross_validate(2).press.loc[2], press)
    assert_allclose(res.effective_df.iloc[-1], df, rtol=1e-6)


@pytest.mark.parametrize("kind", [PCR, PLSR])
def test_memory_grows_no_faster_than_the_responses(kind):
    def peak(q):
        model = kind(*simulated(30, 5, q))
        tracemalloc.start()
        res = model.fit(2)
        last = res[list(res)[-1]]
        assert last.f_pvalue > 0 and last.bse.notna().all() and last.df_resid > 0
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(2)
    assert peak(600) < min(4 * peak(150), 50e6)
