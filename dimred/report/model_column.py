"""One model's column in a regression table of the maketables package."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import pandas as pd

from dimred.options import forwarded
from dimred.report.apa import STAR_LEVELS
from dimred.report.rounding import Nonzero, format_column

STATISTIC_LABELS = {
    "r2_change": "R² change",
    "auc_cv": "Cross-validated AUC",
    "concordance_cv": "Cross-validated concordance",
    "explained_deviance_cv": "Cross-validated deviance explained",
    "f_change": "F change",
    "p_change": "p of the change",
}
# What a fit calls the statistics to which maketables gives other keys.
ATTRIBUTES = {
    "se_type": "cov_type",
    "r2": "rsquared",
    "adj_r2": "rsquared_adj",
    "r2_change": "rsquared_change",
    "pseudo_r2": "prsquared",
    "ll": "llf",
}


@dataclass(frozen=True, eq=False)
class ModelColumn:
    """Coefficients and measures of fit, under the names of maketables' plug-in format.

    Given ``alpha``, ``estimates`` returns the coefficient, error, t, p and two limits.
    The statistics ``shown`` by default have maketables' keys; ``fit`` has any others.
    """

    response: str
    estimates: Callable[[float], pd.DataFrame]
    shown: Mapping[str, Any]
    fit: Any = None
    __maketables_stat_labels__ = STATISTIC_LABELS
    __maketables_depvar__ = forwarded("response", "The heading of the column.")

    def __post_init__(self) -> None:
        star_from_five_percent()

    @classmethod
    def of(cls, fit: Any, response: str, shown: Mapping[str, Any]) -> Self:
        """Read anything that has statsmodels' names."""
        counted = {"N": int(fit.nobs), **shown}
        return cls(response, partial(estimates_of, fit), counted, fit=fit)

    @property
    def __maketables_coef_table__(self) -> pd.DataFrame:
        names = ["b", "se", "t", "p", "ci95l", "ci95u"]
        table = self.estimates(0.05).set_axis(names, axis=1)
        table[["ci90l", "ci90u"]] = self.estimates(0.10).to_numpy()[:, -2:]
        # Only a column of objects keeps the type, and with it the format.
        cells = {name: list(map(Nonzero, table[name])) for name in table}
        return pd.DataFrame(cells, table.index, dtype=object).astype({"p": float})

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        return list(self.shown)

    def __maketables_stat__(self, key: str) -> Any:
        if key not in self.shown:
            return getattr(self.fit, ATTRIBUTES.get(key, key), None)
        value = self.shown[key]
        # maketables would print 0.120 as 0.12, beside 0.123.
        rounded = isinstance(value, float)
        return format_column([value], shares=True)[0] if rounded else value


def star_from_five_percent() -> None:
    """Make a star mean p < .05, not .10, in the table that maketables is building.

    ``ETable`` takes hold of its default list of levels before it asks for the columns,
    and stars the cells and writes the legend afterwards. So that list is changed, and
    other tables get a copy of it as it was. Levels that the user chose are left alone.
    """
    if maketables := sys.modules.get("maketables"):
        levels = maketables.ETable.DEFAULT_SIGNIF_CODE
        if levels == [0.01, 0.05, 0.10]:
            maketables.ETable.DEFAULT_SIGNIF_CODE, levels[:] = [*levels], STAR_LEVELS


def estimates_of(fit: Any, alpha: float) -> pd.DataFrame:
    """Gather what `ModelColumn` needs from anything with statsmodels' names."""
    parts = [fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int(alpha)]
    return pd.concat(map(pd.DataFrame, parts), axis=1)
