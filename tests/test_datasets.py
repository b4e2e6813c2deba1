import numpy as np
import pandas as pd
import pytest

from dimred.datasets import load_kbit

SAMPLES = [(13, 0), (13, 1), (13, 2), (14, 0), (30, 0), (300, 0)]
MODERATE = ["Act_Eng", "Def3", "Samp2", "Samp3"]


def eigenvalues(x):
    return np.linalg.eigvalsh(np.corrcoef(x, rowvar=False))[::-1]


def predictors(nobs, seed):
    return load_kbit(nobs, seed=seed).drop(columns="kbit")


def test_names_and_shape():
    frame = load_kbit()
    assert frame.shape == (13, 14)
    assert " ".join(frame) == (
        "Act_Eng Pas_Eng CALPEng SocLangEng AcaLangEng Oral1 Oral2 "
        "Def1 Def2 Def3 Samp1 Samp2 Samp3 kbit"
    )


@pytest.mark.parametrize(("nobs", "seed"), SAMPLES)
def test_shares_of_variance(nobs, seed):
    shares = eigenvalues(predictors(nobs, seed))[:3] / 13
    np.testing.assert_allclose(shares, [0.34, 0.24, 0.18], atol=0.015)


@pytest.mark.parametrize(("nobs", "seed"), SAMPLES)
def test_parallel_analysis_finds_three_components(nobs, seed):
    x = predictors(nobs, seed).to_numpy()
    rng = np.random.default_rng(0)
    noise = [eigenvalues(rng.permuted(x, axis=0)) for _ in range(300)]
    passes = eigenvalues(x) > np.percentile(noise, 95, axis=0)
    assert passes[:4].tolist() == [True, True, True, False]


@pytest.mark.parametrize(("nobs", "seed"), SAMPLES)
def test_correlations_with_the_outcome_follow_the_study(nobs, seed):
    r = load_kbit(nobs, seed=seed).corr()["kbit"].drop("kbit")
    assert r[MODERATE].between(0.3, 0.5).all()
    assert -0.5 < r["Oral2"] < -0.3 < r["Oral1"] < 0
    assert r.drop([*MODERATE, "Oral1", "Oral2"]).between(0, 0.3).all()


def test_each_group_of_measures_has_its_own_component():
    x = predictors(13, 0)
    values, vectors = np.linalg.eigh(x.corr())
    loadings = pd.DataFrame((vectors * np.sqrt(values.clip(0)))[:, :-4:-1], x.columns)
    home = loadings.abs().idxmax(axis=1)
    assert set(home.filter(regex="Def|Samp")) == {0}
    assert set(home.filter(regex="CALP|Lang")) == {1}
    assert set(home.filter(regex="Oral")) == {2}


def test_large_samples_stay_on_their_scales():
    frame = load_kbit(20_000)
    assert frame["CALPEng"].between(1, 6).all()
    assert frame.min().min() >= 0
    assert frame.drop(columns="kbit").max().max() <= 100


def test_the_seed_alone_decides_the_rows():
    pd.testing.assert_frame_equal(load_kbit(), load_kbit(seed=0))
    assert not load_kbit().equals(load_kbit(seed=1))


@pytest.mark.parametrize(
    ("nobs", "error"), [(3, ValueError), (-1, ValueError), (13.5, TypeError)]
)
def test_bad_sizes_are_refused(nobs, error):
    with pytest.raises(error, match="nobs"):
        load_kbit(nobs)
