"""Every fit and report opens with findings, and writes its paragraph and Word file."""

import inspect
import io
import re
from functools import cache, partial
from itertools import product

import docx
import numpy as np
import pytest

import dimred
from dimred import GLM, OLS, PCR, PLSR, SPCR, GramSchmidt, Ridge
from dimred.report import Displayed

RNG = np.random.default_rng(0)
DATA = dimred.datasets.load_kbit(80)
DATA["high"] = DATA["kbit"] > 100
DATA["visits"] = RNG.poisson(np.exp((DATA["kbit"] - 90) / 15))
DATA["days"], DATA["died"] = RNG.exponential(100 / DATA["kbit"]), RNG.random(80) < 0.7
CLASSES = DATA.assign(band=np.digitize(DATA["kbit"], [95, 105]))
GAPS = DATA.assign(Def1=DATA["Def1"].mask(RNG.random(80) < 0.15))
TERMS = "Def1 + Def3 + Samp3 + Oral1 + Oral2"
FORMULA = f"kbit ~ {TERMS}"
FAMILIES = {
    "gaussian": ("kbit", {}),
    "binomial": ("high", {}),
    "poisson": ("visits", {}),
    "cox": ("days", {"status": "died"}),
}


def call(function, family="gaussian", data=DATA, **options):
    response, own = FAMILIES[family]
    return function(f"{response} ~ {TERMS}", data, family=family, **own, **options)


@cache
def fit(model, family="gaussian"):
    return call(model.from_formula, family).fit()


def pooled(model, family="gaussian"):
    frames = dimred.impute(GAPS[["kbit", "high", *TERMS.split(" + ")]], m=3)
    return dimred.pool(call(model.from_formula, family, one).fit() for one in frames)


def several():
    return PLSR.from_formula(f"kbit + Act_Eng ~ {TERMS}", DATA).fit(2)


def classes(function, data=CLASSES, **options):
    return function(f"band ~ {TERMS}", data, family="multinomial", **options)


def steps(family):
    response, own = FAMILIES[family]
    return dimred.hierarchical(response, ["Def3", "Oral2"], DATA, family=family, **own)


REPORTS = {
    "OLS": lambda: OLS.from_formula(FORMULA, DATA).fit(),
    "OLS, saturated": lambda: OLS.from_formula(FORMULA, DATA.head(6)).fit(),
    "OLS, intercept": lambda: OLS.from_formula("kbit ~ 1", DATA).fit(),
    "OLS, moments": lambda: OLS.from_correlation(FORMULA, DATA.corr(), 80).fit(),
    "OLS, weights": lambda: OLS.from_formula(FORMULA, DATA, weights="days").fit(),
    "constrained": lambda: OLS.from_formula(FORMULA, DATA).fit_constrained("Def1 = 0"),
    "GramSchmidt": lambda: GramSchmidt.from_formula(FORMULA, DATA).fit(),
    "covariates": lambda: call(PCR.from_formula, covariates="Act_Eng").fit(),
    "factor": lambda: PLSR.from_formula(f"{FORMULA} + C(visits % 3)", DATA).fit(),
    "no intercept": lambda: OLS.from_formula(f"{FORMULA} - 1", DATA).fit(),
    "several responses": several,
    "their components": lambda: several().components,
    "their validation": lambda: several().validate(DATA),
    "classes": lambda: classes(PLSR.from_formula).fit(),
    "classes, screened": lambda: classes(SPCR.from_formula, covariates="days").fit(),
    "classes, imputed": lambda: classes(
        PCR.from_formula, GAPS.assign(band=CLASSES["band"]), missing="impute", m=3
    ).fit(),
    "one class": lambda: report("classes")[1],
    "classes' validation": lambda: report("classes").validate(CLASSES),
    "classes' associations": lambda: classes(dimred.associations),
    "classes' sets": lambda: dimred.credible_sets(report("classes")),
    "classes' collinearity": lambda: classes(dimred.collinearity),
    "orthogonal": lambda: (
        call(PLSR.from_formula, standardize="pareto").fit(2).components.orthogonal()
    ),
    "components": lambda: fit(PCR).components,
    "rotated": lambda: fit(PCR).components.rotated(),
    "rotated, supervised": lambda: call(PLSR.from_formula).fit(2).components.rotated(),
    "moderation": lambda: fit(PCR).components.moderation("died"),
    "permutation_test": lambda: fit(PLSR).permutation_test,
    "pooled PCR": lambda: pooled(PCR),
    "pooled GLM": lambda: pooled(GLM, "binomial"),
    "pooled components": lambda: pooled(PCR).components.rotated(),
    "pooled responses": lambda: PLSR.from_formula(
        f"kbit + Act_Eng ~ {TERMS}", GAPS, missing="impute", m=3
    ).fit(2),
    "proportional_hazards": lambda: fit(GLM, "cox").proportional_hazards(),
    "commonality": lambda: dimred.commonality(FORMULA, DATA),
    "best_subsets": lambda: dimred.best_subsets(FORMULA, DATA),
    "parallel_analysis": lambda: dimred.parallel_analysis(DATA),
    "compare": lambda: dimred.compare(*map(call(PCR.from_formula).fit, (1, 2))),
}
IN_EVERY_FAMILY = {
    "GLM": partial(fit, GLM),
    "PCR": partial(fit, PCR),
    "associations": partial(call, dimred.associations),
    "hierarchical": steps,
    "validate": lambda family: fit(PCR, family).validate(DATA),
}
IN_TWO = {
    **{model.__name__: partial(fit, model) for model in (PLSR, SPCR, Ridge)},
    **{
        function.__name__: partial(call, function)
        for function in (
            *(dimred.collinearity, dimred.compare_methods, dimred.credible_sets),
            *(dimred.effect_tree, dimred.stepwise),
        )
    },
    "cross_validate": lambda family: call(PCR.from_formula, family).cross_validate(2),
}
for makers, families in (IN_EVERY_FAMILY, FAMILIES), (IN_TWO, ["gaussian", "cox"]):
    for (name, make), family in product(makers.items(), families):
        REPORTS[f"{name}, {family}"] = partial(make, family)


@cache
def report(name):
    return REPORTS[name]()


@pytest.mark.parametrize("name", REPORTS)
def test_findings_paragraph_and_word(name):
    summary, text = report(name).summary(), report(name).paragraph()
    assert 2 <= len(re.findall(r"\.(?: |$)", " ".join(summary.findings))) <= 4
    assert summary.as_text().isascii()
    for sentence in (*summary.findings, text):
        assert sentence.endswith(".")
        assert not re.search(
            r"\b(nan|None(?! of)|undefined)\b|  |\.\.| [,.;] |[{}]", sentence
        )
    assert text.startswith("We ")
    assert not re.search(r"\bp [=<] 0|R² = 0", text)  # APA drops those zeros
    assert len(text.references) == len(
        set(re.findall(r"\w+\.?, (?:19|20)\d\d\b", text))
    )

    file = io.BytesIO()
    dimred.to_docx(file, report(name))
    paper = docx.Document(file)
    assert paper.paragraphs[0].text.replace("−", "-") == text
    cells = {c.text for table in paper.tables for row in table.rows for c in row.cells}
    assert not cells & {"nan", "undefined", "0.000", ".000"}


def test_a_model_without_predictors_blames_no_collinearity():
    assert "VIF" not in str(report("OLS, intercept").summary())


def test_no_kind_of_report_is_left_out():
    def kinds(parent):
        own = [k for k in parent.__subclasses__() if k.__module__.startswith("dimred")]
        return {kind for child in own for kind in kinds(child)} or {parent}

    leaves = {kind for kind in kinds(Displayed) if not inspect.isabstract(kind)}
    assert leaves <= {type(report(name)) for name in REPORTS}
