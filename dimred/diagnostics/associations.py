"""Which predictors are related to the response, each on its own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from dimred.diagnostics.term_question import TermQuestion, read_question
from dimred.diagnostics.wording import listing
from dimred.inference.permutation.draws import N_PERMUTATIONS
from dimred.inference.terms.gain_test import NOTHING_LEFT
from dimred.inference.terms.marginal import marginal_tests
from dimred.options import check_count, check_level
from dimred.report import Displayed, Facts, Summary, Table
from dimred.report.plots.marginal_correlations import correlations

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def associations(
    formula: Any,
    data: Any = None,
    *,
    covariates: Any = None,
    groups: Any = None,
    weights: Any = None,
    family: str = "gaussian",
    status: Any = None,
    subset: Any = None,
    missing: str = "drop",
    seed: int = 0,
) -> Associations:
    """Test whether each predictor is related to the response, given the covariates.

    The other predictors are ignored, so one that merely correlates with a cause is
    related too; `effect_tree` asks which add something. A factor is tested whole. The
    tests allow for unequal variances.

    Parameters
    ----------
    formula : str or results
        Or fitted results, whose rows, covariates, groups and weights are then used.
    data : DataFrame, optional
    covariates : str or list of names, optional
        Terms to adjust every test for, such as ``"age + sex"``.
    groups : str or array_like, optional
        A column's name, or a label for each row. Rows of a group may be alike.
    family : {"gaussian", "binomial", "cox"}
        With a binary or survival outcome, the predictors are tested against what the
        logistic or Cox model of the covariates leaves of it.
    status : str or array_like, optional
        For ``family="cox"``: 1 where the event happened, 0 where the time is censored.
    weights, subset, missing
        As in ``from_formula``.
    seed : int
        For the random signs behind ``fwer``, and the sets into which more than 1,000
        rows or groups are dealt.

    Returns
    -------
    Associations

    Examples
    --------
    >>> import dimred
    >>> found = dimred.associations("kbit ~ .", dimred.datasets.load_kbit(nobs=100))
    >>> list(found.table)
    ['correlation', 't', 'pvalue', 'fdr', 'fwer']
    >>> bool(found.table["fwer"].min() < 0.05)
    True
    """
    question = read_question(
        "associations",
        formula,
        data,
        groups,
        seed,
        covariates=covariates,
        weights=weights,
        family=family,
        status=status,
        subset=subset,
        missing=missing,
    )
    return Associations(question)


class Associations(Displayed):
    """The result of :func:`associations`.

    Attributes
    ----------
    table : DataFrame
        By term, in written order. ``correlation`` is partial, given the covariates;
        a factor's is its multiple correlation, which has no sign. ``t`` is the t
        statistic on ``df_resid`` degrees of freedom that has the term's ``pvalue``.
        ``fdr`` is adjusted for the false discovery rate (Benjamini and Hochberg), and
        ``fwer`` for the chance of any false finding (Westfall and Young).
    nobs, df_resid : int
    """

    def __init__(self, question: TermQuestion) -> None:
        from scipy.stats import false_discovery_control

        rows, resampling = question.rows, question.resampling
        self.nobs = resampling.sample.nobs
        self.df_resid = min(rows.df, resampling.n_units) - 1
        if self.df_resid < 1:
            raise ValueError(
                f"{self.nobs} rows are too few: beside the intercept and covariates, "
                f"a test needs at least {rows.fixed.shape[1] + 2}."
            )
        tests = marginal_tests(rows, resampling.rng("associations"))
        sizes = np.abs(special.stdtrit(self.df_resid, tests.pvalues / 2))
        columns = {
            "correlation": tests.correlations,
            "t": np.copysign(sizes, tests.correlations),
            "pvalue": tests.pvalues,
            "fdr": false_discovery_control(tests.pvalues),
            "fwer": tests.familywise,
        }
        tested = question.names[rows.bases.given]
        self.table = pd.DataFrame(columns, tested).reindex(question.names)
        self._facts, self._notes = question.facts(), question.notes()
        if len(copies := tested[np.abs(tests.correlations) > 1 - NOTHING_LEFT]):
            self._notes.append(f"The response is a copy of {listing(list(copies))}.")
        self._has_factors = not rows.bases.are_columns
        self._suits_effect_tree = question.model.outcome.is_linear

    def summary(self, alpha: float = 0.05, *, top: int = 20) -> Summary:
        """Count the findings at the level ``alpha``, and list the ``top`` strongest."""
        check_level("alpha", alpha)
        check_count("top", top, 1)
        table = self.table.dropna()
        shown = table.iloc[np.lexsort((-table["correlation"].abs(), table["pvalue"]))]
        title = f"The {top} strongest of {len(table):,}" if len(table) > top else ""
        counts = {
            f"Terms with {name} < {alpha:g}": int((table[name] < alpha).sum())
            for name in ("pvalue", "fdr", "fwer")
        }
        notes = [
            "Each term is tested without the others, allowing for unequal variances.",
            f"Of the terms with fdr < {alpha:g}, at most {100 * alpha:g}% are false "
            f"findings on average. The chance that any with fwer < {alpha:g} is false "
            f"is at most {100 * alpha:g}% ({N_PERMUTATIONS:,} sign flips).",
        ]
        if self._suits_effect_tree:
            notes[0] += " effect_tree tells which of them add something to the others."
        if self._has_factors:
            notes.append("A term of several columns is tested whole, and has no sign.")
        blocks: list[Facts | Table] = [
            Facts(self._facts | counts, len(self._facts)),
            Table(shown.head(top), title, ["pvalue", "fdr", "fwer"]),
        ]
        return Summary("Associations with the Response", blocks, notes + self._notes)

    def plot(self, alpha: float = 0.05, *, ax: Axes | None = None) -> Figure:
        """Plot the correlations, marking those significant after each adjustment.

        Up to 40 terms are ranked by name. More are drawn in their written order, with
        the strongest named.
        """
        check_level("alpha", alpha)
        return correlations(self.table, alpha=alpha, ax=ax)
