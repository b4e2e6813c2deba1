"""Which small sets of predictors probably hold one that matters."""

from typing import Any

import numpy as np
import pandas as pd

from dimred.design.imputed_designs import blind_design
from dimred.diagnostics.found_sets import MEANING, FoundSets, named
from dimred.diagnostics.term_question import TermQuestion, read_questions
from dimred.inference.terms import credible
from dimred.inference.terms.any_signal import FEWEST_FLIPS, any_signal
from dimred.numerics.threads import serial_if_small
from dimred.options import check_level
from dimred.report import Paragraph, PValue, Summary, Table, apa
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.plots.term_sets import probabilities

LIKELIEST = 5


def credible_sets(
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
    level: float = 0.95,
    seed: int = 0,
) -> "CredibleSets":
    """Find the smallest sets of terms that probably hold one that matters.

    It weighs the models that hold a few of the terms by how well they fit, and so takes
    any number of rows and terms. Terms too alike to tell apart share a set. It assumes
    that few terms matter; `effect_tree` does not, but needs many more rows than terms.

    Parameters
    ----------
    formula, data, covariates, groups, weights, family, event, status, strata, entry, \
exposure, subset, missing
        As in `effect_tree`.
    level : float
        The least probability that a set holds a term that matters. No set is reported
        unless the p-value of there being any signal is at most ``1 - level``.
    seed : int
        For the sampler and the test.

    Examples
    --------
    >>> import dimred
    >>> from sklearn.datasets import load_diabetes
    >>> sets = dimred.credible_sets("target ~ .", load_diabetes(as_frame=True).frame)
    >>> {("bmi",), ("bp",), ("s5",)} <= set(sets.findings["terms"])
    True
    """
    check_level("level", level)
    if level > (most := 1 - 1 / FEWEST_FLIPS):
        raise ValueError(f"level can be at most {most}, as the draws show no more.")
    return CredibleSets(read_questions("credible_sets", locals()), float(level))


class CredibleSets(FoundSets):
    """The result of :func:`credible_sets`.

    Attributes
    ----------
    findings : DataFrame
        The sets, the smallest first: their ``terms``, as a tuple with the likeliest
        first, and the ``probability`` that at least one of them matters.
    table : DataFrame
        By term, the ``probability`` that it matters, and the row of the ``finding``
        that holds it.
    pvalue : float
        Of the hypothesis that no term matters.
    converged : bool
        Whether two halves of the sampler's chains agree on the probabilities.
    level : float
    nobs : int
    """

    def __init__(self, frames: list[TermQuestion], level: float) -> None:
        super().__init__(frames)
        self.level, question, names = level, frames[0], self._names
        self._n_units, m = question.resampling.n_units, len(frames)
        blind = question
        if m > 1:  # the test for signal needs fills that never saw the response
            groups, seed = question.resampling.groups, question.resampling.seed
            design, kept = blind_design([one.model.design for one in frames], groups)
            labels = None if groups is None else groups[kept]
            blind = TermQuestion(question.model.with_design(design), labels, seed)
        signs = blind.resampling.rng("signs")
        self.pvalue = float(any_signal(blind.rows, signs))
        self._signal = self.pvalue <= round(1 - level, 12)
        rng = question.resampling.rng("chains")
        with serial_if_small(question.rows.bases.columns.size):
            each = [credible.Posterior(q.rows, q.score_test(), m, rng) for q in frames]
            self._found = found = credible.credible(each, level, self._signal)
        self.converged = found.agree

        sets = sorted(found.sets, key=lambda own: (len(own[0]), -round(own[1], 6)))
        terms = pd.Series([tuple(names[members]) for members, _ in sets], dtype=object)
        chances = np.array([probability for _, probability in sets])
        self.findings = pd.DataFrame({"terms": terms, "probability": chances})
        rows = {name: row for row, own in enumerate(terms) for name in own}
        self.table = pd.DataFrame(index=question.names)
        self.table["probability"] = pd.Series(found.probabilities, names)
        self.table["finding"] = pd.Series(rows, dtype="Int64")

    def summary(self, *, top: int = 20) -> Summary:
        """Put the first ``top`` findings into words, and list the likeliest terms."""
        pvalue, n_draws = PValue(self.pvalue), self._found.n_draws
        facts = {"P-value (any signal)": pvalue, "Models Drawn": n_draws}
        blocks = self._blocks(facts, "probability", top)
        count = min(top, self.table["finding"].count() + LIKELIEST)
        likeliest = self.table[["probability"]].dropna().nlargest(count, "probability")
        blocks.append(Table(likeliest, "The likeliest terms", shares=["probability"]))
        assumed = "The probabilities assume that few terms matter, each linearly."
        notes = [f"{MEANING} {assumed}", *self._notes]
        return Summary("Credible Sets", blocks, notes, self._opening())

    def paragraph(self) -> Paragraph:
        """Write the method and the findings for a paper, in APA style."""
        found = [
            f"{named(terms)} (probability {apa.share(min(probability, 0.999))})"
            for terms, probability in self.findings.to_numpy()
        ]
        return Paragraph.of(
            f"We sought which of {apa.count(self._facts['No. Terms'], 'term')} "
            f"mattered for {self._facts['Dep. Variable']} (N = {self.nobs:,}) by "
            f"Bayesian variable selection, from {self._found.n_draws:,} draws of a "
            f"Gibbs sampler, and formed {apa.percent(self.level)} credible sets "
            "(Wang et al., 2020).",
            self._adjusted,
            f"A sign-flip test found {'' if self._signal else 'no '}"
            f"evidence that at least one term mattered, {apa.p(self.pvalue)}.",
            f"The sets were: {'; '.join(found)}." if found else "No set was found.",
        )

    def plot(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Draw the ``top`` likeliest terms' probabilities, gathered by finding."""
        return probabilities(self.table, self.findings["probability"], top, ax)

    def _opening(self) -> list[str]:
        stated, level = PValue(self.pvalue).stated, apa.percent(self.level)
        if len(self.findings):
            certainty = f"Each finding is true with a probability of at least {level}."
            sentences = [self._what_matters(), certainty]
        elif self._signal:
            sentences = [
                f"Some term matters ({stated}), but the data cannot tell which. No set "
                f"of up to {credible.LARGEST_SET} correlated terms has a probability "
                f"of {level}."
            ]
        else:
            sentences = [
                f"Nothing was found: the data show no clear signal ({stated}). That "
                "does not show that no term matters."
            ]
        if 2.0 ** (1 - min(self._n_units, 60)) > 1 - self.level:
            sentences.append(f"With {self._n_units} rows or groups, none could show.")
        elif self._signal and self._found.crowded:
            sentences.append(
                "More terms seem to matter than a model may hold, so one that is named "
                "may stand for several."
            )
        if not self.converged:
            sentences.append(
                "The sampler's chains disagree, since very different models fit about "
                "equally well. Trust only what another seed also finds."
            )
        return sentences
