"""The report of a model's permutation test."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.inference.permutation.draws import exceedances
from dimred.inference.permutation.model_test import Association
from dimred.report import Displayed, Facts, PValue, Summary, Table, plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PermutationTest(Displayed):
    """The test that the response is unrelated to the predictors, given any covariates.

    Attributes
    ----------
    pvalue : float
        Of the two statistics together.
    table : DataFrame
        Each studentized statistic, with its own p-value.
    null : DataFrame
        The statistics of every draw.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PLSR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.permutation_test.pvalue == res.f_pvalue
    True
    """

    def __init__(self, association: Association, draws: str) -> None:
        statistics, names = association.statistics, list(association.names)
        pvalues = [exceedances(row)[0] / len(row) for row in statistics]
        self.pvalue = association.pvalue
        self.table = pd.DataFrame(
            {"statistic": statistics[:, 0], "pvalue": pvalues}, names
        )
        self.null = pd.DataFrame(statistics[:, 1:].T, columns=names, copy=True)
        self._draws = draws

    def summary(self) -> Summary:
        """Show the hypothesis, the statistics and their joint p-value."""
        facts = {
            "Null hypothesis": "the response is unrelated to the predictors",
            "Draws": self._draws,
            "Prob (permutation)": PValue(self.pvalue),
        }
        note = (
            "The model's p-value allows for having tried both statistics. It gives the "
            "first four times the weight of the second."
        )
        blocks: list[Facts | Table] = [
            Facts(facts),
            Table(self.table, pvalues=["pvalue"]),
        ]
        return Summary("Permutation Test", blocks, [note])

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Plot the more extreme statistic against its draws, with the joint p-value."""
        name = self.table.index[np.argmin(self.table["pvalue"])]
        observed = self.table.loc[name, "statistic"]
        label = f"Studentized {name}"
        return plots.permutation(
            self.null[name], observed, pvalue=self.pvalue, label=label, ax=ax
        )
