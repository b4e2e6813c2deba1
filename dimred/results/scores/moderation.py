"""Whether the components' slopes depend on another variable."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.inference.components.moderation_fit import ModerationFit
from dimred.inference.hypotheses import Estimates
from dimred.report import Displayed, Facts, PValue, Summary, Table, plots
from dimred.results.estimate_tables import estimates_frame, headings
from dimred.results.scores.moderator import Moderator

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Moderation(Displayed):
    """The test of each component's product with a moderator, and the slopes by level.

    Attributes
    ----------
    table : DataFrame
        Each component's test, that its slope is the same at every level.
    pvalues : Series
        That table's p-values.
    f_pvalue : float
        The test that no component's slope differs.
    slopes : DataFrame
        Each component's coefficient at each level, with its test and interval.
    products : DataFrame
        The differences from the first level's slopes, or their change with a unit of
        a numeric moderator.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=200)
    >>> res = dimred.PCR.from_formula("kbit ~ .", df, covariates="Act_Eng").fit(3)
    >>> res.components.rotated().moderation("Act_Eng").slopes.shape
    (9, 6)
    """

    def __init__(
        self,
        fit: ModerationFit,
        moderator: Moderator,
        names: pd.Index,
        facts: dict[str, Any],
        alpha: float,
    ) -> None:
        self._moderator, self._names = moderator, names
        self._facts, self._alpha = facts, alpha
        *each, joint = fit.tests()
        rows = [(t.fvalue, t.df_num, t.df_denom, t.pvalue) for t in each]
        self.table = pd.DataFrame(rows, names, ["F", "df_num", "df_denom", "pvalue"])
        self.pvalues, self.f_pvalue = self.table["pvalue"], joint.pvalue
        at_levels = np.insert(moderator.codes, 0, 1.0, axis=1)
        self.slopes = self._frame(fit.combined(at_levels), moderator.levels)
        changes = np.eye(len(fit.values))[1:]
        self.products = self._frame(fit.combined(changes), moderator.changes)

    def _frame(self, found: Estimates, levels: pd.Index) -> pd.DataFrame:
        index = pd.MultiIndex.from_product(
            [self._names, levels], names=["component", self._moderator.name]
        )
        return estimates_frame(found, index, self._alpha)

    def summary(self) -> Summary:
        """Show the tests and the slopes."""
        name = self._moderator.name
        facts = {"Moderator": name, "Prob (all products)": PValue(self.f_pvalue)}
        tests = self.table.set_axis(["F", "df num", "df denom", "p"], axis=1)
        slopes = self.slopes.set_axis(headings(self._alpha), axis=1)
        slopes = slopes.rename(
            index=dict(
                zip(self._moderator.levels, self._moderator.labels, strict=True)
            ),
            level=1,
        )
        blocks: list[Facts | Table] = [
            Facts(self._facts | facts),
            Table(tests, f"Does the slope depend on {name}?", ["p"]),
            Table(slopes, f"Slopes by {name}", ["P>|t|"]),
        ]
        notes = [
            f"The model holds the components, any covariates, {name}, and its product "
            "with each component. Errors and tests come from the jackknife.",
            "A slope that is significant at one level and not at another does not show "
            "that the two differ; the first table tests that.",
        ]
        return Summary("Moderation of the Components", blocks, notes)

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Plot each component's slope and interval at each level."""
        fits = {}
        for level, label in zip(
            self._moderator.levels, self._moderator.labels, strict=True
        ):
            own = self.slopes.xs(level, level=1)
            limits = own[["ci_lower", "ci_upper"]]
            fits[f"{self._moderator.name} = {label}"] = own["coef"], limits
        label = f"Coefficient, with {100 * (1 - self._alpha):g}% interval"
        return plots.compared_coefficients(fits, label=label, ax=ax)
