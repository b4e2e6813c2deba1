"""What the components are made of and what they predict, in sentences."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.factorability import sampling_adequacy
from dimred.inference.tuning.choice import Choice
from dimred.numerics.arrays import Floats
from dimred.report import Paragraph, PValue, apa

MOST_DESCRIBED = 5
MOST_FOR_ADEQUACY = 500
SCALED = {True: "standardized ", "pareto": "Pareto-scaled "}
CITED = {
    "parallel analysis": "parallel analysis (Horn, 1965)",
    "promax": "promax (Hendrickson & White, 1964)",
    "varimax": "varimax (Kaiser, 1958)",
}


def makeup(loadings: pd.DataFrame, verb: str = "is") -> str:
    """Name what the first components are mostly made of."""
    named = 3 if loadings.shape[1] <= 3 else 2
    # A description of spectra or genes says less, so fewer are given.
    most = MOST_DESCRIBED if len(loadings) <= 50 else 3
    columns = np.nan_to_num(loadings).T[:most]
    first, *rest = (
        f"{name} mostly {_leading(column, loadings.index, named)}"
        for name, column in zip(loadings.columns, columns, strict=False)
    )
    return "; ".join([first.replace(" mostly ", f" {verb} mostly ", 1), *rest]) + "."


def _leading(loadings: Floats, names: pd.Index, named: int) -> str:
    """List the predictors that share at least half as much as the closest one does."""
    squares = loadings**2
    order = np.argsort(-squares, kind="stable")
    leading = order[: np.count_nonzero(squares >= squares.max() / 2)]
    high, low = (names[leading[sign * loadings[leading] > 0]] for sign in (1, -1))
    if len(high) and len(low):
        return f"{apa.listing(high, 2)} against {apa.listing(low, 2)}"
    return apa.listing(names[leading], named) + ", reversed" * bool(len(low))


def kept(parts: Any) -> list[str]:
    """Say how many components were kept and why, and how much they hold."""
    held = apa.percent(parts.variance["x_share"].sum())
    they = "They" if len(parts.names) > 1 else "It"
    choice = parts.inferences[0].shared.choice
    return [_count(choice), f"{they} held {held} of the predictors' variance."]


def _count(choice: Choice) -> str:
    count, reason = apa.count(choice.count, "component"), choice.reason
    rule = reason.removesuffix(", with ties").removesuffix(" found none")
    if rule == "as given":
        return f"We specified {count}."
    if rule.endswith("of variance"):
        return f"We kept {count}, enough to hold {rule.replace(' of', ' of the')}."
    if "found none" in reason:
        return f"We kept {count}, although {CITED.get(rule, rule)} retained none."
    return f"We kept {count}, as chosen by {CITED.get(rule, rule)}."


def rotation_sentence(method: str, normalized: bool) -> str:
    """Say how the components were rotated."""
    how = " with Kaiser's normalization" * normalized
    return f"We rotated them by {CITED.get(method, method)}{how}."


def findings(parts: Any, rotated: bool) -> list[str]:
    """Open a summary of components."""
    held = apa.percent(parts.variance["x_share"].sum())
    count = len(parts.names)
    found = [
        f"{apa.count(count, 'component')} {'holds' if count == 1 else 'hold'} {held} "
        "of the predictors' variance.",
        makeup(parts.loadings),
    ]
    for response, tests in _by_response(parts).items():
        related = tests[tests["pvalue"] < apa.LEVEL]
        links = [
            f"{'rises' if row.coef > 0 else 'falls'} with {row.Index} "
            f"({PValue(row.pvalue).stated})"
            for row in related.itertuples()
        ]
        if links:
            found.append(f"The prediction of {response} {apa.listing(links)}.")
        elif tests["pvalue"].notna().any():
            found.append(f"No component is significantly related to {response}.")
    if not rotated and count > 1:
        found.append("For components that are easier to name, use rotated().")
    return found[:4]


def paragraph(parts: Any, rotated: bool, unit: str, *own: str) -> Paragraph:
    """Write up the extraction, any rotation, and each component's coefficient."""
    first, model = parts.inferences[0], parts.model
    sample, shared = first.sample, first.shared
    scaled = SCALED.get(shared.reduction.standardize, "")
    kind = "supervised" if shared.reduction.rule.supervised else "principal"
    adequacy = ""
    if 1 < sample.n_predictors <= MOST_FOR_ADEQUACY and np.isfinite(
        kmo := sampling_adequacy(sample)[0]
    ):
        adequacy = f"; KMO = {apa.share(kmo)}"
    text = [
        f"We extracted {kind} components from "
        f"{apa.count(sample.n_predictors, scaled + 'predictor')} "
        f"(N = {sample.nobs:,}{adequacy}).",
        *kept(parts),
        *own,
        makeup(parts.loadings, "was"),
    ]
    if rotated and len(alphas := parts.reliability.dropna()):
        each = [f"{apa.share(alpha)} for {name}" for name, alpha in alphas.items()]
        text.append(
            "The internal consistency of each component's items (Cronbach, 1951) was "
            f"α = {apa.listing(each, len(each))}."
        )
    covariates = [term.name for term in model.design.covariate_terms]
    held = f", holding constant {apa.listing(covariates)}," * bool(covariates)
    step = "one standard deviation" if rotated else "one unit"
    for response, tests in _by_response(parts).items():
        each = [f"{name}, {apa.effect('B', row)}" for name, row in tests.iterrows()]
        text.append(
            f"The change in {response} (in {unit}) for {step} of each component{held} "
            f"was as follows: {'; '.join(each)}."
        )
    return Paragraph.of(*text)


def _by_response(parts: Any) -> dict[str, pd.DataFrame]:
    frame, names = parts.summary_frame(), parts.model.design.fitted_names
    responses = [names[one.fit.response] for one in parts.inferences]
    if len(responses) == 1:
        return {responses[0]: frame}
    return {response: frame.loc[response] for response in responses}
