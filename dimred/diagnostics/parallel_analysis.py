"""Parallel analysis of a frame."""

from typing import Any

import numpy as np
import pandas as pd

from dimred.design import Design
from dimred.design.imputed_designs import averaged, frame_designs
from dimred.inference.resampling import MAX_DRAWS
from dimred.inference.tuning import null_eigenvalues as nulls
from dimred.options import check_count, check_square, checked_scaling
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel

FAILURES_SHOWN = 5


class ParallelAnalysis(Displayed):
    """Observed eigenvalues beside those of unrelated columns.

    Attributes
    ----------
    n_components : int
        How many exceed their threshold before the first that does not. It can be 0.
    table : DataFrame
        By component: ``eigenvalue``, ``null_mean``, ``threshold`` and ``retained``.
    seed : int
        The seed of the draws, with which they can be repeated.
    """

    def __init__(self, null: nulls.NullEigenvalues, seed: int, design: Design) -> None:
        self.n_components, self.seed, self._notes = null.count, seed, design.notes
        index = pd.RangeIndex(1, len(null.observed) + 1, name="component")
        columns = {"eigenvalue": null.observed, "null_mean": null.draws.mean(axis=0)}
        columns |= {"threshold": null.threshold, "retained": index <= null.count}
        self.table = pd.DataFrame(columns, index)
        self._facts = {"Components": null.count, "Draws": len(null.draws), "Seed": seed}
        sets = f"{len(null.draws):,} random sets of unrelated columns"
        self._against = f"percentile {null.percentile:g} of those of {sets}"

    def summary(self) -> Summary:
        """Show the eigenvalues up to a few past the last one retained."""
        shown = self.table.head(self.n_components + FAILURES_SHOWN)
        marked = shown["retained"].to_frame("eigenvalue")
        note = "The components retained are in bold."
        table = Table(shown.drop(columns="retained"), marked=marked, note=note)
        findings = [
            "No component holds more variance than unrelated columns would give it.",
            "The columns share too little for principal components to summarize them.",
        ]
        if self.n_components:
            findings = [
                f"Keep {apa.count(self.n_components, 'component')}: the next holds no "
                "more variance than unrelated columns would give it.",
                "plot_scree() shows how clear the cut is.",
            ]
        key = f"Marked: eigenvalues above {self._against}, up to the first that is not."
        blocks = Facts(self._facts), table
        return Summary("Parallel Analysis", blocks, [key, *self._notes], findings)

    def paragraph(self) -> Paragraph:
        """Write up the analysis and its eigenvalues, in APA style."""
        shown = self.table.head(self.n_components + 1)
        values = apa.listing(list(map(apa.number, shown["eigenvalue"])), len(shown))
        limits = apa.listing(list(map(apa.number, shown["threshold"])), len(shown))
        return Paragraph.of(
            f"We chose the number of components by parallel analysis (Horn, 1965), "
            f"comparing each eigenvalue with {self._against}.",
            f"This retained {apa.count(self.n_components, 'component')} (leading "
            f"eigenvalues: {values}; thresholds: {limits}).",
        )

    def plot_scree(self, *, top: int = 20, ax: Panel = None) -> Figure:
        """Plot the eigenvalues against their thresholds."""
        observed, line = self.table["eigenvalue"], self.table["threshold"]
        count = self.n_components
        return plots.scree(observed, line, n_components=count, top=top, ax=ax)


def parallel_analysis(
    frame: Any,
    n_draws: int = nulls.N_DRAWS,
    *,
    percentile: float = nulls.PERCENTILE,
    standardize: bool | str = True,
    weights: Any = None,
    missing: str = "drop",
    seed: int = 0,
) -> ParallelAnalysis:
    """Count the principal components that explain more than chance would.

    Parameters
    ----------
    frame : DataFrame or array_like
        The predictors only.
    n_draws : int
        How often to shuffle each column. From 500 rows, normal columns stand in.
    percentile : float
        Of the shuffled eigenvalues, which an observed one must exceed.
    standardize : bool
        Whether to use correlations or covariances.
    weights : str or array_like, optional
        A column's name, or a weight for each row. The cells then get random signs in
        place of a shuffle.
    missing : {"drop", "impute", "raise"}
    seed : int

    Examples
    --------
    >>> import dimred
    >>> predictors = dimred.datasets.load_kbit().drop(columns="kbit")
    >>> found = dimred.parallel_analysis(predictors)
    >>> found.n_components, found.table["retained"].head(4).tolist()
    (3, [True, True, True, False])
    """
    check_count("n_draws", n_draws, 1, MAX_DRAWS)
    check_count("seed", seed, 0)
    if not 1 <= percentile < 100:
        raise ValueError(f"percentile must be in [1, 100), like 95, not {percentile}.")
    each = frame_designs(frame, missing, weights=weights, score_ordered=True)
    check_square("parallel_analysis", min(each[0].x.shape), "Use fewer columns.")
    # Imputed correlations are as unsteady as those of the pairs that were seen.
    seen = np.mean(np.all([one.x == each[0].x for one in each], axis=0))
    each = [one.with_all_levels() for one in each]
    design = averaged(each, round(each[0].nobs * seen**2))
    sample = design.compressed(design.x)
    if not sample.norm.any():
        raise ValueError("No column varies, so there are no components.")
    draws: dict[str, Any] = {"n_draws": n_draws, "percentile": percentile}
    null = nulls.null_eigenvalues(sample, checked_scaling(standardize), seed, **draws)
    return ParallelAnalysis(null, seed, design)
