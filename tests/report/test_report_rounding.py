import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dimred.report import PValue, Table
from dimred.report.rounding import format_column
from dimred.report.text_width import shorten, width

quick = settings(derandomize=True, deadline=None, max_examples=150)
sizes = st.builds(lambda m, e: m * 10.0**e, st.floats(1, 9.999), st.integers(-12, 12))


@quick
@given(st.lists(sizes | sizes.map(lambda size: -size), min_size=1, max_size=6))
def test_every_number_keeps_two_digits_in_little_space(values):
    for value, text in zip(values, format_column(values), strict=True):
        assert abs(float(text) - value) <= 0.05 * abs(value)
        assert len(text) <= 12


@quick
@given(st.lists(sizes, min_size=1, max_size=6), st.booleans())
def test_no_nonzero_figure_prints_as_zero(values, shares):
    values = [value for value in values if abs(value) > 1e-12]
    texts = format_column(values, shares=shares, errors=[0.5] * len(values))
    assert all(float(text) != 0 for text in texts)


@quick
@given(st.lists(sizes | st.just(0.0), min_size=2, max_size=6))
def test_a_column_has_one_format(values):
    texts = format_column([-values[0], *values])
    assert len({("e" in text, len(text.partition(".")[2])) for text in texts}) == 1


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.5, -12.25], ["0.500", "-12.250"]),
        ([0.0123, 0.0456], ["0.0123", "0.0456"]),
        ([0.0076, 0.000633, 0.0], ["0.00760", "0.00063", "0.00000"]),
        ([2_500_000.4, 1.52], ["2500000.4", "1.5"]),
        ([125.2957, 14.0], ["125.30", "14.00"]),
        ([2.0, np.nan, 30.0], ["2", "-", "30"]),
        ([np.inf, -np.inf, -0.0, pd.NA, None], ["inf", "-inf", "0", "-", "-"]),
        ([1_000_000_000, np.int64(3)], ["1000000000", "3"]),
        ([True, ("a", "b"), (), "text"], ["yes", "a, b", "(none)", "text"]),
    ],
)
def test_columns(values, texts):
    assert format_column(values) == texts


@pytest.mark.parametrize(
    ("p", "text"),
    [(0, "<0.001"), (0.00099, "<0.001"), (0.001, "0.001"), (1, "1.000"), (np.nan, "-")],
)
def test_pvalues(p, text):
    assert format_column([PValue(p)]) == [text]


@quick
@given(
    st.lists(st.tuples(*[st.text("ab.身", max_size=2)] * 3), max_size=12),
    st.integers(14, 40),
)
def test_shortened_names_fit_and_stay_distinct(parts, limit):
    names = [("x" * 20).join(["", *part, ""]) for part in parts]
    short = shorten(names, limit)
    assert len(set(short)) == len(set(names))
    assert all(width(name) <= limit for name in short)


def test_shortening_keeps_the_part_that_differs():
    names = [f"How often did the {who} read aloud at home" for who in ("boy", "girl")]
    boy, girl = shorten(names, 22)
    assert "boy" in boy
    assert "girl" in girl


def test_named_columns_are_rounded_as_shares():
    frame = pd.DataFrame({"coef": [50, 8e-5, 1], "share": [0.98, 8e-5, -1e-17]})
    _, coef, share = Table(frame, shares=["share"]).formatted().columns
    assert coef.cells[1] == "0.000080"
    assert share.cells == ["0.980", "8e-05", "0.000"]


def test_an_estimate_near_zero_needs_only_the_digits_of_its_error():
    rows = [[3e-17, 0.1, 3e-16, -0.2, 0.2], [0.5, 0.25, 2.0, 6.5e-5, 1.0]]
    frame = pd.DataFrame(rows, columns=["coef", "std err", "t", "[0.025", "0.975]"])
    _, coef, _, t, lower, _ = Table(frame).formatted().columns
    assert (coef.cells, t.cells) == (["0.000", "0.500"], ["0.000", "2.000"])
    assert lower.cells == ["-0.200", "6e-05"]
