"""Which sets of predictors add something to all the others."""

from typing import Any

import pandas as pd

from dimred.arrays import Ints
from dimred.diagnostics.found_sets import MEANING, FoundSets, named
from dimred.diagnostics.term_question import TermQuestion, read_questions
from dimred.inference.pooled import pooled_pvalues
from dimred.inference.terms.set_tests import FEWEST_SPARE, LeastSquaresTest, descend
from dimred.numerics.equation import least_squares
from dimred.numerics.terms.bases import ClusterTree
from dimred.options import check_count, check_level, check_square
from dimred.report import Paragraph, PValue, Summary, apa
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.plots.term_sets import dendrogram


def effect_tree(
    formula: Any,
    data: Any = None,
    *,
    covariates: Any = None,
    groups: Any = None,
    weights: Any = None,
    family: Any = "gaussian",
    event: Any = None,
    status: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
    subset: Any = None,
    missing: str = "drop",
    alpha: float = 0.05,
    seed: int = 0,
) -> "EffectTree":
    """Find the smallest sets of terms that add something to all the others.

    The terms are clustered by their correlations. The whole set is tested, then its
    two halves, and so on for as long as the tests are significant. Terms too alike to
    tell apart are thus found as a set. The tests allow for unequal variances.

    It assumes nothing about how many terms matter, but needs at least three more rows
    than coefficients, and finds little without many more. With fewer, use
    `credible_sets`.

    Parameters
    ----------
    formula : str or results
        Or fitted results, whose rows, covariates, groups and weights are then used.
    data : DataFrame, optional
    covariates : str or list of names, optional
        Terms that are in every model and are not tested, such as ``"age + sex"``.
    groups : str or array_like, optional
        A column's name, or a label for each row. Rows of a group may be alike.
    weights, family, event, status, strata, entry, exposure, subset, missing
        As in ``from_formula``.
    alpha : float
        The chance that you accept of any false finding.
    seed : int
        For the sets into which more than 1,000 rows or groups are dealt.

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> tree = dimred.effect_tree("TOTEMP ~ .", longley.load_pandas().data)
    >>> tree.method, list(tree.findings)
    ('least squares', ['terms', 'pvalue'])
    """
    check_level("alpha", alpha)
    return EffectTree(read_questions("effect_tree", locals()), float(alpha))


class EffectTree(FoundSets):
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
    method : {"least squares", "score tests"}
        How the sets were tested: the second is for a likelihood.
    alpha : float
    nobs : int
    """

    def __init__(self, frames: list[TermQuestion], alpha: float) -> None:
        super().__init__(frames)
        self.alpha, question = alpha, frames[0]
        self._regression = question.model.family.method
        full, scores = LeastSquaresTest(question.rows), question.score_test()
        if full.lacks:
            raise ValueError(
                f"Too few {full.lacks} for effect_tree to fit all "
                f"{len(self._names):,} terms: it needs {FEWEST_SPARE} more "
                f"{full.lacks} than coefficients. Call credible_sets with the same "
                "arguments; it takes any number of terms."
            )
        check_square("effect_tree", len(self._names), "Call credible_sets instead.")
        self._tree = tree = ClusterTree.of(question.rows.bases)
        self.method = "score tests" if scores else "least squares"
        if not scores and least_squares(question.model.sample).is_exact:
            self._notes.append(
                "The terms fit the response exactly. Check that none is a copy of it, "
                "or was used to compute it."
            )
        tests = [scores or full]
        tests += [q.score_test() or LeastSquaresTest(q.rows) for q in frames[1:]]

        def pvalue(terms: Ints) -> float:
            return float(pooled_pvalues([t.pvalue(terms) for t in tests], len(terms)))

        pvalues, parents = descend(tree, pvalue, alpha)
        row: dict[int | None, int] = {node: at for at, node in enumerate(pvalues)}
        table = pd.DataFrame(index=list(pvalues))
        table["terms"] = [tuple(self._names[tree.members(node)]) for node in pvalues]
        table["size"] = table["terms"].map(len)
        table["parent"] = pd.array([row.get(parents[n]) for n in pvalues], "Int64")
        table["distance"] = [tree.distance(node) for node in pvalues]
        table["pvalue"] = pd.Series(pvalues)
        table["significant"] = significant = table["pvalue"] <= alpha
        divided = [parents[node] for node in table.index[significant]]
        table["finding"] = significant & ~table.index.isin(divided)
        self.table = table.reset_index(drop=True)
        found = table[table["finding"]].sort_values(["size", "pvalue"])
        self._found = found["pvalue"].to_dict()
        self.findings = found[["terms", "pvalue"]].reset_index(drop=True)

    def summary(self, *, top: int = 20) -> Summary:
        """Put the first ``top`` findings into words."""
        facts = {"Method": self.method, "Sets Tested": len(self.table)}
        blocks = self._blocks(facts, "p", top)
        opening = [
            self._what_matters(),
            f"The chance of any false finding is at most {100 * self.alpha:g}%, also "
            "when variances are unequal.",
        ]
        if not self._found:
            overall = PValue(self.table["pvalue"][0]).stated
            opening = [
                "Nothing was found: the terms together are not significant "
                f"({overall}). That does not show that none matters; if few do, "
                "credible_sets is more likely to find them."
            ]
        return Summary("Effect Tree", blocks, [MEANING, *self._notes], findings=opening)

    def paragraph(self) -> Paragraph:
        """Write the method and the findings for a paper, in APA style."""
        found = [f"{named(own)} ({apa.p(p)})" for own, p in self.findings.to_numpy()]
        terms = apa.count(len(self._names), "term")
        overall = apa.p(self.table["pvalue"][0])
        sets = f"The smallest sets that added to the others were: {'; '.join(found)}."
        return Paragraph.of(
            f"We regressed {self._facts['Dep. Variable']} on {terms} "
            f"by {self._regression} (N = {self.nobs:,}), clustered the terms by their "
            "correlations, and tested the clusters from the largest down, with robust "
            f"variances and a familywise error rate of {apa.share(self.alpha)} "
            "(Meinshausen, 2008).",
            self._adjusted,
            sets if found else f"The terms together were not significant, {overall}.",
        )

    def plot(self, *, top: int = 20, ax: Panel = None) -> Figure:
        """Draw the clusters with the first ``top`` findings marked.

        In a large tree, branches where nothing was found are collapsed.
        """
        check_count("top", top, 1)
        return dendrogram(self._tree, list(self._names), self._found, top, ax)
