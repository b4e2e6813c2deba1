"""What a fit says in words agrees with independent figures."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.stattools import durbin_watson

import dimred

DATA = dimred.datasets.load_kbit(100)


def findings(res):
    return " ".join(res.summary().findings)


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns + 1))
    return pd.DataFrame(values).add_prefix("x").rename(columns={"x0": "y"})


def test_the_paragraph_of_ols_has_statsmodels_figures():
    formula = "kbit ~ Def3 + Oral2"
    text = dimred.OLS.from_formula(formula, DATA).fit().paragraph()
    theirs = smf.ols(formula, DATA).fit()
    lower, upper = theirs.conf_int().loc["Def3"]
    assert f"F(2, 97) = {theirs.fvalue:.2f}, p < .001" in text
    assert f"R² = {theirs.rsquared:.2f}".replace("0.", ".") in text
    assert (
        f"Def3, B = {theirs.params['Def3']:.2f}, 95% CI [{lower:.2f}, {upper:.2f}]"
    ) in text
    assert "N = 100" in text
    assert dimred.__version__ in text


def test_the_findings_give_each_direction():
    res = dimred.OLS.from_formula("kbit ~ Def3 + Oral2 + Pas_Eng", DATA).fit()
    assert "kbit rises with Def3, and falls with Oral2." in findings(res)


@pytest.mark.parametrize("weights", [None, "w"])
def test_durbin_watson_is_statsmodels(weights):
    df = DATA.assign(w=np.linspace(1, 3, 100) if weights else 1.0)
    res = dimred.OLS.from_formula("kbit ~ Def3", df, weights=weights).fit()
    theirs = smf.wls("kbit ~ Def3", df, weights=df["w"]).fit()
    assert res.durbin_watson == pytest.approx(durbin_watson(theirs.wresid))
    assert res.summary().frames[0].loc["Durbin-Watson"].item() == res.durbin_watson


def test_a_small_sample_is_said_to_show_only_a_large_effect():
    small, large = (
        dimred.OLS.from_formula("y ~ .", noise(rows, 3)).fit() for rows in (13, 300)
    )
    assert min(small.f_pvalue, large.f_pvalue) > 0.05
    assert "large effect" not in findings(large)
    share = int(re.search(r"large effect, explaining about (\d+)%", findings(small))[1])
    below, above = (
        stats.ncf.sf(stats.f.isf(0.05, 3, 9), 3, 9, 13 * r2 / (100 - r2))
        for r2 in (share - 5, share + 5)
    )
    assert below < 0.8 < above


def test_the_warning_of_chance_comes_exactly_when_it_applies():
    warned = []
    for seed in range(30):
        res = dimred.OLS.from_formula("y ~ .", noise(40, 8, seed)).fit()
        warned.append("Be wary" in findings(res))
        assert warned[-1] == (res.pvalues.iloc[1:].min() < 0.05 <= res.f_pvalue)
    assert any(warned)


def test_signal_in_the_dropped_components_opens_the_summary():
    df = noise(80, 6)
    df.iloc[:, 1:] += 3 * np.random.default_rng(1).normal(size=(80, 1))
    hidden = df.assign(y=df["x1"] - df["x2"] + 0.3 * df["y"])
    plain = df.assign(y=df.iloc[:, 1:].mean(axis=1) + df["y"])
    for data, expected in (hidden, True), (plain, False):
        res = dimred.PCR.from_formula("y ~ .", data).fit(1)
        assert ("dropped hold signal" in findings(res)) == expected
        data.loc[:3, "x4"] = np.nan
        pooled = dimred.PCR.from_formula("y ~ .", data, missing="impute").fit(1)
        for fit in res, pooled:
            said = " ".join(str(fit.paragraph()).split())
            assert ("dropped were also related" in said) == expected


@pytest.mark.parametrize(
    ("rows", "tool"), [(60, "credible_sets"), (200, "effect_tree")]
)
def test_the_advice_suits_the_data(rows, tool):
    res = dimred.PLSR.from_formula("kbit ~ .", dimred.datasets.load_kbit(rows)).fit(1)
    assert tool in findings(res)


def test_odds_ratios_name_the_event_and_can_be_read():
    df = DATA[["Def3", "Samp3"]].assign(
        group=np.where(DATA["kbit"] > 100, "high", "low"), Def3=DATA["Def3"] * 1e4
    )
    res = dimred.PCR.from_formula("group ~ .", df, family="binomial", event="low").fit(
        1
    )
    table = res.summary().blocks[-1]
    assert "shrunken odds ratios for group = low" in table.title
    assert "shrunken, for group = low" in str(res.odds_ratios())
    expected = np.exp(res.conf_int().loc["Def3"] * df["Def3"].std())
    row = table.frame.loc["Def3"]
    assert row["per"] == "SD"
    assert row[["[0.025", "0.975]"]].tolist() == pytest.approx(expected.tolist())
    plain = dimred.GLM.from_formula("group ~ .", df, family="binomial", event="low")
    assert "Def3, odds ratio per SD" in plain.fit().paragraph()
    assert "the chance that group is low" in res.paragraph()


def test_an_uncentred_rsquared_is_not_called_a_share_of_variance():
    res = dimred.OLS.from_formula("kbit ~ Def3 + Oral2 - 1", DATA).fit()
    assert "variance" not in findings(res)
    assert "uncentered R²" in res.paragraph()


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_pooled_logistic_fit_names_the_test_that_it_made(weights):
    df = DATA.assign(high=DATA.kbit > DATA.kbit.median(), w=np.linspace(1, 3, 100))
    df.loc[df.index[:10], "Def3"] = np.nan
    options = {"family": "binomial", "weights": weights, "missing": "impute", "m": 3}
    text = dimred.GLM.from_formula("high ~ Def3", df, **options).fit().paragraph()
    assert "pooled Wald tests" in text
    assert "likelihood ratio" not in text
    assert ("robust covariance (HC3)" in text) == bool(weights)


def test_a_pvalue_is_not_labelled_as_the_probability_of_signal():
    found = dimred.credible_sets(dimred.OLS.from_formula("kbit ~ .", DATA).fit())
    assert found.summary().frames[0].loc["P-value (any signal)"].item() == found.pvalue


@pytest.mark.parametrize("model", [dimred.OLS, dimred.PCR])
@pytest.mark.parametrize(
    ("term", "said"),
    [
        ("site", "a for site."),
        ("C(site, Treatment('c'))", "c for C(site"),
        ("C(site, Sum)", None),
        ("Oral2", None),
    ],
)
def test_the_paragraph_names_the_reference_level(model, term, said):
    df = DATA.assign(site=list("abcd") * 25)
    text = model.from_formula(f"kbit ~ Def3 + {term}", df).fit().paragraph()
    assert f"level was {said}" in text if said else "reference" not in text


def test_the_paragraph_says_that_cases_were_clustered():
    df = DATA.assign(high=DATA.kbit > DATA.kbit.median(), site=np.arange(100) % 20)
    res = dimred.GLM.from_formula("high ~ Def3", df, family="binomial", groups="site")
    assert "clustered in 20 groups" in res.fit().paragraph()


def test_a_pooled_fit_names_its_permutation_test():
    df = DATA.assign(Def3=DATA.Def3.mask(np.arange(100) < 10))
    model = dimred.PLSR.from_formula("kbit ~ Def3 + Oral2", df, missing="impute", m=2)
    assert re.search("permutations.* That test used imput", model.fit().paragraph())


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_paragraph_of_components_says_that_cases_were_weighted(weights):
    df = DATA.assign(w=np.linspace(1, 3, 100))
    res = dimred.PCR.from_formula("kbit ~ . - w", df, weights=weights).fit(2)
    for parts in res.components, res.components.rotated():
        assert ("Cases were weighted" in parts.paragraph()) == bool(weights)


def test_a_model_without_predictors_is_written_up_as_such():
    text = dimred.OLS.from_formula("kbit ~ 1", DATA).fit().paragraph()
    assert "kbit (N = 100) with no predictors by least squares." in text


def test_a_saturated_fit_gives_the_same_advice_twice():
    summary = dimred.OLS.from_formula("y ~ .", noise(6, 5)).fit().summary()
    opening, closing = (
        set(re.findall("PCR|PLSR|SPCR|Ridge", " ".join(texts)))
        for texts in (summary.findings, summary.notes)
    )
    assert opening == closing != set()


def test_a_large_intercept_does_not_change_the_step_of_the_ratios():
    df = DATA.assign(high=DATA.kbit > DATA.kbit.median())
    df["dose"] = 100 + (df.Def3 - df.Def3.mean()) / df.Def3.std() / 20
    res = dimred.GLM.from_formula("high ~ dose", df, family="binomial").fit()
    assert abs(res.params["dose"]) < 18 < abs(res.params["Intercept"])
    ratio = res.summary().frames[-1].loc["dose", "odds ratio"]
    assert ratio == pytest.approx(np.exp(res.params["dose"]))
    assert "per SD" not in res.paragraph()


def test_every_level_has_a_ratio_without_an_intercept():
    df = DATA.assign(high=DATA.kbit > DATA.kbit.median(), site=list("abcd") * 25)
    res = dimred.GLM.from_formula("high ~ site - 1", df, family="binomial").fit()
    ratios = res.summary().frames[-1]["odds ratio"]
    assert ratios.tolist() == pytest.approx(np.exp(res.params).tolist())


def test_an_event_keeps_an_equals_sign_in_its_label():
    df = DATA.assign(high=np.where(DATA.kbit > 100, "1 = yes", "0 = no"))
    res = dimred.GLM.from_formula("high ~ Def3", df, family="binomial").fit()
    assert "the chance that high is 1 = yes" in res.paragraph()


def test_only_the_ratio_that_cannot_be_read_is_per_sd():
    df = sm.datasets.anes96.load_pandas().data
    formula = "vote ~ popul + age + selfLR + PID"
    res = dimred.GLM.from_formula(formula, df, family="binomial").fit()
    table = res.summary().frames[-1].iloc[1:]
    assert table["per"].tolist() == ["SD", "unit", "unit", "unit"]
    logs = smf.logit(formula, df).fit(disp=0).params.iloc[1:]
    logs["popul"] *= df["popul"].std()
    assert table["odds ratio"].tolist() == pytest.approx(np.exp(logs).tolist())


@pytest.mark.parametrize("model", [dimred.PCR, dimred.PLSR, dimred.Ridge])
def test_a_shrunken_coefficient_is_counted_and_not_singled_out(model):
    res = model.from_formula("kbit ~ .", DATA).fit()
    found, text = res.adjusted_pvalues() < 0.05, res.paragraph()
    assert f"Of 13 coefficients, {found.sum()} w" in text
    assert [name for name in found.index if name in text] == []
    assert "do not show which ones matter" in text


def test_a_poor_alpha_is_called_poor():
    df, shared = noise(400, 6), noise(400, 1, seed=1).to_numpy()
    # Three items that correlate by 0.8 have an alpha of 0.92, and by 0.2 of 0.43.
    df.iloc[:, 1:] += np.repeat(shared * [2, 0.5], 3, axis=1)
    res = dimred.PCR.from_formula("y ~ .", df).fit(2)
    parts = res.components.rotated(names={"x1": "Tight", "x4": "Loose"})
    assert "alpha is poor (under .60) for Loose." in findings(parts)
    assert "alpha was poor (under .60) for Loose." in parts.paragraph()
    good = dimred.PCR.from_formula("y ~ x1 + x2 + x3", df).fit(1).components.rotated()
    assert "poor" not in findings(good) + good.paragraph()


def test_components_of_a_cox_fit_speak_of_the_hazard_and_not_of_the_time():
    df = DATA[["Def1", "Def3"]].assign(days=1000 - DATA.Def3 - DATA.kbit, died=1)
    res = dimred.PCR.from_formula("days ~ .", df, family="cox", status="died").fit(1)
    assert res.components.scores["PC1"].corr(df["days"]) < 0
    assert re.search("of the hazard [^.]* rises with PC1", findings(res.components))
    assert "The change in the hazard" in res.components.paragraph()


def test_the_means_of_a_factor_are_not_called_rises():
    df = DATA.assign(band=np.where(DATA.Def3 > DATA.Def3.median(), "high", "low"))
    res = dimred.OLS.from_formula("kbit ~ band - 1", df).fit()
    assert res.f_pvalue < 0.05
    assert "rises" not in findings(res)


def test_a_matrix_of_constraints_is_written_as_an_equation():
    model = dimred.OLS.from_formula("kbit ~ Def1 + Def3", DATA)
    assert "so that Rb = q." in model.fit_constrained(([[0, 1, -1]], [0])).paragraph()
