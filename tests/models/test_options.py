"""Each model's options, and the state that fitting must leave alone."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dimred
from dimred import GLM, OLS, PCR, PLSR, SPCR, GramSchmidt, Ridge

ROWS = {"weights": None, "groups": None, "missing": "drop"}
OUTCOMES = dict.fromkeys(["event", "status", "strata", "entry", "exposure"])
FAMILY = {"family": "gaussian", **OUTCOMES, **ROWS}
ADJUSTED = {"covariates": None, "standardize": True, **FAMILY}
OPTIONS = {
    OLS: ROWS,
    GramSchmidt: {"terms": None, **ROWS},
    GLM: FAMILY,
    PLSR: {"algorithm": "nipals", **ADJUSTED},
    **dict.fromkeys([PCR, SPCR, Ridge], ADJUSTED),
}


def keywords(call):
    given = inspect.signature(call).parameters.values()
    return {p.name: p.default for p in given if p.kind is p.KEYWORD_ONLY}


@pytest.fixture
def data():
    frame = dimred.datasets.load_kbit(nobs=60)[["kbit", "Def1", "Def2", "Oral1"]]
    return frame.assign(site=np.arange(60) % 12)


@pytest.mark.parametrize("method", OPTIONS)
def test_a_model_shows_and_takes_just_its_own_options(data, method):
    assert keywords(method) == OPTIONS[method]
    assert keywords(method.from_formula) == OPTIONS[method] | {"subset": None}
    for call in method, method.from_formula:
        assert "**" not in str(inspect.signature(call))
    method.from_formula("kbit ~ .", data, **OPTIONS[method])
    for name in {"terms", *OPTIONS[PLSR]} - set(OPTIONS[method]):
        for missing in "drop", "impute":
            with pytest.raises(TypeError, match=f"{method.__name__} has no option"):
                method.from_formula("kbit ~ .", data, missing=missing, **{name: None})


def test_a_subclass_may_write_its_own_from_formula():
    class Raw(PCR):
        @classmethod
        def from_formula(cls, formula, data):
            return super().from_formula(formula, data, standardize=False)

    assert list(inspect.signature(Raw.from_formula).parameters) == ["formula", "data"]


def test_a_family_is_its_name_and_survives_copying(data):
    family = PCR.from_formula("site ~ .", data, family="poisson").family
    for same in copy.deepcopy(family), pickle.loads(pickle.dumps(family)):
        assert type(same) is type(family) and same == "poisson"


def test_fitting_leaves_an_imputed_model_unchanged(data):
    data = data.assign(site=data["site"].where(data.index >= 5))
    model = OLS.from_formula("kbit ~ .", data, missing="impute", m=3)
    before = repr(model)
    grouped = model.fit(groups="site")
    assert repr(model) == before and "60 rows" in before
    plain = OLS.from_formula("kbit ~ .", data).fit(groups="site")
    assert_allclose(grouped.bse, plain.bse)


def test_spcr_counts_no_reference_level_among_the_predictors_kept(data):
    data["site"] = np.array(list("abc"))[data["site"] % 3]
    res = SPCR.from_formula("kbit ~ .", data).fit(1, threshold=0)
    assert len(res.std_params) == res.method_facts()["Predictors Kept"] == 5
    assert "kept 5 predictors" in str(res.paragraph())


def test_a_covariate_called_score_has_its_own_test_of_proportional_hazards(data):
    def tests(name):
        frame = data.rename(columns={"site": name}).assign(event=1)
        formula = "Surv(kbit, event) ~ ."
        model = PLSR.from_formula(formula, frame, family="cox", covariates=name)
        return model.fit(1).proportional_hazards().table

    assert list(tests("score").index) == ["score", "held-out score", "GLOBAL"]
    assert_allclose(tests("score"), tests("site"))


def test_arrays_to_impute_may_be_passed_by_name(data):
    y, x = data.pop("kbit"), data.mask(np.eye(60, 4, dtype=bool))
    named = OLS(exog=x, endog=y, missing="impute", m=2).fit()
    assert named.nobs == 60
    assert_allclose(named.params, OLS(y, x, missing="impute", m=2).fit().params)
    with pytest.raises(TypeError, match=r"OLS.__init__\(\) takes"):
        OLS(y, x, 2, missing="impute")


def test_one_numbered_term_may_be_made_orthogonal(data):
    x = data[["Def1", "Def2"]].set_axis([900, 910], axis=1)
    res = GramSchmidt(data.kbit, x, terms=910).fit()
    assert_allclose(res.params["900"], OLS(data.kbit, x[[900]]).fit().params["900"])
