"""What a fit says of several responses together."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression

import dimred


def joint_pvalue(seed, effect, grouped):
    """Test four responses that correlate 0.9, one of which may depend on x."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 1)) + rng.normal(size=(40, 6))
    y = 3 * rng.normal(size=(40, 1)) + rng.normal(size=(40, 4))
    y[:, 2] += effect * x.mean(axis=1)
    groups = np.arange(40) // 2 if grouped else None
    return dimred.PLSR(y, x).fit(1, groups=groups).joint_pvalue


@pytest.mark.parametrize("grouped", [False, True])
def test_the_joint_test_holds_its_level_and_finds_one_related_response(grouped):
    null = np.array([joint_pvalue(seed, 0, grouped) for seed in range(150)])
    assert np.mean(null < 0.05) < 0.1
    assert 0.38 < np.mean(null < 0.5) < 0.62
    assert np.mean([joint_pvalue(seed, 3, grouped) < 0.05 for seed in range(20)]) > 0.7


@pytest.mark.parametrize("grouped", [False, True])
def test_the_responses_share_their_draws(grouped):
    df = dimred.datasets.load_kbit(40)
    df["twin"] = df["kbit"] + np.random.default_rng(0).normal(0, 3, 40)
    groups = np.arange(40) // 2 if grouped else None
    res = dimred.PLSR.from_formula("kbit + twin ~ .", df).fit(1, groups=groups)
    first, second = (res[name].permutation_test.null for name in res)
    assert first.corrwith(second).min() > 0.8


def test_the_joint_vip_equals_its_formula():
    df = dimred.datasets.load_kbit(60)
    z = (df - df.mean()) / df.std()
    y, x = z[["kbit", "Samp1"]], z.drop(columns=["kbit", "Samp1"])
    pls = PLSRegression(3, tol=1e-20, max_iter=5000).fit(x, y)
    explained = (pls.y_loadings_**2).sum(axis=0) * (pls.x_scores_**2).sum(axis=0)
    vip = np.sqrt(x.shape[1] * pls.x_weights_**2 @ explained / explained.sum())
    res = dimred.PLSR.from_formula("kbit + Samp1 ~ .", df).fit(3)
    pd.testing.assert_series_equal(res.joint_vip, pd.Series(vip, x.columns))
    with pytest.raises(AttributeError, match="Only PLSR"):
        dimred.PCR(y, x).fit(2).plot_vip()
