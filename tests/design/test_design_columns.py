"""Awkward names, dtypes and contents of columns."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dimred.design import array_design, formula_design, frame_design, linear_constraint

N = 24
BASE = pd.DataFrame({"y": np.arange(N) ** 2 % 11 / 2, "a": np.arange(N) % 7 * 1.0})

# Every interface must treat a frame's columns alike.
BUILDERS = {
    "formula": lambda data: formula_design("y ~ .", data),
    "arrays": lambda data: array_design(data["y"], data.drop(columns="y")),
    "frame": lambda data: frame_design(data.drop(columns="y")),
}


@pytest.fixture(params=BUILDERS)
def build(request):
    return BUILDERS[request.param]


def with_column(values, name="v"):
    data = BASE.copy()
    data[name] = [values[row % len(values)] for row in range(N)]
    return data


@pytest.mark.parametrize(
    "name",
    [
        *("KMA: Oral 1", "Sepal.Length", "größe", "class", "C", "Q", "np", 900, "µg"),
        *("<b>x</b>", "a_b%{^}", 'it\'s "x"\\', "a + 1", "(n)", "-z", "1/0", "x, y"),
        *("exit()", ".", "~", "None", "two\nlines", " a"),
    ],
)
@pytest.mark.parametrize("values", [[1.0, 4.0, 2.0], ["p", "q"]])
def test_awkward_names_are_kept(build, name, values):
    data = with_column(values, name)
    design = build(data)
    shown = f"{name}[T.q]" if "p" in values else str(name)
    assert design.names == ["a", shown]
    assert_array_equal(design.encode(data)[0], design.x)
    code = design.terms[1].code
    assert formula_design(f"y ~ a + {code}", data).names == design.names
    assert formula_design(f"y ~ . - {code}", data).names == ["a"]
    assert formula_design(f"y ~ np.abs(a):C({code})", data).x.shape[1] in (2, 3)
    assert linear_constraint(f"{shown} = 3", design.names)[0].tolist() == [[0, 1]]


def test_names_can_be_written_bare_or_in_backticks():
    data = BASE.assign(**{"Sepal.Length": 2.0, "class": 3.0, "my var": 4.0})
    data[900] = 5.0
    right = "Sepal.Length + class + `my var` + Q(900) + I(Sepal.Length * `my var`)"
    assert list(formula_design(f"y ~ {right}", data).x[0]) == [2, 3, 4, 5, 8]
    assert "900" not in formula_design("y ~ . - 900", data).names


@pytest.mark.parametrize(
    "dtype",
    ["Int64", "Float64", "float32", object, "int64[pyarrow]", "double[pyarrow]"],
)
@pytest.mark.parametrize("formula", ["y ~ .", "v ~ a", "y ~ center(v) + a:v"])
def test_numeric_dtypes_equal_float64(dtype, formula):
    pytest.importorskip("pyarrow")
    plain = with_column([1, 5, np.nan, 2, 8])
    data = plain.assign(v=plain.v.astype("Int64").astype(dtype))
    design, reference = formula_design(formula, data), formula_design(formula, plain)
    assert (design.names, design.notes) == (reference.names, reference.notes)
    assert_array_equal(design.x, reference.x)
    assert_array_equal(design.y, reference.y)
    assert_array_equal(design.encode(data)[0], reference.encode(plain)[0])


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        *(
            (["p", None, "q", "r"], t)
            for t in ("string", "category", "string[pyarrow]")
        ),
        *(([True, None, False], t) for t in (object, "boolean", "bool[pyarrow]")),
    ],
)
def test_label_dtypes_equal_dummies(build, values, dtype):
    pytest.importorskip("pyarrow")
    plain = with_column(values)
    data = plain.astype({"v": dtype})
    design = build(data)
    dummies = pd.get_dummies(plain.v.dropna(), drop_first=True)
    assert design.names[1:] == [f"v[T.{level}]" for level in dummies]
    assert_array_equal(design.x[:, 1:], dummies)
    assert np.isnan(design.encode(data)[0][1, 1:]).all()
    marked = formula_design(f"y ~ np.where(v == {values[0]!r}, 1, 0)", data)
    assert_array_equal(marked.x[:, 0], plain.v.dropna() == values[0])


def test_decimals_are_numbers(build):
    assert list(build(with_column([decimal.Decimal("1.5"), 2])).x[:2, 1]) == [1.5, 2]


def test_polars(monkeypatch):
    polars = pytest.importorskip("polars")
    for kind in (polars.DataFrame, polars.Series):
        monkeypatch.setattr(kind, "to_pandas", None)  # It needs pyarrow.
    data = with_column(["p", "q", None]).assign(k=np.arange(N) % 4)
    columns = data.astype(object).where(data.notna(), None).to_dict("list")
    frame, reference = polars.DataFrame(columns), formula_design("y ~ .", data)
    for design in (
        formula_design("y ~ .", frame),
        array_design(frame["y"], frame.drop("y")),
    ):
        assert (design.names, design.response_names) == (reference.names, ["y"])
        assert_array_equal(design.x, reference.x)
        assert_array_equal(design.encode(frame)[0], reference.encode(data)[0])


def test_the_reference_of_polars_and_arrow_categories_ignores_the_rows_order():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    data = with_column(["q", "r", "p"]).to_dict("list")
    frame = polars.DataFrame(data, schema_overrides={"v": polars.Categorical})
    table = arrow.table(data | {"v": arrow.array(data["v"]).dictionary_encode()})
    for given in (frame, frame.reverse(), table):
        assert formula_design("y ~ v", given).names == ["v[T.q]", "v[T.r]"]
    frame = polars.DataFrame(data, schema_overrides={"v": polars.Enum(list("rqp"))})
    assert formula_design("y ~ v", frame).names == ["v[T.q]", "v[T.p]"]


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("Player", [f"name {'x' * k}" for k in range(N)], "name or identifier"),
        ("Player", [f"P{k}" for k in range(N - 3)], "name or identifier"),
        ("subject_id", range(N), "identifier"),
        ("ID", [1, 2, 3], "identifier"),
        ("day", pd.date_range("2020-01-01", periods=3), "dates"),
        ("day", [datetime.date(2020, 1, k) for k in (1, 2)], "dates"),
        ("day", ["2020-01-01", "2020-01-02"], "dates"),
        ("day", ["1.2.2020", "15.2.2020"], "dates"),
        ("day", ["01jan2020", "15feb2020"], "dates"),
        ("day", ["01JAN2020:10:00:00", "15FEB2020:11:30:00"], "dates"),
        ("day", ["Jan 5, 2020", "March 15, 2020 9:30 AM"], "dates"),
        ("day", ["10:35:00", "9:05:10"], "dates or times|dates as text"),
        ("v", ["p", "q", "."], r"na_values=\['.'\]"),
        ("v", ["1", ".a", ".a", ".b", "#NULL!"], r"na_values=\['.a', '.b', '#NULL!'\]"),
        ("Unnamed: 0", range(N), "index_col=0"),
        ("v", ["3,5", "2,25"], "'3,5'.*decimal=','"),
        ("v", ["12%", "7%"], "'12%'"),
        ("v", ["$1,200.50", "$3.00"], "stored as text"),
        ("v", [f"{k} kg" for k in range(12)], "'0 kg'"),
        ("v", ["1", "2"], "to_numeric"),
        ("v", [1.5, 2.5, "n/a"], r"na_values=\['n/a'\]"),
        ("v", ["0", "1", " "], "such as ' '"),
        ("v", ["Male", "male", "Female"], r"\('Male', 'male'\)"),
        ("v", ["p", "p ", "q"], r"\('p', 'p '\)"),
        ("v", [1.0, np.inf], "Infinite values in 'v', at index 1, 3"),
        ("v", [np.nan], "No values at all in 'v'"),
        ("v", [None], "No values at all in 'v'"),
        ("v", [""], "No values at all in 'v'"),
        ("v", [1j, 2], "complex"),
        ("v", [[1], [2]], "containers"),
        ("Intercept", [1.0, 2.0], "both be called 'Intercept'"),
    ],
)
def test_bad_columns_are_refused(build, name, values, message):
    with pytest.raises(ValueError, match=message):
        build(with_column(values, name))


def test_the_mend_for_an_identifier_works():
    data = with_column(["x" * k for k in range(1, N + 1)], "Player").assign(id=range(N))
    with pytest.raises(ValueError, match=r"`\. - id - Player`"):
        formula_design("y ~ .", data)
    assert formula_design("y ~ . - id - Player", data).names == ["a"]
    assert formula_design("y ~ . - Player + id", data).names == ["a", "id"]
    with pytest.raises(ValueError, match="identifier"):
        formula_design("y ~ (.)**2 - id - Player", data)


def test_ordinary_columns_are_not_taken_for_mistakes(build):
    data = with_column(["10mg", "20mg"]).assign(
        lipid=range(N), Year=range(N), band=["18-25", "26-40"] * 12, body_index=range(N)
    )
    assert build(data).x.shape == (N, 6)


@pytest.mark.parametrize("term", ["v", "np.log(v)", "I(v * 2)", "center(v)", "a:v"])
def test_numbers_as_text_are_refused_when_written(term):
    with pytest.raises(ValueError, match="stored as text"):
        formula_design(f"y ~ {term}", with_column(["3,5", "2,5"]))


def test_declared_levels_are_taken_as_meant():
    data = with_column(["AA", "Aa", "aa"])
    assert formula_design("y ~ C(v)", data).names == ["C(v)[T.Aa]", "C(v)[T.aa]"]
    assert len(formula_design("y ~ v", data.astype({"v": "category"})).names) == 2
    assert formula_design("y ~ C(v)", with_column([4, 6])).names == ["C(v)[T.6]"]


def test_a_measurement_with_one_value_label_is_refused(build):
    data = with_column([*range(11), "refused"]).astype({"v": "category"})
    with pytest.raises(ValueError, match=r"'refused'.*convert_categoricals"):
        build(data)


def test_unused_categories_are_dropped(build):
    data = with_column(["q", "p", "r"])
    data["v"] = pd.Categorical(data.v, ["none", "r", "q", "p"])
    data.loc[data.v == "q", "a"] = np.nan
    assert build(data).names == ["a", "v[T.p]"]


@pytest.mark.parametrize("value", [7.0, "p"])
def test_constant_predictors_stay(build, value):
    x = build(with_column([value])).x
    assert x.shape == (N, 2)
    assert np.ptp(x[:, 1]) == 0


def test_ones_called_intercept_are_the_intercept(build):
    assert build(BASE.assign(Intercept=1.0)).names == ["a"]


def test_duplicate_names(build):
    with pytest.raises(ValueError, match=r"Duplicate column names.*'a'"):
        build(pd.concat([BASE, BASE.a], axis=1))


@pytest.mark.parametrize(
    ("values", "message"),
    [(["p", "q"], "'y' must be numeric"), ([2.0], "constant"), ([1, np.inf], "Inf")],
)
@pytest.mark.parametrize("interface", ["formula", "arrays"])
def test_bad_responses(interface, values, message):
    with pytest.raises(ValueError, match=message):
        BUILDERS[interface](with_column(values, "y"))


def test_a_boolean_response_is_zero_and_one():
    assert_array_equal(formula_design("I(y > 2) ~ a", BASE).y[:, 0], BASE.y > 2)


@pytest.mark.parametrize("values", [[1e99, 9e99], [0, 2e-100], [1e-300, 1], [0, 0]])
def test_values_within_the_range_are_taken(build, values):
    assert build(with_column(values)).nobs == N
