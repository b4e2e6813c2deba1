"""A formula means what it says, or is refused."""

import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dimred.design import formula_design

N = 60
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.uniform(1, 2, (N, 3)), columns=["y", "a", "b"]).assign(
    k=RNG.integers(1, 6, N),
    big=RNG.integers(50_000, 90_000, N),
    s=RNG.random(N) < 0.5,
    t=RNG.random(N) < 0.5,
    g=np.resize(["u", "v", "w"], N),
)


@pytest.mark.parametrize(
    ("formula", "mend"),
    [
        ("y - a ~ b", "I(y - a)"),
        ("(y - a) / a ~ b", "I((y - a)/a)"),
        ("y**2 ~ b", "I(y**2)"),
        ("100*y ~ b", "I(100*y)"),
        ("y + 1 ~ b", "I(y + 1)"),
        ("-y ~ b", "I(- y)"),
        ("y ~ a + a**2", "I(a**2)"),
        ("y ~ (a - 1)**2", "I((a - 1)**2)"),
        ("y ~ np.log(a)**3", "I(np.log(a)**3)"),
        ("y ~ b + a*a", "I(a*a)"),
        ("y ~ a:b:a", "I(a*b*a)"),
        ("y ~ k + a - b", "I(a - b)"),
        ("y ~ . + (a - b)", "I(a - b)"),
        ("y ~ a / 100", "I(x / 100)"),
        ("y ~ 1 / a", "I(1 / x)"),
    ],
)
def test_arithmetic_outside_i_is_refused(formula, mend):
    with pytest.raises(ValueError) as error:
        formula_design(formula, DATA)
    assert mend in str(error.value)


def test_operators_with_an_effect_or_a_dot_stay():
    data = DATA[["y", "a", "b"]]
    assert formula_design("y ~ (. - b - y)**2", data).names == ["a"]
    assert formula_design("y ~ a*b - a:b", data).names == ["a", "b"]
    assert "I(a/b)" in formula_design("y ~ a / b", data).notes[0]
    assert not formula_design("y ~ g / b", DATA).notes


NUMBERED = DATA[["y", "a", "b", "k"]].set_axis(["y", 0, 1, 2], axis=1)


@pytest.mark.parametrize("right", [". - 0", ". - 1", "0 + 1 + 2", "2 + 1", "1 + 2"])
def test_a_numeral_that_could_be_a_column_is_refused(right):
    with pytest.raises(ValueError, match=r"Q\('[01]'\) for the column"):
        formula_design(f"y ~ {right}", NUMBERED)


def test_numerals_without_doubt():
    for right, names, intercept in [
        (". - Q('0')", ["1", "2"], True),
        ("-1 + . - 2", ["0", "1"], False),
        ("0 + Q('1')", ["1"], False),
        ("1", [], True),
    ]:
        design = formula_design(f"y ~ {right}", NUMBERED)
        assert (design.names, design.intercept) == (names, intercept)
    assert formula_design("0 ~ .", NUMBERED).names == ["y", "1", "2"]


@pytest.mark.parametrize(
    ("name", "formula", "covariates"),
    [
        ("a/b", "y ~ a/b", None),
        ("a/b", "y ~ k + a / b", None),
        ("a/b", "y ~ k", "g + a/b"),
        ("a-1", "y ~ a-1", None),
        ("a-1", "y ~ np.log(a-1)", None),
        ("a-b", "y ~ . - a-b", None),
        ("a+b", "a+b ~ y", None),
        ("a:b", "y ~ a:b", None),
        ("IL-6", "y ~ IL-6", None),
    ],
)
def test_text_that_spells_a_name_is_refused(name, formula, covariates):
    with pytest.raises(ValueError) as error:
        formula_design(formula, DATA.assign(**{name: 1.0}), covariates=covariates)
    assert f"Q({name!r}) for the column, I({name})" in str(error.value)


def test_each_reading_of_a_spelled_name_can_be_written():
    data = DATA.assign(**{"a/b": 1.0, "ratio (a/b)": 2.0})
    for right, names in [
        ("Q('a/b') + ratio (a/b)", ["a/b", "ratio (a/b)"]),
        ("I(a/b)", ["I(a / b)"]),
        ("(a)/(b)", ["a", "a:b"]),
        ("a/big", ["a", "a:big"]),
    ]:
        assert formula_design(f"y ~ {right}", data).names == names


def total(first, second):
    return first + second


def fifth_power(values):
    return values**5


S, T, K, BIG = (DATA[name].to_numpy(float) for name in ("s", "t", "k", "big"))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(s + t)", S + T),
        ("I(s - t)", S - T),
        ("I(-s)", -S),
        ("I(~s + (s & t))", 1 - S + S * T),
        ("I((a > 1.5) + (k > 2))", 1.0 * (DATA.a > 1.5) + (K > 2)),
        ("np.add(s, t)", S + T),
        ("total(s, t)", S + T),
        ("np.exp(s)", np.exp(S)),
        ("s.map({True: 5, False: 2})", 2 + 3 * S),
        ("I(k & 1)", K % 2),
        ("I(k**-1)", 1 / K),
        ("I(k.astype(str) == '1')", K == 1),
        ("I(big * big * big * big * big)", BIG**5),
        ("I((k & 1) * big**5)", K % 2 * BIG**5),
        ("np.log(np.power(big, 5))", 5 * np.log(BIG)),
        ("fifth_power(big)", BIG**5),
        ("center(big.pow(5))", BIG**5 - np.mean(BIG**5)),
    ],
)
@pytest.mark.parametrize("dtypes", [{}, {"k": "uint8", "big": "Int32", "s": "boolean"}])
def test_booleans_count_and_integers_do_not_overflow(term, expected, dtypes):
    design = formula_design(f"y ~ {term}", DATA.astype(dtypes))
    assert_allclose(design.x[:, 0], expected, rtol=1e-11)
    new = DATA.head(3).astype({"k": float, "big": float})
    assert_allclose(design.encode(new)[0], design.x[:3])


@pytest.mark.parametrize("term", ["k.astype(str)", "C(k // 1)", "C(k.clip(0, 9))"])
@pytest.mark.parametrize("gap", [False, True])
def test_integers_name_their_levels(term, gap):
    data = DATA.assign(k=DATA.k.astype("Int64").mask((DATA.index == 0) & gap))
    names = formula_design(f"y ~ {term}", data).names
    assert names == [f"{term}[T.{level}]" for level in (2, 3, 4, 5)]


GAPS = DATA.assign(
    a=DATA.a.mask(DATA.index < 9),
    b=DATA.b.mask(DATA.index % 7 == 0),
    g=DATA.g.mask(DATA.index % 5 == 0),
)


def zero_filled(values):
    return np.nan_to_num(values)


@pytest.mark.parametrize(
    "right",
    [
        "a.fillna(0) + a.isna()",
        "a.fillna(0) + b",
        "center(a.fillna(b))",
        "np.where(np.isnan(a), b, a)",
        "np.where(a.isna(), 0, 1 + (a > 1.5))",
        "a.add(b, fill_value=0)",
        "np.fmax(a, b)",
        "zero_filled(a)",
        "C(g.fillna('none'))",
    ],
)
def test_a_term_that_handles_gaps_keeps_their_rows(right):
    design = formula_design(f"y ~ {right}", GAPS)
    scope = patsy.EvalEnvironment([{"center": lambda x: x - x.mean()}, globals()])
    expected = patsy.dmatrix(right, GAPS, scope, return_type="dataframe")
    assert design.index.equals(expected.index)
    assert_allclose(design.x, expected[design.names], atol=1e-12)
    assert_allclose(design.encode(GAPS)[0][design.rows], design.x)


@pytest.mark.parametrize(
    "term", ["I(a.fillna(0) + (b > 1.5))", "b.between(1, 1.5)", "np.digitize(b, [1.5])"]
)
def test_a_term_that_would_hide_a_gap_drops_its_row(term):
    assert formula_design(f"y ~ {term}", GAPS).index.equals(GAPS.b.dropna().index)


@pytest.mark.parametrize(
    "term",
    [
        "I(k.max() + 1 - k)",
        "I((k - k.min()) / (k.max() - k.min()))",
        "I(k > k.median())",
        "I(k / len(k))",
        "a.clip(upper=a.quantile(0.98))",
        "a.groupby(g).transform('mean')",
        "g.map(g.value_counts()).astype(float)",
        "pd.factorize(g)[0]",
        "pd.cut(k, 2, labels=False)",
        "k.cumsum()",
        "I(a * K)",
        "b.fillna(b.mean())",
    ],
)
def test_a_term_that_reads_other_rows_cannot_predict(term):
    design = pickle.loads(pickle.dumps(formula_design(f"y ~ {term}", DATA)))
    with pytest.raises(ValueError, match="depends on other rows"):
        design.encode(DATA.tail(3).assign(b=[np.nan, 1, 9]))


def test_new_categories_take_the_codes_of_the_old():
    design = formula_design("y ~ g.cat.codes", DATA.astype({"g": "category"}))
    for new in (["w", "v"], pd.Categorical(["w", "v"])):
        assert_array_equal(design.encode({"g": new})[0][:, 0], [2, 1])


@pytest.mark.parametrize(
    "right",
    [
        "C(k, Treatment(1))",
        "C(k, Treatment(0))",
        "C(k, Sum(1))",
        "C(k.astype(str), Treatment(2))",
        "0 + C(g, Treatment('z'))",
        "C(k, levels=[1, 2, 3, 4, 5])",
    ],
)
def test_a_reference_that_the_rows_lack_is_refused(right):
    with pytest.raises(ValueError, match="rows used have no level"):
        formula_design(f"y ~ {right}", DATA, subset=DATA.k > 1)


def test_a_reference_among_words_can_be_a_position():
    assert formula_design("y ~ C(g, Treatment(-1))", DATA).names[1].endswith("[T.v]")


@pytest.mark.parametrize(
    "term",
    [
        "bs(a, df=300000)",
        "bs(a, 1001)",
        "bs(a, df=30, degree=25)",
        "cr(a, df=300000)",
        "cc(a, knots=np.linspace(1, 2, 9999))",
        "te(cr(a, df=40), cr(b, df=40))",
        "poly(a, 10**9, raw=True)",
    ],
)
def test_a_basis_past_the_limit_is_refused(term):
    with pytest.raises(ValueError, match="past the limit"):
        formula_design(f"y ~ {term}", DATA)


def test_a_quotient_of_numbers_is_noted_whatever_follows_it():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[*"yab"])
    design = formula_design("y ~ a/b + g", data.assign(g=[*"uv"] * 15))
    assert "write I(a/b)" in design.notes[0]


def test_poly_of_a_skewed_column_is_orthonormal():
    y, logs = np.random.default_rng(0).normal(size=(2, 500))
    x = formula_design("y ~ poly(x, 12)", {"y": y, "x": np.exp(2 * logs)}).x
    assert abs(x.T @ x - np.eye(12)).max() < 1e-13
