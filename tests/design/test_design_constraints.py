"""Linear hypotheses, against patsy."""

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_array_equal

from dimred.design import linear_constraint

NAMES = ["Intercept", "a", "ab", "g[T.v]", "a:g[T.v]", "I(a + 1)", "e"]


@pytest.mark.parametrize(
    "hypothesis",
    [
        "a",
        "a = ab = 1e-3",
        "a=0, 2*(ab - g[T.v])/4 = -1.5 + e",
        "a:g[T.v] + I(a + 1) = 0.5",
        "(a = 0), (ab = 2)",
        "(a=ab, e=0)",
        " ((a = 0), (2 * (ab - e) = 1, I(a + 1))) ",
        ["a", "ab - e = 2"],
        {"ab": 2, 0: 1},
        np.eye(7)[1:3],
        [0, 1, -1, 0, 0, 0, 0],
        (np.eye(7)[1:3], [1, 2]),
    ],
)
def test_equals_patsy(hypothesis):
    reference = patsy.DesignInfo(NAMES).linear_constraint(hypothesis)
    for given in (hypothesis, reference):
        matrix, values = linear_constraint(given, NAMES)
        assert_array_equal(matrix, reference.coefs)
        assert_array_equal(values, reference.constants.ravel())


def test_names_that_are_numbers():
    matrix, values = linear_constraint(
        "900 = 9000, 0 = 0, 2.0*2 = 900", ["0", "2", "900"]
    )
    assert matrix.tolist() == [[0, 0, 1], [1, 0, 0], [0, 2, -1]]
    assert values.tolist() == [9000, 0, 0]


def test_quoted_names_and_labelled_weights():
    assert linear_constraint("Q('a b')[T.v]", ["a", "a b[T.v]"])[0].tolist() == [[0, 1]]
    weights = pd.Series({"b": 2, "a": -1})
    assert linear_constraint(weights, ["a", "c", "b"])[0].tolist() == [[-1, 0, 2]]


def test_many_names_and_long_sums():
    names = [f"v{k}" for k in range(50_000)]
    matrix, _ = linear_constraint("v1 = v49999", names)
    assert (list(np.flatnonzero(matrix)), matrix[0, -1]) == ([1, 49_999], -1)
    matrix, values = linear_constraint(" - ".join(names[:2000]) + " = 1", names)
    assert (matrix[0, 0], matrix.sum(), values[0]) == (1, -1998, 1)
    matrix, _ = linear_constraint(
        f"v0 = ({' + 1e+0*'.join(names[1:401])}) / 400", names
    )
    assert_array_equal(matrix[0, :402], [1, *[-1 / 400] * 400, 0])


@pytest.mark.parametrize(
    ("hypothesis", "message"),
    [
        ("abc = 0", "no coefficient 'abc'.*'ab'"),
        ("g = 0", r"no coefficient 'g'.*g\[T.v\]"),
        ("g[T.w] = 0", r"no coefficient 'g\[T.w\]'"),
        ("a * ab = 0", "Cannot read"),
        ("a +", "Cannot read"),
        ("(a = 0, e = 0", "Cannot read"),
        ("2 * (a, e) = 0", "Cannot read"),
        ("", "Cannot read"),
        ("a - a = 0", "no variables"),
        (np.zeros(7), "must involve"),
        ("a / 0 = 1", "NaN or infinity"),
        ({"z": 0}, "no coefficient 'z'"),
        ({}, "empty"),
        (np.eye(3), "each of the 7"),
        ((np.eye(7), [1, 2]), "2 values for 7 rows"),
    ],
)
def test_bad_hypotheses(hypothesis, message):
    with pytest.raises(ValueError, match=message):
        linear_constraint(hypothesis, NAMES)


@pytest.mark.parametrize(
    "text", ["Q('2') + Q('10') = 10", "a = 1", "a = -2", "2*a = 7"]
)
def test_a_numeral_that_could_be_a_name_is_refused(text):
    with pytest.raises(ValueError, match="could be a number"):
        linear_constraint(text, ["1", "2", "10", "a"])


def test_backticks_quote_a_name():
    matrix, values = linear_constraint("`a b` + `1` = 1.0", ["1", "a b"])
    assert (matrix.tolist(), values.tolist()) == ([[1, 1]], [1])
