"""Formulas, against patsy on the written-out formula and against R."""

import copy
import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from dimred.design import formula_design


def simulated(n=48, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 3, (n, 4)), columns=["y", "a", "b", "c"])
    frame.insert(2, "g", rng.permutation(np.resize(["u", "v", "w"], n)))
    frame["h"] = rng.permutation(np.resize([True, False], n))
    return frame


DATA = simulated()


def assert_like_patsy(design, written, data=DATA):
    reference = patsy.dmatrix(written, data, return_type="dataframe", eval_env=1)
    assert design.intercept == ("Intercept" in reference)
    assert sorted(design.names) == sorted(set(reference) - {"Intercept"})
    assert_allclose(design.x, reference[design.names], atol=1e-12)
    return reference.design_info


ATOMS = st.sampled_from(["a", "b", "c", "g", "h", ".", "np.log(a)"])


def combined(parts):
    operators = st.sampled_from([" + ", " + ", " - ", ":", "*", " / "])
    return (
        st.tuples(parts, operators, parts).map("".join)
        | parts.map("({})".format)
        | parts.map("({})**2".format)
    )


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.recursive(ATOMS, combined, max_leaves=6),
    st.sampled_from(["{}", "0 + {}", "{} - 1", "{} + 0 + 1", "-1 + {} - 0", "1 + {}"]),
)
def test_expansion_equals_patsy_on_the_written_out_formula(terms, frame):
    right = frame.format(terms)
    written = right.replace("np.", "@").replace(".", "(a + g + b + c + h)")
    written = written.replace("@", "np.")
    try:
        parsed = patsy.ModelDesc.from_formula(written).rhs_termlist
        design = formula_design(f"y ~ {right}", DATA)
    except patsy.PatsyError:
        with pytest.raises(ValueError, match=r"intercept|For arithmetic"):
            formula_design(f"y ~ {right}", DATA)
        return
    except ValueError as error:
        # Where patsy would ignore an operator.
        assert "For arithmetic, write I(" in str(error)
        return
    assert [t.name for t in design.terms] == [t.name() for t in parsed if t.factors]
    if parsed:
        assert_like_patsy(design, written)
    assert_array_equal(design.encode(DATA)[0], design.x)
    rebuilt = formula_design(design.formula_for(design.terms), DATA)
    assert (rebuilt.names, rebuilt.intercept) == (design.names, design.intercept)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from("++-"), st.integers(0, 59)), min_size=80))
def test_long_sums_equal_patsy(steps):
    data = pd.DataFrame(np.random.default_rng(0).random((5, 61))).add_prefix("v")
    right, held = "v0", {0}
    for sign, number in steps:
        removing = sign == "-" and number in held
        held = held - {number} if removing else held | {number}
        right += f" {'-' if removing else '+'} v{number}"
    expected = [t.name() for t in patsy.ModelDesc.from_formula(right).rhs_termlist[1:]]
    design = formula_design(f"v60 ~ {right}", data)
    assert design.names == expected
    assert_array_equal(design.x, data[expected])


def test_5000_written_terms():
    data = pd.DataFrame(np.random.default_rng(0).random((4, 5001))).add_prefix("v")
    names = list(np.random.default_rng(1).permutation(data.columns[1:]))
    design = formula_design("v0 ~ " + " + ".join(names), data)
    assert design.names == names
    assert_array_equal(design.x, data[names])


@pytest.mark.parametrize(
    "right",
    [
        "center(a) + standardize(b, ddof=1) + scale(c, center=False)",
        "standardize(center(a)**2) + I(a*b) + np.sqrt(c)",
        "bs(a, df=4):g + cr(b, df=3) + cc(c, df=3)",
        "te(cr(a, df=3), cr(b, df=3))",
        "C(g, Sum)*a + C(h)",
        "C(g, Treatment('v')) + C(g, Helmert):b",
        "C(g, levels=['w', 'u', 'v']) + I(a > 2)",
        "C(g, [[1, 0], [2, 1], [0, 5]]) + C(np.round(a), Poly)",
        "0 + g:h + a",
    ],
)
def test_transforms_and_contrasts_carry_to_new_data_and_survive_pickle(right):
    design = formula_design(f"y ~ {right}", DATA)
    info = assert_like_patsy(design, right)
    new = DATA.iloc[[7, 3]].assign(a=[1.7, 2.2], b=2.0).drop(columns="y")
    (reference,) = patsy.build_design_matrices([info], new, return_type="dataframe")
    for twin in (design, copy.deepcopy(design), pickle.loads(pickle.dumps(design))):
        x, _, index = twin.encode(new)
        assert_allclose(x, reference[design.names], atol=1e-12)
        assert list(index) == [7, 3]
        assert list(twin.terms) == list(design.terms)
        assert not twin.x.flags.writeable


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1e9, 1), (0, 1e12), (0, 1e-12)])
def test_poly_equals_r(shift, unit):
    # R 4.2.2: p <- poly(c(1, 2, 4, 7, 11, 16, 22), 3); predict(p, c(0, 5.5, 30))
    first_row = [-0.41931393468876726, 0.41395416861168899, -0.40103601109141263]
    predicted = [
        [-0.47172817652486326, 0.60432198072015131, -0.8592419335417445],
        [-0.18344984642633566, -0.221350492938195, 0.48166931407147912],
        [1.1006990785580144, 2.6740928237785986, 8.0023171248748284],
    ]
    x = np.array([1, 2, 4, 7, 11, 16, 22]) * unit + shift
    design = formula_design("y ~ poly(x, 3)", {"x": x, "y": np.arange(7)})
    assert_allclose(design.x[0], first_row, rtol=1e-12)
    assert_allclose(design.x.T @ design.x, np.eye(3), atol=1e-14)
    new = {"x": np.array([0, 5.5, 30]) * unit + shift}
    assert_allclose(design.encode(new)[0], predicted, rtol=1e-12)


def test_raw_polynomials_and_powers_of_small_integers_do_not_overflow():
    data = {"y": [1, 2, 4], "x": np.array([100, 110, 120], dtype=np.int8)}
    design = formula_design("y ~ poly(x, 2, raw=True) + I(x**10)", data)
    assert_allclose(design.x[0], [100, 1e4, 1e20])


def test_dot_leaves_out_what_the_response_and_covariates_use():
    design = formula_design("np.log(y) + c ~ .", DATA, covariates="center(a) + g")
    assert design.response_names == ["np.log(y)", "c"]
    assert design.names == ["b", "h[T.True]"]
    assert design.covariate_names == ["center(a)", "g[T.v]", "g[T.w]"]
    assert_allclose(design.y[:, 0], np.log(DATA.y))
    assert_array_equal(design.encode(DATA)[1], design.covariates)


def test_covariates_and_predictors_are_coded_together():
    design = formula_design("y ~ a:g + h", DATA, covariates=["a", "g"])
    assert design.names == ["a:g[T.v]", "a:g[T.w]", "h[T.True]"]


def test_covariates_can_become_predictors():
    design = formula_design("y ~ a + h", DATA, covariates="g + c").without_covariates()
    reference = formula_design("y ~ g + c + a + h", DATA)
    assert (design.formula, design.covariate_names) == (reference.formula, [])
    assert list(design.terms) == list(reference.terms)
    assert_array_equal(design.x, reference.x)
    assert_array_equal(design.encode(DATA)[0], reference.x)


def test_no_predictors():
    design = formula_design("y ~ 1", DATA)
    assert design.x.shape == (48, 0)
    assert design.encode(DATA.head(3))[0].shape == (3, 0)
    assert design.formula_for([]) == "y ~ 1"


def test_terms_can_be_found_and_selected():
    design = formula_design("y ~ a + g + np.log(b + 1) + a:g", DATA, covariates="c")
    a, g, log, both = design.terms
    assert (g.columns, both.columns) == (range(1, 3), range(4, 6))
    assert a.factors < both.factors
    assert design.find_term("g:a") == both
    assert design.find_term("np.log(b+1)") == log
    assert design.find_terms("a:g + np.log(b + 1)") == [log, both]
    assert design.find_terms(["g", "a", "g"]) == [a, g]
    with pytest.raises(ValueError, match="Did you mean 'g'"):
        design.find_term("G")


def halved(x):
    return x / 2


def test_the_callers_functions_and_constants_are_found_and_frozen():
    weights = [3.0]
    C = a = "a stray variable"  # noqa: F841
    design = formula_design("y ~ halved(a) + I(b * weights[0]) + C(h)", DATA)
    weights[0] = 0.0
    x = pickle.loads(pickle.dumps(design)).encode(DATA)[0]
    assert_allclose(x, np.column_stack([DATA.a / 2, DATA.b * 3, DATA.h]))


def test_the_callers_function_replaces_a_built_in():
    center, poly = halved, np.poly  # noqa: F841
    design = formula_design("y ~ center(a) + poly(b, 2)", DATA)
    assert_allclose(design.x[:, 0], DATA.a / 2)
    assert design.x.shape[1] == 3


def test_a_lag_does_not_reach_across_a_dropped_row():
    data = {"y": [1, 2, None, 4, 6], "x": [10, 20, 30, 40, 50]}
    assert list(formula_design("y ~ x.shift(1)", data).x[:, 0]) == [10, 30, 40]


@pytest.mark.parametrize("term", ["I(a - a.mean())", "I(a / a.max())", "a.rank()"])
def test_a_transform_that_forgets_the_data_is_refused_on_new_data(term):
    design = formula_design(f"y ~ {term}", DATA)
    assert_like_patsy(design, term)
    with pytest.raises(ValueError, match="depends on other rows"):
        design.encode(DATA.head())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a + b", "needs a response"),
        ("1 ~ a", "no response"),
        (". ~ a", "expected a column"),
        ("y ~ a ~ b", "one '~'"),
        ("y ~ a +", "found nothing"),
        ("y ~", "found nothing"),
        ("y ~ (a + b", r"expected '\)'"),
        ("y ~ a)", "expected an operator"),
        ("y ~ np.log(a", "brackets"),
        ("y ~ a b", "Join terms"),
        ("y ~ a, b", "Join terms"),
        ("y ~ a^2", "not a power"),
        ("y ~ I(a^2)", "not a power"),
        ("y ~ a**0.5", "whole number"),
        ("y ~ -a", "0 or 1"),
        ("y ~ 2", "no column '2'"),
        ("y ~ . - d", "no column 'd'"),
        ("y ~ sin(a)", "Write np.sin"),
        ("y ~ np.log(d)", "no column 'd'"),
        ("y ~ np.arange(48)", "uses no column"),
        ("y ~ np.mean(a)", "a value for each"),
        ("y ~ np.log(g)", "Cannot evaluate"),
        ("y ~ poly(a, 48)", "distinct values"),
        ("y ~ poly(a, 0)", "whole degree"),
        ("y ~ C(g, Treatment('z'))", "Cannot code"),
        ("y ~ C(g, [[1], [2]])", "Cannot code"),
        ("y ~ C(g, levels=['u', 'v'])", "'w'"),
        ("y ~ C(g, levels=['u', 'u', 'v', 'w'])", "must not repeat"),
        ("y ~ C(g, levels=3)", "Cannot evaluate"),
        ("y ~ C(np.c_[a, b])", "single column"),
        ("y ~ u", r"no column 'u'.*'h'\.$"),
        ("y ~ y + a", "both the response and a predictor"),
        ("y ~ a + c", "both a covariate and a predictor"),
        ("C(h) ~ a", "must be numeric"),
        ("y ~ " + "(" * 999 + "a" + ")" * 999, "at most 50"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_formulas_are_explained(formula, message):
    with pytest.raises(ValueError, match=message):
        formula_design(formula, DATA, covariates="c")


def test_wrong_types():
    with pytest.raises(TypeError, match="comes first"):
        formula_design(DATA, "y ~ a")
    with pytest.raises(TypeError, match="data frame"):
        formula_design("y ~ a", "file.csv")
    with pytest.raises(TypeError, match="covariates"):
        formula_design("y ~ a", DATA, covariates=DATA.b)


def test_expansions_past_the_limits_are_refused():
    wide = pd.DataFrame(np.eye(3, 4001)).add_prefix("v")
    with pytest.raises(ValueError, match="limit of 250,000 products"):
        formula_design("v0 ~ (.)**2", wide)
    tall = pd.DataFrame({"y": np.arange(6000), "g": np.arange(6000) % 400})
    with pytest.raises(ValueError, match="500,000,000 numbers"):
        formula_design("y ~ C(g):C(y // 15)", tall)
    with pytest.raises(ValueError, match="limit of 5,000"):
        formula_design("g ~ C(y)", tall)
    with pytest.raises(ValueError, match="limit of 8"):
        formula_design("y ~ " + ":".join(f"I(g > {k})" for k in range(9)), tall)


def test_hitters_keeps_the_frames_order(shared):
    data = shared("hitters")
    design = formula_design("Salary ~ . - Player", data)
    assert design.names[12:16] == ["CWalks", "League[T.N]", "Division[T.W]", "PutOuts"]
    assert design.notes == (
        "Dropped 59 of 322 rows with missing values in Salary (59).",
    )
    assert_like_patsy(design, design.formula_for(design.terms)[9:], data.dropna())


def test_holzinger_swineford_with_covariates(shared):
    data = shared("holzinger_swineford")
    with pytest.raises(ValueError, match=r"`\. - id`"):
        formula_design("t20_deduction ~ .", data, covariates="age + sex")
    formula = "t20_deduction ~ . - id - t25_paper_form_board_r - t26_flags"
    design = formula_design(formula, data, covariates="age + sex")
    assert design.covariate_names == ["age", "sex[T.Male]"]
    assert design.x.shape == (301, 28)
    assert set(design.row_codes("school", "groups")) == {0, 1}
