"""Choose what a collinearity summary shows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.design.names import abridged
from dimred.diagnostics.findings import is_saturated
from dimred.diagnostics.predictors import Predictors
from dimred.diagnostics.wording import constant_notes
from dimred.report import Facts, Summary, Table

if TYPE_CHECKING:
    from dimred.diagnostics.collinearity import Collinearity

MOST_PREDICTORS = 30
MOST_DIMENSIONS = 6
MOST_PAIRS = 10
HIGH_PROPORTION = 0.5
HIGH_CONDITION = 30
# Comparing all pairs costs rows x predictors squared; past this it is not volunteered.
QUICK_WORK = 2e10
MAX_SQUARE_SHOWN = 2_000


def summarize(report: Collinearity, predictors: Predictors) -> Summary:
    """Lay out the figures that mean something for data of this shape."""
    sample, p = predictors.sample, len(predictors.names)
    facts = {"No. Observations": report.nobs, "Predictors": p, "Rank": report.rank}
    notes = [*predictors.notes, *constant_notes(predictors.names, sample.norm[:p] == 0)]
    if not sample.intercept:
        notes.append(
            "The model has no intercept, so nothing is centred: the VIFs and "
            "correlations measure variation about zero. If a factor stands in for it, "
            "diagnose the formula with the intercept instead."
        )
    tables = []
    can_pair = p > 1 and len(sample.root) * p**2 <= QUICK_WORK
    if is_saturated(predictors):
        tables += [_closest_pairs(report)] if can_pair else []
        return _summary(facts, tables, notes + report.findings)

    figures = {
        "Largest VIF": float(report.vif.max()),
        "Determinant of R": report.determinant,
        "Condition number": report.condition_number,
    }
    if report._with_intercept and report.condition_number > HIGH_CONDITION:
        notes.append(
            "The condition indices count the intercept, as in SPSS, so they also grow "
            "with the predictors' distance from zero. centered=True leaves that out."
        )
    tables.append(_inflation(report, can_pair))
    if len(predictors.term_names) < p:
        title = "Terms (se_factor is GVIF^(1 / (2 df)))"
        tables.append(_largest(report.gvif_table, "se_factor", title))
    if p <= MAX_SQUARE_SHOWN:
        tables.append(_dimensions(report, report.centered and sample.intercept))
    return _summary(facts | figures, tables, notes + report.findings)


def _summary(facts: dict, tables: list[Table], notes: list[str]) -> Summary:
    return Summary("Collinearity Diagnostics", [Facts(facts), *tables], notes)


def _largest(table: pd.DataFrame, column: str, title: str) -> Table:
    if len(table) <= MOST_PREDICTORS:
        return Table(table, title)
    title = f"{title}: the {MOST_PREDICTORS} most inflated of {len(table):,}"
    return Table(table.nlargest(MOST_PREDICTORS, column), title)


def _inflation(report: Collinearity, with_partners: bool) -> Table:
    columns = [report.vif, report.tolerance, np.sqrt(report.vif).rename("se_factor")]
    table = pd.concat(columns, axis=1)
    if with_partners:
        table["largest r"] = report.closest["correlation"].to_numpy()
        table["with"] = report.closest["partner"].to_numpy()
    return _largest(table, "vif", "Predictors")


def _dimensions(report: Collinearity, centered: bool) -> Table:
    worst = report.variance_proportions.tail(MOST_DIMENSIONS)
    table = pd.concat([report.eigenvalues, report.condition_indices], axis=1)
    table = table.tail(MOST_DIMENSIONS)
    table[f"proportions > {HIGH_PROPORTION:g}"] = [
        abridged(
            [f"{name} ({x:.2f})" for name, x in row[row > HIGH_PROPORTION].items()]
        )
        for _, row in worst.iterrows()
    ]
    return Table(
        table, f"Weakest dimensions ({'centred' if centered else 'uncentred'})"
    )


def _closest_pairs(report: Collinearity) -> Table:
    pairs = report.closest.dropna().sort_values(
        "correlation", key=np.abs, ascending=False
    )
    unordered = pd.Series(
        map(frozenset, zip(pairs.index, pairs["partner"], strict=True))
    )
    pairs = pairs[~unordered.duplicated().to_numpy()]
    return Table(pairs.head(MOST_PAIRS), "Most correlated pairs")
