"""Labels, items, codes and matrices, as surveys and instruments give them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dimred.design import array_design, formula_design, frame_design

N = 120
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(50, 10, (N, 4)), columns=["y", "a", "b", "c"])
ANSWERS = ["Never", "Rarely", "Often", "Always"]
SCORES = pd.DataFrame(RNG.integers(1, 5, (N, 3)), columns=["q1", "q2", "q3"])
LABELS = SCORES.map(lambda score: ANSWERS[score - 1])
ORDERED = LABELS.astype(pd.CategoricalDtype(ANSWERS, ordered=True))


def with_labels(*labels):
    return DATA.assign(g=np.resize(np.array(labels, dtype=object), N))


READERS = {
    "factor": lambda data: formula_design("y ~ g", data),
    "expression": lambda data: formula_design("y ~ g.fillna('other')", data),
    "response": lambda data: formula_design("g ~ a", data, response="binary"),
    "status": lambda data: formula_design("y ~ a", data, response="times", status="g"),
    "groups": lambda data: formula_design("y ~ a", data).row_codes("g", "groups"),
    "colour": lambda data: formula_design("y ~ a", data).row_values(data.g, "color"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (("Gen\u00e8ve", "Gene\u0300ve"), "look the same"),
        (("New York", "New\u00a0York"), "look the same"),
        (("Bern", "Bern\u200b"), "look the same"),
        (("don't", "don\u2019t"), "look the same"),
        (("Bern", "bern "), "case or spaces"),
        (("\uff21", "A"), "case or spaces"),
    ],
)
def test_one_rule_for_labels_that_only_look_different(reader, labels, message):
    with pytest.raises(ValueError, match=message):
        READERS[reader](with_labels(*labels))


@pytest.mark.parametrize("labels", [("\u00e8", "e\u0300"), (0.3, 0.1 + 0.2), (1, "1")])
def test_labels_that_print_alike_are_never_meant(labels):
    with pytest.raises(ValueError, match="look the same"):
        formula_design("y ~ C(g)", with_labels(*labels))


def test_case_can_be_meant_and_is_pointed_out_in_new_data():
    data = with_labels("AA", "Aa", "b").astype({"g": "category"})
    design = formula_design("y ~ g", data)
    assert design.row_codes("g", "groups").max() == 2
    with pytest.raises(ValueError, match="Did you mean 'b'"):
        design.encode({"g": "B "})


def test_ordered_categories_are_scored():
    items = ORDERED[ORDERED.q1 != "Rarely"]
    data = items.assign(y=DATA.y)
    for design in (
        formula_design("y ~ .", data, score_ordered=True),
        array_design(data.y, items, score_ordered=True),
        frame_design(items, score_ordered=True),
    ):
        assert design.names == ["q1", "q2", "q3"]
        assert_array_equal(design.x, SCORES.loc[items.index])
        assert_array_equal(design.encode(LABELS)[0], SCORES)
        assert "Never < Rarely < Often < Always" in design.notes[0]


def test_dummies_stay_on_request_and_for_covariates():
    data = ORDERED.assign(y=DATA.y)
    design = formula_design("y ~ q1*C(q2)", data, covariates="q3", score_ordered=True)
    assert [len(term.columns) for term in design.terms] == [1, 3, 3]
    assert design.covariates.shape[1] == 3
    assert formula_design("y ~ .", data).x.shape[1] == 9


@pytest.mark.parametrize("dtype", [object, "category"])
def test_items_without_an_order_are_refused(dtype):
    with pytest.raises(ValueError, match="convert_categoricals=False"):
        frame_design(LABELS.astype(dtype), score_ordered=True)
    yes_or_no = SCORES.map(lambda score: "yes" if score > 2 else "no").astype(dtype)
    assert frame_design(yes_or_no, score_ordered=True).x.shape[1] == 3


CORR = DATA.corr()


@pytest.mark.parametrize(
    "matrix",
    [
        CORR,
        DATA.cov(),
        CORR.to_numpy(),
        CORR.round(2).reset_index(drop=True),
        CORR.where(np.tri(4, dtype=bool)),
        CORR[["c", "a"]],
    ],
)
def test_a_correlation_matrix_is_not_data(matrix):
    with pytest.raises(ValueError, match="from_correlation"):
        frame_design(matrix)


def test_a_correlation_matrix_through_the_other_interfaces():
    with pytest.raises(ValueError, match="from_correlation"):
        formula_design("y ~ a", CORR)
    with pytest.raises(ValueError, match="from_correlation"):
        array_design(CORR.b, CORR[["a", "c"]])
    assert frame_design(DATA.head(4)).nobs == 4


@pytest.mark.parametrize("formula", ["y ~ .", "a ~ b", "y ~ center(a)", "y ~ a:b"])
@pytest.mark.parametrize(
    ("codes", "shown"),
    [
        ([-999], "-999 in 1 "),
        ([-999] * 17, "-999 in 17 "),
        ([998, 999], "998, 999 in 2"),
    ],
)
def test_missing_value_codes_are_noted(formula, codes, shown):
    data = DATA.assign(a=[*codes, *DATA.a[len(codes) :]])
    (note,) = formula_design(formula, data).notes
    assert f"a ({shown}" in note


@pytest.mark.parametrize("order", "CF")
def test_codes_are_found_among_ordinary_columns(order):
    rng = np.random.default_rng(1)
    shape = (300, 200)
    kinds = rng.normal(size=shape), rng.random(shape) < 0.03, rng.poisson(0.5, shape)
    x = np.array(np.hstack([*kinds, rng.exponential(size=shape)]), order=order)
    assert not frame_design(x).notes
    x[:3, 250] = 99
    assert "of x251 (99 in 3 of 300 rows)." in frame_design(x).notes[0]


@pytest.mark.parametrize("school", [np.arange(N) // 6, np.resize(list("pqr"), N)])
def test_a_column_of_labels_leaves_the_dot(school):
    data = DATA.assign(school=school)
    for right, without in [(".", ". - school"), ("(.)**2", "(. - school)**2")]:
        reference = formula_design(f"y ~ {without}", data)
        for labels in ("school", data.school):
            design = formula_design(f"y ~ {right}", data).without_labels(labels, "cv")
            assert_array_equal(design.x, reference.x)
            assert_array_equal(design.encode(DATA)[0], reference.x)
            assert_array_equal(design.row_values("school", "cv"), school)
            assert formula_design(design.formula, data).names == reference.names
    written = formula_design("y ~ . + school", data)
    assert written.without_labels("school", "groups") is written
    swept = formula_design("y ~ .", data)
    assert swept.without_labels(data.a > 50, "groups") is swept
