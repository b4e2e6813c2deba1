"""Awkward data reach every model and function through the one design layer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from refit import simulated

import dimred

DATA = simulated(30, 4)
MODELS = [dimred.OLS, dimred.GramSchmidt, dimred.PCR, dimred.PLSR, dimred.SPCR]
ODD_NAMES = {"x0": "KMA: Oral 1", "x1": "<b>x</b>", "x2": 900, "x3": "class"}
CALLS = {
    **{m.__name__: lambda d, m=m: m.from_formula("y ~ .", d).fit() for m in MODELS},
    **{
        name: lambda d, name=name: getattr(dimred, name)("y ~ .", d)
        for name in (
            "collinearity",
            "best_subsets",
            "stepwise",
            "commonality",
            "compare_methods",
        )
    },
    "hierarchical": lambda d: dimred.hierarchical("y", [[d.columns[0]], "."], d),
    "parallel_analysis": dimred.parallel_analysis,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_dtypes_indexes_and_empty_rows_change_nothing(call):
    messy = DATA.astype({"x0": "Float64", "x1": object}).set_axis([7, 3] * 15)
    messy = pd.concat([messy, messy[:1].map(lambda _: np.nan).astype(messy.dtypes)])
    clean, found = call(DATA).summary(), call(messy).summary()
    for wanted, table in zip(clean.frames[1:], found.frames[1:], strict=True):
        pd.testing.assert_frame_equal(table, wanted)
    assert "Dropped 1 of 31 rows" in str(found)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_odd_names_stay_text(call):
    summary = call(DATA.rename(columns=ODD_NAMES)).summary()
    assert "<b>x</b>" not in summary.as_html()
    assert "Q(" not in "".join(
        frame.index.to_series().to_string() for frame in summary.frames[1:]
    )


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([np.inf, *range(29)], "Infinite"),
        (["3,5", *map(str, range(29))], "3,5"),
        ([f"child {i}" for i in range(30)], "odd"),
        (np.nan, "No values at all"),
        ([-1.79e308, np.nan, *range(28)], "'odd' has the size 1.79e"),
        (np.arange(30) * 1e-170, "'odd' has the size 2.9e-169"),
    ],
)
def test_bad_columns_are_named(call, column, message):
    with pytest.raises(ValueError, match=message):
        call(DATA.assign(odd=column))


@pytest.mark.parametrize("method", MODELS)
def test_new_data_and_hypotheses_with_odd_names(method):
    data = DATA.rename(columns=ODD_NAMES).assign(g=np.tile(list("abc"), 10))
    options = {"n_features": 6} if method is dimred.SPCR else {}
    res = method.from_formula("y ~ .", data).fit(**options)
    assert_allclose(res.t_test("KMA: Oral 1 = 0").pvalue, res.pvalues["KMA: Oral 1"])
    new = data[:3].copy()
    new.loc[1, "class"] = np.nan
    assert_allclose(res.predict(new), res.fittedvalues[:3] * [1, np.nan, 1])
    with pytest.raises(ValueError, match="'z'"):
        res.predict(new.assign(g="z"))


@pytest.mark.parametrize("method", MODELS)
@pytest.mark.parametrize(
    "data",
    [
        simulated(3, 5),
        simulated(30, 1),
        DATA.assign(y=DATA["x0"] + 2 * DATA["x1"]),
        DATA.assign(x1=DATA["x0"], x2=DATA["x0"], x3=0.0),
        DATA.assign(y=np.eye(30)[3]),
        pd.DataFrame(np.eye(12)).assign(y=DATA["y"]),
        pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "y": [1, -1, -1, 1]}),
    ],
    ids=[
        "three rows",
        "one column",
        "exact",
        "copies",
        "one case",
        "dummies",
        "unrelated",
    ],
)
def test_degenerate_data_give_a_summary_and_no_warning(method, data):
    res = method.from_formula("y ~ .", data).fit()
    assert "R-squared" in str(res.summary())
    assert_allclose(
        res.get_prediction(data).predicted_mean + res.resid, data["y"], atol=1e-9
    )
    # The dummies' 11 components tie, and no fold has them all to rotate.
    if hasattr(res, "components") and res.n_components < 11:
        assert "RC1" in str(res.components.summary("varimax"))
