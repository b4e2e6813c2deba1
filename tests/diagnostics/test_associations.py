"""``associations``, against statsmodels and slow refits."""

import pickle
import warnings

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
from dimred.inference.resampling import Resampling
from dimred.inference.terms.marginal import marginal_tests
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.sample import Sample
from dimred.numerics.terms.tails import discounted

ALL = "y ~ a + b + c + f"
FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


def simulated(n=60, seed=0):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(rng.normal(size=(n, 4)), columns=[*"abcz"])
    df["b"] += df["a"] + df["z"]
    df["f"] = rng.permutation(np.resize([*"uuvvw"], n))
    noise = rng.normal(size=n) * np.sqrt(0.3 + df["c"] ** 2)
    df["y"] = 0.7 * df["a"] + df["z"] + (df["f"] == "v") + noise
    return df.assign(w=rng.uniform(0.2, 2, n), g=rng.integers(max(n // 4, 2), size=n))


def outcomes(df, family):
    """Turn the response into that of a family, and give the call's options."""
    rng, risk = np.random.default_rng(4), np.exp(0.5 * df["y"])
    df = df.assign(event=np.arange(len(df)) % 3 > 0)
    if family == "binomial":
        return df.assign(y=1 * (df["y"] > df["y"].quantile(0.65))), {}
    if family == "poisson":
        return df.assign(y=rng.poisson(risk * df["w"])), {"exposure": "w"}
    if family == "cox":
        return df.assign(y=rng.exponential(1 / risk)), {"status": "event"}
    return df, {}


def peer(family, right, df):
    if family == "cox":
        return smf.phreg(f"y ~ {right}", df, df["event"], ties="efron").fit()
    if family == "poisson":
        return smf.poisson(f"y ~ {right}", df, exposure=df["w"]).fit(disp=0)
    return (smf.ols if family == "gaussian" else smf.logit)(f"y ~ {right}", df).fit()


def frame(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [9, 60])
def test_correlations_and_slopes_are_those_of_least_squares(n, weighted):
    df = simulated(n)
    w = df["w"] if weighted else np.ones(n)
    found = associations(
        "y ~ a + b + c", df, covariates="z", weights="w" if weighted else None
    )
    for term, row in found.table.iterrows():
        fit = smf.wls(f"y ~ z + {term}", df, weights=w).fit()
        t, sd = fit.tvalues[term], np.cov(df[term], ddof=0, aweights=w) ** 0.5
        assert row["correlation"] == pytest.approx(t / np.sqrt(t**2 + fit.df_resid))
        slope = fit.params[term] * sd * np.sqrt(n / (n - 1))
        assert row["effect"] == pytest.approx(slope)
        assert weighted or row["pvalue"] >= fit.pvalues[term] * (1 - 1e-9)
        expected = np.sign(t) * stats.t.isf(row["pvalue"] / 2, fit.df_resid)
        assert row["t"] == pytest.approx(expected)


def test_normal_data_keep_the_textbooks_power():
    rng, ours, textbook = np.random.default_rng(5), 0, 0
    for _ in range(20):
        y = rng.normal(size=13)
        x = 0.8 * y[:, None] + rng.normal(size=(13, 30))
        ours += (associations("y ~ .", frame(x, y)).table["pvalue"] < 0.05).sum()
        textbook += sum(stats.pearsonr(column, y)[1] < 0.05 for column in x.T)
    assert 0.85 * textbook < ours <= textbook


def test_one_unusual_row_does_not_hide_a_strong_relation():
    rng = np.random.default_rng(6)
    y = np.append(rng.normal(size=12), -7)
    x = y[:, None] + 0.5 * rng.normal(size=(13, 10))
    assert (associations("y ~ .", frame(x, y)).table["fwer"] < 0.05).all()


def test_the_tail_is_that_of_permutations():
    rng = np.random.default_rng(7)
    x, y = (v - v.mean() for v in rng.lognormal(size=(2, 40)))
    x, y = x / np.linalg.norm(x), y / np.linalg.norm(y)
    drawn = np.abs(rng.permuted(np.tile(y, (100_000, 1)), axis=1) @ x)
    shares = np.array([0.05, 0.01, 0.001])
    r = np.quantile(drawn, 1 - shares)

    def tail(r):
        return 2 * stats.t.sf(r * np.sqrt(38 / (1 - r**2)), 38)

    found = tail(discounted(np.tile(x[:, None], 3), y, r))
    assert np.all((0.6 * shares < found) & (found < 2 * shares))
    assert tail(r[-1]) < shares[-1] / 10


def test_a_rare_exposure_gets_about_fishers_pvalue():
    at = np.arange(500)
    df = frame(np.random.default_rng(0).normal(size=(500, 50)), (at < 8) | (at > 484))
    df["rare"] = 1 * (at < 12)
    row = associations("y ~ .", df, family="binomial").table.loc["rare"]
    exact = stats.fisher_exact(pd.crosstab(df["rare"], df["y"]))[1]
    assert exact / 5 < row["pvalue"] < 5 * exact


@pytest.mark.parametrize(("ones", "n"), [(4, 8), (2, 13), (6, 13), (15, 30)])
def test_a_table_that_fits_exactly_keeps_a_chance(ones, n):
    y = 1.0 * (np.arange(n) < ones)
    exact = stats.fisher_exact(pd.crosstab(y, y))[1]
    found = associations("y ~ x0", frame(y, y)).table["pvalue"].item()
    assert 0.499 * exact < found < 1.001 * exact


def test_cases_that_spread_more_are_no_findings():
    rng, case = np.random.default_rng(8), np.arange(40) < 8
    x = rng.normal(size=(40, 8000)) * np.where(case, 2.5, 1)[:, None]
    twice = frame(x, 1 * case).iloc[np.arange(80) // 2]
    for df, groups in ((frame(x, 1 * case), None), (twice, np.arange(80) // 2)):
        table = associations("y ~ .", df, family="binomial", groups=groups).table
        assert 0.035 < np.mean(table["pvalue"] < 0.05) < 0.07
        assert np.mean(table["pvalue"] < 0.001) < 0.002


def test_cox_holds_its_level_with_few_events_and_skewed_terms():
    rng, pvalues = np.random.default_rng(9), []
    for _ in range(5):
        df = frame(rng.lognormal(size=(30, 2000)), rng.random(30))
        found = associations("y ~ .", df, family="cox", status=np.arange(30) % 2)
        pvalues.append(found.table["pvalue"])
    assert 0.03 < np.mean(np.less(pvalues, 0.05)) < 0.06


def test_adjustments():
    table = associations(ALL, simulated(), covariates="z").table
    assert list(table.index) == [*"abcf"]
    usual = multipletests(table["pvalue"], method="fdr_bh")[1]
    assert np.allclose(table["fdr"], np.minimum(usual, table["fwer"]))
    holm = multipletests(table["pvalue"], method="holm")[1]
    assert ((table["pvalue"] <= table["fwer"]) & (table["fwer"] <= holm + 1e-15)).all()
    assert table.sort_values("pvalue")["fwer"].is_monotonic_increasing


@settings(max_examples=24, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.sampled_from(FAMILIES),
    st.sampled_from([14, 50]),
    st.sampled_from([{}, {"groups": "g"}, {"weights": "w"}, {"covariates": "z"}]),
)
def test_the_columns_tell_one_story(seed, family, n, options):
    df, own = outcomes(simulated(n, seed), family)
    found = associations("y ~ a + np.exp(b) + c", df, family=family, **own, **options)
    table = found.table
    assert (table["pvalue"] <= table["fdr"]).all()
    assert (table["fdr"] <= table["fwer"]).all()
    assert table["effect"].between(table["ci_lower"], table["ci_upper"]).all()
    for alpha in (0.05, *table["pvalue"] * 0.999, *table["pvalue"] * 1.001):
        if 0 < alpha < 0.5:
            excluded = np.sign(found.conf_int(alpha)).prod(axis=1) > 0
            assert list(excluded) == list(table["pvalue"] < alpha)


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
        assert np.allclose(other.iloc[-1], row, equal_nan=True)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([1e-12, -3.0, 1e12]), st.booleans())
def test_units_and_order_change_no_test(seed, scale, grouped):
    df = simulated(40, seed)
    options = {"covariates": "z", "groups": "g" if grouped else None}
    table = associations(ALL, df, **options).table
    moved = df.assign(a=df["a"] * scale, b=df["b"] + 1e6).sample(frac=1, random_state=0)
    other = associations("y ~ f + c + b + a", moved, **options).table.loc[[*"abcf"]]
    same = ["t", "pvalue", "fdr", "fwer", "effect"]
    assert np.allclose(other[same].abs(), table[same].abs(), 1e-6, equal_nan=True)


def test_replicates_count_as_one_row():
    df = simulated(30).assign(g=range(30))
    once = associations("y ~ a + b + c", df).table
    repeated = df.loc[df.index.repeat(12)]
    found = associations("y ~ a + b + c", repeated, groups="g")
    twice = associations("y ~ a + b + c", df.loc[df.index.repeat(2)], groups="g")
    assert np.allclose(found.table["pvalue"], twice.table["pvalue"])
    # Groups lack the rows' allowance for skew, so the two tests are only alike.
    assert np.allclose(found.table["t"], once["t"], rtol=0.1)
    assert found.df_resid == 29


def test_differences_between_groups_do_not_hide_an_effect_within_them():
    rng = np.random.default_rng(2)
    g, dose = np.divmod(np.arange(40), 2)
    y = 30 * rng.normal(size=20)[g] + dose + rng.normal(size=40)
    df = pd.DataFrame({"y": y, "dose": dose, "g": g})
    table = associations("y ~ .", df, groups="g").table
    assert list(table.index) == ["dose"]
    assert table["pvalue"].item() == pytest.approx(stats.ttest_rel(y[::2], y[1::2])[1])


def test_paired_samples_get_the_paired_test():
    rng, (g, after) = np.random.default_rng(3), np.divmod(np.arange(40), 2)
    x = 5 * rng.normal(size=(20, 3))[g] + after[:, None] + rng.normal(size=(40, 3))
    table = associations("y ~ .", frame(x, after), family="binomial", groups=g).table
    assert np.allclose(table["pvalue"], stats.ttest_rel(x[::2], x[1::2])[1])
    assert np.allclose(table["difference"], np.mean(x[1::2] - x[::2], axis=0))


def test_equal_weights_and_groups_of_one_change_nothing():
    df = simulated().assign(w=3.0, g=range(60))
    plain = associations(ALL, df).table
    pd.testing.assert_frame_equal(
        associations(ALL, df, weights="w", groups="g").table, plain
    )


def test_long_data_agree_with_the_sandwich():
    df = simulated(20_000).assign(y=lambda d: d["y"] + 0.03 * d["c"])
    fit = smf.ols("y ~ z + c", df).fit(cov_type="HC2")
    row = associations("y ~ a + c", df, covariates="z").table.loc["c"]
    assert row["t"] == pytest.approx(fit.tvalues["c"], rel=0.01)
    limits = fit.conf_int().loc["c"] * df["c"].std()
    assert np.allclose(row[["ci_lower", "ci_upper"]], limits, atol=3e-4)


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
    assert found.table.loc["lone", "pvalue"] > 0.05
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
    points = np.vstack(
        [d.get_offsets() for d in found.plot_volcano().axes[0].collections]
    )
    table = found.table.dropna().sort_values("effect")
    expected = np.column_stack([table["effect"], -np.log10(table["pvalue"])])
    assert np.allclose(points[np.argsort(points[:, 0])], expected)
    plt.close("all")


def test_findings_and_paragraph_state_the_table():
    df, _ = outcomes(simulated(200), "binomial")
    found = associations("y ~ a + c", df, family="binomial")
    assert found.summary().findings == [
        "1 of 2 terms is related to y (fdr < 0.05): a.",
        "Weaker relations may have been missed.",
    ]
    ratio = np.exp(found.table.loc["a", "effect"])
    assert f"a (odds ratio per SD = {ratio:.2f}, 95% CI" in found.paragraph()
    assert "none was significant" in associations("y ~ c", df).paragraph()


def test_riboflavin(shared):
    found = associations("y ~ . - sample", shared("riboflavin"))
    assert found.table.loc[["XHLA_at", "YXLD_at"], "fwer"].max() < 0.05
    ax = found.plot().axes[0]
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 4088
    assert found.table["pvalue"].idxmin() in [text.get_text() for text in ax.texts]
    plt.close("all")


@pytest.mark.parametrize("family", FAMILIES)
def test_families_agree_with_their_own_regressions(family):
    df, options = outcomes(simulated(600), family)
    options |= {"family": family, "covariates": "z"}
    table = associations(ALL, df, **options).table
    for term in "abc":
        fit, sd = peer(family, f"z + {term}", df), df[term].std()
        row, slope = table.loc[term], np.asarray(fit.params)[-1]
        assert row["effect"] == pytest.approx(slope * sd, abs=1e-5)
        if family in ("binomial", "cox"):
            limits = np.asarray(fit.conf_int())[-1] * sd
            assert np.allclose(row[["ci_lower", "ci_upper"]], limits, atol=0.04)
    assert table.loc["a", "t"] > 5 > 3 > abs(table.loc["c", "t"])
    res = dimred.PCR.from_formula(ALL, df, **options).fit(1)
    pd.testing.assert_frame_equal(associations(res).table, table)


def test_cox_has_the_score_test():
    df, options = outcomes(simulated(1500), "cox")
    df["x"] = 0.15 * df["a"] + df["c"]
    model = smf.phreg("y ~ x", df, df["event"], ties="efron")
    z = model.score(np.zeros(1)) / np.sqrt(-model.hessian(np.zeros(1)))
    row = associations("y ~ x", df, family="cox", **options).table.loc["x"]
    assert row["t"] == pytest.approx(z.item(), rel=0.01)


def test_cox_relates_a_term_to_the_hazard_whose_sign_it_has():
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"dose": rng.normal(size=200), "died": np.arange(200) % 4 > 0})
    df["days"] = rng.exponential(np.exp(-df["dose"]))
    found = associations(
        "days ~ dose", df.astype({"died": int}), family="cox", status="died"
    )
    assert found.table.loc["dose", "correlation"] > 0 > df["dose"].corr(df["days"])
    assert "is related to the hazard that died is 1 (" in found.summary().findings[0]
    assert "on its own to the hazard that died is 1 (" in found.paragraph()


def test_several_responses_have_pillais_test():
    rng, classes = np.random.default_rng(1), np.arange(900) % 3
    x = rng.uniform(size=(900, 1)) + 0.03 * classes[:, None]
    asked = Resampling(Sample.of(x, np.eye(3)[classes]), "HC2")
    tests = marginal_tests(asked, np.arange(2), SquaredError())
    expected = stats.f_oneway(*x.reshape(-1, 3).T).pvalue
    assert np.log(tests.pvalues.item()) == pytest.approx(np.log(expected), rel=0.06)


@pytest.mark.parametrize("right", ["one + a + b", "a + one + b", "a + b + one"])
def test_a_statsmodels_fit_with_a_second_column_of_ones(right):
    values = np.random.default_rng(0).normal(size=(30, 3))
    df = pd.DataFrame(values, columns=["y", "a", "b"]).assign(one=1.0)
    with warnings.catch_warnings(action="ignore"):
        fit = smf.ols(f"y ~ {right}", df).fit()
    found = associations(fit)
    pd.testing.assert_frame_equal(found.table, associations(f"y ~ {right}", df).table)
    assert "Constant, and so not tested: one." in found.summary().notes
