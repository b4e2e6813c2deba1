import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import dimred
from dimred import stepwise
from dimred.inference.resampling import resamples

TERMS = ["a", "b", "c", "d", "g", "c:g"]


def refitting_stepwise(data, direction, criterion):
    """Follow the same rules with a statsmodels fit for every candidate move."""

    def fit(terms):
        return smf.ols("y ~ " + " + ".join(["1", *sorted(terms)]), data).fit()

    model = set(TERMS) if direction == "backward" else set()
    steps = []
    while True:
        legal = [
            t for t in TERMS if "c:g" not in model ^ {t} or {"c", "g"} <= model ^ {t}
        ]
        leave = [t for t in legal if t in model and direction != "forward"]
        enter = [t for t in legal if t not in model and direction != "backward"]
        now, then = fit(model), {t: fit(model ^ {t}) for t in leave + enter}
        if criterion == "p":
            out = [(-now.compare_f_test(then[t])[1], t) for t in leave]
            into = [(then[t].compare_f_test(now)[1], t) for t in enter]
            moves = [m for m in out if -m[0] > 0.1] or [m for m in into if m[0] < 0.05]
        else:
            moves = [(getattr(other, criterion), t) for t, other in then.items()]
            moves = [move for move in moves if move[0] < getattr(now, criterion)]
        if not moves:
            return steps
        steps.append(min(moves)[1])
        model ^= {steps[-1]}


@pytest.mark.parametrize("criterion", ["p", "aic", "bic"])
@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_takes_the_same_steps_as_refitting(frame, direction, criterion):
    # d is a noisy copy of the signal: it enters first, and later becomes useless.
    rng = np.random.default_rng(0)
    signal = 2 * frame.a - frame.c + frame.c * (frame.g == "v") / 3
    data = frame.assign(
        y=signal + rng.normal(size=80) / 2, d=signal + rng.normal(size=80)
    )
    found = stepwise("y ~ " + " + ".join(TERMS), data, direction, criterion=criterion)
    steps = refitting_stepwise(data, direction, criterion)
    assert found.table["term"].tolist()[1:] == steps
    assert found.table["aic"].iloc[-1] == pytest.approx(
        smf.ols(found.formula, data).fit().aic
    )


def test_hald_directions_disagree(shared):
    hald = shared("hald_cement")
    forward = stepwise("y ~ .", hald, "forward")
    assert forward.terms == ("x1", "x4")
    assert stepwise("y ~ .", hald, "backward").terms == ("x1", "x2")
    assert not forward.directions_agree
    assert "'backward' chooses x1 and x2" in forward.summary().notes[0]
    lenient = stepwise("y ~ .", hald, enter=0.1).table
    assert lenient["term"].tolist()[1:] == ["x4", "x1", "x2", "x4"]
    assert lenient["action"].iloc[-1] == "remove"


def test_f_change_of_a_factor(frame):
    table = stepwise("y ~ a + g", frame, force="a", enter=0.9, remove=0.9).table
    full, reduced = (smf.ols(f, frame).fit() for f in ("y ~ a + g", "y ~ a"))
    assert table["f_change"].iloc[1] == pytest.approx(full.compare_f_test(reduced)[0])
    assert table["df_model"].tolist() == [1, 3]


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_a_later_copy_is_never_kept(frame, direction):
    found = stepwise("y ~ .", frame.assign(copy=2 * frame.c), direction)
    assert found.terms == stepwise("y ~ .", frame, direction).terms


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("criterion", ["p", "bic"])
def test_forced_terms_and_max_size(frame, direction, criterion):
    found = stepwise(
        "y ~ .", frame, direction, criterion=criterion, force="d", max_size=1
    )
    assert found.terms == ("d",)


def test_more_predictors_than_rows(wide):
    found = stepwise("y ~ .", wide, criterion="aic")
    assert {"x3", "x20"} <= set(found.terms)
    assert len(found.terms) <= 10
    assert "backward" not in found.directions
    with pytest.raises(ValueError, match="direction='forward'"):
        stepwise("y ~ .", wide, "backward")


def test_strongest_enters_first_when_pvalues_underflow():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["weak", "strong"])
    data["y"] = data.weak + 2 * data.strong + rng.normal(size=20_000)
    assert stepwise("y ~ .", data).table["term"].tolist() == ["", "strong", "weak"]


def test_exact_fit_stops(frame):
    found = stepwise("y ~ .", frame.assign(y=frame.c - frame.d))
    assert set(found.directions[["both", "backward"]]) == {("c", "d")}
    assert "choose" in str(found)


def test_invariant_to_origin_and_units(frame, moved):
    before, after = (stepwise("y ~ .", data) for data in (frame, moved))
    assert after.directions.equals(before.directions)
    assert_allclose(after.table["f_change"], before.table["f_change"], rtol=1e-5)


def test_inclusion_frequencies_repeat_the_search(frame):
    rng = np.random.default_rng(0)
    draws = [frame.iloc[rng.integers(80, size=80)] for _ in range(15)]
    chosen = [stepwise("y ~ .", draw, "backward").terms for draw in draws]
    found = stepwise("y ~ .", frame, "backward").inclusion_frequencies(15)
    for name, frequency in found.items():
        assert frequency == np.mean([name in terms for terms in chosen])


def test_resamples_may_lose_all_variation():
    data = pd.DataFrame({"y": [0, 0, 0, 0, 1], "x": [0, 0, 0, 0, 2], "z": range(5)})
    found = stepwise("y ~ .", data, criterion="bic").inclusion_frequencies(50)
    rng = np.random.default_rng(0)
    varied = [0 < np.sum(rng.integers(5, size=5) == 4) < 5 for _ in range(50)]
    assert found.to_dict() == {"x": np.mean(varied), "z": 0}


def test_pickles_and_offers_no_tests(frame):
    found = stepwise("y ~ .", frame)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert not hasattr(found, "pvalues")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ .", {"direction": "up"}, "direction must be one of"),
        ("y ~ .", {"enter": 5}, "between 0 and 1"),
        ("y ~ .", {"enter": 0.2}, "Pass remove=0.2"),
        ("y + a ~ .", {}, "one response"),
        ("y ~ 1", {}, "no predictors"),
    ],
)
def test_refusals(frame, formula, options, message):
    with pytest.raises(ValueError, match=message):
        stepwise(formula, frame, **options)


def simulated_outcomes(seed, nobs=150):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(nobs, 5)), columns=list("abcde"))
    frame["c"] += frame["a"]
    frame["g"] = generator.choice(list("uvw"), nobs)
    risk = np.exp(0.6 * frame["a"] - 0.4 * frame["b"] + 0.7 * (frame["g"] == "w"))
    outcomes = {
        "binomial": (generator.random(nobs) < risk / (1 + risk), {}),
        "poisson": (generator.poisson(risk * generator.gamma(2, 0.5, nobs)), {}),
        "cox": (
            generator.exponential(1 / risk).round(1) + 0.1,
            {"status": generator.random(nobs) < 0.7},
        ),
    }
    return frame, outcomes


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_a_likelihood_search_follows_refits_of_every_neighbour(family, criterion):
    frame, outcomes = simulated_outcomes(3)
    frame["y"], options = outcomes[family]

    def score(terms):
        formula = "y ~ " + (" + ".join(sorted(terms)) or "1")
        fit = dimred.GLM.from_formula(formula, frame, family=family, **options).fit()
        return getattr(fit, criterion)

    for direction, terms in (("both", {"e"}), ("backward", set("abcdeg"))):
        while score(best := min((terms ^ {t} for t in "abcdg"), key=score)) < score(
            terms
        ):
            terms = best
        search = dimred.stepwise(
            "y ~ .",
            frame,
            direction,
            criterion=criterion,
            force="e",
            family=family,
            **options,
        )
        assert set(search.terms) == terms
        assert search.table[criterion].iloc[-1] == pytest.approx(score(terms))
    assert search.formula in str(search.summary())


def test_a_likelihood_search_is_repeated_on_each_resample():
    frame, outcomes = simulated_outcomes(5)
    frame["y"] = outcomes["binomial"][0]
    search = dimred.stepwise("y ~ .", frame, family="binomial")
    chosen = [
        dimred.stepwise("y ~ .", frame.iloc[rows], family="binomial").terms
        for rows in resamples(dimred.OLS.from_formula("a ~ b", frame).sample, 6, 0)
    ]
    expected = {term: np.mean([term in each for each in chosen]) for term in "abcdeg"}
    assert search.inclusion_frequencies(6).to_dict() == pytest.approx(expected)


def test_steps_of_counts_are_quasi_likelihood_f_tests():
    frame, outcomes = simulated_outcomes(4)
    frame["y"] = outcomes["poisson"][0]
    steps = dimred.stepwise("y ~ .", frame, "forward", family="poisson").table
    small, large = (
        smf.glm(
            "y ~ " + " + ".join(steps["term"][1:k]), frame, family=sm.families.Poisson()
        ).fit()
        for k in (2, 3)
    )
    change = (small.deviance - large.deviance) / (small.df_resid - large.df_resid)
    dispersion = large.pearson_chi2 / large.df_resid
    assert steps["f_change"][2] == pytest.approx(change / dispersion)
