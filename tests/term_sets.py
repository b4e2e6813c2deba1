"""Simulated blocks of predictors, and checks of the sets found in them."""

import numpy as np
import pandas as pd


def triples(n, p, seed=0, correlation=0.9, effect=1.5):
    """Simulate blocks of three, with effects on x0 and x3."""
    rng = np.random.default_rng(seed)
    x = np.sqrt(correlation) * np.repeat(rng.normal(size=(n, p // 3)), 3, axis=1)
    x += np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    y = effect * (x[:, 0] - x[:, 3]) + rng.normal(size=n)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def sets(tree):
    return {frozenset(terms) for terms in tree.findings["terms"]}


def assert_pinned(tree, *causes, largest=3):
    assert len(tree.findings) == len(causes)
    for cause in causes:
        assert any(cause in terms and len(terms) <= largest for terms in sets(tree))
