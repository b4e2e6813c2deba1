"""What best-subsets and stepwise selection have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress
from typing import Any, Self

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Ints
from dimred.design import Design, Term
from dimred.design.imputed_designs import blind_design
from dimred.diagnostics.predictors import check_regression, term_positions
from dimred.families import as_family
from dimred.inference.resampling import resamples
from dimred.numerics.search.candidates import (
    Candidates,
    FitFigures,
    LikelihoodCandidates,
)
from dimred.options import check_count, forwarded
from dimred.report import Displayed, Paragraph, apa
from dimred.report.apa import listing
from dimred.results.summaries import constant_notes

CRITERIA = {"bic": "BIC", "aic": "AIC", "cp": "Cp", "rsquared_adj": "adjusted R²"}
BLIND = (
    "Missing predictors were filled in from the others, without the response. Refit "
    "the chosen formula with missing='impute'."
)


@dataclass(frozen=True)
class Pool:
    """The terms of a formula that vary, by name and as the searches see them."""

    design: Design
    terms: list[Term]
    candidates: Candidates

    @classmethod
    def of(cls, designs: list[Design], force: Any, family: Any = "gaussian") -> Self:
        """Gather a design's terms; those in ``force`` bring their main effects."""
        # Fills that saw the response would make the terms that lack most look best.
        design = blind_design(designs)[0]
        if len(designs) > 1:
            design = replace(design, remarks=(*design.remarks[1:], BLIND))
        check_regression(design)
        family = as_family(family)
        outcome = family.outcome(design)
        sample = design.compressed(design.x)
        varies = np.array([sample.norm[term.columns].any() for term in design.terms])
        if not varies.any():
            raise ValueError("Every predictor is constant: there is nothing to select.")
        terms = list(compress(design.terms, varies))
        if not varies.all():
            x = design.x[:, [column for term in terms for column in term.columns]]
            sample = design.compressed(x)

        forced = np.zeros(len(varies), dtype=bool)
        forced[term_positions(design, [] if force is None else force)] = True
        forced, needs = forced[varies], _marginal_pairs(terms)
        forced[needs[1, forced[needs[0]]]] = True
        _refuse_shared_margins(design, terms, forced)
        widths = np.array([len(term.columns) for term in terms])
        given = sample, widths, forced, needs
        candidates = Candidates(*given)
        if not outcome.is_linear:
            size = family.sample_size(outcome, design.nobs)
            plain = outcome.likelihood.plain()
            candidates = LikelihoodCandidates(*given, plain, size)
        if candidates.subset(forced).rank >= sample.df:
            raise ValueError(
                f"{sample.nobs} rows leave no residual degrees of freedom to select "
                f"with. Force fewer terms (now {forced.sum()}), or supply more rows."
            )
        return cls(design, terms, candidates)

    def names(self, mask: Bools) -> tuple[str, ...]:
        """Name the terms of a subset, in their written order."""
        return tuple(self.terms[at].name for at in np.flatnonzero(mask))

    def formula(self, mask: Bools) -> str:
        """Write the formula of a subset."""
        return self.design.formula_for(list(compress(self.terms, mask)))

    def size_limit(self, max_size: int | None) -> int:
        """Return the most terms that a model may have."""
        if max_size is None:
            return len(self.terms)
        forced = int(self.candidates.forced.sum())
        check_count("max_size", max_size, 1)
        if max_size < forced:
            raise ValueError(f"max_size counts forced terms, so is at least {forced}.")
        return min(int(max_size), len(self.terms))

    def fit_table(self, fits: Sequence[FitFigures]) -> pd.DataFrame:
        """Tabulate their fit."""
        ssr, rank, _ = np.reshape(fits, (-1, 3)).T
        measures = self.candidates.measures(ssr, rank)
        return pd.DataFrame({"df_model": rank.astype(int), **measures})


def _marginal_pairs(terms: Sequence[Term]) -> Ints:
    pairs = [
        (higher, lower)
        for higher, interaction in enumerate(terms)
        if len(interaction.factors) > 1
        for lower, term in enumerate(terms)
        if term.factors < interaction.factors
    ]
    return np.array(pairs, dtype=int).reshape(-1, 2).T


def _refuse_shared_margins(design: Design, terms: list[Term], forced: Bools) -> None:
    """Refuse terms whose coding would change when another is dropped.

    That happens when two terms share a margin that the formula lacks: the first
    supplies it, and the second would have to in its absence.
    """
    factors = design.terms.factors
    categorical = {name for name in factors if factors[name].levels is not None}
    present = {term.factors for term in terms}
    supplier: dict[frozenset[str], int] = {}
    for at in sorted(range(len(terms)), key=lambda at: len(terms[at].factors)):
        own = terms[at].factors
        for count in range(1, len(own & categorical) + 1):
            for dropped in combinations(sorted(own & categorical), count):
                margin = own.difference(dropped)
                if margin in present or (design.intercept and not margin):
                    continue
                first = supplier.setdefault(margin, at)
                if first != at and not forced[first] and not terms[first].factors < own:
                    lacking = ":".join(sorted(margin)) or "the intercept"
                    raise ValueError(
                        f"{terms[first].name} stands in for {lacking}, so dropping it "
                        f"would change the columns of {terms[at].name}. Add {lacking} "
                        f"to the formula, or force {terms[first].name}."
                    )


class Selection(Displayed, ABC):
    """The outcome of a search. It holds no tests, which the search would spoil."""

    nobs = forwarded("_pool.design.nobs", "The rows complete for every candidate term.")
    index = forwarded("_pool.design.index", "The labels of those rows.")
    _search: str  # the search and its criterion, in words

    def __init__(self, pool: Pool, chosen: Bools) -> None:
        self._pool, self._chosen = pool, chosen

    @property
    def terms(self) -> tuple[str, ...]:
        """The chosen model's terms, in their written order."""
        return self._pool.names(self._chosen)

    @property
    def formula(self) -> str:
        """The chosen model, ready for ``from_formula``."""
        return self._pool.formula(self._chosen)

    def inclusion_frequencies(self, n_draws: int = 200, *, seed: int = 0) -> pd.Series:
        """Return the share of bootstrap samples in which each term is chosen.

        The whole search is repeated on ``n_draws`` samples of the rows.
        """
        candidates = self._pool.candidates
        counts = np.zeros(len(self._chosen))
        for rows in resamples(candidates.sample, n_draws, seed):
            drawn = candidates.of_rows(rows)
            counts += self._choose(drawn) if drawn.sample.norm[-1] else drawn.forced
        names = [term.name for term in self._pool.terms]
        return pd.Series(counts / n_draws, names, name="inclusion_frequency")

    @abstractmethod
    def _choose(self, candidates: Candidates) -> Bools:
        """Run the same search on other data."""

    def paragraph(self) -> Paragraph:
        """Write up the search and what it chose, in APA style."""
        pool = self._pool
        forced = pool.names(pool.candidates.forced)
        return Paragraph.of(
            f"We selected predictors of {pool.design.response_names[0]} (N = "
            f"{self.nobs:,}) from {apa.count(len(pool.terms), 'candidate term')} by "
            f"{self._search}.",
            f"Every model held {listing(forced)}." if forced else "",
            f"The chosen model held {listing(self.terms, len(self.terms))}."
            if self.terms
            else "No term was chosen.",
            "We give no p-values, since selection makes them too small.",
        )

    def _findings(self) -> list[str]:
        count = f"{len(self.terms)} of {apa.count(len(self._pool.terms), 'term')}"
        chosen = f"{count}: {listing(self.terms)}" if self.terms else count
        return [
            f"The search chose {chosen}.",
            "Refitted to these data, that model's p-values are too small and its fit "
            "too good.",
            "inclusion_frequencies() shows how stable the choice is.",
        ]

    def _facts(self) -> dict[str, Any]:
        facts = {
            "Dep. Variable": self._pool.design.response_names[0],
            "No. Observations": self.nobs,
            "Candidate terms": len(self._pool.terms),
            "Terms chosen": len(self.terms),
        }
        if forced := self._pool.names(self._pool.candidates.forced):
            facts["Forced"] = listing(forced)
        return facts

    def _notes(self) -> list[str]:
        design, candidates = self._pool.design, self._pool.candidates
        kept = {term.name for term in self._pool.terms}
        names = [term.name for term in design.terms]
        constant = np.array([name not in kept for name in names])
        notes = [*design.notes, *constant_notes(names, constant)]
        if design.n_dropped:
            notes.append("To refit on the same rows, pass data.loc[search.index].")
        if (sample := candidates.sample).weights is not None:
            notes.append(
                "The rows are weighted, so the tests and criteria count Kish's "
                f"effective size, {sample.effective_nobs:,.1f}."
            )
        if candidates.full.rank == candidates.sample.df:
            notes.append(
                "The candidates could fit any response exactly, so the search will "
                "find a good fit even in noise. Judge the model on new data."
            )
        elif (aliased := candidates.widths.sum() - candidates.full.rank) > 0:
            notes.append(
                f"Exact dependencies among the candidates ({aliased}) make some models "
                "equivalent; collinearity() writes them out."
            )
        return notes
