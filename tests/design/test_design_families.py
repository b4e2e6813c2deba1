"""The event, the row variables, R's syntax, and the outcome among the predictors."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from dimred.design import array_design, formula_design

RNG = np.random.default_rng(0)
N = 80
DATA = pd.DataFrame(RNG.normal(size=(N, 2)), columns=["a", "b"])
DATA["t"] = RNG.exponential(size=N) + 1
HAD = RNG.random(N) < 0.6
MORE = DATA.assign(
    died=HAD * 1,
    start=RNG.random(N),
    centre=RNG.choice(list("pqr"), N),
    sex=RNG.integers(0, 2, N),
    k=RNG.poisson(1.5, N),
)


def labelled(event, other):
    return pd.Series([event if had else other for had in HAD])


def times(formula, data=MORE, **options):
    return formula_design(formula, data, response="times", **options)


@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize(
    "labels",
    [
        "case/control",
        "AD/CN",
        "Tumor/normal",
        "Yes/no",
        "Y/n",
        "dead/survived",
        "died/discharged",
        "disease/healthy",
        "affected/unaffected",
        "abnormal/normal",
        "Responder/non-responder",
        "default/no default",
        "nonsurvivor/survivor",
        "mutant/wild type",
        "ER+/ER-",
        "ja/nein",
    ],
)
def test_a_response_whose_default_is_the_non_event_asks(labels, dtype):
    event, other = labels.split("/")
    data = DATA.assign(y=labelled(event, other).astype(dtype or object))
    with pytest.raises(ValueError, match="Cannot tell") as error:
        formula_design("y ~ .", data, response="binary")
    assert f"it: event={event!r} or" in str(error.value)
    design = array_design(data.y, DATA, response="binary", event=event)
    assert design.classes == (other, event)
    assert_array_equal(design.y[:, 0], HAD)
    assert_array_equal(design.observed(data)[0][:, 0], HAD)


@pytest.mark.parametrize(
    "labels",
    ["Impaired/Control", "tumor/normal", "B/A", "success/failure", "pos/neg", "M/F"],
)
def test_other_labels_keep_their_order(labels):
    data = DATA.assign(survived=labelled(*labels.split("/")))
    design = formula_design("survived ~ .", data, response="binary")
    assert_array_equal(design.y[:, 0], HAD)


@pytest.mark.parametrize(
    ("name", "event", "other"),
    [
        ("CNSR", 0, 1),
        ("PFSCNSR", 0.0, 1.0),
        ("censor", 0, 1),
        ("isAlive", False, True),
        ("event_free", 0, 1),
        ("not_dead", 0, 1),
        ("survived", "no", "yes"),
        ("died_1yes_2no", 1, 2),
    ],
)
def test_a_status_whose_name_denies_the_event_asks(name, event, other):
    data = DATA.assign(**{name: labelled(event, other)})
    calls = [
        lambda **event: times("t ~ .", data, status=name, **event),
        lambda **event: times("t ~ .", data, status=data[name].to_numpy(), **event),
        lambda **event: times(f"Surv(t, {name}) ~ .", data, **event),
        lambda **event: array_design(
            data.t, data[["a", "b"]], response="times", status=data[name], **event
        ),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=f"{name}.*event="):
            call()
        design = call(event=event)
        assert design.names == ["a", "b"]
        assert_array_equal(design.status, HAD)
    assert_array_equal(calls[1](event=event).observed(data)[1], HAD)
    assert_array_equal(times("t ~ .", data, status=data[name] == event).status, HAD)


@pytest.mark.parametrize("name", ["uncensored", "not_censored", "OS", "census_death"])
def test_a_status_whose_name_agrees_is_read(name):
    design = times("t ~ .", DATA.assign(**{name: HAD}), status=name)
    assert_array_equal(design.status, HAD)


def test_one_value_of_several_is_the_event():
    design = times("t ~ a", status="k", event=2)
    assert_array_equal(design.status, MORE.k == 2)
    assert_array_equal(design.observed(MORE)[1], design.status)
    design = formula_design("centre ~ a", MORE, response="binary", event="q")
    assert design.classes == ("not q", "q")
    assert_array_equal(design.observed(MORE)[0][:, 0], MORE.centre == "q")


def test_classes_are_numbered_in_their_order():
    data = MORE.assign(centre=pd.Categorical(MORE.centre, list("rzpq")))
    design = formula_design("centre ~ a", data, response="classes")
    assert (design.classes, design.event) == (("r", "p", "q"), None)
    assert_array_equal(
        np.array(design.classes)[design.y[:, 0].astype(int)], MORE.centre
    )


def test_rs_special_terms_are_the_options():
    data = MORE.drop(columns="k").assign(centre=MORE.centre.mask(MORE.index == 3))
    options = {"status": "died", "entry": "start", "strata": ["centre", "sex"]}
    for design in (
        times("t ~ .", data, **options),
        times("Surv(start, t, died) ~ . + strata(centre, sex)", data),
        times(
            "Surv(start, t, event=died == 1) ~ strata(centre) + .",
            data,
            covariates="strata(sex)",
        ),
    ):
        design, kept = pickle.loads(pickle.dumps(design)), data.dropna()
        assert (design.names, design.covariate_names) == (["a", "b"], [])
        assert_array_equal(design.status, kept.died)
        assert_array_equal(design.entry, kept.start)
        assert_array_equal(design.strata, kept.groupby(["centre", "sex"]).ngroup())
        assert_array_equal(design.new_strata(data), np.insert(design.strata, 3, -1))
        assert_array_equal(design.new_entry(kept), kept.start)
        assert_array_equal(design.observed(kept)[1], kept.died)


@pytest.mark.parametrize(
    ("formula", "exposure"),
    [
        ("k ~ .", "t"),
        ("k ~ .", MORE.t.to_numpy()),
        ("k ~ . + offset(log(t))", None),
        ("k ~ offset(np.log(t / 2)) + . + offset(0 * t + np.log(2))", None),
    ],
)
def test_exposure(formula, exposure):
    data = MORE[["k", "a", "t"]]
    design = formula_design(formula, data, response="counts", exposure=exposure)
    assert design.names == ["a"]
    assert_allclose(design.offset, np.log(data.t))
    assert_allclose(design.new_offset(data.tail(3)), design.offset[-3:])
    assert design.new_offset({"a": [1, 2]}, 1).tolist() == [0, 0]
    with pytest.raises(ValueError, match="lack 't'"):
        design.new_offset({"a": 1})


def test_cluster_gives_the_groups():
    data = MORE[["t", "a", "centre"]]
    design = formula_design("t ~ . + cluster(centre)", data, groups=None)
    assert design.names == ["a"]
    assert_array_equal(design.row_values(design.groups, "groups"), data.centre)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("t ~ a + (1 | sex)", {}, "groups='sex'"),
        ("t ~ a + (1 + a || centre)", {}, "groups='centre'"),
        ("t ~ log(t) | C(sex)", {}, "no random effects"),
        ("t ~ a + Error(sex)", {}, "groups="),
        ("t ~ a + cluster(sex)", {}, "groups='sex'"),
        ("t ~ factor(sex)", {}, r"C\(sex\)"),
        ("t ~ as.factor(sex)", {}, r"C\("),
        ("t ~ a %in% sex", {}, "a / b"),
        ("t ~ (a + b)^2", {}, r"\*\*"),
        ("cbind(t, a) ~ b", {}, r"'\+'"),
        ("Surv(t, died) ~ a", {}, "family='cox'"),
        ("t ~ a + strata(sex)", {}, "family='cox'"),
        ("t ~ a + offset(b)", {}, r"I\(y - x\)"),
        ("t ~ a", {"event": 1}, "event= goes with"),
        ("t ~ a", {"response": "times"}, "needs status="),
        ("Surv(t, died) ~ a:strata(sex)", {"response": "times"}, "on its own"),
        ("Surv(t, died, type='left') ~ a", {"response": "times"}, "on the right"),
        ("Surv(t, start, died) ~ a", {"response": "times"}, "must come before"),
        ("Surv(t, died) ~ a", {"response": "times", "status": "sex"}, "twice"),
        ("Surv(t, died) ~ sex + strata(sex)", {"response": "times"}, "Keep one"),
        ("sex ~ a", {"response": "binary", "event": "1"}, "not a value"),
        ("t ~ a", {"response": "counts"}, "whole numbers"),
        ("I(k - 1) ~ a", {"response": "counts"}, "negative"),
        ("k ~ a", {"response": "counts", "exposure": "sex"}, "is 0 at"),
        ("t ~ a", {"response": "classes"}, "80 values"),
        ("centre ~ a", {}, 'family="multinomial"'),
    ],
)
def test_refusals_give_our_spelling(formula, options, message):
    with pytest.raises(ValueError, match=message):
        formula_design(formula, MORE, **options)


def test_common_functions_need_no_prefix():
    sqrt = math.sqrt  # noqa: F841
    data = MORE.assign(exp=MORE.a)
    design = formula_design("log(t) ~ exp(exp) + sqrt(k) + log(t, 2):exp", data)
    wanted = np.column_stack([np.exp(data.a), data.k**0.5, np.log2(data.t) * data.a])
    assert_allclose(pickle.loads(pickle.dumps(design)).encode(data)[0], wanted)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([1e-12, 1, 1e12]))
def test_times_parted_by_rounding_are_tied(seed, unit):
    rng = np.random.default_rng(seed)
    steps, age = rng.geometric(0.6, N) / 10, rng.uniform(20, 90, N).round(1)
    design = times("t ~ a", DATA.assign(t=((age + steps) - age) * unit), status=HAD)
    assert len(np.unique(design.y)) == len(np.unique(steps))
    assert_allclose(design.y[:, 0], steps * unit)


def test_distinct_times_stay_so_after_a_shift():
    design = times("t ~ a", DATA.assign(t=DATA.t + 1e9), status=HAD)
    assert len(np.unique(design.y)) == N


@pytest.mark.parametrize(
    ("source", "made", "response"),
    [
        (MORE.centre, MORE.centre == "q", "binary"),
        (MORE.centre, MORE.centre.map({"p": 1, "q": 5, "r": 2}), "numbers"),
        (MORE.k, MORE.k == 1, "binary"),
        (MORE.start, MORE.start > 0.4, "binary"),
        (MORE.start, pd.qcut(MORE.start, 3, labels=list("xyz")), "classes"),
        (MORE.start, np.log(MORE.start).round(2), "numbers"),
        (MORE.start, -MORE.start.rank(), "numbers"),
        (MORE.k, MORE.k**2, "counts"),
    ],
)
def test_the_source_of_the_response_is_refused_unless_written(source, made, response):
    data = DATA.assign(source=source, y=made)
    with pytest.raises(ValueError, match=r"`\. - source`"):
        formula_design("y ~ .", data, response=response)
    assert formula_design("y ~ . + source", data, response=response).x.shape[1] > 3


def test_the_sources_of_the_status_and_the_time_are_refused():
    data = DATA.assign(code=MORE.k.clip(0, 2), died=MORE.k == 1, days=DATA.t * 365)
    with pytest.raises(ValueError, match="- code`"):
        times("t ~ .", data, status="died")
    design = times(
        "t ~ . - code", data.assign(days=data.days.mask(data.index == 0)), status="died"
    )
    assert (design.names, design.nobs) == (["a", "b"], N)
    assert "copy of the response is among the predictors: days" in design.notes[0]
    with pytest.raises(ValueError, match="'x3'"):
        array_design(DATA.t, np.c_[DATA.a, DATA.b, HAD], response="times", status=HAD)


def test_a_column_filled_in_only_for_events_is_named():
    data = DATA.assign(died=HAD, cause=MORE.centre.where(HAD))
    with pytest.raises(ValueError, match=r"Every censored row.*in cause"):
        times("t ~ .", data, status="died")


def test_classes_that_lie_apart_and_chance_are_no_leak():
    formula_design("y ~ .", DATA.assign(y=HAD, c=DATA.a + 12 * HAD), response="binary")
    trend = DATA.assign(year=np.arange(N) + 1900, y=DATA.t.cumsum())
    assert "year" in formula_design("y ~ .", trend).names
    with pytest.raises(ValueError, match="function of 'year'"):
        formula_design("y ~ .", trend.assign(y=np.log(trend.year)))
    for seed in range(20):
        rng = np.random.default_rng(seed)
        genotypes = pd.DataFrame(rng.integers(0, 2, (12, 4000))).assign(y=[0, 1] * 6)
        assert len(formula_design("y ~ .", genotypes, response="binary").names) == 4000


def test_levels_without_events_are_named():
    rare = ~HAD & (MORE.index < 30)
    data = MORE.assign(carrier=rare * 1, centre=MORE.centre.mask(rare, "o"))
    for design in (
        times("Surv(t, died) ~ a + centre", data, covariates="carrier"),
        formula_design("died ~ carrier + centre", data, response="binary"),
        formula_design("died ~ carrier + centre", data, response="counts"),
    ):
        assert sorted(design.levels_without_events) == ["carrier is 1", "centre is o"]
        assert "carrier is 1" in design.notes[0]
    assert not times("Surv(t, died) ~ .").notes


def test_counts_in_least_squares_get_a_note_and_ratings_do_not():
    assert 'family="poisson"' in formula_design("k ~ a", MORE).notes[0]
    ratings = DATA.assign(y=np.random.default_rng(1).integers(1, 6, N))
    assert not formula_design("y ~ a", ratings).notes


@pytest.mark.parametrize(
    ("frequencies", "is_noted"),
    [
        ([9, 14, 18, 17, 13, 10, 7, 5, 3, 2, 2], False),
        ([4, 9, 15, 19, 17, 13, 10, 7, 4, 2], False),
        ([0, 50, 20, 10, 8, 6, 4, 2], False),
        ([22, 33, 25, 13, 5, 2], True),
        ([9, 14, 18, 17, 13, 10, 7, 5, 3, 1, 1, 1, 1], True),
    ],
    ids=["0 to 10", "nobody gave 10", "1 to 7", "few events", "past 10"],
)
def test_a_skewed_rating_is_not_taken_for_counts(frequencies, is_noted):
    y = np.repeat(np.arange(len(frequencies)), frequencies)
    data = {"y": y, "a": np.sin(np.arange(len(y)))}
    assert ("poisson" in str(formula_design("y ~ a", data).notes)) == is_noted


def test_arrow_categories_keep_a_declared_order():
    arrow = pytest.importorskip("pyarrow")
    data = DATA.assign(y=pd.Categorical.from_codes(np.arange(N) % 2, ["zero", "one"]))
    table = arrow.Table.from_pandas(data)
    for form in (
        table,
        table.replace_schema_metadata(),
        table.to_pandas(types_mapper=pd.ArrowDtype),
    ):
        assert formula_design("y ~ a", form, response="binary").event == "one"
        assert formula_design("a ~ y", form).names == ["y[T.one]"]


@pytest.mark.parametrize("response", ["binary", "classes", "counts"])
@pytest.mark.parametrize("left", ["u + v", "u:v"])
def test_only_numbers_may_be_several_responses(left, response):
    data = {"u": [0, 1, 1, 0] * 5, "v": [0, 1] * 10, "a": np.sin(np.arange(20))}
    with pytest.raises(ValueError, match="one response, in one column, not 'u"):
        formula_design(f"{left} ~ a", data, response=response)
