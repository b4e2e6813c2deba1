"""The test of whether a Cox fit's hazard ratios stay the same over time."""

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats, Ints
from dimred.design.names import closest
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.outcomes.risk_sets import Hazards, Lifetimes, SurvivalCurve
from dimred.options import check_choice
from dimred.report import Displayed, Paragraph, PValue, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel, panels
from dimred.results.narrative import verdict

MOST_PANELS = 6


class ProportionalHazards(Displayed):
    """Grambsch and Therneau's tests of Schoenfeld's residuals, as in R's cox.zph.

    Each is the score test of adding a term's product with a function of time.

    Attributes
    ----------
    table : DataFrame
        ``chi2``, ``df`` and ``pvalue`` for each term, and for all of them as "GLOBAL".
    pvalue : float
        Of the global test.
    residuals : DataFrame
        By the time of each event, the scaled residuals: each column's log hazard ratio
        as that event alone would have it.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.GLM.from_formula("Surv(kbit, Def1 > 0) ~ Def3", df, family="cox")
    >>> res.fit().proportional_hazards().table.index.tolist()
    ['Def3', 'GLOBAL']
    """

    def __init__(
        self, fit: LikelihoodFit, rows: Lifetimes, terms: pd.Series, transform: str
    ) -> None:
        """Take a fit by maximum likelihood, with each column's term under its name."""
        sample, kept = fit.sample, fit.estimated
        x = (sample.rows()[1] - sample.mean[: sample.n_predictors])[:, kept]
        spread, weights = x.std(axis=0), sample.row_weights
        columns, time = (x / spread).T, rows.time[rows.failures]
        self._course = _course(rows, transform)
        course = self._course - self._course.mean()
        found = Hazards(rows, fit.linear_predictor[None], weights[None])
        powers = [found.information(columns[None], course**k)[0] for k in range(3)]
        plain, cross, square = powers
        # Each product's score is freed of the scores of the columns themselves.
        freeing = np.linalg.solve(plain, cross).T
        parts = found.score_rows(columns, course) - freeing @ found.score_rows(columns)
        parts *= weights
        score, variance = parts.sum(axis=1), square - freeing @ cross
        if sample.weights is not None:
            variance = parts @ parts.T

        def test(at: Ints) -> tuple[float, int, float]:
            chi2 = score[at] @ np.linalg.pinv(variance[np.ix_(at, at)]) @ score[at]
            return chi2, len(at), special.chdtrc(len(at), chi2)

        owner, labels = pd.factorize(terms[kept])
        each = [np.flatnonzero(owner == term) for term in range(len(labels))]
        tests = map(test, [*each, np.arange(len(owner))])
        self.table = pd.DataFrame(tests, [*labels, "GLOBAL"], ["chi2", "df", "pvalue"])
        self.pvalue = float(self.table["pvalue"].iloc[-1])
        scaled = np.linalg.solve(plain, found.schoenfeld(columns)).T / spread
        alone = fit.coefficients[kept] + scaled * found.share.sum()
        index = pd.Index(time, name="time")
        self.residuals = pd.DataFrame(alone, index, terms.index[kept])
        pvalues = self.table["pvalue"].iloc[:-1]
        self._pvalues = pvalues.to_numpy()[owner]
        self._changing = list(pvalues[pvalues < apa.LEVEL].sort_values().index)

    def summary(self) -> Summary:
        """Tabulate the tests."""
        stated, names = PValue(self.pvalue).stated, apa.listing(self._changing, 4)
        findings = [f"There is no clear sign that the hazard ratios change ({stated})."]
        if self.pvalue < apa.LEVEL:
            findings = [
                f"Some hazard ratios change over time ({stated}), so the fit's are "
                "averages over the follow-up. plot() shows how; a category can go in "
                "strata= instead."
            ]
        if self._changing:
            findings.append(f"On its own, the test is significant for {names}.")
        elif self.pvalue >= apa.LEVEL:
            findings.append("With few events a change is easily missed; see plot().")
        table = Table(self.table, "Tests of proportional hazards", pvalues=["pvalue"])
        return Summary("Proportional Hazards", [table], [], findings)

    def paragraph(self) -> Paragraph:
        """Write up the test, in APA style."""
        chi2, df, pvalue = self.table.iloc[-1]
        test = apa.test("χ²", chi2, [df], pvalue)
        separate = f"Separate tests were significant for {apa.listing(self._changing)}."
        return Paragraph.of(
            "We tested proportional hazards by the scaled Schoenfeld residuals "
            "(Grambsch & Therneau, 1994).",
            f"The global test was {verdict(pvalue)}, {test}.",
            separate if self._changing else "",
        )

    def plot(self, name: str | None = None, *, ax: Panel = None) -> Figure:
        """Plot a column's log hazard ratio over time, or those that change the most."""
        names = list(self.residuals)
        if name is not None and name not in names:
            raise ValueError(f"There is no column {name!r}. {closest(name, names)}")
        most = MOST_PANELS if ax is None else 1
        shown = np.argsort(self._pvalues, kind="stable")[:most]
        shown = shown if name is None else np.array([names.index(name)])
        axes = [ax] if len(shown) == 1 else panels(len(shown))
        for at, panel in zip(shown, axes, strict=True):
            own, pvalue = self.residuals.iloc[:, at], PValue(self._pvalues[at]).stated
            figure = plots.time_course(own, self._course, note=pvalue, ax=panel)
        return figure


def _course(rows: Lifetimes, transform: str) -> Floats:
    """Return the function of time at each failure."""
    check_choice("transform", transform, ("km", "rank", "identity", "log"))
    time = rows.time[rows.failures]
    if transform == "km":
        curve = SurvivalCurve.of(rows)
        return 1 - curve.survival[np.searchsorted(curve.time[1:], time)]
    if transform == "rank":
        return pd.Series(rows.time).rank().to_numpy()[rows.failures]
    if transform == "log" and not time.min() > 0:
        raise ValueError("transform='log' needs every event after time 0.")
    return np.log(time) if transform == "log" else time
