"""Weights, status and binary responses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dimred.design import array_design, formula_design, frame_design

DATA = pd.DataFrame(
    {
        "y": [1.0, 3, 2, 7, 5, 4],
        "a": [2.0, 1, 4, 6, 0, 3],
        "g": list("uvuwvu"),
        "w": [1.0, 2, 3, 0, np.nan, 0.5],
    },
    index=[5, 3, 3, 1, 8, 0],
)
EVENTS = np.array([0, 1, 1, 0, 1, 0])
PLAIN = DATA[["y", "a"]]


@pytest.mark.parametrize("weights", ["w", DATA.w])
def test_weights_drop_their_rows_and_are_no_predictor(weights):
    exog = DATA.drop(columns="y")
    for design in (
        formula_design("y ~ .", DATA, weights=weights),
        array_design(DATA.y, exog, weights=weights),
        frame_design(exog, weights=weights),
    ):
        assert design.names == ["a", "g[T.v]"]
        assert list(design.weights) == [1, 2, 3, 0.5]
        assert (list(design.rows), list(design.index)) == ([0, 1, 2, 5], [5, 3, 3, 0])
        assert design.notes == (
            "Dropped 1 of 6 rows with zero weight.",
            "Dropped 1 of 5 rows with missing values in w (1).",
        )
        assert design.n_dropped == 1
        assert list(design.row_values(range(6), "groups")) == [0, 1, 2, 5]
        assert design.encode([2.0, "v"])[0].tolist() == [[2, 1]]


def test_weights_as_values_follow_a_subset_and_are_copied():
    weights = np.arange(1.0, 7)
    design = formula_design("y ~ a", DATA, weights=weights, subset=DATA.y > 2)
    weights[:] = 0
    assert list(design.weights) == [2, 4, 5, 6]
    assert not pickle.loads(pickle.dumps(design)).weights.flags.writeable
    assert formula_design("y ~ a", DATA).weights is None


def test_a_column_behind_the_weights_can_be_a_predictor():
    assert formula_design("y ~ .", PLAIN, weights=1 + DATA.a).names == ["a"]
    assert formula_design("y ~ a + w", DATA, weights="w").names == ["a", "w"]


def test_a_zero_weight_is_not_a_missing_value():
    design = formula_design("y ~ a", DATA, weights=EVENTS, missing="raise")
    assert design.nobs == 3


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, 1, -9, 1, 1], r"negative at index 1 \(-9\)"),
        ([1, 1, 1, np.inf, 1, 1], "infinite at index 1"),
        ([0] * 6, "No row has a positive weight"),
        ([1, 2], "weights has 2 values"),
        (pd.Series(np.ones(6)), "index of weights disagrees"),
        ("W", "Did you mean 'w'"),
        ("g", "'g' must be numeric"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        formula_design("y ~ a", DATA, weights=weights)


def labelled(classes):
    return [classes[event] for event in EVENTS]


@pytest.mark.parametrize(
    "classes",
    [(0, 1), (False, True), (1, 2), ("alive", "dead"), ("Survived", "Died")],
)
@pytest.mark.parametrize("dtype", [None, "category"])
def test_codings_of_the_status(classes, dtype):
    data = PLAIN.assign(s=pd.Series(labelled(classes), PLAIN.index, dtype))
    for design in (
        formula_design("y ~ .", data, response="times", status="s"),
        formula_design("y ~ .", data, response="times", status=data.s),
        array_design(data[["y", "s"]], data[["a"]], response="times", status="s"),
    ):
        assert (design.names, design.response_names) == (["a"], ["y"])
        assert (design.classes, design.event) == (classes, classes[1])
        assert_array_equal(design.status, EVENTS)
        y, status = design.observed(data.iloc[[3, 0]])
        assert (y.tolist(), status.tolist()) == ([[7], [1]], [0, 0])


def test_a_status_computed_from_a_column():
    design = formula_design(
        "y ~ .", DATA[["y", "a", "g"]], response="times", status=DATA.g == "v"
    )
    assert (design.names, list(design.status)) == (["a"], [0, 1, 0, 0, 1, 0])
    with pytest.raises(ValueError, match="status="):
        design.observed(DATA)
    assert_array_equal(design.observed([2, 3], [1, None])[1], [1, np.nan])


def test_a_status_of_ordered_labels_or_with_gaps():
    values = ["well", "ill", None, "ill", "well", "ill"]
    status = pd.Categorical(values, ["well", "ill"], ordered=True)
    design = formula_design("y ~ a", DATA, response="times", status=status)
    assert (design.event, list(design.status)) == ("ill", [0, 1, 1, 0, 1])
    assert formula_design("y ~ a", DATA, response="times", status=[1] * 6).status.all()


@pytest.mark.parametrize(
    ("formula", "column", "message"),
    [
        ("y ~ a", {"s": labelled(("well", "ill"))}, "Cannot tell.*'well', 'ill'"),
        ("y ~ a", {"s": [0, 1, 2] * 2}, "Cannot tell"),
        ("y ~ a", {"s": labelled((-1, 1))}, "Cannot tell"),
        ("y ~ a", {"censored": EVENTS}, "Cannot tell"),
        ("y ~ a", {"s": ["dead", "Dead", "alive"] * 2}, "'dead', 'Dead'"),
        ("y ~ a", {"s": 0}, "No row used has an event"),
        ("y ~ w", {"s": [1, 1, 1, 1, 2, 1]}, "No row used has an event"),
        ("y ~ a + s", {"s": EVENTS}, "both the status and a term"),
        ("I(y - 2) ~ a", {"s": EVENTS}, "negative at index 5"),
        ("y + w ~ a", {"s": EVENTS}, "one response"),
    ],
)
def test_bad_status(formula, column, message):
    with pytest.raises(ValueError, match=message):
        formula_design(
            formula, DATA.assign(**column), response="times", status=next(iter(column))
        )


@pytest.mark.parametrize(
    "classes", [(0, 1), (0.0, 1.0), (False, True), (1, 2), ("no", "yes")]
)
def test_codings_of_a_binary_response(classes):
    data = PLAIN.assign(y=labelled(classes))
    for design in (
        formula_design("y ~ .", data, response="binary"),
        array_design(labelled(classes), data[["a"]], response="binary"),
    ):
        assert (design.response_names, design.names) == (["y"], ["a"])
        assert (design.classes, design.event) == (classes, classes[1])
        assert_array_equal(design.y[:, 0], EVENTS)
        assert_array_equal(design.observed(data)[0], design.y)
        y, status = design.observed([classes[1], None])
        assert_array_equal(y, [[1], [np.nan]])
        assert status is None
        with pytest.raises(ValueError, match="not among the model's levels: 7"):
            design.observed([7])


def test_the_event_can_be_chosen():
    data = PLAIN.assign(y=labelled(("control", "case")))
    ordered = data.assign(y=pd.Categorical(data.y, ["unused", "control", "case"]))
    for design in (
        formula_design("y ~ a", ordered, response="binary"),
        formula_design("I(y == 'case') ~ a", data, response="binary"),
        formula_design("C(y, levels=['control', 'case']) ~ a", data, response="binary"),
    ):
        assert_array_equal(design.y[:, 0], EVENTS)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("g ~ a", "'g' has 3: 'u', 'v', 'w'"),
        ("y ~ a", "two classes"),
        ("I(y > 0) ~ a", "constant"),
        ("I(0 * y) ~ a", "constant"),
        ("y + g ~ a", "one column"),
        ("poly(y, 2) ~ a", "one column"),
    ],
)
def test_bad_binary_responses(formula, message):
    with pytest.raises(ValueError, match=message):
        formula_design(formula, DATA, response="binary")


def test_two_labels_suggest_the_binomial_family():
    with pytest.raises(ValueError, match='family="binomial"'):
        formula_design("g ~ a", DATA, subset=DATA.g != "w")


def test_observed_responses_are_transformed_as_they_were():
    design = formula_design("center(y) + a ~ g", DATA)
    assert_array_equal(design.observed(DATA.tail(2))[0], design.y[-2:])
    with pytest.raises(ValueError, match="no column 'y' in the new data"):
        design.observed(DATA[["a", "g"]])


def test_lost_censored_rows_are_blamed_on_gaps_and_not_on_zero_weights():
    x = np.r_[np.arange(10.0), np.full(5, np.nan)]
    data = pd.DataFrame({"t": np.arange(1.0, 16), "x": x, "dead": ~np.isnan(x)})
    options = {"status": "dead", "weights": np.arange(15.0), "response": "times"}
    with pytest.raises(ValueError, match=r"was lost.*missing values in x \(5\)"):
        formula_design("t ~ x", data, **options)
