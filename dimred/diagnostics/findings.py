"""Put the collinearity among some predictors into words."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from dimred.arrays import ratio
from dimred.diagnostics.predictors import Predictors
from dimred.numerics import dependence
from dimred.numerics.sample import Sample
from dimred.report.apa import LEVEL, MOST_NAMED, listing
from dimred.results.narrative import HIGH_VIF, which_matter

MOST_FINDINGS_OF_A_KIND = 5
LONGEST_EQUATION = 200
# The sign of a weaker correlation with the response is too easily chance.
CLEAR_CORRELATION = 0.1
FEW_TERMS = 3
FEW_OVERLAP = (
    "few terms are involved, so test them jointly with f_test or, if they measure one "
    "thing, combine them or keep one."
)
MANY_OVERLAP = (
    "many terms overlap, so use PCR, PLSR or Ridge, or GramSchmidt if the terms have "
    "an order of priority."
)


def equations(predictors: Predictors) -> Iterator[str]:
    sample, names = predictors.sample, predictors.names
    factor = sample.predictor_factors
    constants, each = dependence.dependency_constants(sample), factor.dependencies.T
    for column, constant, weights in zip(factor.aliased, constants, each, strict=True):
        if not sample.norm[column]:
            continue
        parts = [f"{constant:.6g}"] if constant else []
        for at in np.flatnonzero(weights):
            size = f"{abs(weights[at]):.6g} * "
            name = names[factor.kept[at]]
            sign = ("- " if parts else "-") if weights[at] < 0 else "+ " * bool(parts)
            parts.append(sign + (name if size == "1 * " else size + name))
        yield f"{names[column]} = {' '.join(parts)}"


def describe(predictors: Predictors, gvif: pd.DataFrame) -> list[str]:
    """List the findings; unlike the condition indices, none depends on the origin."""
    tool = which_matter(predictors.sample.effective_nobs, len(predictors.names))
    further = f"To see which predictors matter, use {tool}."
    if predictors.is_saturated:
        return _too_few_rows(predictors.sample, further)
    inflation = gvif["se_factor"].set_axis(range(len(gvif))) ** 2
    inflation = inflation[np.isfinite(inflation)]
    high = inflation[inflation >= HIGH_VIF].astype(np.float32)  # so that equals tie
    found = list(_exact(predictors))
    if len(high):
        worst_first = high.sort_values(ascending=False, kind="stable").index
        found += _near(predictors, gvif, list(worst_first))
        remedies = _remedies(predictors.term_names, high.index, further)
        return [*found, *_symptoms(predictors), *remedies]
    if len(inflation):
        subject = "Among the other terms, collinearity" if found else "Collinearity"
        degree = "mild" if inflation.max() < HIGH_VIF / 2 else "moderate"
        found.append(
            f"{subject} is {degree}: it multiplies no standard error by more than "
            f"{inflation.max() ** 0.5:.2f}. It needs no remedy."
        )
    return [*found, *_symptoms(predictors)]


def _too_few_rows(sample: Sample, further: str) -> list[str]:
    values = dependence.Belsley.of(sample, False).eigenvalues
    half, most = np.searchsorted(np.cumsum(values) / values.sum(), [0.5, 0.9]) + 1
    return [
        f"{sample.nobs:,} rows leave {sample.df:,} degrees of freedom, and the "
        f"{len(values):,} predictors use them all: least squares fits any response "
        "exactly and can test nothing. The VIFs reflect the shortage of rows.",
        f"Principal components needed for half of the predictors' variance: {half}; "
        f"for 90%: {most}.",
        "Remedy: use PCR, PLSR or Ridge, or SPCR if most predictors are probably "
        f"unrelated to the response. {further}",
    ]


def _exact(predictors: Predictors) -> Iterator[str]:
    sample = predictors.sample
    count = np.count_nonzero(sample.norm[sample.predictor_factors.aliased])
    for equation in islice(equations(predictors), MOST_FINDINGS_OF_A_KIND):
        if len(equation) > LONGEST_EQUATION:
            equation = equation[:LONGEST_EQUATION].rpartition(" ")[0] + " ..."
        yield f"Exact dependency: {equation}."
    if count > MOST_FINDINGS_OF_A_KIND:
        yield f".dependencies lists all {count:,} exact dependencies."
    if count:
        yield (
            "The predictors in an exact dependency have no separate effects. Dropping "
            "the one on its left side loses nothing."
        )


def _near(predictors: Predictors, gvif: pd.DataFrame, terms: list[int]) -> list[str]:
    """Explain the worst term by a few others, then the worst not yet named."""
    names, se_factor = predictors.term_names, gvif["se_factor"].to_numpy()
    columns, df = (predictors.informed, predictors.owner), gvif["df"].tolist()
    found: list[str] = []
    while terms and len(found) < MOST_FINDINGS_OF_A_KIND:
        term = terms[0]
        partners, rsquared = dependence.explaining_terms(*columns, term, MOST_NAMED)
        what = "a contrast of " * (df[term] > 1) + names[term]
        inflated = [t for t in [term, *partners] if t in terms]
        factors = listing([f"{se_factor[t]:,.1f} ({names[t]})" for t in inflated])
        fit = f"= {rsquared:.3f}" if rsquared < 0.9995 else "> 0.999"
        found.append(
            f"Near-dependency: {what} is predicted by "
            f"{listing([names[t] for t in partners])} with R² {fit}. Standard errors "
            f"are inflated by a factor of {factors}."
        )
        terms = [t for t in terms if t not in inflated]
    if terms:
        others = listing([names[t] for t in terms])
        found.append(f"Standard errors are also more than doubled for {others}.")
    return found


def _symptoms(predictors: Predictors) -> Iterator[str]:
    fit, sample = predictors.fit, predictors.sample
    if fit is None:
        return
    unit_y = sample.y_root[:, 0] * ratio(1.0, sample.norm[-1])
    correlation = pd.Series(unit_y @ dependence.unit_root(sample), predictors.names)
    params = fit.params.reindex(predictors.names)
    opposed = (params * correlation < 0) & (correlation.abs() >= CLEAR_CORRELATION)
    if named := [f"{name} (r = {r:.2f})" for name, r in correlation[opposed].items()]:
        yield (
            "The coefficient has the opposite sign to the correlation with the "
            f"response for {listing(named)}."
        )
    pvalues = fit.pvalues.reindex(predictors.names)
    if fit.f_pvalue < LEVEL and not (pvalues < LEVEL).any():
        yield (
            f"The model is significant at {LEVEL:g} but no predictor is: together they "
            "matter, and the data cannot say which."
        )


def _remedies(term_names: list[str], inflated: pd.Index, further: str) -> list[str]:
    advice = MANY_OVERLAP if len(inflated) > FEW_TERMS else FEW_OVERLAP
    names, known = [term_names[term] for term in inflated], set(term_names)
    products = [n for n in names if "**" in n or (":" in n and known & {*n.split(":")})]
    if not products:
        return [f"Remedy: {advice} {further}"]
    return [
        f"Remedy for {listing(products)}: products and powers correlate with their "
        "parts unless those are centred. Use center(x) or poly(x, 2); the fit and "
        "the test of the highest term do not change.",
        f"Otherwise: {advice} {further}",
    ]
