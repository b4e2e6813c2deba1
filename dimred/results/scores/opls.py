"""OPLS's view of a PLSR fit: one predictive component, and orthogonal ones."""

from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import column_squares
from dimred.report import Displayed, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.scores.loadings import makeup
from dimred.results.summaries import strongest


class OrthogonalComponents(Displayed):
    """The predictive component, then those that are uncorrelated with the response.

    Attributes
    ----------
    scores, loadings : DataFrame
        A loading is a predictor's correlation with a component. The predictive one
        rises with the response, or with the second of two classes.
    x_share : Series
        The share of the predictors' variance that each holds.
    table : DataFrame
        Each scaled predictor's ``covariance`` and ``correlation`` with the first.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PLSR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit(3)
    >>> list(res.components.orthogonal().scores)
    ['Predictive', 'Orthogonal1', 'Orthogonal2']
    """

    def __init__(self, parts: Any) -> None:
        self._parts, reduction = parts, parts.inferences[0].reduction
        design, count = parts.model.design, len(parts.names)
        most = 2 if design.response == "classes" else 1
        if not reduction.rule.sequential or len(design.fitted_names) > most:
            raise ValueError(
                "orthogonal() takes a PLSR fit of one response, or of two classes. "
                "For any other fit, use rotated()."
            )
        # Only the first of NIPALS's weights gives a score that covaries with the
        # response. So orthogonalizing that score last is Trygg and Wold's filter.
        weights = np.roll(np.linalg.qr(reduction.weights)[0], -1, axis=1)
        turn, upper = np.linalg.qr(reduction.projections.T @ weights)
        turn, lengths = np.roll(turn, 1, axis=1), np.roll(np.abs(np.diag(upper)), 1)
        along = reduction.projections @ turn
        signs = np.sign(along[np.abs(along).argmax(axis=0), np.arange(count)])
        signs[0] = np.sign(reduction.effects[:, -1] @ turn[:, 0])
        turn, along = turn * signs, along * signs
        names = ["Predictive", *(f"Orthogonal{j}" for j in range(1, count))]
        mix = turn * lengths / reduction.lengths[:, None]
        self._mix = pd.DataFrame(mix, parts.names, names)
        self.scores = self.transform()
        self.loadings = (parts.loadings @ turn).set_axis(names, axis=1)
        shares = column_squares(along) / reduction.batch.size[0] ** 2
        self.x_share = pd.Series(shares, names, name="x_share")
        covariance = along[:, 0] * lengths[0] / (design.nobs - 1)
        columns = {"covariance": covariance, "correlation": self.loadings.iloc[:, 0]}
        self.table = pd.DataFrame(columns, design.names)

    def transform(self, exog: Any = None) -> pd.DataFrame:
        """Return the scores of new rows, read by column name."""
        return self._parts.transform(exog) @ self._mix

    def plot_s(self, *, top: int = 10, ax: Panel = None) -> Figure:
        """Plot ``table``, naming the ``top``. With standardize=True the S is a line."""
        return plots.s_plot(self.table, top=top, ax=ax)

    def plot_scores(self, *, ax: Panel = None) -> Figure:
        """Plot the rows on the first two components, coloured by the response."""
        design = self._parts.model.design
        color = pd.Series(design.y[:, 0], design.index, name=design.response_names[0])
        if design.response in ("binary", "classes"):
            color = color.map(dict(enumerate(design.classes))).astype("category")
        return plots.scores(self.scores, color=color, shares=self.x_share, ax=ax)

    def summary(self, *, max_rows: int | None = 15) -> Summary:
        """Show the shares of variance, and the predictors at the ends of the S."""
        ends = self.table.iloc[strongest(self.table.prod(axis=1).to_numpy(), max_rows)]
        blocks = [
            Table(self.x_share.to_frame("X share"), "Components", shares=["X share"]),
            Table(ends, "Predictors and the Predictive Score", shares=["correlation"]),
        ]
        findings = [
            makeup(self.loadings[["Predictive"]]),
            "This only describes the fit, and separates noise too. Judge it by the "
            "fit's p-value and held-out measures.",
        ]
        return Summary("OPLS Components", blocks, [], findings)

    def paragraph(self) -> Paragraph:
        """Write up the rotation, in APA style."""
        return Paragraph.of(
            "We rotated the fit into one predictive component and "
            f"{apa.count(len(self.x_share) - 1, 'orthogonal component')} (Trygg & "
            "Wold, 2002), which leaves its predictions unchanged.",
            f"The predictive one held {apa.percent(self.x_share.iloc[0])} of the "
            "predictors' variance.",
        )
