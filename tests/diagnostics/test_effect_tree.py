"""``effect_tree``, against slow refits and the published findings."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal, stats
from scipy.cluster import hierarchy
from term_sets import assert_pinned, sets, triples

import dimred
from dimred import effect_tree


def slow_pvalues(df, terms):
    """The F test's p-value and Box's, from whole hat matrices."""
    y, x = df["y"].to_numpy(), df.drop(columns="y")
    full, rest = (linalg.orth(m) for m in (x, x.drop(columns=list(terms))))
    hat, q = full @ full.T, full.shape[1] - rest.shape[1]
    if not q:
        return 1.0, 1.0
    own = hat - rest @ rest.T
    gain, resid, left, h = y @ own @ y, y - hat @ y, 1 - np.diag(hat), np.diag(own)
    df_resid = len(y) - full.shape[1]
    classical = stats.f.sf(gain / q / (resid @ resid / df_resid), q, df_resid)
    variances = resid**2 / left
    pairs = np.outer(variances, variances) * (1 - np.eye(len(y)))
    df_num = np.clip(h @ pairs @ h / np.sum(pairs * own**2), 1, q)
    robust = stats.f.sf(gain / (h @ variances), df_num, q * (h @ left) / (h @ h))
    return classical, robust


@pytest.mark.parametrize("dependent", [False, True])
def test_every_set_against_a_slow_refit(dependent):
    df = triples(70, 9, correlation=0.8)
    if dependent:
        df = df.assign(total=df["x0"] + df["x6"], twin=-2 * df["x3"])
    table, p = effect_tree("y ~ .", df).table, df.shape[1] - 1
    assert len(table) > 6
    for row in table.itertuples():
        least, size = 0.0, row.size
        if row.Index:
            parent = table.loc[row.parent]
            assert parent["significant"]
            assert set(row.terms) < set(parent["terms"])
            least, size = parent["pvalue"], size + (parent["size"] == size + 1)
        larger = max(slow_pvalues(df.assign(one=1.0), row.terms))
        expected = np.clip(larger * p / size, least, 1)
        assert row.pvalue == pytest.approx(expected, rel=1e-6, abs=0)


def test_clusters_are_those_of_average_linkage():
    df = triples(50, 12).assign(z=np.arange(50.0))
    free = df.drop(columns=["y", "z"]).apply(signal.detrend)
    distances = 1 - free.corr().to_numpy() ** 2
    merges = hierarchy.average(distances[np.triu_indices(12, 1)])
    nodes = hierarchy.to_tree(merges, rd=True)[1]
    known = {frozenset(free.columns[node.pre_order()]): node.dist for node in nodes}
    for row in effect_tree("y ~ .", df, covariates="z").table.itertuples():
        assert row.distance == pytest.approx(known[frozenset(row.terms)])


def test_bodyfat(shared):
    tree = effect_tree("bodyfat ~ .", shared("bodyfat_kutner"))
    assert list(tree.findings["terms"]) == [("triceps", "thigh")]
    words = "At least one of triceps and thigh matters; the data cannot tell which."
    assert words in str(tree)


def test_hald(shared):
    tree = effect_tree("y ~ .", shared("hald_cement"))
    assert set(tree.findings["terms"]) == {("x1", "x3"), ("x2", "x4")}


def test_a_large_tree_is_drawn_with_every_term_counted():
    tree = effect_tree("y ~ .", triples(300, 60))
    labels = [label.get_text() for label in tree.plot().axes[0].get_yticklabels()]
    counts = [int(s.split()[0]) if " terms" in s else s.count("x") for s in labels]
    assert {"x0", "x3"} <= set(labels)
    assert sum(counts) == 60 > len(labels)
    plt.close("all")


def test_duplicates_form_a_set_and_factors_stay_whole():
    df = triples(120, 12, correlation=0.3)
    levels = np.arange(120) % 4
    df = df.assign(twin=1 - 2 * df["x0"], f=np.array([*"abcd"])[levels], k=1.0)
    df["y"] += np.array([0, 2.5, -2.5, 0])[levels]
    tree = effect_tree("y ~ .", df)
    assert tree.method == "least squares"
    assert set(tree.findings["terms"]) == {("x0", "twin"), ("x3",), ("f",)}
    assert "not tested: k" in " ".join(tree.summary().notes)
    other = effect_tree("y ~ . - f + C(f, Sum)", df)
    assert np.allclose(other.findings["pvalue"], tree.findings["pvalue"], atol=0)


def test_covariates_are_in_every_model():
    df = triples(100, 12)
    z = df["x9"] + 0.1 * np.random.default_rng(1).normal(size=100)
    found = effect_tree("y ~ .", df.assign(z=z, y=df["y"] + 5 * z), covariates="z")
    assert_pinned(found, "x0", "x3")


@pytest.mark.parametrize("effect", [0.0, 2.0])
def test_replicates_in_groups(effect):
    df = triples(50, 6, effect=effect).assign(g=range(50))
    df = df.loc[df.index.repeat(3)].reset_index(drop=True)
    df.iloc[:, :6] += 0.05 * np.random.default_rng(2).normal(size=(150, 6))
    assert_pinned(effect_tree("y ~ .", df, groups="g"), *["x0", "x3"] * bool(effect))


def test_groups_that_the_terms_fit_exactly_are_refused():
    df = triples(12, 30, effect=0.0)
    df = df.loc[df.index.repeat(10)]
    df["y"] += 0.1 * np.random.default_rng(3).normal(size=120)
    with pytest.raises(ValueError, match=r"Too few groups.*credible_sets"):
        effect_tree("y ~ .", df, groups=df.index.to_numpy())


def test_weights_undo_a_biased_sample():
    df, rng = triples(600, 9), np.random.default_rng(4)
    common = rng.random(600) < 0.9
    df["y"] += np.sign(df["x6"]) * np.where(common, 1, -1)
    assert len(effect_tree("y ~ .", df).findings) == 3
    assert_pinned(effect_tree("y ~ .", df, weights=np.where(common, 1, 9)), "x0", "x3")


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([1e-12, 1e12]))
def test_units_and_row_order_change_nothing(seed, scale):
    df = triples(50, 9, seed)
    table = effect_tree("y ~ .", df).table
    moved = df.assign(x0=df["x0"] * scale, x3=df["x3"] + 1e6, y=df["y"] * scale)
    other = effect_tree("y ~ .", moved.sample(frac=1, random_state=0)).table
    assert list(other["terms"]) == list(table["terms"])
    assert np.allclose(other["pvalue"], table["pvalue"], rtol=1e-4, atol=0)


def test_a_neighbour_is_not_taken_for_the_cause():
    false = 0
    for seed in range(12):
        tree = effect_tree("y ~ .", triples(60, 18, seed, correlation=0.98))
        false += any(terms.isdisjoint(["x0", "x3"]) for terms in sets(tree))
    assert false <= 1


def test_an_exact_fit_tests_no_rounding_error():
    tree = effect_tree("y ~ .", triples(40, 9).assign(y=lambda d: d["x0"] + d["x4"]))
    assert set(tree.findings["terms"]) == {("x0",), ("x4",)}
    assert "exactly" in str(tree)


def test_the_plot_says_when_it_leaves_findings_out():
    ax = effect_tree("y ~ .", triples(80, 30)).plot(top=1).axes[0]
    assert "1 of 2 findings" in ax.get_xlabel()
    plt.close("all")


def outcomes(df, family, seed=0):
    """Turn a simulated linear predictor ``y`` into an outcome, and give its options."""
    rng, eta = np.random.default_rng(seed), df["y"].to_numpy()
    if family == "binomial":
        return df.assign(y=eta + rng.logistic(size=len(df)) > 0), {"family": family}
    if family == "poisson":
        days = rng.uniform(0.5, 3, len(df))
        counts = rng.poisson(days * np.exp(eta / 2))
        return df.assign(y=counts, days=days), {"family": family, "exposure": "days"}
    time, end = rng.exponential(np.exp(-eta)), rng.exponential(3, len(df))
    df = df.assign(y=np.minimum(time, end), event=time < end)
    return df, {"family": family, "status": "event"}


@pytest.mark.parametrize("find", [effect_tree, dimred.credible_sets])
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_every_family(find, family):
    df, options = outcomes(triples(300, 9, effect=1.0), family)
    found = find("y ~ .", df, **options)
    assert_pinned(found, "x0", "x3")
    fitted = find(dimred.GLM.from_formula("y ~ .", df, **options).fit())
    pd.testing.assert_frame_equal(fitted.findings, found.findings)
    grouped = find("y ~ .", df, groups=np.arange(300) % 70, **options)
    assert_pinned(grouped, "x0", "x3")


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_score_tests_against_statsmodels(family):
    df, options = outcomes(triples(200, 6, correlation=0.6, effect=0.8), family)
    x, y = sm.add_constant(df.filter(like="x")), df["y"].astype(float)
    kind = sm.families.Binomial() if family == "binomial" else sm.families.Poisson()
    table = effect_tree("y ~ .", df, **options).table
    assert len(table) > 4
    for row in table.itertuples():
        own = list(row.terms)
        fit = sm.GLM(y, x.drop(columns=own), kind, exposure=df.get("days")).fit()
        root = np.sqrt(kind.variance(fit.mu))
        working = x.mul(root, axis=0).assign(y=fit.resid_pearson)
        plain = fit.score_test(exog_extra=x[own].to_numpy())[1].item()
        least, size = 0.0, row.size
        if row.Index:
            parent = table.loc[row.parent]
            least, size = parent["pvalue"], size + (parent["size"] == size + 1)
        expected = max(plain, slow_pvalues(working, own)[1]) * 6 / size
        assert row.pvalue == pytest.approx(np.clip(expected, least, 1), rel=1e-4, abs=0)


@pytest.mark.parametrize("find", [effect_tree, dimred.credible_sets])
def test_terms_that_separate_the_classes_are_found(find):
    df = triples(80, 6, correlation=0.3).assign(y=lambda d: d["x2"] > d["x4"])
    assert_pinned(find("y ~ .", df, family="binomial"), "x2", "x4", largest=1)


@pytest.mark.parametrize("find", [effect_tree, dimred.credible_sets])
def test_strata_are_allowed_for(find):
    df, centre = triples(300, 6, effect=1.0), np.arange(300) % 3
    df["y"] += 2 * centre
    df, options = outcomes(
        df.assign(x5=df["x5"] + 3 * centre, x0=df["x0"] + 8 * centre), "cox"
    )
    assert_pinned(find("y ~ .", df, strata=centre, **options), "x0", "x3")


def test_credible_sets_take_no_curve_of_the_link_for_an_effect():
    df = triples(4000, 6, correlation=0.0)
    df["x1"] += df["x0"] ** 3
    df, options = outcomes(df.assign(y=4 * df["x0"]), "binomial")
    assert len(dimred.credible_sets("y ~ .", df.astype(float)).findings) == 2
    assert_pinned(dimred.credible_sets("y ~ .", df, **options), "x0")


def test_too_few_rows_names_credible_sets():
    with pytest.raises(ValueError, match=r"Too few rows.*credible_sets"):
        effect_tree("kbit ~ .", dimred.datasets.load_kbit())


def test_results_alpha_one_term_and_pickle():
    df = triples(40, 9)
    tree = effect_tree("y ~ .", df)
    fitted = effect_tree(dimred.PCR.from_formula("y ~ .", df).fit(2))
    pd.testing.assert_frame_equal(fitted.table, tree.table)
    assert str(pickle.loads(pickle.dumps(tree))) == str(tree)
    assert "Nothing was found" in str(effect_tree("y ~ .", df, alpha=1e-30))
    assert "x0 matters." in str(effect_tree("y ~ x0", df))
    with pytest.raises(ValueError, match="alpha"):
        effect_tree("y ~ .", df, alpha=5)


def test_a_reduction_that_removes_nothing_says_so():
    res = dimred.SPCR.from_formula("y ~ .", triples(40, 9)).fit(1, n_features=5)
    assert "winnowed" not in str(res.reduce(5))
    assert "winnowed" in str(res.reduce(3))
    assert "winnowed" in str(res.reduce(3).reduce(3))
