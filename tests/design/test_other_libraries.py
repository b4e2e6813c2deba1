"""What we hand to other libraries, and what we take from them."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import dimred

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.uniform(1, 2, (40, 4)), columns=["y", "a", "b", "w"])
DATA["g"] = RNG.choice(list("pqr"), 40)
# Public in form, but documented nowhere.
UNDOCUMENTED = {"th_lock", "TqdmDefaultWriteLock"}


def private_names(tree):
    """Yield private names that are imported, or read from what dimred never sets."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or ""
            for alias in node.names:
                parts = f"{module}.{alias.name}".strip(".").split(".")
                yield from () if parts[0] == "dimred" else parts
        elif isinstance(node, ast.Attribute):
            yield "." + node.attr


def test_no_private_name_of_a_dependency_is_used():
    trees = [
        ast.parse(path.read_text(encoding="utf-8"))
        for path in Path(dimred.__file__).parent.rglob("*.py")
    ]
    ours = {"._replace", "._asdict", "._fields", "._make"}
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef):
            ours.add("." + node.name)
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            own = getattr(getattr(node, "value", None), "id", None) in ("self", "cls")
            ours.add("." + getattr(node, "id", node.attr if own else ""))
    used = {name for tree in trees for name in private_names(tree)} - ours
    bare = {name.lstrip(".") for name in used}
    assert not {name for name in bare if name[0] == "_" and name[-2:] != "__"}
    assert not bare & UNDOCUMENTED


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", [dimred.OLS, dimred.GramSchmidt])
def test_the_statsmodels_fit_predicts_by_name(kind, weights):
    data = DATA.assign(twice=2 * DATA.a)
    ours = kind.from_formula("y ~ a + twice + log(b) * g", data, weights=weights).fit()
    theirs = pickle.loads(pickle.dumps(ours.to_statsmodels()))
    new = data.iloc[5:0:-1, ::-1]
    wanted = ours.predict(new)
    pd.testing.assert_series_equal(theirs.predict(new), wanted, check_names=False)
    assert_allclose(theirs.predict(new.to_dict("list")), wanted)
    assert_allclose(theirs.predict(theirs.model.exog[5:0:-1]), wanted)
    assert_allclose(theirs.get_prediction(new).predicted_mean, wanted)
    assert_allclose(theirs.get_robustcov_results().predict(new), wanted)


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize("typ", [1, 2, 3])
def test_anova_lm_under_either_engine(engine, typ, monkeypatch):
    pytest.importorskip(engine)
    wanted = sm.stats.anova_lm(smf.ols("y ~ g * a", DATA).fit(), typ=typ)
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    theirs = dimred.OLS.from_formula("y ~ g * a", DATA).fit().to_statsmodels()
    pd.testing.assert_frame_equal(sm.stats.anova_lm(theirs, typ=typ), wanted)
    assert_allclose(theirs.predict(DATA), theirs.fittedvalues)


def test_sequential_anova_has_the_weights_and_the_intercept_first():
    exog = sm.add_constant(DATA[["a", "b"]], prepend=False)
    ours = dimred.OLS(DATA.y, exog, weights=DATA.w).fit(cov_type="nonrobust")
    found = sm.stats.anova_lm(ours.to_statsmodels())
    assert_allclose(found["sum_sq"], ours.anova(1)["sum_sq"])


def test_repeated_eigenvalues():
    from dimred.numerics.rules.pca import _leading

    for side in 159, 179, 199:
        matrix = np.eye(side) - 1 / (side + 1)
        for count in 3, 8:
            values, vectors = _leading(matrix[None], count, subset=True)
            assert_allclose(values, np.ones((1, count)))
            assert_allclose(vectors @ matrix, vectors, atol=1e-10)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("kind", [dimred.PCR, dimred.PLSR, dimred.SPCR])
def test_a_constant_column_that_moves_makes_an_outlier(kind, standardize):
    data = DATA.drop(columns="g").assign(flat=0.1, site=0.0)
    model = kind.from_formula("y ~ .", data, covariates="site", standardize=standardize)
    res, new = model.fit(1), data.iloc[[0] * 3]
    new = new.assign(flat=np.float32([0.1, 0.2, 0.1]), site=[0, 0, 1])
    assert res.distances(new)["outlier"].tolist() == [False, True, True]
    assert not res.distances(data.head(1).drop(columns="flat"))["outlier"].any()


def test_a_moderators_default_values_are_in_its_range():
    data = DATA.drop(columns="g").assign(m=np.random.default_rng(1).lognormal(0, 2, 40))
    parts = dimred.PCR.from_formula("y ~ .", data, covariates="m").fit(2).components
    values = parts.moderation("m").slopes.loc["PC1"].index
    assert_allclose(values, [data.m.min(), data.m.mean(), data.m.mean() + data.m.std()])
