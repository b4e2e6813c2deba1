"""Designs from correlation matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dimred.design import correlation_design

DATA = pd.DataFrame(np.random.default_rng(0).random((20, 4)), columns=list("aybc"))
CORR = DATA.corr()
LOWER = np.tri(4, dtype=bool)


def edited(value, *cells):
    corr = CORR.copy()
    for cell in cells:
        corr.loc[tuple(cell)] = value
    return corr


@pytest.mark.parametrize(
    "corr",
    [
        CORR,
        CORR.where(LOWER),
        CORR.where(~LOWER),
        CORR.iloc[[2, 0, 3, 1]],
        CORR.reset_index(drop=True),
    ],
    ids=["full", "lower", "upper without diagonal", "rows reordered", "no row names"],
)
def test_moments_are_ordered_predictors_then_response(corr):
    design, sample = correlation_design(
        "y ~ c + a", corr, 20, sd=DATA.std()[::-1], mean=list(DATA.mean())
    )
    used = DATA[["c", "a", "y"]]
    assert_allclose(sample.root.T @ sample.root / 19, used.cov())
    assert_allclose(sample.mean, used.mean())
    assert (design.x.shape, sample.nobs) == ((0, 2), 20)
    assert_allclose(design.encode(DATA)[0], DATA[["c", "a"]])


def test_defaults():
    design, sample = correlation_design("y ~ . - b", CORR, 20)
    assert design.names == ["a", "c"]
    assert (list(sample.norm), list(sample.mean)) == ([np.sqrt(19)] * 3, [0] * 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"corr": edited(0.9, "ab")}, "symmetric"),
        ({"corr": edited(1.2, "ab", "ba")}, "between -1 and 1.*'a' and 'b'"),
        ({"corr": edited(np.nan, "ab", "ba")}, "every pair"),
        ({"corr": edited(np.inf, "ab", "ba")}, "between -1 and 1"),
        ({"corr": DATA.cov()}, "diagonal"),
        ({"corr": edited(-0.9, "ab", "ba", "ac", "ca", "bc", "cb")}, "semidefinite"),
        ({"corr": CORR.reset_index()}, "index_col=0"),
        ({"corr": CORR.rename(index={"a": "A"})}, "same names"),
        ({"nobs": 4}, "at least 5"),
        ({"nobs": 10.5}, "whole number"),
        ({"sd": [1, 2]}, "each of the 4"),
        ({"sd": [1, 0, 1, 1]}, "positive.*'y'"),
        ({"mean": {"a": 1}}, "no finite number for 'b'"),
        ({"formula": "y ~ a * b"}, "'a:b' cannot be computed"),
        ({"formula": "y ~ np.log(a)"}, "cannot be computed"),
        ({"formula": "y ~ a - 1"}, "intercept"),
        ({"formula": "y ~ d"}, "no column 'd' in the correlation matrix"),
    ],
)
def test_invalid_input(changes, message):
    with pytest.raises(ValueError, match=message):
        correlation_design(**{"formula": "y ~ .", "corr": CORR, "nobs": 20} | changes)


def test_a_bare_matrix_needs_names():
    with pytest.raises(TypeError, match="names"):
        correlation_design("y ~ .", CORR.to_numpy(), 20)
