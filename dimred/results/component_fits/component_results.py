"""The results that PCR, PLSR and SPCR share."""

from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.permutation.draws import describe, exceedances
from dimred.inference.permutation.model_test import Association
from dimred.inference.resampling import Resampling
from dimred.report import (
    Displayed,
    Facts,
    Paragraph,
    PValue,
    Summary,
    Table,
    apa,
    plots,
)
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.component_fits.component_plots import ComponentPlots
from dimred.results.component_fits.row_checks import RowChecks
from dimred.results.narrative import relation, verdict
from dimred.results.results import Results
from dimred.results.scores.components import Components


class ComponentResults(RowChecks, ComponentPlots, Results):
    """One response's regression on components.

    A coefficient estimates the population's coefficient with the same number of
    components, which is not the partial effect that OLS estimates.

    Attributes
    ----------
    n_components : int
    components : Components
    """

    inference: GivenScores
    prefix = "C"
    _shrunken = True

    def __init__(self, model: Any, inference: GivenScores) -> None:
        super().__init__(model, inference)
        self._shared, self._reduction = inference.shared, inference.reduction
        self._responses = [inference.fit.response]
        self.n_components = inference.shared.count
        self.components = Components(model, [inference], self.prefix)

    @property
    def permutation_test(self) -> "PermutationTest":
        """The permutation test of the model, which allows unequal variances."""
        return PermutationTest(self.inference.association, self.inference.resampling)

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        is_tuned = self.inference.shared.choice.curve is not None
        return model.fit("cv" if is_tuned else self.n_components, **options)

    def method_facts(self) -> dict[str, Any]:
        return {"Components": f"{self.n_components} ({self._shared.choice.reason})"}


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
        self.table = pd.DataFrame(
            {"statistic": statistics[:, 0], "pvalue": pvalues}, names
        )
        self.null = pd.DataFrame(statistics[:, 1:].T, columns=names, copy=True)
        self._draws = describe(resampling)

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
        observed = self.table.loc[name, "statistic"]
        label = f"Studentized {name}"
        return plots.permutation(
            self.null[name], observed, pvalue=self.pvalue, label=label, ax=ax
        )
