"""The results that PCR, PLSR and SPCR share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.permutation import draws
from dimred.inference.permutation.draws import exceedances
from dimred.inference.permutation.model_test import Association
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
from dimred.results.component_fits.component_plots import ComponentPlots
from dimred.results.component_fits.row_checks import RowChecks
from dimred.results.results import Results
from dimred.results.scores.component_narrative import kept, makeup
from dimred.results.scores.components import Components

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
    def permutation_test(self) -> PermutationTest:
        """The permutation test of the model, which allows unequal variances."""
        inference = self.inference
        return PermutationTest(
            inference.association, draws.describe(inference.resampling)
        )

    def plot_permutation(self, *, ax: Axes | None = None) -> Figure:
        """Plot the model's statistic against its permutation distribution."""
        return self.permutation_test.plot(ax=ax)

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        is_tuned = self.inference.shared.choice.curve is not None
        return model.fit("cv" if is_tuned else self.n_components, **options)

    def _tables(self) -> list[Table]:
        return [self.components.table()]

    def method_facts(self) -> dict[str, Any]:
        return {"Components": f"{self.n_components} ({self._shared.choice.reason})"}

    def _method_sentences(self) -> list[str]:
        return [
            *kept(self.components),
        ]

    def _own_findings(self) -> list[str]:
        return [makeup(self.components.loadings)]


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
            "The model's p-value allows for having tried both statistics, and gives "
            "the first the greater weight."
        )
        blocks: list[Facts | Table] = [
            Facts(facts),
            Table(self.table, pvalues=["pvalue"]),
        ]
        verdict = "a" if self.pvalue < apa.LEVEL else "no"
        findings = [
            f"There is {verdict} significant relation between the predictors and the "
            f"response ({PValue(self.pvalue).stated}).",
            "The test is of the predictors together, and does not say which matter.",
        ]
        notes = [note] * (len(self.table) > 1)
        return Summary("Permutation Test", blocks, notes, findings)

    def paragraph(self) -> Paragraph:
        """Write up the test, in APA style."""
        verdict = "significant" if self.pvalue < apa.LEVEL else "not significant"
        return Paragraph.of(
            "We tested the relation between the predictors and the response by "
            f"{self._draws}, with studentized statistics (DiCiccio & Romano, 2017).",
            f"It was {verdict}, {apa.p(self.pvalue)}.",
        )

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Plot the more extreme statistic against its draws, with the joint p-value."""
        name = self.table.index[np.argmin(self.table["pvalue"])]
        observed = self.table.loc[name, "statistic"]
        label = f"Studentized {name}"
        return plots.permutation(
            self.null[name], observed, pvalue=self.pvalue, label=label, ax=ax
        )
