"""What best-subsets and stepwise selection have in common."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations, compress
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Ints
from dimred.design import Design, Term
from dimred.design.imputed_designs import blind_design
from dimred.diagnostics.arguments import check_regression, designs_of
from dimred.families import as_family
from dimred.inference.resampling import resamples
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.search.candidates import Candidates, LikelihoodCandidates
from dimred.options import check_count, forwarded
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa
from dimred.results.summaries import HEADINGS, constant_notes

CRITERIA = {"bic": "BIC", "aic": "AIC", "cp": "Cp", "rsquared_adj": "adjusted R²"}
BLIND = (
    "Missing predictors were filled in from the others, without the response. Refit "
    "the chosen formula with missing='impute'."
)


class Pool:
    """The terms of a formula that vary, by name and as the searches see them."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        designs, force = designs_of(arguments["formula"], arguments), arguments["force"]
        # Fills that saw the response would make the terms that lack most look best.
        design = blind_design(designs)[0]
        if len(designs) > 1:
            design = replace(design, remarks=(*design.remarks[1:], BLIND))
        check_regression(design)
        family = as_family(arguments.get("family", "gaussian"))
        outcome, sample = family.outcome(design), design.compressed(design.x)
        varies = np.array([sample.norm[term.columns].any() for term in design.terms])
        if not varies.any():
            raise ValueError("Every predictor is constant: there is nothing to select.")
        terms = list(compress(design.terms, varies))
        if not varies.all():
            x = design.x[:, [column for term in terms for column in term.columns]]
            sample = design.compressed(x)
        self.design, self.terms, self.varies = design, terms, varies

        asked, needs = set(design.find_terms(force)), _marginal_pairs(terms)
        forced = np.array([term in asked for term in terms])
        forced[needs[1, forced[needs[0]]]] = True  # products bring their main effects
        _refuse_shared_margins(design, terms, forced)
        self.forced = self.names(forced)
        given = sample, np.array([len(term.columns) for term in terms]), forced, needs
        self.candidates = Candidates(*given)
        if isinstance(outcome, LikelihoodOutcome):
            size = family.sample_size(outcome, design.nobs)
            plain = outcome.likelihood.plain()
            self.candidates = LikelihoodCandidates(*given, plain, size)
        if self.candidates.subset(forced).rank >= sample.df:
            raise ValueError(
                f"{sample.nobs} rows leave no residual degrees of freedom to select "
                f"with. Force fewer terms (now {forced.sum()}), or supply more rows."
            )

    def names(self, mask: Bools) -> tuple[str, ...]:
        return tuple(self.terms[at].name for at in np.flatnonzero(mask))

    def formula(self, mask: Bools) -> str:
        return self.design.formula_for(list(compress(self.terms, mask)))

    def size_limit(self, max_size: int | None) -> int:
        if max_size is not None:
            check_count("max_size", max_size, 1)
            if max_size < (n := len(self.forced)):
                raise ValueError(f"max_size counts forced terms, so is at least {n}.")
        return min(int(max_size or len(self.terms)), len(self.terms))

    def fit_table(self, fits: Sequence[tuple[float, int, float]]) -> pd.DataFrame:
        ssr, rank, _ = np.reshape(fits, (-1, 3)).T
        measures = self.candidates.measures(ssr, rank)
        return pd.DataFrame({"df_model": rank.astype(int), **measures})


def _marginal_pairs(terms: Sequence[Term]) -> Ints:
    pairs = []
    for higher, product in enumerate(terms):
        if len(factors := product.factors) > 1:
            pairs += [(higher, at) for at, t in enumerate(terms) if t.factors < factors]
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


class Selection(Displayed):
    """The outcome of a search. It holds no tests, which the search would spoil."""

    nobs = forwarded("_pool.design.nobs", "The rows complete for every candidate term.")
    index = forwarded("_pool.design.index", "The labels of those rows.")
    terms = forwarded("_terms", "The chosen model's terms, in their written order.")
    formula = forwarded("_formula", "The chosen model, ready for ``from_formula``.")
    _search: str  # the search and its criterion, in words
    _choose: Callable[..., Bools]  # runs the same search on other candidates

    def __init__(self, pool: Pool, chosen: Bools) -> None:
        self._pool, self._chosen = pool, chosen
        self._terms, self._formula = pool.names(chosen), pool.formula(chosen)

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

    def paragraph(self) -> Paragraph:
        """Write up the search and what it chose, in APA style."""
        pool, forced = self._pool, self._pool.forced
        held = f"The chosen model held {apa.listing(self.terms, len(self.terms))}."
        return Paragraph.of(
            f"We selected predictors of {pool.design.response_names[0]} (N = "
            f"{self.nobs:,}) from {apa.count(len(pool.terms), 'candidate term')} by "
            f"{self._search}.",
            f"Every model held {apa.listing(forced)}." if forced else "",
            held if self.terms else "No term was chosen.",
            "We give no p-values, since selection makes them too small.",
        )

    def _summary(
        self, title: str, own: dict[str, str], table: pd.DataFrame, notes: list[str]
    ) -> Summary:
        pool, count = self._pool, len(self.terms)
        response = pool.design.response_names[0]
        facts = {"Dep. Variable": response, "No. Observations": self.nobs}
        facts |= {"Candidate terms": len(pool.terms), "Terms chosen": count}
        if pool.forced:
            facts["Forced"] = apa.listing(pool.forced)
        named = f": {apa.listing(self.terms)}" if count else ""
        findings = [
            f"The search chose {count} of {apa.count(len(pool.terms), 'term')}{named}.",
            "Refitted to these data, that model's p-values are too small and its fit "
            "too good.",
            "inclusion_frequencies() shows how stable the choice is.",
        ]
        blocks = Facts(facts | own), Table(table.rename(columns=HEADINGS))
        return Summary(title, blocks, notes, findings)

    def _notes(self) -> list[str]:
        design, candidates = self._pool.design, self._pool.candidates
        constant = constant_notes(design.terms.term_names, ~self._pool.varies)
        notes = [*design.notes, *constant]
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
