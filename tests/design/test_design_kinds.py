"""Ordinary but awkward columns in survival, class and imputed models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dimred import GLM, OLS, PLSR, stepwise

NOBS = 120


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(NOBS, 3)), columns=["y", "a", "b"])
    return frame.assign(
        t=rng.integers(20, 400, NOBS),
        s=rng.integers(0, 2, NOBS),
        entry=rng.integers(0, 20, NOBS),
        site=rng.choice(["north", "south"], NOBS),
    )


def cox(data, **options):
    return GLM.from_formula("t ~ a", data, family="cox", status="s", **options).fit()


@pytest.mark.parametrize(
    "bands",
    [
        ["<25", "25-29", "30+"],
        ["<65", ">=65"],
        ["0", "1", "2–3", "4 or more"],
        ["<$10,000", "$10,000 to $20,000", ">$20,000", "Unknown"],
    ],
)
def test_bands_are_categories(data, bands):
    data["x"] = np.resize(bands, NOBS)
    fitted = OLS.from_formula("y ~ x", data).fit().fittedvalues
    assert_allclose(fitted, data.groupby("x")["y"].transform("mean"))


@pytest.mark.parametrize(
    "values", [["1", "2", "<0.5"], ["1", "2", "3", "<1", ">9"], ["1", "2", "3", "3-4"]]
)
def test_numbers_with_a_few_limits_are_not_categories(data, values):
    with pytest.raises(ValueError, match="stored as text") as caught:
        OLS.from_formula("y ~ x", data.assign(x=np.resize(values, NOBS)))
    assert "na_values" not in str(caught.value)


@pytest.mark.parametrize("as_text", [False, True])
def test_dates_of_entry_and_exit_are_put_on_one_clock(data, as_text):
    start = pd.Series(pd.date_range("2020", periods=NOBS))
    dated = data.copy()
    for name in ("t", "entry"):
        dates = start + pd.to_timedelta(data[name], unit="D")
        dated[name] = dates.astype(str) if as_text else dates
    for _ in range(2):
        with pytest.raises(ValueError, match="own start") as caught:
            cox(dated, entry="entry")
        code = str(caught.value).split("Run: ")[1]
        exec(code, {"data": dated, "pandas": pd, "start": start})
    assert_allclose(cox(dated, entry="entry").params, cox(data, entry="entry").params)


def test_a_missing_code_is_no_time_of_entry(data):
    with pytest.raises(ValueError, match=r"entry is negative at index 0 \(-999\)"):
        cox(data.assign(entry=data.entry.mask(data.index == 0, -999)), entry="entry")
    earlier = data.assign(t=data.t - 9, entry=data.entry - 9)
    assert_allclose(cox(earlier, entry="entry").params, cox(data, entry="entry").params)


def test_lookalikes_in_one_of_several_strata_name_their_column(data):
    data["gene"] = np.resize(["AA", "Aa"], NOBS)
    with pytest.raises(ValueError, match=r"^'gene' has levels"):
        cox(data, strata=["site", "gene"])
    meant = cox(data.astype({"gene": "category"}), strata=["site", "gene"])
    numbered = cox(data, strata=data.groupby(["site", "gene"]).ngroup())
    assert_allclose(meant.params, numbered.params)


def test_one_label_gives_the_stratum_of_all_new_rows(data):
    res, new = cox(data, strata="site"), data[["a"]].head()
    expected = res.predict_survival(new.assign(site="south"), [100])
    assert_allclose(res.predict_survival(new, [100], strata="south"), expected)


def test_the_source_of_classes_is_found_in_any_order_of_their_labels(data):
    grade = pd.qcut(data.a, 3, ["low", "middle", "high"]).astype(str)
    frame = data[["a", "b"]].assign(grade=grade)
    with pytest.raises(ValueError, match="function of 'a'"):
        PLSR.from_formula("grade ~ .", frame, family="multinomial")


def test_a_missing_code_can_be_kept_as_a_class(data):
    data["z"] = np.resize(["yes", "no", "?"], NOBS)
    with pytest.raises(ValueError, match=r"write C\(z\)"):
        PLSR.from_formula("z ~ a + b", data, family="multinomial")
    res = PLSR.from_formula("C(z) ~ a + b", data, family="multinomial").fit(1)
    assert list(res.predict(data)) == ["?", "no", "yes"]


def test_imputing_disguises_neither_an_identifier_nor_the_outcomes_source(data):
    gaps = data.index % 4 == 1
    frame = data[["y", "a"]].assign(subject_id=np.where(gaps, np.nan, data.index))
    with pytest.raises(ValueError, match="'subject_id' looks like an identifier"):
        OLS.from_formula("y ~ .", frame, missing="impute")
    frame = data[["b"]].assign(a=data.a.mask(gaps), high=data.a > 0)
    with pytest.raises(ValueError, match="function of 'a'"):
        GLM.from_formula("high ~ .", frame, family="binomial", missing="impute")


def test_a_column_known_only_at_events_is_not_imputed(data):
    data["a"] = data.a.where(data.s == 1)
    with pytest.raises(ValueError, match="'a' is filled in only for rows with the"):
        cox(data, missing="impute")


@pytest.mark.parametrize(
    ("family", "whole"),
    [
        ("cox", "Surv(entry, t, s) ~ a + b + strata(site)"),
        ("poisson", "entry ~ a + b + offset(log(t))"),
    ],
)
def test_a_chosen_formula_keeps_its_strata_and_offset(data, family, whole):
    chosen = stepwise(whole, data, family=family, force="a", enter=1e-30, remove=1e-29)
    assert chosen.formula == whole.replace(" + b", "")
