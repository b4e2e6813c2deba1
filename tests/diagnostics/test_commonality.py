import pickle
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from dimred import commonality, relative_importance
from dimred.numerics.search import all_subsets


def averaged_over_orders(data, blocks, base="1"):
    @cache
    def rsquared(terms):
        return smf.ols("y ~ " + " + ".join([base, *terms]), data).fit().rsquared

    gains = {block: [] for block in blocks}
    for order in permutations(blocks):
        for at, block in enumerate(order):
            before = frozenset(order[:at])
            gains[block].append(rsquared(before | {block}) - rsquared(before))
    return [np.mean(gains[block]) for block in blocks]


def test_holzinger_matches_r(shared, expected):
    entry = expected["holzinger_commonality"]
    formula = f"{entry['response']} ~ {' + '.join(entry['predictors'])}"
    data = shared("holzinger_swineford")
    parts = commonality(formula, data).table["commonality"]
    assert parts.index.tolist() == list(entry["commonality"])
    assert parts.to_dict() == pytest.approx(entry["commonality"], rel=1e-9)
    shares = relative_importance(formula, data)
    assert shares.to_dict() == pytest.approx(entry["shapley"], rel=1e-9)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("batch", [1, all_subsets.CACHE_BLOCK])
def test_importance_averages_over_orders(frame, batch, monkeypatch):
    monkeypatch.setattr(all_subsets, "CACHE_BLOCK", batch)
    data = frame.assign(total=frame.a + frame.c)
    terms = ["a", "g", "c", "total"]
    shares = relative_importance("y ~ " + " + ".join(terms), data)
    assert_allclose(shares, averaged_over_orders(data, terms), rtol=1e-9)


def test_groups_and_covariates(frame):
    groups = {"pair": ["a", "c"]}
    shares = relative_importance("y ~ .", frame, groups=groups, covariates="d")
    assert shares.index.tolist() == ["pair", "b", "g"]
    assert_allclose(shares, averaged_over_orders(frame, ["a + c", "b", "g"], "d"))


def test_totals_and_structure_coefficients(frame):
    data = frame.assign(a=-frame.a)
    found = commonality("y ~ a + g + c", data)
    full = smf.ols("y ~ a + g + c", data).fit()
    assert found.table["commonality"].sum() == pytest.approx(full.rsquared)
    unique = full.rsquared - smf.ols("y ~ a + c", data).fit().rsquared
    assert found.by_term.loc["g", "unique"] == pytest.approx(unique)
    assert found.table.loc["g", "commonality"] == pytest.approx(unique)
    involving_a = found.table["commonality"].filter(like="a").sum()
    assert involving_a == pytest.approx(data.a.corr(data.y) ** 2)
    structure = found.structure_coefficients
    assert structure["a"] == pytest.approx(data.a.corr(full.fittedvalues))
    on_factor = smf.ols("fitted ~ g", data.assign(fitted=full.fittedvalues)).fit()
    assert structure["g"] == pytest.approx(on_factor.rsquared**0.5)


def test_intervals_are_percentiles_of_refits(frame):
    formula, rng = "y ~ a + g + c", np.random.default_rng(2)
    draws = [frame.iloc[rng.integers(80, size=80)] for _ in range(20)]
    shares = [relative_importance(formula, draw) for draw in draws]
    found = relative_importance(formula, frame, n_draws=20, alpha=0.2, seed=2)
    assert_allclose(
        found[["lower", "upper"]].T, np.quantile(shares, [0.1, 0.9], axis=0)
    )
    parts = [commonality(formula, draw).table["commonality"] for draw in draws]
    found = commonality(formula, frame).conf_int(0.2, n_draws=20, seed=2)
    assert_allclose(found.T, np.quantile(parts, [0.1, 0.9], axis=0))


def test_invariant_to_origin_and_units(frame, moved):
    before = commonality("y ~ .", frame.assign(e=frame.a - frame.c)).table
    exact = moved.assign(e=moved.a - moved.c)
    assert_allclose(commonality("y ~ .", exact).table, before, atol=1e-5)


def test_constant_gets_nothing(frame):
    shares = relative_importance("y ~ .", frame.assign(k=1.5))
    assert shares["k"] == 0
    assert_allclose(shares.drop("k"), relative_importance("y ~ .", frame))


def test_pickles_and_remarks_on_suppression(frame):
    found = commonality("y ~ a + c", frame)
    assert found.table.loc["a & c", "commonality"] < 0
    assert "suppression" in str(pickle.loads(pickle.dumps(found)))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"groups": ["a"]}, TypeError, "must be a dict"),
        ({"groups": {"u": "a + b", "v": "b"}}, ValueError, "Keep it in one"),
        ({"groups": {"c": ["a", "b"]}}, ValueError, "Rename it"),
        ({"groups": {"u": []}}, ValueError, "has no terms"),
        ({"groups": {"u": ["z"]}}, ValueError, "no term 'z'"),
        ({"n_draws": 10.0}, TypeError, "whole number"),
        ({"n_draws": 10, "alpha": 95}, ValueError, "between 0 and 1"),
    ],
)
def test_bad_options(frame, options, error, message):
    with pytest.raises(error, match=message):
        relative_importance("y ~ .", frame, **options)


def test_limits(wide):
    with pytest.raises(ValueError, match="limit here is 16"):
        commonality("y ~ .", wide)
    with pytest.raises(ValueError, match="limit here is 24"):
        relative_importance("y ~ .", wide)
    with pytest.raises(ValueError, match="fit any response exactly"):
        relative_importance("y ~ .", wide.iloc[:, -13:])
    tall = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 21))).add_prefix("x")
    with pytest.raises(ValueError, match="n_draws=204"):
        relative_importance("x0 ~ .", tall, n_draws=1000)


def test_copies_of_a_row_in_one_cluster_count_once(frame):
    copies = frame.assign(row=range(len(frame))).loc[np.repeat(frame.index, 6)]
    options = {"n_draws": 300, "alpha": 0.2}
    once = relative_importance("y ~ a + c", frame, clusters=frame.index, **options)
    whole = relative_importance("y ~ a + c", copies, clusters="row", **options)
    assert_allclose(whole, once)
    naive = relative_importance("y ~ a + c", copies, **options)
    assert (naive.upper - naive.lower < 0.6 * (whole.upper - whole.lower)).all()


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_uneven_clusters_equal_a_plain_bootstrap(frame):
    data, labels = frame.head(14), np.repeat(range(7), [1, 1, 1, 2, 2, 3, 4])
    found = commonality("y ~ a + c + d + b", data, clusters=labels)
    rng, parts = np.random.default_rng(0), []
    for _ in range(30):
        drawn = pd.concat([data[labels == g] for g in rng.integers(7, size=7)])
        x = sm.add_constant(drawn[list("acdb")])
        full, less = (sm.OLS(drawn.y, own).fit() for own in (x, x.drop(columns="a")))
        parts.append(full.rsquared - less.rsquared)
    tail = stats.norm.cdf(np.sqrt(7 / 6) * stats.t.ppf(0.25, 6))
    limits = found.conf_int(0.5, n_draws=30).loc["a"]
    assert_allclose(limits, np.quantile(parts, [tail, 1 - tail]))
    with pytest.raises(ValueError, match="one label"):
        commonality("y ~ a", data, clusters=[1] * 14)
    with pytest.raises(TypeError, match="clusters="):
        commonality("y ~ a", frame, groups="g")


def test_the_clusters_column_is_no_predictor(frame):
    assert list(relative_importance("y ~ .", frame, clusters="g").index) == list("abcd")


def test_a_column_may_be_called_none(frame):
    data = frame[["y", "a", "b"]]
    renamed = commonality("y ~ .", data.rename(columns={"a": "None"}))
    assert renamed.rsquared == commonality("y ~ .", data).rsquared
