"""A small seeded version of the calibration study.

Each bound is the target widened by three standard errors of so few data sets.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import simulated, with_covariates

from dimred import PCR, PLSR, SPCR


def rate_bound(target, n_sets):
    return target + 3 * np.sqrt(target * (1 - target) / n_sets)


@pytest.mark.parametrize("method", [PLSR, SPCR])
def test_noise_is_not_significant(method):
    models = [
        method.from_formula("y ~ .", simulated(13, 13, s, signal=0)) for s in range(200)
    ]
    fits = [model.fit() for model in models]
    pvalues = np.array([res.f_pvalue for res in fits])
    assert np.mean(pvalues < 0.05) < rate_bound(0.05, 200)
    assert abs(np.mean(pvalues < 0.5) - 0.5) < rate_bound(0.5, 200) - 0.5
    assert np.mean([(res.pvalues.iloc[1:] < 0.05).mean() for res in fits]) < 0.07
    adjusted = [res.rsquared_adj for res in fits]
    assert abs(np.mean(adjusted)) < 0.05 + 3 * np.std(adjusted) / np.sqrt(200)
    screening = {"n_features": 5} if method is SPCR else {}
    textbook = [
        m.fit(3, cov_type="nonrobust", **screening).f_pvalue < 0.05 for m in models[:50]
    ]
    assert np.mean(textbook) > rate_bound(0.05, 50)


@pytest.mark.parametrize("trouble", ["covariates", "groups", "unequal variances"])
def test_level_with_structure_in_the_noise(trouble):
    rejected = []
    for seed in range(200):
        data, rng, options = (
            simulated(48, 8, seed, signal=0),
            np.random.default_rng(seed),
            {},
        )
        covariates = None
        if trouble == "covariates":
            data, covariates = with_covariates(data, seed + 1000), "age"
            data["y"] += 3 * data["age"]
        elif trouble == "groups":
            options["groups"] = np.arange(48) // 3
            data = data.iloc[options["groups"]] + 0.3 * rng.normal(size=data.shape)
        else:
            data["y"] *= np.abs(data["x0"] - 5)
        res = PLSR.from_formula("y ~ .", data, covariates=covariates).fit(2, **options)
        rejected.append(res.f_pvalue < 0.05)
    assert 0 < np.mean(rejected) < rate_bound(0.05, 200)


def test_signal_in_a_minor_direction_is_found_with_its_later_component():
    model_tests, second, fifth = [], [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(100, 10)) + 1.6 * rng.normal(size=(100, 1))
        y = 0.2 * x.sum(axis=1) + x[:, 0] - x[:, 1] + 0.7 * rng.normal(size=100)
        pvalues = PLSR(y, x).fit(5).components.pvalues
        second.append(pvalues["PLS2"] < 0.05)
        fifth.append(pvalues["PLS5"] < 0.05)
        model_tests.append(PLSR(y - 0.2 * x.sum(axis=1), x).fit(1).f_pvalue < 0.05)
    assert np.mean(model_tests) > 0.9
    assert np.mean(second) > 0.9
    assert np.mean(fifth) < 0.1


@pytest.mark.parametrize("method", [PCR, PLSR, SPCR])
def test_prediction_intervals_cover_when_predictors_outnumber_rows(method):
    covered = []
    for seed in range(40):
        data = simulated(150, 100, seed)
        res = method.from_formula("y ~ .", data[:50]).fit(2)
        frame = res.get_prediction(data[50:]).summary_frame()
        covered.append(
            data["y"][50:].between(frame["obs_ci_lower"], frame["obs_ci_upper"]).mean()
        )
    assert abs(np.mean(covered) - 0.95) < 0.02 + 3 * np.std(covered) / np.sqrt(40)
    far = res.get_prediction(data[:1] * 30).summary_frame().iloc[0]
    assert (
        far["obs_ci_upper"] > far["mean_ci_upper"] > far["mean"] + 3 * data["y"].std()
    )


@pytest.mark.parametrize("method", [PLSR, SPCR])
@pytest.mark.parametrize("signal", [0, 0.4, 2])
def test_intervals_and_tests_agree(method, signal):
    res = method.from_formula("y ~ .", simulated(30, 8, 1, signal)).fit(2)
    pvalues = res.pvalues.dropna()
    for alpha in (0.01, 0.05, 0.3):
        limits = res.conf_int(alpha).dropna()
        assert (((limits[0] > 0) | (limits[1] < 0)) == (pvalues < alpha)).all()
    for name, (_, upper) in res.conf_int().dropna().iterrows():
        assert_allclose(res.t_test(f"{name} = 0").pvalue, pvalues[name])
        assert_allclose(res.f_test(f"{name} = 0").pvalue, pvalues[name])
        if upper != 0:
            assert_allclose(res.t_test({name: upper}).pvalue, 0.05)


def test_the_number_of_permutations_is_no_floor():
    res = PLSR.from_formula("y ~ .", simulated(300, 8, signal=2)).fit(2)
    assert res.f_pvalue < 0.001
    assert res.pvalues.iloc[1:].min() < 1e-10


def test_a_count_chosen_by_the_response_brings_the_permutation_test():
    model = PCR.from_formula("y ~ .", simulated(30, 8, signal=0.3))
    res = model.fit("cv")
    assert (
        res.f_pvalue
        == res.permutation_test.pvalue
        != model.fit(res.n_components).f_pvalue
    )


def test_the_model_test_of_pcr_allows_unequal_variances():
    guarded, classical = [], []
    for seed in range(300):
        data = simulated(150, 8, seed, signal=0)
        data["y"] *= data[["x0", "x2", "x4", "x6"]].sub(5).sum(axis=1)
        model = PCR.from_formula("y ~ .", data)
        guarded.append(model.fit(2).f_pvalue < 0.05)
        classical.append(model.fit(2, cov_type="nonrobust").f_pvalue < 0.05)
    assert np.mean(guarded) < rate_bound(0.05, 300) < np.mean(classical)
