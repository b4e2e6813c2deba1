"""One model's column in a regression table of the maketables package."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dimred.report.rounding import format_column

STATISTIC_LABELS = {
    "r2_change": "R² change",
    "auc_cv": "Cross-validated AUC",
    "concordance_cv": "Cross-validated concordance",
    "f_change": "F change",
    "p_change": "p of the change",
}


@dataclass(frozen=True, eq=False)
class ModelColumn:
    """Coefficients and measures of fit, under the names of maketables' plug-in format.

    Attributes
    ----------
    response : str
    estimates : callable
        Given ``alpha``, a frame of the coefficient, error, t, p-value and two limits.
    shown, optional : mapping
        Statistics by maketables' keys: those listed by default, and on request.
    """

    response: str
    estimates: Callable[[float], pd.DataFrame]
    shown: Mapping[str, Any]
    optional: Mapping[str, Any]

    @property
    def __maketables_coef_table__(self) -> pd.DataFrame:
        names = ["b", "se", "t", "p", "ci95l", "ci95u"]
        table = self.estimates(0.05).set_axis(names, axis=1)
        table[["ci90l", "ci90u"]] = self.estimates(0.10).to_numpy()[:, -2:]
        return table

    @property
    def __maketables_depvar__(self) -> str:
        return self.response

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        return list(self.shown)

    @property
    def __maketables_stat_labels__(self) -> dict[str, str]:
        return STATISTIC_LABELS

    def __maketables_stat__(self, key: str) -> Any:
        value = self.shown.get(key, self.optional.get(key))
        # maketables would print 0.120 as 0.12, beside 0.123.
        return (
            format_column([value], shares=True)[0]
            if isinstance(value, float)
            else value
        )


def estimates_of(fit: Any, alpha: float) -> pd.DataFrame:
    """Gather what `ModelColumn` needs from anything with statsmodels' names."""
    parts = [fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int(alpha)]
    return pd.concat(map(pd.DataFrame, parts), axis=1)
