"""Phrases that the reports share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

from dimred.design.names import abridged
from dimred.numerics.arrays import Bools

MOST_NAMED = 8
HEADINGS = {
    "rsquared": "R²",
    "rsquared_adj": "adj. R²",
    "rsquared_change": "R² change",
    "rsquared_lower": "R² from",
    "rsquared_upper": "R² to",
    "change_lower": "change from",
    "change_upper": "change to",
    "f_squared": "f-squared",
    "partial_eta_sq": "partial eta-sq.",
    "f_change": "F change",
    "df_model": "df",
    "df_num": "df1",
    "df_denom": "df2",
    "pvalue": "p",
    "cp": "Cp",
    "aic": "AIC",
    "bic": "BIC",
}


def listing(names: Sequence[str]) -> str:
    """Join names as prose, counting those past the first few."""
    if not 1 < len(names) <= MOST_NAMED:
        return abridged(names, MOST_NAMED) or "none"
    return f"{', '.join(names[:-1])} and {names[-1]}"


def constant_notes(names: Sequence[str], constant: Bools) -> list[str]:
    """Say which predictors do not vary, if any."""
    if not constant.any():
        return []
    return [f"Constant, and so left out: {listing(list(compress(names, constant)))}."]
