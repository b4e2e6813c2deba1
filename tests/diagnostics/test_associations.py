"""``associations``, against statsmodels and slow refits."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

import dimred
from dimred import associations

ALL = "y ~ a + b + c + f"


def simulated(n=60, seed=0):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.normal(size=(n, 4)), columns=[*"abcz"])
    df["b"] += df["a"] + df["z"]
    df["f"] = rng.permutation(np.resize([*"uuvvw"], n))
    noise = rng.normal(size=n) * np.sqrt(0.3 + df["c"] ** 2)
    df["y"] = 0.7 * df["a"] + df["z"] + (df["f"] == "v") + noise
    return df.assign(w=rng.uniform(0.2, 2, n), g=rng.integers(max(n // 4, 2), size=n))


def hc2_pvalue(df, response, term, weights):
    """statsmodels' HC2 t, on the degrees of freedom that the manual defines."""
    root = np.sqrt(weights)
    scaled = df[[response, term, "z"]].mul(root, axis=0).assign(one=root)
    fit = smf.ols(f"{response} ~ 0 + one + z + {term}", scaled).fit(cov_type="HC2")
    own = smf.ols(f"{term} ~ 0 + one + z", scaled).fit().resid ** 2
    own /= own.sum()
    df_denom = own @ (1 - fit.get_influence().hat_matrix_diag) / (own @ own)
    return 2 * stats.t.sf(abs(fit.tvalues[term]), df_denom)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [9, 60])
def test_pvalue_is_the_largest_of_three_regressions(n, weighted):
    df = simulated(n)
    w = df["w"] if weighted else np.ones(n)
    found = associations(
        "y ~ a + b + c", df, covariates="z", weights="w" if weighted else None
    )
    for term, row in found.table.iterrows():
        fit = smf.wls(f"y ~ z + {term}", df, weights=w).fit()
        both = hc2_pvalue(df, "y", term, w), hc2_pvalue(df, term, "y", w)
        t = fit.tvalues[term]
        assert row["pvalue"] == pytest.approx(max(fit.pvalues[term], *both))
        assert row["correlation"] == pytest.approx(t / np.sqrt(t**2 + fit.df_resid))
        expected = np.sign(t) * stats.t.isf(row["pvalue"] / 2, fit.df_resid)
        assert row["t"] == pytest.approx(expected)


def test_adjustments():
    table = associations(ALL, simulated(), covariates="z").table
    assert list(table.index) == [*"abcf"]
    assert np.allclose(table["fdr"], multipletests(table["pvalue"], method="fdr_bh")[1])
    holm = multipletests(table["pvalue"], method="holm")[1]
    assert ((table["pvalue"] <= table["fwer"]) & (table["fwer"] <= holm + 1e-15)).all()
    assert table.sort_values("pvalue")["fwer"].is_monotonic_increasing


def test_fwer_counts_the_independent_tests():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 10))
    df = pd.DataFrame(x).add_prefix("x").assign(y=0.12 * x[:, 0] + rng.normal(size=300))
    alone = associations("y ~ .", df).table.sort_values("pvalue").iloc[0]
    assert 0.05 < alone["fwer"] < 0.8
    assert alone["fwer"] == pytest.approx(1 - (1 - alone["pvalue"]) ** 10, abs=0.04)
    copies = df.join(df.drop(columns="y").add_suffix("_again") * 3)
    twice = associations("y ~ .", copies).table
    assert twice["fwer"].min() == pytest.approx(alone["fwer"], abs=0.04)


def test_a_factor_is_tested_whole_in_any_coding():
    df = simulated()
    row = associations(ALL, df, covariates="z").table.loc["f"]
    null, full = (smf.ols(f"y ~ {right}", df).fit() for right in ("z", "z + f"))
    assert row["correlation"] ** 2 == pytest.approx(1 - full.ssr / null.ssr)
    assert row["pvalue"] >= full.compare_f_test(null)[1] * (1 - 1e-9)
    for coded in ("C(f, Sum)", "C(f, Treatment('w'))"):
        other = associations(f"y ~ a + b + c + {coded}", df, covariates="z").table
        assert np.allclose(other.iloc[-1], row)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([1e-12, -3.0, 1e12]), st.booleans())
def test_units_and_row_order_change_no_test(seed, scale, grouped):
    df = simulated(40, seed)
    options = {"covariates": "z", "groups": "g" if grouped else None}
    table = associations(ALL, df, **options).table
    moved = df.assign(a=df["a"] * scale, b=df["b"] + 1e6).sample(frac=1, random_state=0)
    other = associations(ALL, moved, **options).table
    assert np.allclose(other.abs(), table.abs(), rtol=1e-6)


def test_replicates_count_as_one_row():
    df = simulated(30).assign(g=range(30))
    once = associations("y ~ a + b + c", df).table
    repeated = df.loc[df.index.repeat(12)]
    found = associations("y ~ a + b + c", repeated, groups="g")
    assert np.allclose(found.table["pvalue"], once["pvalue"], rtol=0.2, atol=1e-3)
    assert found.df_resid == 29


def test_differences_between_groups_do_not_hide_an_effect_within_them():
    rng = np.random.default_rng(2)
    g, dose = np.divmod(np.arange(40), 2)
    y = 30 * rng.normal(size=20)[g] + dose + rng.normal(size=40)
    df = pd.DataFrame({"y": y, "dose": dose, "g": g})
    table = associations("y ~ .", df, groups="g").table
    assert list(table.index) == ["dose"]
    assert table["pvalue"].item() == pytest.approx(stats.ttest_rel(y[::2], y[1::2])[1])


def test_long_data_agree_with_the_sandwich():
    df = simulated(20_000).assign(y=lambda d: d["y"] + 0.03 * d["c"])
    t = smf.ols("y ~ z + c", df).fit(cov_type="HC2").tvalues["c"]
    found = associations("y ~ a + c", df, covariates="z").table
    assert found.loc["c", "t"] == pytest.approx(t, rel=0.08)


def test_an_empty_cell_is_no_finding():
    df = pd.DataFrame({"y": np.arange(400) < 20, "x": np.arange(400) >= 385}) * 1.0
    assert associations("y ~ x", df).table["pvalue"].item() > 0.3


def test_level_under_unequal_variances():
    rng, rejected, classical = np.random.default_rng(3), [], []
    for _ in range(150):
        factor = rng.normal(size=(50, 1))
        x = pd.DataFrame(factor + 0.5 * rng.normal(size=(50, 8))).add_prefix("x")
        y = factor[:, 0] * rng.normal(size=50)
        table = associations("y ~ .", x.assign(y=y)).table
        rejected.append(table["fwer"].min() < 0.05)
        classical.append(stats.pearsonr(x["x0"], y)[1] < 0.05)
    assert np.mean(rejected) < 0.1 < 0.15 < np.mean(classical)


def test_results_bring_their_rows_covariates_groups_and_weights():
    df = simulated()
    df.loc[3, "a"] = np.nan
    table = associations(ALL, df, covariates="z", groups="g", weights="w").table
    model = dimred.PLSR.from_formula(ALL, df, covariates="z", weights="w")
    pd.testing.assert_frame_equal(associations(model.fit(1, groups="g")).table, table)
    table = associations(ALL, df).table
    for res in (dimred.GramSchmidt.from_formula(ALL, df).fit(), smf.ols(ALL, df).fit()):
        assert np.allclose(associations(res).table.loc[table.index, "t"], table["t"])
    df = df.dropna()
    res = smf.wls(ALL, df, weights=df["w"]).fit("pinv", "cluster", {"groups": df["g"]})
    table = associations(ALL, df, groups="g", weights="w").table
    assert np.allclose(associations(res).table.loc[table.index, "t"], table["t"])


def test_awkward_terms_are_noted():
    df = simulated().assign(k=1.0, same=lambda d: 2 * d["z"], copy=lambda d: -d["y"])
    df["lone"] = np.arange(60) == np.argmax(df["y"])
    found = associations("y ~ a + k + same + copy + lone", df, covariates="z")
    assert found.table.loc[["k", "same"]].isna().all(axis=None)
    assert found.table.loc["lone", "pvalue"] > 0.5
    text = " ".join(found.summary().notes)
    assert "not tested: k and same" in text
    assert "a copy of copy" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda df: associations("y ~ a"), "needs its data"),
        (lambda df: associations(df), "takes a formula"),
        (lambda df: associations("y + z ~ a", df), "one response"),
        (lambda df: associations("y ~ a", df.head(2)), "too few"),
        (lambda df: associations("y ~ a", df.assign(a=1)), "varies|constant"),
        (lambda df: associations("y ~ a", df, groups=[1] * 60), "one label"),
        (lambda df: associations("y ~ a", df, seed=-1), "seed"),
        (lambda df: associations(dimred.OLS.from_formula(ALL, df)), "not fitted"),
        (lambda df: associations(smf.glm(ALL, df).fit()), "not GLM"),
        (lambda df: associations(smf.ols(ALL, df).fit(), covariates="z"), "formula"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(simulated())


def test_summary_plot_and_pickle():
    found = associations(ALL, simulated().rename(columns={"w": "$w<b>"}))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert len(found.summary(top=2).frames[1]) == 2
    ax = found.plot().axes[0]
    ranked = found.table["correlation"].sort_values(ascending=False)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(ranked.index)
    plt.close("all")


def test_riboflavin(shared):
    found = associations("y ~ . - sample", shared("riboflavin"))
    assert found.table.loc[["XHLA_at", "YXLD_at"], "fwer"].max() < 0.05
    ax = found.plot().axes[0]
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 4088
    assert found.table["pvalue"].idxmin() in [text.get_text() for text in ax.texts]
    plt.close("all")


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_families_use_the_null_models_residuals(family):
    df = simulated(300).assign(event=np.arange(300) % 3 > 0)
    if family == "binomial":
        df["y"], options = (df["y"] > 1).astype(int), {}
        resid = smf.logit("y ~ z", df).fit(disp=0).resid_response
    else:
        hazard = np.exp(0.7 * df["a"] + 0.5 * df["z"])
        df["y"] = np.random.default_rng(4).exponential(1 / hazard)
        options = {"status": "event"}
        risk = np.exp(df["z"] * smf.phreg("y ~ z", df, df["event"]).fit().params[0])
        at_risk = np.less_equal.outer(*[df["y"].to_numpy()] * 2)
        resid = df["event"] - risk * ((df["event"] / (at_risk @ risk)) @ at_risk)
    options |= {"family": family, "covariates": "z"}
    table = associations(ALL, df, **options).table
    plain = associations(ALL, df.assign(y=resid), covariates="z").table
    # The logistic model is Firth's, whose residuals are not quite statsmodels'.
    assert np.allclose(table["correlation"], plain["correlation"], atol=2e-3)
    assert table.loc["a", "t"] > 3
    res = dimred.PCR.from_formula(ALL, df, **options).fit(1)
    pd.testing.assert_frame_equal(associations(res).table, table)
    assert "effect_tree" not in str(associations(res).summary())


def test_pooled_fits_are_refused():
    fits = [dimred.OLS.from_formula(ALL, simulated()).fit() for _ in range(2)]
    with pytest.raises(TypeError, match="cannot pool"):
        associations(dimred.pool(fits))
