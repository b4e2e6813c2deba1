"""A factor among a component model's predictors: no level is special."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dimred
from dimred import OLS, PCR, PLSR, SPCR, Ridge
from dimred.numerics.reweighting import Reweighting

RNG = np.random.default_rng(0)
N = 60
DATA = pd.DataFrame(
    RNG.normal(size=(N, 1)) + RNG.normal(size=(N, 5)), columns=[*"abcyz"]
)
DATA["g"] = pd.cut(DATA.y + RNG.normal(size=N), 4, labels=[*"pqrs"]).astype(str)
DATA["h"] = np.where(DATA.a + RNG.normal(size=N) > 0, "u", "v")
DATA["w"], DATA["had"] = RNG.uniform(0.5, 2, N), DATA.y + RNG.normal(size=N) > 0
TURNED = DATA.assign(
    g=pd.Categorical(DATA.g, [*"rspq"]), h=pd.Categorical(DATA.h, [*"vu"])
)
FORMULA = "y ~ a + g + b + c + h"


def mixed_scores(train, new, count):
    """Factor analysis of mixed data, written out."""

    def columns(data):
        levels = [data[f] == v for f in "gh" for v in sorted(set(train[f]))]
        return np.column_stack([data.a, data.b, data.c, *levels]).astype(float)

    x, n = columns(train), len(train)
    mean = np.average(x, axis=0, weights=train.w)
    spread = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=train.w))
    spread[3:] = np.sqrt(mean[3:])
    z = (x - mean) / spread * np.sqrt(train.w.to_numpy() / train.w.mean())[:, None]
    _, values, axes = np.linalg.svd(z, full_matrices=False)
    return (columns(new) - mean) / spread @ axes[:count].T, values**2 / n


@pytest.mark.parametrize("weighted", [False, True])
def test_pcr_is_factor_analysis_of_mixed_data(weighted):
    data = DATA if weighted else DATA.assign(w=1.0)
    res = PCR.from_formula(FORMULA, data, weights="w" if weighted else None).fit(2)
    scores, eigenvalues = mixed_scores(data, data, 2)
    assert_allclose(res.components.variance["x_share"], eigenvalues[:2] / 7)
    assert_allclose(
        res.fittedvalues, OLS(data.y, scores, weights=data.w).fit().predict()
    )


@pytest.mark.parametrize("rows", [20, N])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "covariates": "z"}])
@pytest.mark.parametrize("kind", [PCR, PLSR])
def test_folds_are_refits(kind, options, rows):
    data = DATA.head(rows).assign(g=np.resize([*"pqrpqrp"], rows))
    blocks = np.arange(rows) % 10
    model = kind.from_formula(FORMULA, data, **options)
    found = model.cross_validate(2, cv=blocks).predictions[2]
    for block in range(3):
        refit = kind.from_formula(FORMULA, data[blocks != block], **options).fit(2)
        assert_allclose(found[blocks == block], refit.predict(data[blocks == block]))


@pytest.mark.parametrize(
    ("kind", "formula", "options", "fit"),
    [
        (PCR, FORMULA, {}, {}),
        (PCR, FORMULA, {"standardize": False}, {"n_components": 2}),
        (PCR, FORMULA, {}, {"n_components": 2, "cov_type": "bootstrap"}),
        (PLSR, FORMULA, {"covariates": "z", "weights": "w"}, {}),
        (PLSR, "y ~ a * g + b * h", {}, {"n_components": 2}),
        (PLSR, "y ~ a:g + a:h + g:h", {"covariates": "z"}, {"n_components": 2}),
        (PLSR, "had ~ a + b + g", {"family": "binomial"}, {"n_components": 1}),
        (SPCR, FORMULA, {}, {}),
        (SPCR, FORMULA, {}, {"n_components": 1, "n_features": 4}),
        (Ridge, FORMULA, {}, {}),
    ],
)
def test_any_reference_gives_the_same_fit(kind, formula, options, fit):
    one, other = (
        kind.from_formula(formula, d, **options).fit(**fit) for d in (DATA, TURNED)
    )
    assert_allclose(one.fittedvalues, other.fittedvalues)
    assert_allclose(
        pickle.loads(pickle.dumps(one)).predict(DATA[::7]), other.predict(DATA[::7])
    )
    assert_allclose(one.f_pvalue, other.f_pvalue)
    usual = OLS.from_formula(formula.replace("had", "y"), DATA).exog_names
    assert list(one.params.index.drop("z", errors="ignore")) == usual
    if "family" not in options:
        assert_allclose(one.model.exog @ one.params.fillna(0), one.fittedvalues)
        assert_allclose(one.rsquared_cv, other.rsquared_cv)
    if formula == FORMULA and np.isfinite(one.pvalues["g[T.r]"]):
        assert_allclose(one.params["g[T.r]"], -other.params["g[T.p]"])
        assert_allclose(one.pvalues["g[T.r]"], other.pvalues["g[T.p]"], rtol=1e-6)
        assert_allclose(one.t_test("g[T.r] = 0").pvalue, one.pvalues["g[T.r]"])
    assert "g[T.q]" in str(one.summary())


@pytest.mark.parametrize("term", ["C(g, Sum)", "C(g, Treatment('s'))", "C(g, Helmert)"])
def test_any_contrast_gives_the_same_fit(term):
    found = PLSR.from_formula(f"y ~ a + b + {term}", DATA).fit(2)
    assert_allclose(found.resid, PLSR.from_formula("y ~ a + b + g", DATA).fit(2).resid)


@pytest.mark.parametrize("formula", [FORMULA, "y ~ a * h + g"])
def test_all_components_are_least_squares(formula):
    ols = OLS.from_formula(formula, DATA).fit()
    res = PCR.from_formula(formula, DATA).fit(len(ols.params) - 1, cov_type="nonrobust")
    pd.testing.assert_frame_equal(res.summary_frame(), ols.summary_frame())
    pd.testing.assert_frame_equal(res.cov_params(), ols.cov_params())
    assert_allclose(res.adjusted_pvalues(), ols.adjusted_pvalues())
    assert_allclose(dimred.collinearity(res).vif, ols.vif)
    assert_allclose(*(dimred.associations(r).table["pvalue"] for r in (res, ols)))


def test_a_resample_has_its_own_shares():
    sample = PCR.from_formula(FORMULA, DATA, weights="w", covariates="z").sample
    rows = np.random.default_rng(2).integers(0, N, N)
    counts = np.bincount(rows, minlength=N)[None] * 1.0
    batch = Reweighting(sample, True).problems(counts)[1][0]
    assert_allclose(batch.scale[0], sample.refitted(rows).scale(True)[:-1])


def test_loadings_list_every_level():
    one, other = (PLSR.from_formula(FORMULA, d).fit(2) for d in (DATA, TURNED))
    names = ["a", "g[T.p]", "g[T.q]", "g[T.r]", "g[T.s]"]
    assert_allclose(one.vip[names], other.vip[names])
    assert_allclose(*(abs(r.components.loadings.loc[names]) for r in (one, other)))


def test_a_factor_can_still_label_the_groups():
    data = DATA[[*"yabg"]].assign(site=[*"jklmno"] * 10)
    found = PCR.from_formula("y ~ .", data).fit(2, groups="site")
    wanted = PCR.from_formula("y ~ a + b + g", data).fit(2, groups="site")
    pd.testing.assert_series_equal(found.bse, wanted.bse)


def test_unrelated_factors_have_no_components():
    rng = np.random.default_rng(1)
    frames = (
        pd.DataFrame(rng.integers(0, 3, (200, 8)) + 3 * np.arange(8)).astype("category")
        for _ in range(20)
    )
    counts = [dimred.parallel_analysis(f, n_draws=100).n_components for f in frames]
    assert np.count_nonzero(counts) <= 4
