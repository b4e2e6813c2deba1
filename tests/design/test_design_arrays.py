"""The array interface, and the copy of plain columns."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dimred.design import array_design, formula_design, frame_design

VALUES = np.random.default_rng(0).random((8, 5))
Y, X, Z = VALUES[:, 0], VALUES[:, 1:4], VALUES[:, 4]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"], index=list("stuvwxyz"))


def test_bare_arrays_are_named_and_copied():
    design = array_design(VALUES[:, [0, 4]], X)
    assert (design.response_names, design.names) == (["y1", "y2"], ["x1", "x2", "x3"])
    assert design.formula is None
    assert_array_equal(design.x, X)
    assert not np.shares_memory(design.x, X)
    assert VALUES.flags.writeable
    assert_array_equal(design.encode(X[0])[0], X[:1])
    assert_array_equal(design.encode(pd.DataFrame(X))[0], X)
    assert array_design(list(Y), Z).names == ["x1"]
    assert array_design(pd.DataFrame(Y), pd.DataFrame(X)).names == ["0", "1", "2"]


@pytest.mark.parametrize("prepend", [True, False])
@pytest.mark.parametrize("exog", [X, FRAME])
def test_a_column_of_ones_is_the_intercept(exog, prepend):
    padded = sm.add_constant(exog, prepend=prepend)
    design = array_design(Y, padded)
    assert design.names == array_design(Y, exog).names
    for x in (design.x, *(design.encode(new)[0] for new in (exog, padded))):
        assert_array_equal(x, X)


def test_other_constants_stay():
    nearly = np.where(np.arange(8) == 3, 0, 1)
    exog = np.column_stack([nearly, np.full(8, 2), np.ones(8), np.ones(8), Z])
    design = array_design(Y, exog)
    assert_array_equal(design.x, exog[:, [0, 1, 3, 4]])
    assert_array_equal(design.encode(exog)[0], design.x)
    assert frame_design(exog).x.shape == (8, 5)


def test_covariates_as_values_or_names():
    design = array_design(Y, X, covariates=sm.add_constant(Z))
    assert design.covariate_names == ["z1"]
    assert_array_equal(design.encode(VALUES[:, 1:])[1][:, 0], Z)
    assert_array_equal(array_design(Y, X, covariates=list(Z)).covariates[:, 0], Z)
    for covariates in ("c + a", ["c", "a"]):
        design = array_design(Y, FRAME, covariates=covariates)
        assert (design.names, design.covariate_names) == (["b"], ["c", "a"])
        assert list(design.index) == list(FRAME.index)
        assert_array_equal(design.encode(X)[1], X[:, [2, 0]])


@pytest.mark.parametrize("shape", [(30, 4), (300, 2_000)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1"])
def test_bare_arrays_are_read_and_checked_as_frames_are(shape, order, dtype):
    rng = np.random.default_rng(0)
    x = np.asarray(rng.uniform(2, 120, shape), dtype, order=order)
    y = rng.random(len(x)) > 0.5
    if dtype != "i1":
        x[[3, -2], [0, -1]] = np.nan
    kept = ~np.isnan(x).any(axis=1)
    for exog in x, pd.DataFrame(x):
        design = array_design(y, exog, response="binary")
        assert_array_equal(design.x, x[kept])
        assert_array_equal(design.y[:, 0], y[kept])
    if dtype != "i1":
        x[7, 2] = np.inf
        with pytest.raises(ValueError, match="Infinite values in 'x3', at index 7"):
            array_design(y, x, response="binary")


def test_masked_values_are_missing():
    masked = np.ma.masked_equal(X, X[2, 1])
    assert 2 not in array_design(Y, masked).rows


@pytest.mark.parametrize(
    ("endog", "exog", "error", "message"),
    [
        (pd.Series(Y), FRAME, ValueError, "indexes of endog .* disagree"),
        (Y[:5], X, ValueError, "5 rows"),
        (FRAME.a, FRAME, ValueError, "'a' is in both"),
        (Y, np.zeros((8, 2, 2)), ValueError, "3 dimensions"),
        ([1, 2], [[1, 2], [3]], ValueError, "differ in length"),
        (np.empty((8, 0)), X, ValueError, "endog has no columns"),
        ("y ~ a", FRAME, TypeError, "from_formula"),
        (Y, None, TypeError, "exog must be"),
    ],
)
def test_bad_arrays(endog, exog, error, message):
    with pytest.raises(error, match=message):
        array_design(endog, exog)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.sampled_from([6, 90]), st.sampled_from("CF"))
def test_any_choice_of_columns_and_rows_equals_pandas(seed, n, order):
    rng = np.random.default_rng(seed)
    values = np.asarray(rng.random((n, 40)), order=order)
    values[rng.integers(2, n, 2), rng.integers(0, 40, 2)] = np.nan
    frame = pd.DataFrame(values, columns=[f"v{k}" for k in range(40)], copy=False)
    if seed % 2:
        frame = frame.astype({"v3": "Float64", "v9": "float32"})
    names = list(rng.permutation(frame.columns)[: rng.integers(2, 41)])
    design = formula_design(f"{names[0]} ~ {' + '.join(names[1:])}", frame)
    expected = frame[names].dropna()
    assert_array_equal(np.hstack([design.y, design.x]), expected.astype(float))
    assert design.index.equals(expected.index)


@pytest.mark.parametrize("shape", [(60_000, 100), (1_500, 4_000)])
@pytest.mark.parametrize("case", ["first", "middle", "missing", "factor", "arrays"])
@pytest.mark.parametrize("order", "CF")
def test_large_data_are_copied_once(shape, case, order):
    values = np.asarray(np.random.default_rng(0).random(shape), order=order)
    if case in ("missing", "factor"):
        values[[5, -7], [3, -2]] = np.nan
    frame = pd.DataFrame(values, copy=False).add_prefix("v")
    response = 50 if case == "middle" else 0
    if case == "factor":
        frame["flag"] = values[:, 1] > 0.5
    formula_design("v0 ~ .", frame.head(4))
    tracemalloc.start()
    if case == "arrays":
        design = array_design(values[:, 0], values[:, 1:])
    else:
        design = formula_design(f"v{response} ~ .", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * values.nbytes
    assert_array_equal(
        design.x, frame.dropna().drop(columns=f"v{response}").astype(float)
    )
