"""Held-out measures of pairs, and performance()."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import dimred
from dimred import GLM, PCR, PLSR, SPCR, Ridge
from dimred.numerics.outcomes.measures import Pairs

MARKERS = "a + b + c + d"
RESPONSES = {"binomial": "y", "cox": "Surv(t, e)", "gaussian": "z", "poisson": "k"}


def simulated(n, seed=3):
    rng = np.random.default_rng(seed)
    f, age = rng.normal(size=(2, n))
    eta = f + 0.5 * age
    df = pd.DataFrame(f[:, None] + 0.6 * rng.normal(size=(n, 4)), columns=list("abcd"))
    return df.assign(
        age=age,
        male=rng.integers(2, size=n),
        y=1 * (rng.random(n) < special.expit(eta)),
        t=rng.exponential(size=n) / np.exp(eta),
        e=1 * (rng.random(n) < 0.8),
        z=eta + rng.normal(size=n),
        k=rng.poisson(np.exp(eta / 2)),
        w=rng.uniform(0.5, 2, n),
        site=np.arange(n) % 2,
    )


def fit(kind, family, df, *count, seed=0, **options):
    formula = f"{RESPONSES[family]} ~ {MARKERS}"
    if kind is not dimred.OLS:
        options["family"] = family
    return kind.from_formula(formula, df, **options).fit(*count, seed=seed)


@pytest.mark.parametrize(
    ("kind", "family", "count", "options"),
    [
        (GLM, "binomial", (), {"weights": "w"}),
        (PCR, "binomial", (2,), {"covariates": "age"}),
        (GLM, "cox", (), {"strata": "site"}),
    ],
)
def test_each_pair_is_scored_by_a_refit_that_saw_neither(kind, family, count, options):
    df = simulated(250)
    res = fit(kind, family, df, *count, **options)
    block, agreeing, total = res.inference.risks.blocks.labels, 0.0, 0.0
    w, y, t, e, site = df[["w", "y", "t", "e", "site"]].to_numpy().T
    pairs = np.outer(y, 1 - y) * (np.outer(w, w) if "weights" in options else 1)
    if family == "cox":
        pairs = e[:, None] * (t[:, None] < t) * (site[:, None] == site)
    for a, b in combinations_with_replacement(range(block.max() + 1), 2):
        rest = df[(block != a) & (block != b)]
        risk = fit(kind, family, rest, *count, **options).predict(df).to_numpy()
        between = np.outer(block == a, block == b)
        own = pairs * (between | between.T)
        agreeing += own[risk[:, None] > risk].sum()
        total += own.sum()
    assert_allclose(
        getattr(res, next(iter(res.model.family.held_out))), agreeing / total, atol=1e-4
    )


@pytest.mark.parametrize("kind", [GLM, PCR, PLSR, SPCR, Ridge])
def test_the_auc_is_steady_over_seeds_and_labels(kind):
    df = simulated(60)
    aucs = [fit(kind, "binomial", df, seed=seed).auc_cv for seed in range(8)]
    assert 0 < np.std(aucs, ddof=1) < 0.015
    assert_allclose(fit(kind, "binomial", df.assign(y=1 - df.y)).auc_cv, aucs[0])


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("kind", [GLM, PCR, PLSR, Ridge])
@pytest.mark.parametrize("cases", [2, 5])
def test_ten_animals_have_a_measure(kind, family, cases):
    rng, df = np.random.default_rng(0), simulated(10).sort_values("z")
    df["y"] = df["e"] = 1 * (np.arange(10) >= 10 - cases)
    df = df.loc[df.index.repeat(4)].rename_axis("animal").reset_index()
    df[list("abcd")] += 0.2 * rng.normal(size=(40, 4))
    res = fit(kind, family, df, groups="animal")
    assert 0 <= getattr(res, next(iter(res.model.family.held_out))) <= 1


@pytest.mark.parametrize("family", list(RESPONSES))
@pytest.mark.parametrize("kind", [GLM, PCR, PLSR, SPCR, Ridge])
def test_the_frame_holds_the_fits_own_measures(kind, family):
    options = {"weights": "w", "groups": np.arange(80) // 2}
    options |= {} if kind is GLM else {"covariates": "age + male"}
    kind = dimred.OLS if (kind, family) == (GLM, "gaussian") else kind
    res = fit(kind, family, simulated(80), **options)
    frame, new = res.performance(), res.validate(simulated(90, 1))
    assert_allclose(frame["value"], [getattr(res, f"{n}_cv") for n in frame.index])
    other = new.performance(groups=np.arange(90))
    assert other.axes[0].equals(frame.index) and other.axes[1].equals(frame.columns)
    assert_allclose(other["value"].iloc[0], getattr(new, frame.index[0]))
    assert ("gain" in frame) == ("covariates" in options)
    for found in (frame, other):
        assert found.eval("ci_lower < value < ci_upper").all()
    assert (res.performance(0.2).ci_lower > frame.ci_lower).all()


@pytest.mark.parametrize("family", list(RESPONSES))
def test_covariates_only_is_their_own_model(family):
    df, new = simulated(150), simulated(100, 1)
    options = {"weights": "w"} | ({"exposure": "w"} if family == "poisson" else {})
    res = fit(PLSR, family, df, covariates="age + male", **options)
    formula, cv = f"{RESPONSES[family]} ~ age + male", {}
    if family == "gaussian":
        alone = dimred.OLS.from_formula(formula, df, **options).fit()
    else:
        cv = {"cv": res.inference.risks.blocks.labels}
        alone = GLM.from_formula(formula, df, family=family, **options).fit(**cv)
    # Beside components, logistic fits have Firth's penalty and Cox's a weak prior.
    close = {"atol": 0.01 if cv else 1e-9}
    frame = res.performance()
    assert_allclose(
        frame["covariates_only"][:3], alone.performance().value[:3], **close
    )
    assert_allclose(abs(frame["gain"]), abs(frame.value - frame["covariates_only"]))
    assert (frame["gain"] > 0).all()
    found = res.validate(new).performance()["covariates_only"]
    assert_allclose(found, alone.validate(new).performance()["value"])


def test_a_large_validation_has_delongs_intervals():
    res = fit(PCR, "binomial", simulated(100), covariates="age")
    checked = res.validate(simulated(2000, 1))
    table, found = checked.table, checked.performance().loc["auc"]
    risks = table[["predicted", "covariates_only"]].to_numpy().T
    wins = risks[:, table.measured == 1, None] > risks[:, None, table.measured == 0]
    covariance = sum(np.cov(m) / m.shape[1] for m in (wins.mean(1), wins.mean(2)))
    errors = np.sqrt([covariance[0, 0], [1, -1] @ covariance @ [1, -1]])
    widths = found.ci_upper - found.ci_lower, found.gain_upper - found.gain_lower
    assert_allclose(widths, 2 * 1.96 * errors, rtol=0.005)


@pytest.mark.parametrize("family", list(RESPONSES))
def test_copies_of_rows_in_one_group_add_no_precision(family):
    df, new = (simulated(80, seed).assign(id=np.arange(80)) for seed in (1, 2))
    res = fit(PCR, family, df, 1, groups="id", covariates="age")
    copied = res.validate(pd.concat([new] * 3))
    assert_allclose(copied.performance(), res.validate(new).performance())
    with pytest.raises(ValueError, match="every new row's group"):
        res.validate(new.drop(columns="id")).performance()
    with pytest.raises(ValueError, match="each of the 240 new rows"):
        copied.performance(groups="id")


@pytest.mark.parametrize("family", list(RESPONSES))
@pytest.mark.parametrize("built_with", [None, "site"])
def test_validation_finds_the_groups_that_were_named_in_fit(family, built_with):
    df, new = (simulated(80, seed).assign(id=np.arange(80) // 2) for seed in (1, 2))
    formula = f"{RESPONSES[family]} ~ {MARKERS}"
    model = PCR.from_formula(formula, df, family=family, groups=built_with)
    checked = model.fit(1, groups="id").validate(new)
    assert_allclose(checked.performance(), checked.performance(groups=new["id"]))
    with pytest.raises(ValueError, match="every new row's group"):
        model.fit(1, groups=np.arange(80) // 4).validate(new).performance()


def test_influences_are_derivatives_by_the_weights():
    df = simulated(40)
    t, e, w, risk = df[["t", "e", "w", "a"]].to_numpy().T
    pairs = Pairs(t.round(1) + 1, e, np.minimum(t, 0.5) * 2 - 0.05, df.site.to_numpy())
    found, step = pairs.measure(risk.round(), w), 1e-6
    moved = [pairs.measure(risk.round(), w * (1 + step * u)).value for u in np.eye(40)]
    assert_allclose(found.influence, (np.array(moved) - found.value) / step, atol=1e-7)


def test_perfect_ranking_is_still_uncertain():
    df = simulated(30).assign(y=lambda d: d.a > 0)
    df[list("abcd")] += 9 * df[["y"]].to_numpy()
    value, lower, upper = fit(PCR, "binomial", df, 1).performance().loc["auc"]
    assert value == 1 and 0.7 < lower < 0.95
    assert upper == pytest.approx(1)


def test_pooled_fits_and_several_responses_have_it():
    df = simulated(80)
    df.loc[:9, "a"] = np.nan
    res = fit(PCR, "binomial", df, 1, covariates="age", missing="impute", m=3)
    assert res.performance().loc["auc", "value"] == pytest.approx(res.auc_cv)
    assert res.validate(simulated(50, 1)).performance().shape == (4, 7)
    both = PLSR.from_formula(f"z + t ~ {MARKERS}", df).fit(1)
    assert both.performance().loc["t"].equals(both["t"].performance())
    assert both.validate(df).performance().shape == (4, 3)


def test_the_gain_is_in_the_findings_and_the_paragraph():
    df = simulated(200)
    res = fit(PCR, "binomial", df, 1, covariates="age")
    gain = f"{res.performance().loc['auc', 'gain']:.2f}"
    assert f"the predictors add {gain} (95% CI" in res.summary().findings[1]
    assert f"gain was {gain[1:]}, 95% CI [" in str(res.paragraph())
    df[list("abcd")] = df[list("abcd")].to_numpy()[::-1]
    useless = fit(PCR, "binomial", df, 1, covariates="age")
    assert "no clear gain" in useless.summary().findings[1]
