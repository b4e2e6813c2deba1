"""The report of a fit's permutation test."""

import numpy as np
import pandas as pd

from dimred.inference.null_draws import draws_name
from dimred.inference.permutation import Association, exceedances
from dimred.inference.resampling import Resampling
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.rounding import PValue
from dimred.results.narrative import relation, verdict


class PermutationTest(Displayed):
    """The test that the response is unrelated to the predictors, given any covariates.

    Attributes
    ----------
    pvalue : float
        Of the statistics together.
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

    def __init__(self, association: Association, resampling: Resampling) -> None:
        statistics, names = association.statistics, list(association.names)
        pvalues = [exceedances(row)[0] / len(row) for row in statistics]
        self.pvalue = association.pvalue
        columns = {"statistic": statistics[:, 0], "pvalue": pvalues}
        self.table = pd.DataFrame(columns, names)
        self.null = pd.DataFrame(statistics[:, 1:].T, columns=names, copy=True)
        self._draws = draws_name(resampling)

    def summary(self) -> Summary:
        """Show the hypothesis, the statistics and their joint p-value."""
        facts = {
            "Null hypothesis": "the response is unrelated to the predictors",
            "Draws": self._draws,
            "Prob (permutation)": PValue(self.pvalue),
        }
        note = (
            "The model's p-value allows for having tried both statistics, and gives "
            "the first the greater weight."
        )
        table = Table(self.table, pvalues=["pvalue"])
        notes = [note] * (len(self.table) > 1)
        findings = [
            relation("between the predictors and the response", self.pvalue),
            "The test is of the predictors together, and does not say which matter.",
        ]
        return Summary("Permutation Test", [Facts(facts), table], notes, findings)

    def paragraph(self) -> Paragraph:
        """Write up the test, in APA style."""
        return Paragraph.of(
            "We tested the relation between the predictors and the response by "
            f"{self._draws}, with studentized statistics (DiCiccio & Romano, 2017).",
            f"It was {verdict(self.pvalue)}, {apa.p(self.pvalue)}.",
        )

    def plot(self, *, ax: Panel = None) -> Figure:
        """Plot the more extreme statistic against its draws, with the joint p-value."""
        name = self.table.index[np.argmin(self.table["pvalue"])]
        null, observed = self.null[name], self.table.loc[name, "statistic"]
        label = f"Studentized {name}"
        return plots.permutation(null, observed, pvalue=self.pvalue, label=label, ax=ax)
