import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from dimred import orthogonalize, residualize


def test_each_column_is_its_residual_on_the_earlier(frame):
    original = frame.copy()
    found = orthogonalize(frame, ["c", "a", "b"])
    for formula in ["c ~ 1", "a ~ c", "b ~ c + a"]:
        assert_allclose(found[formula[0]], smf.ols(formula, frame).fit().resid)
    assert found.columns.equals(frame.columns)
    assert_frame_equal(found[["d", "g", "y"]], frame[["d", "g", "y"]])
    assert_frame_equal(frame, original)


def test_anchovy_cross_products(shared):
    data = shared("anchovy")[["Year", "Trachurus", "air"]]
    z = orthogonalize((data - data.mean()) / data.std(ddof=0))
    assert_allclose(z.T @ z, np.diag([23, 6.757089, 22.1069]), atol=1e-6)


@pytest.mark.parametrize("on", [["c", "g"], "c + g", "c + C(g)"])
def test_residualize_matches_statsmodels(frame, on):
    found = residualize(frame, ["a", "b"], on=on)
    for name in "ab":
        assert_allclose(found[name], smf.ols(f"{name} ~ c + g", frame).fit().resid)
    assert_frame_equal(found.drop(columns=["a", "b"]), frame.drop(columns=["a", "b"]))


def test_residualizing_adds_no_information(frame):
    before = smf.ols("y ~ a + b", frame).fit()
    after = smf.ols("y ~ a + b", residualize(frame, "b", on="a")).fit()
    assert after.rsquared == pytest.approx(before.rsquared)
    assert after.tvalues["b"] == pytest.approx(before.tvalues["b"])
    assert after.params["a"] == pytest.approx(smf.ols("y ~ a", frame).fit().params["a"])


def test_index_labels_and_missing_rows_are_kept(frame):
    data = frame.rename(columns={"a": 900, "b": "a b"}).set_axis([7, 3] * 40)
    data.iloc[5, 0] = np.nan
    complete = smf.ols("b ~ a", frame.drop(index=5)).fit().resid
    for found in orthogonalize(data, [900, "a b"]), residualize(data, "a b", on=900):
        assert found.index.equals(data.index)
        assert found.columns.equals(data.columns)
        assert np.flatnonzero(found["a b"].isna()).tolist() == [5]
        assert_allclose(found["a b"].dropna(), complete)
    with pytest.raises(ValueError, match="missing"):
        orthogonalize(data, [900], missing="raise")


def test_dependent_column_becomes_zeros_not_rounding_error(frame):
    data = frame.assign(e=frame.a / 3 + frame.b)
    with pytest.warns(UserWarning, match="Nothing is left of e") as caught:
        first = orthogonalize(data, ["a", "b", "e", "c"], standardize=True)
        second = residualize(data, "e", on=["a", "b"])
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert not first["e"].any()
    assert not second["e"].any()
    assert_allclose(first[list("abc")].cov(), np.eye(3), atol=1e-12)


def test_invariant_to_origin_and_units(frame, moved):
    def both(data):
        return pd.concat(
            [
                orthogonalize(data, list("abc"), standardize=True)[list("abc")],
                residualize(data, "a", on="c + g", standardize=True)["a"],
            ],
            axis=1,
        )

    assert_allclose(both(moved), both(frame), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: orthogonalize(data), "rules out g"),
        (lambda data: orthogonalize(data, ["A"]), "Did you mean 'a'"),
        (lambda data: orthogonalize(data, ["a", "a"]), "twice"),
        (lambda data: orthogonalize(data, []), "columns is empty"),
        (lambda data: residualize(data, "a", on=[]), "on is empty"),
        (lambda data: residualize(data, "a", on=["a", "b"]), "in both columns and on"),
    ],
)
def test_refusals(frame, call, message):
    with pytest.raises(ValueError, match=message):
        call(frame)
