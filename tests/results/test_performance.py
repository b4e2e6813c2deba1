"""Held-out measures of pairs, and performance()."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import dimred
from dimred import GLM, PCR, PLSR, SPCR, Ridge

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
