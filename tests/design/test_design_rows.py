"""Missing values, subsets, labels for rows, and new data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dimred.design import array_design, formula_design


@pytest.fixture
def data():
    return pd.DataFrame(
        {
            "y": [1.0, 3, 2, np.nan, 5, 4, 8],
            "a": [2.0, np.nan, 4, np.nan, -1, 3, 9],
            "b": [1.0, 0, 2, 7, 4, 6, 5],
            "g": list("uvuwvuv"),
            "site": list("ppqqrrp"),
        },
        index=[9, 3, 3, 1, 8, 8, 0],
    )


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ a + g"])
def test_listwise_deletion_with_a_duplicated_unsorted_index(data, formula):
    design = formula_design(formula, data)
    assert list(design.rows) == [0, 2, 4, 5, 6]
    assert list(design.index) == [9, 3, 8, 8, 0]
    assert_array_equal(design.x[:, 0], data.a.dropna())
    assert design.notes == ("Dropped 2 of 7 rows with missing values in a (2), y (1).",)
    with pytest.raises(ValueError, match=r"a \(2\).*missing='raise'"):
        formula_design(formula, data, missing="raise")


@pytest.mark.parametrize("transform", ["center", "standardize"])
def test_transforms_are_learnt_from_the_rows_kept(data, transform):
    design = formula_design(f"b ~ {transform}(a) + {transform}(x=y)", data)
    kept = data.dropna()[["a", "y"]]
    unit = kept.std(ddof=0) if transform == "standardize" else 1
    assert_allclose(design.x, (kept - kept.mean()) / unit)


def test_an_undefined_value_costs_one_row(data):
    design = formula_design("y ~ center(b) + center(np.log(a))", data)
    kept = data[data.a > 0].assign(a=lambda rows: np.log(rows.a))[["b", "a"]]
    assert_allclose(design.x, kept - kept.mean())
    assert "undefined values in center(np.log(a)) (1)" in design.notes[0]
    x = design.encode(data)[0]
    assert_array_equal(np.isnan(x[:, 1]), ~(data.a > 0))
    assert_allclose(x[design.rows], design.x)


def test_a_comparison_does_not_hide_a_missing_value(data):
    design = formula_design("b ~ I(a > 2)", data)
    assert design.nobs == 5
    assert np.isnan(design.encode(data)[0][1, 0])


@pytest.mark.parametrize("term", ["np.log(b)", "center(np.log(b))", "I(1 / b)"])
def test_infinity_from_a_transform_is_an_error(data, term):
    with pytest.raises(ValueError, match="nfinite values"):
        formula_design(f"y ~ {term}", data)


def test_nothing_left(data):
    with pytest.raises(ValueError, match="No complete row"):
        formula_design("y ~ a", {"y": [1, None], "a": [None, 2]})
    with pytest.raises(ValueError, match="no rows"):
        formula_design("y ~ a", data, subset=data.b > 99)
    with pytest.raises(ValueError, match="'drop', 'raise', 'impute'"):
        formula_design("y ~ a", data, missing="none")


def test_subsets(data):
    mask = data.b > 1.5
    for subset in (mask, mask.to_numpy(), list(mask), mask.astype("boolean")):
        design = formula_design("y ~ b + g", data, subset=subset)
        assert list(design.rows) == [2, 4, 5, 6]
        assert list(design.row_values("site", "groups")) == list("qrrp")
        assert design.notes[0].startswith("Dropped 1 of 5")
    assert list(formula_design("y ~ b", data, subset=[0, 8]).rows) == [6, 4, 5]
    assert list(formula_design("y ~ b", data, subset=[8, 0, 8]).rows) == [4, 5, 6]
    assert list(formula_design("y ~ b", data, subset=slice(8, 0)).rows) == [4, 5, 6]


@pytest.mark.parametrize(
    ("subset", "message"),
    [
        ([True, False], "2 values for 7 rows"),
        (pd.Series([True] * 7), "disagree"),
        ([9, 77], "77"),
        ([0, 1, 1, 0, 1, 1, 1], "astype"),
    ],
)
def test_bad_subsets(data, subset, message):
    with pytest.raises(ValueError, match=message):
        formula_design("y ~ b", data, subset=subset)


def test_values_for_rows(data):
    design = formula_design("y ~ a + g", data)
    for given in (
        "site",
        data.site,
        list(data.site),
        data.dropna().site,
        list("pqrrp"),
    ):
        assert list(design.row_values(given, "groups")) == list("pqrrp")
        assert list(design.row_codes(given, "groups")) == [0, 1, 2, 2, 0]
    assert_array_equal(design.row_values("y", "color"), design.y[:, 0])
    assert list(design.row_values("g", "color")) == list("uuvuv")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("Site", "Did you mean 'site'"),
        ([1, 2], "groups has 2 values"),
        (pd.Series(range(7)), "index of groups disagrees"),
        ([1, 1, None, 2, 2], "groups is missing at index 8"),
    ],
)
def test_bad_values_for_rows(data, values, message):
    with pytest.raises(ValueError, match=message):
        formula_design("y ~ a", data).row_codes(values, "groups")


@pytest.mark.parametrize("formula", ["c0 ~ c1 + c2", "c0 ~ c1 + center(c2)"])
def test_later_edits_never_show(formula):
    values = np.random.default_rng(0).random((6, 4))
    before = values.copy()
    frame = pd.DataFrame(values, columns=["c0", "c1", "c2", "c3"], copy=False)
    design = formula_design(formula, frame)
    x = design.x.copy()
    assert_array_equal(values, before)
    values[:] = 0
    frame.index.name = "renamed"
    assert_array_equal(design.x, x)
    assert_array_equal(design.y[:, 0], before[:, 0])
    assert_array_equal(design.row_values("c3", "color"), before[:, 3])
    assert design.index.name is None
    assert not design.x.flags.writeable


def test_later_edits_do_not_reach_an_interaction_that_is_coded_again():
    values = np.random.default_rng(0).random((40, 2))
    frame = pd.DataFrame(values, columns=["y", "a"], copy=False)
    frame["g"] = list("uvwx") * 10
    design = formula_design("y ~ a * g", frame)
    before = design.terms.sum_coded(design.x, design.factor_values)
    values[:10] = 9
    assert_array_equal(design.terms.sum_coded(design.x, design.factor_values), before)


def test_a_function_that_edits_its_argument_leaves_the_data_alone(data):
    def careless(column):
        column[:] = 2 * column
        return column

    before = data.copy()
    formula_design("y ~ careless(b)", data)
    pd.testing.assert_frame_equal(data, before)


def test_forms_of_new_data(data):
    design = formula_design("y ~ b + g", data, covariates="a")
    row = {"g": "v", "a": 1, "b": 2.5, "other": "ignored"}
    for new in (
        row,
        [row],
        pd.Series(row),
        pd.DataFrame([row]),
        {name: [value] for name, value in row.items()},
        [2.5, "v", 1],
        [[2.5, "v", 1]],
    ):
        x, covariates, _ = design.encode(new)
        assert (x.tolist(), covariates.tolist()) == ([[2.5, 1]], [[1]])
    assert design.encode(data.head(0))[0].shape == (0, 2)
    for formula in ("y ~ a + b", "y ~ a + np.exp(b)"):
        assert formula_design(formula, data).encode(data.head(0))[0].shape == (0, 2)


def test_new_values_of_a_single_predictor(data):
    design = formula_design("y ~ b", data)
    for new in ([1, 2], np.array([1, 2]), pd.Series([1, 2], name="b")):
        assert design.encode(new)[0].tolist() == [[1], [2]]


@pytest.mark.parametrize("fitted", [range(900, 903), np.arange(900.0, 903)])
def test_new_columns_that_are_numbers_are_matched_by_value(fitted):
    design = array_design([1, 3, 2, 5], pd.DataFrame(np.eye(4, 3), columns=fitted))
    for labels in (
        range(902, 899, -1),
        [902.0, 901.0000000001, 900.0],
        ["902.00", "901", "9e2"],
    ):
        new = pd.DataFrame([[3, 2, 1]], columns=labels)
        assert design.encode(new)[0].tolist() == [[1, 2, 3]]
    with pytest.raises(ValueError, match="no column '900"):
        design.encode(pd.DataFrame([[3, 2, 1]], columns=range(901, 904)))


def test_missing_new_values_stay_missing(data):
    design = formula_design("y ~ b + g", data)
    x = design.encode({"b": [None, 1, 2], "g": ["u", None, "v"]})[0]
    assert_array_equal(x, [[np.nan, 0], [1, np.nan], [2, 1]])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"b": 1, "g": "w"}, "levels: 'w'"),
        ({"B": 1, "g": "u"}, "no column 'b' in the new data. Did you mean 'B'"),
        ({"b": 1}, "no column 'g'"),
        ({"b": "1,5", "g": "u"}, "stored as text"),
        ({"b": np.inf, "g": "u"}, "Infinite"),
        (np.zeros((2, 5)), "has 5 columns"),
    ],
)
def test_bad_new_data(data, new, message):
    with pytest.raises(ValueError, match=message):
        formula_design("y ~ b + g", data).encode(new)
