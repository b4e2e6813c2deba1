"""Take the code out of an error or a note, run it, and check what it gives."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dimred
from dimred import OLS, PCR

RNG = np.random.default_rng(0)
N = 40
DATA = pd.DataFrame(RNG.uniform(1, 2, (N, 3)).round(3), columns=["y", "a", "b"])
DATA["g"] = ["u", "v"] * (N // 2)
DAYS = np.arange(N) * 3
DATES = pd.Series(pd.Timestamp("2020-01-02") + pd.to_timedelta(DAYS, "D"))


def advice(call, pattern):
    with pytest.raises((ValueError, TypeError)) as error:
        call()
    found = re.search(pattern, str(error.value))
    assert found, error.value
    return found[1]


def fitted(formula, data, **options):
    return OLS.from_formula(formula, data, **options).fit().fittedvalues.to_numpy()


def run(code, **names):
    return eval(code, {"pandas": pd, "np": np, "dimred": dimred, **names})


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ t"])
@pytest.mark.parametrize(
    "column",
    [
        DATES,
        DATES.dt.tz_localize("Asia/Tokyo"),
        DATES.dt.date,
        DATES.dt.to_period("D"),
        DATES - DATES[0],
        (DATES - DATES[0]).astype(object),
        DATES.astype(str),
        DATES.dt.strftime("%d/%m/%Y"),
        DATES.dt.strftime("%m/%d/%Y"),
        DATES.dt.strftime("%d%b%Y"),
    ],
)
def test_dates(formula, column):
    data = DATA[["y"]].assign(t=column.mask(column.index == 1))
    code = advice(lambda: fitted(formula, data), "run: (.*)$")
    exec(code, {"pandas": pd, "data": data})
    assert_allclose(data.t.dropna(), np.delete(DAYS, 1))
    assert len(fitted(formula, data)) == N - 1


def test_columns_to_leave_out_are_all_named_at_once():
    extra = {"Unnamed: 0": range(N), "full name": [f"p{i}x" for i in range(N)]}
    data = DATA.assign(**extra, when=DATES)
    rest = advice(lambda: fitted("y ~ .", data), "`(.*)`")
    assert_allclose(fitted(f"y ~ {rest}", data), fitted("y ~ .", DATA))
    exog = data.drop(columns="y").rename(columns={"full name": 7})
    code = advice(lambda: OLS(DATA.y, exog), r"(\.drop\(.*\))")
    assert list(run("exog" + code, exog=exog)) == ["a", "b", "g"]


def test_the_source_of_the_response():
    data = DATA.assign(log_y=np.log(DATA.y))
    rest = advice(lambda: fitted("log_y ~ .", data), "`(.*)`")
    assert_allclose(fitted(f"log_y ~ {rest}", data), fitted("log(y) ~ .", DATA))


@pytest.mark.parametrize("blank", [np.nan, " "])
def test_an_empty_column(blank):
    data = DATA.assign(e=blank)
    code = advice(lambda: fitted("y ~ .", data), r"(\.drop\(.*\))")
    pd.testing.assert_frame_equal(run("data" + code, data=data), DATA)


@pytest.mark.parametrize("dtype", [object, "string"])
@pytest.mark.parametrize(
    "twins", [("New York", "newyork "), ("è", "e\u0300"), ("u", "u\u200b")]
)
def test_labels_that_look_alike(twins, dtype):
    data = DATA.assign(g=pd.Series([twins[0], "v", twins[1], "v"] * 10, dtype=dtype))
    code = advice(lambda: fitted("y ~ g", data), r"with (\.astype.*\}\))")
    data["g"] = run("g" + code, g=data.g)
    assert_allclose(fitted("y ~ g", data), fitted("y ~ g", DATA))


def test_a_name_in_other_letters():
    data = DATA.rename(columns={"a": "AGE "})
    code = advice(lambda: fitted("y ~ Age", data), r"(data\.rename.*\))")
    assert_allclose(fitted("y ~ Age", run(code, data=data)), fitted("y ~ a", DATA))
    term = advice(lambda: fitted("y ~ Age", data), "Write (.*), or")
    assert_allclose(fitted(f"y ~ {term}", data), fitted("y ~ a", DATA))


def test_several_header_levels():
    data = DATA.set_axis(pd.MultiIndex.from_product([["m"], list(DATA)]), axis=1)
    code = advice(lambda: fitted("m_y ~ .", data), r"as in (.*)\.$")
    exec(code, {"data": data})
    assert_allclose(fitted("m_y ~ .", data), fitted("y ~ .", DATA))


TEXT = DATA.to_csv(index=False)
HEADER, *LINES = TEXT.splitlines(keepends=True)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (DATA.to_csv(), r"(index_col=0)"),
        (DATA.to_csv(index=False, sep=";"), r"(sep='.')"),
        ("".join([HEADER, "kg,cm,cm,kind\n", *LINES]), r"(skiprows=\[.*\])"),
        (TEXT + "1.5,.,1.5,u\n1.5,absent,1.5,u\n", r"(na_values=\[.*\])"),
        (TEXT + "1.5,1.5,1.5,#NULL!\n", r"(na_values=\[.*\])"),
    ],
    ids=["index", "separator", "units", "codes", "labels"],
)
def test_options_for_reading_a_file(text, pattern):
    option = advice(lambda: fitted("y ~ .", pd.read_csv(io.StringIO(text))), pattern)
    data = run(f"pandas.read_csv(file, {option})", file=io.StringIO(text))
    assert_allclose(fitted("y ~ .", data), fitted("y ~ .", DATA))


def test_statas_missing_values():
    file, gaps = io.BytesIO(), DATA.assign(a=DATA.a.mask(DATA.index < 4))
    gaps.to_stata(file, write_index=False)
    data = pd.read_stata(io.BytesIO(file.getvalue()), convert_missing=True)
    option = advice(lambda: fitted("y ~ a", data), r"(convert_missing=\w+)")
    data = run(f"pandas.read_stata(f, {option})", f=io.BytesIO(file.getvalue()))
    assert_allclose(fitted("y ~ a", data), fitted("y ~ a", gaps))


@pytest.mark.parametrize("left", [1, 2])
def test_gaps_that_leave_too_little_are_blamed(left):
    data = DATA.assign(a=DATA.a.mask(DATA.index >= left), y=DATA.y.clip(lower=1.7))
    with pytest.raises(ValueError, match=rf"missing values in a \({N - left}\)"):
        fitted("y ~ a", data)


@pytest.mark.parametrize(
    ("formula", "wrong", "pattern", "meant"),
    [
        ("y - a ~ b", "y - a", r"Write (I\(.*\)) ~", DATA.y - DATA.a),
        ("y ~ b + a**2", "a**2", r"write (I\(.*\))", DATA.a**2),
        ("y ~ b + a*a", "a*a", r"write (I\(.*\))", DATA.a**2),
        ("y ~ factor(g)", "factor(g)", r"write (.*)\.", DATA.g),
        ("y ~ ifelse(a > b, a, 0)", "ifelse(a > b, a, 0)", r"write (.*)\.", None),
    ],
)
def test_terms(formula, wrong, pattern, meant):
    data = DATA.assign(meant=DATA.a * (DATA.a > DATA.b) if meant is None else meant)
    term = advice(lambda: fitted(formula, DATA), pattern)
    wanted = fitted(formula.replace(wrong, "meant"), data)
    assert_allclose(fitted(formula.replace(wrong, term), DATA), wanted)


def test_the_note_on_a_ratio():
    (note,) = OLS.from_formula("y ~ a / b", DATA).design.notes
    term = re.search(r"write (.*)\.", note)[1]
    wanted = fitted("y ~ r", DATA.assign(r=DATA.a / DATA.b))
    assert_allclose(fitted(f"y ~ {term}", DATA), wanted)


def test_a_random_intercept():
    data = DATA.assign(school=np.arange(N) // 4)
    option = advice(lambda: fitted("y ~ a + (1 | school)", data), r"(groups='\w+')")
    model = OLS.from_formula("y ~ a", data)
    found = run(f"model.fit({option})", model=model)
    assert_allclose(found.bse, model.fit(groups=data.school.to_numpy()).bse)


def test_a_mask_of_numbers():
    subset = [0, 1] * (N // 2)
    code = advice(lambda: fitted("y ~ a", DATA, subset=subset), r"pass (.*)\.")
    found = fitted("y ~ a", DATA, subset=run(code, subset=subset))
    assert_allclose(found, fitted("y ~ a", DATA[1::2]))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_the_event_whatever_the_first_row(first, dtype):
    labels = pd.Series(["case", "control"] * (N // 2), dtype=dtype)
    data = DATA.assign(
        d=labels, had=labels == "case", CNSR=(labels != "case").astype(int)
    )
    data = data.iloc[first:]
    family = advice(lambda: PCR.from_formula("d ~ a + b", data), r'family="(\w+)"')
    for formula, options, plain, right in (
        ("d ~ a + b", {"family": family}, "had ~ a + b", {}),
        (
            "y ~ a + b",
            {"family": "cox", "status": "CNSR"},
            "y ~ a + b",
            {"status": "had"},
        ),
    ):
        option = advice(
            lambda f=formula, o=options: PCR.from_formula(f, data, **o),
            r"(event=\S+) or",
        )
        found = PCR.from_formula(formula, data, **options, **run(f"dict({option})"))
        wanted = PCR.from_formula(plain, data, **options | right)
        assert_allclose(found.fit(1).params, wanted.fit(1).params)


def test_the_note_on_counts():
    data = DATA.assign(k=np.random.default_rng(1).poisson(np.exp(DATA.a - 1)))
    notes = " ".join(OLS.from_formula("k ~ g", data).fit().summary().notes)
    family = re.search(r'family="(\w+)"', notes)[1]
    res = dimred.GLM.from_formula("k ~ g", data, family=family).fit()
    assert_allclose(res.predict(), data.groupby("g").k.transform("mean"))


def test_one_class_against_the_rest():
    data = DATA.assign(d=np.resize([*"pqr"], N))
    options = {"formula": "d ~ a", "data": data, "family": "binomial"}
    event = advice(lambda: dimred.GLM.from_formula(**options), r"event='(\w)'")
    res = dimred.GLM.from_formula(**options, event=event).fit()
    assert res.predict().mean() == pytest.approx((data.d == event).mean())


def test_one_response_of_several():
    results = PCR.from_formula("y + b ~ a + g", DATA).fit(1)
    labels = np.arange(N) % 3
    code = advice(lambda: results.components.moderation(labels), r"as in (.*)\.$")
    wanted = PCR.from_formula("y ~ a + g", DATA).fit(1).components.moderation(labels)
    assert_allclose(run(code, results=results).moderation(labels).slopes, wanted.slopes)
