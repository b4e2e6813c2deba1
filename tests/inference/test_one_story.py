"""Every table of a fit tells the same story as every other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from refit import simulated

import dimred
from dimred import GLM, OLS, PCR, PLSR, SPCR

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]
PREDICTORS = " + ".join(f"x{j}" for j in range(6))
cases = given(
    seed=st.integers(0, 10_000),
    n=st.sampled_from([14, 24, 60]),
    signal=st.sampled_from([0.0, 0.5, 1.5]),
    design=st.sampled_from(["plain", "plain", "groups", "weights"]),
)
few = settings(max_examples=4, deadline=None, derandomize=True)


class Study:
    """Simulated data of one family, and the models that can be fitted to it."""

    def __init__(self, family, seed, n, signal, design):
        rng, data = np.random.default_rng(seed), simulated(n, 6, seed, signal)
        risk = data["y"] / data["y"].std()
        data["y"] = {
            "gaussian": risk,
            "binomial": risk > risk.median(),
            "poisson": rng.poisson(np.exp(1 + risk / 2)),
            "cox": np.exp(-risk),
        }[family]
        self.data = data.assign(
            age=rng.normal(size=n), died=np.arange(n) % 5 > 0, w=1 + rng.random(n)
        )
        self.family = family
        self.built = {"weights": "w" if design == "weights" else None}
        self.built |= {"status": "died"} if family == "cox" else {}
        self.groups = np.arange(n) // 2 if design == "groups" else None

    def fit(self, method, count, covariates=None):
        model = method.from_formula(
            f"y ~ {PREDICTORS}",
            self.data,
            family=self.family,
            covariates=covariates,
            **self.built,
        )
        screen = {"n_features": 4} if method is SPCR else {}
        return model.fit(count, groups=self.groups, **screen)

    def covariates_alone(self):
        is_gaussian = self.family == "gaussian"
        built = self.built | ({} if is_gaussian else {"family": self.family})
        model = (OLS if is_gaussian else GLM).from_formula(
            "y ~ age", self.data, **built
        )
        return model.fit(groups=self.groups)


def assert_agree(limits, pvalues, alpha):
    lower, upper = np.asarray(limits).T
    assert not (lower > upper).any()
    assert_array_equal((lower > 0) | (upper < 0), np.asarray(pvalues) < alpha)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
@few
@cases
def test_an_interval_excludes_zero_exactly_when_its_test_rejects(
    method, family, seed, n, signal, design
):
    res = Study(family, seed, n, signal, design).fit(method, 2, "age")
    tables = [res, res.components] + [res.components.rotated()] * (method is PCR)
    # The last two levels lie on either side of a component's own p-value.
    own = min(res.components.pvalues.iloc[0], 0.9)
    for alpha in 0.01, 0.05, 0.3, own, own * 1.01:
        for table in tables:
            assert_agree(table.conf_int(alpha), table.pvalues, alpha)
        names = res.std_params.index
        assert_agree(res.std_conf_int(alpha), res.pvalues[names], alpha)
        if method is PCR and family == "gaussian":
            lower = res.rsquared_change_conf_int(alpha)["lower"]
            assert (lower > 0) == (res.f_pvalue < alpha)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
@few
@cases
def test_one_hypothesis_has_one_pvalue(method, family, seed, n, signal, design):
    study = Study(family, seed, n, signal, design)
    one, two, three = (study.fit(method, count, "age") for count in (1, 2, 3))

    def step(*fits):
        return dimred.compare(*fits).table["pvalue"].iloc[-1]

    assert_allclose(one.components.pvalues, one.f_pvalue)
    assert_allclose(step(study.covariates_alone(), two), two.f_pvalue)
    assert_allclose(step(two, three), three.components.pvalues.iloc[-1])
    for name, pvalue in two.pvalues.dropna().items():
        assert_allclose(two.t_test({name: 0}).pvalue, pvalue)
    if "Prob (permutation)" in str(two.summary()) and two.f_pvalue > 0.001:
        assert two.permutation_test.pvalue == two.f_pvalue


@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
@few
@given(seed=st.integers(0, 10_000), signal=st.sampled_from([0.5, 1.0]))
def test_standardized_intervals_are_the_tables(method, seed, signal):
    data = simulated(13, 8, seed, signal)
    res = method.from_formula("y ~ .", data).fit(1)
    units = data.drop(columns="y").std() / data["y"].std()
    table = res.conf_int().iloc[1:].mul(units, axis=0).dropna()
    assert_allclose(res.std_conf_int().dropna(), table)


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("method", [PLSR, SPCR])
def test_aic_charges_for_the_search(method, family):
    wins = []
    for seed in range(10):
        study = Study(family, seed, 40, 0.0, "plain")
        x = np.random.default_rng(seed).normal(size=(40, 100))
        model = method(
            study.data["y"],
            x,
            covariates=study.data[["age"]],
            family=family,
            status=study.data["died"] if family == "cox" else None,
        )
        res = model.fit(1, cv=5, **({"n_features": 5} if method is SPCR else {}))
        assert res.aic + 2 * res.llf > 2 * 10
        wins.append(res.aic < study.covariates_alone().aic)
    assert sum(wins) <= 1


def test_compare_repeats_the_permutation_test_of_a_glm_with_few_events():
    data = Study("binomial", 0, 24, 0.5, "plain").data
    small, large = (
        GLM.from_formula(f"y ~ {terms}", data, family="binomial").fit()
        for terms in ("1", PREDICTORS)
    )
    found = dimred.compare(small, large)
    assert found.table["pvalue"].iloc[-1] == large.f_pvalue != large.llr_pvalue
    assert "by permutation" in found.paragraph()


def imputed_frames():
    data = Study("gaussian", 0, 30, 0.5, "plain").data.drop(columns=["died", "w"])
    return dimred.impute(data.assign(x0=data["x0"].mask(np.arange(30) < 8)), m=3)


def test_compare_repeats_a_pooled_permutation_test():
    frames = imputed_frames()
    small = dimred.pool(OLS.from_formula("y ~ age", one).fit() for one in frames)
    large = dimred.pool(
        PLSR.from_formula("y ~ .", one, covariates="age").fit(2) for one in frames
    )
    assert dimred.compare(small, large).table["pvalue"].iloc[-1] == large.f_pvalue


def test_an_intercept_alone_explains_exactly_nothing():
    for seed in range(10):
        data = simulated(48, 2, seed)
        fits = (OLS.from_formula(f"y ~ {terms}", data).fit() for terms in "1.")
        assert not dimred.compare(*fits).table.filter(like="rsq").loc[1].any()


def test_held_out_measures_ignore_the_order_of_the_classes():
    data = simulated(40, 5)
    codes = np.argsort(np.argsort(data["y"])) // 14
    losses = [
        PLSR.from_formula("y ~ .", data.assign(y=labels[codes]), family="multinomial")
        .fit()
        .log_loss_cv
        for labels in map(np.array, (list("abc"), list("bac"), list("cab")))
    ]
    assert_allclose(losses, losses[0])


@pytest.mark.parametrize("method", [OLS, PCR, PLSR])
def test_pooled_standardized_intervals_agree_with_the_tests(method):
    res = dimred.pool(method.from_formula("y ~ .", f).fit() for f in imputed_frames())
    pvalues = res.pvalues[res.std_params.index]
    for alpha in np.outer(pvalues[pvalues < 0.9], [0.99, 1.01]).ravel():
        assert_agree(res.std_conf_int(alpha), pvalues, alpha)
