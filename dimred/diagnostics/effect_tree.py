"""Which sets of predictors add something to all the others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.diagnostics import tree_outline
from dimred.diagnostics.term_question import TermQuestion, read_question
from dimred.diagnostics.wording import listing
from dimred.inference.terms import splitting
from dimred.inference.terms.descent import ClusterTest, descend
from dimred.inference.terms.full_model import FullModelTest
from dimred.numerics.linear.equation import least_squares
from dimred.numerics.sample.factorization import factorize
from dimred.numerics.terms.clusters import ClusterTree
from dimred.options import check_count, check_level
from dimred.report import Displayed, Facts, Summary, Table
from dimred.report.plots.cluster_tree import dendrogram

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_TERMS = 100_000
FEWEST_RESIDUAL_DF = 3
LEAST_SQUARES, SPLITTING = "least squares", "repeated splitting"
METHOD_NOTES = {
    LEAST_SQUARES: "Each set is tested in the least-squares fit of all the terms.",
    SPLITTING: (
        f"Least squares lacks the rows, so they were halved {splitting.N_SPLITS} "
        "times: the lasso screened the terms on one half, and least squares tested "
        "them on the other. This assumes that few terms matter."
    ),
}


def effect_tree(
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
    alpha: float = 0.05,
    seed: int = 0,
) -> EffectTree:
    """Find the smallest sets of terms that add something to all the others.

    The terms are clustered by their correlations. The whole set is tested, then its
    two halves, and so on for as long as the tests are significant. Terms too alike to
    tell apart are thus found as a set. The tests allow for unequal variances.

    With too many terms for least squares, the rows are halved many times, and the
    lasso screens the terms on one half for testing on the other. That assumes that
    few terms matter, and needs about 18 rows or groups.

    Parameters
    ----------
    formula : str or results
        Or fitted results, whose rows, covariates, groups and weights are then used.
    data : DataFrame, optional
    covariates : str or list of names, optional
        Terms that are in every model and are not tested, such as ``"age + sex"``.
    groups : str or array_like, optional
        A column's name, or a label for each row. Rows of a group may be alike.
    family, status
        Only a numeric response is supported. For a binary or survival outcome, use
        `associations`.
    weights, subset, missing
        As in ``from_formula``.
    alpha : float
        The chance that you accept of any false finding.
    seed : int
        For the halves, and the sets into which more than 1,000 rows or groups are
        dealt.

    Returns
    -------
    EffectTree

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> tree = dimred.effect_tree("TOTEMP ~ .", longley.load_pandas().data)
    >>> tree.method, list(tree.findings)
    ('least squares', ['terms', 'pvalue'])
    """
    check_level("alpha", alpha)
    question = read_question(
        "effect_tree",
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
    if not question.model.outcome.is_linear:
        raise ValueError(
            "effect_tree does not take binary or survival outcomes, because it tests "
            "by least squares. associations takes both."
        )
    if len(question.names) > MAX_TERMS:
        raise ValueError(
            f"effect_tree clusters at most {MAX_TERMS:,} terms, and the formula has "
            f"{len(question.names):,}. Keep fewer, chosen without the response: those "
            "that vary most, for example."
        )
    return EffectTree(question, float(alpha))


class EffectTree(Displayed):
    """The result of :func:`effect_tree`.

    Attributes
    ----------
    findings : DataFrame
        The smallest significant sets, the most specific first: their ``terms``, as a
        tuple, and their ``pvalue``, adjusted for all the tests. In each, at least one
        term adds something to all the others.
    table : DataFrame
        Every set tested, each after the one that holds it: ``terms``, ``size``,
        ``parent`` (that one's row), ``distance`` (the mean of 1 - r² between its
        halves), ``pvalue``, ``significant`` and ``finding``.
    method : {"least squares", "repeated splitting", None}
        None if the rows are too few to test anything.
    alpha : float
    nobs : int
    """

    def __init__(self, question: TermQuestion, alpha: float) -> None:
        self.alpha, self.nobs = alpha, question.resampling.sample.nobs
        self._facts, self._notes = question.facts(), question.notes()
        self._names = question.names[question.rows.bases.given]
        self._tree = tree = ClusterTree.of(question.rows.bases)
        self.method, test = _chosen_test(question)
        sample = question.model.sample
        if self.method == LEAST_SQUARES and least_squares(sample).is_exact:
            self._notes.append(
                "The terms fit the response exactly. Check that none is a copy of it, "
                "or was used to compute it."
            )
        tested = [] if test is None else descend(tree, test, alpha)
        self._pvalues = {cluster.node: cluster.pvalue for cluster in tested}

        nodes = list(self._pvalues)
        row: dict[int | None, int] = {node: at for at, node in enumerate(nodes)}
        divided = {cluster.parent for cluster in tested if cluster.pvalue <= alpha}
        names = self._names.to_numpy(object)
        pvalues = np.array(list(self._pvalues.values()))
        columns = {
            "terms": pd.Series(
                [tuple(names[tree.members(n)]) for n in nodes], dtype=object
            ),
            "size": np.array([tree.sizes[node] for node in nodes], dtype=int),
            "parent": pd.array([row.get(c.parent) for c in tested], dtype="Int64"),
            "distance": np.array([tree.distance(node) for node in nodes]),
            "pvalue": pvalues,
            "significant": pvalues <= alpha,
            "finding": (pvalues <= alpha)
            & np.array([n not in divided for n in nodes], bool),
        }
        self.table = pd.DataFrame(columns)
        found = self.table[self.table["finding"]].sort_values(["size", "pvalue"])
        self._found = [nodes[at] for at in found.index]
        self.findings = found[["terms", "pvalue"]].reset_index(drop=True)

    def summary(self, *, top: int = 20) -> Summary:
        """Put the first ``top`` findings into words."""
        check_count("top", top, 1)
        facts = self._facts | {
            "Method": self.method or "none",
            "Sets Tested": len(self.table),
            "Findings": len(self.findings),
        }
        blocks: list[Facts | Table] = [Facts(facts, len(self._facts))]
        if shown := self.findings.head(top).to_numpy().tolist():
            words = [(_in_words(terms), pvalue) for terms, pvalue in shown]
            frame = pd.DataFrame(words, range(1, len(words) + 1), ["finding", "p"])
            cut = len(self.findings) > top
            title = f"The first {top} of {len(self.findings):,}" if cut else ""
            blocks.append(Table(frame, title, ["p"]))
        return Summary("Effect Tree", blocks, self._conclusions() + self._notes)

    def plot(self, *, top: int = 20, ax: Axes | None = None) -> Figure:
        """Draw the clusters with the first ``top`` findings marked.

        In a large tree, branches where nothing was found are collapsed.
        """
        check_count("top", top, 1)
        found = {node: self._pvalues[node] for node in self._found}
        outline = tree_outline.outline(self._tree, list(self._names), found, top)
        return dendrogram(outline, n_findings=len(found), ax=ax)

    def _conclusions(self) -> list[str]:
        if self.method is None:
            return [
                f"Too few rows to say anything about {len(self._names):,} terms. Least "
                f"squares needs {FEWEST_RESIDUAL_DF} more rows than coefficients, and "
                f"splitting needs {splitting.FEWEST_UNITS} rows or groups beyond the "
                "covariates. Use fewer terms, or test each alone with associations."
            ]
        if self._found:
            first = (
                "A term matters if it adds something to all the other terms. Those not "
                "named may matter too: the data do not show it."
            )
        else:
            first = (
                "Nothing was found: the terms together are not significant. That does "
                "not show that none matters."
            )
        level = (
            f"The chance of any false finding is at most {100 * self.alpha:g}%, also "
            "when variances are unequal."
        )
        return [first, f"{METHOD_NOTES[self.method]} {level}"]


def _chosen_test(question: TermQuestion) -> tuple[str | None, ClusterTest | None]:
    rows = question.rows
    factors = factorize(rows.bases.columns, rows.bases.raw_norm, rows.df)
    can_split = splitting.free_units(rows) >= splitting.FEWEST_UNITS
    if rows.df - len(factors.kept) >= FEWEST_RESIDUAL_DF:
        test = FullModelTest(rows, factors)
        if not (can_split and test.uses_up_groups(FEWEST_RESIDUAL_DF)):
            return LEAST_SQUARES, test
    if can_split:
        return SPLITTING, splitting.SplitTest(rows, question.resampling.rng("halves"))
    return None, None


def _in_words(terms: tuple[str, ...]) -> str:
    if len(terms) == 1:
        return f"{terms[0]} matters."
    named = f"{', '.join(terms[:-1])} and {terms[-1]}"
    if len(terms) > tree_outline.LARGEST_WHOLE_FINDING:
        named = f"{len(terms):,} terms ({listing(terms)})"
    return f"At least one of {named} matters; the data cannot tell which."
