"""Find the smallest sets of terms that probably hold one that matters.

The posterior takes the errors to be independent and alike. Where they are not, the rows
count for fewer: their number is divided by a design effect, which is the sandwich's
variance of a slope over the classical one. The chains use the terms' mean design
effect, and a set that of its first term where it is larger.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from dimred.arrays import Bools, Floats, Ints, column_squares, ratio
from dimred.inference.terms.set_tests import ScoreTest
from dimred.inference.terms.term_rows import TermRows
from dimred.numerics.leverage import held_out_errors
from dimred.numerics.memory import blocks
from dimred.numerics.progress import progress
from dimred.numerics.sample.compression import triangular_root
from dimred.numerics.terms.posterior import EMPTY, Chains, Evidence, model_sizes

# A set grows from a term at least this probable, by terms with this r² with it.
LEAST_LEAD, LEAST_LIKENESS = 0.02, 0.25
LARGEST_SET, MOST_RIVALS = 20, 100
# A member covers at least this share of what the level may miss.
LEAST_GAIN = 0.1
# Copies of a term cannot be told apart, and so join a set with it.
TWINS = 1 - 1e-9
FEWEST_CHAINS, MOST_CHAINS = 32, 128
WARM_UP, FEWEST_DRAWS, MOST_SWEEPS = 8, 3072, 512
# After the warm-up, all but one sweep in so many look only at the likeliest terms.
FULL_SWEEP_EVERY, SHORT_LIST = 6, 300
# Sampling ends after about so many Bayes factors, or more with over so many terms.
MOST_WORK, MANY_TERMS = 3e7, 4000
# Two halves of the chains disagree if a term's probability differs by more than this.
MOST_DISAGREEMENT = 0.2
# A likelihood must bear out, at this level, what its residuals suggest.
CONFIRMED = 0.05

Sets = list[tuple[Ints, float]]


class Credible(NamedTuple):
    """The sets, each with its most probable term first, and the terms' probabilities.

    Two halves of the chains ``agree`` if they give like probabilities.
    """

    sets: Sets
    probabilities: Floats
    agree: bool
    crowded: bool
    n_draws: int


def credible(posteriors: "list[Posterior]", level: float, signal: bool) -> Credible:
    """Sample until two halves of the chains agree. Imputed frames count equally.

    Without a test's evidence of ``signal`` there are no sets, and the probabilities
    allow for there being none.
    """
    budget = MOST_WORK * max(1, len(posteriors[0].terms) / MANY_TERMS)
    n_chains = sum(len(posterior.chains.models) for posterior in posteriors)
    done = 0
    goal = max(FEWEST_DRAWS // n_chains, 3 * WARM_UP) if signal else 2 * WARM_UP
    with progress(None, "Sampling", 0) as bar:
        while True:
            bar.total += (goal - done) * len(posteriors)
            for posterior in posteriors * (goal - done):
                posterior.sweep()
                bar.update()
            draws = [Draws(posterior) for posterior in posteriors]
            agree, work = _halves_agree(draws), sum(own.work for own in posteriors)
            affordable = int(goal * budget * (1 if agree else 4) / work)
            done, goal = goal, min(2 * goal, affordable, MOST_SWEEPS)
            is_last = goal < done + WARM_UP
            if agree or is_last:
                found = _sets(draws, level if signal else np.inf, is_last)
                if found is not None:
                    break
    sets, probabilities = found
    share = 1.0 if signal else np.mean([own.any_term() for own in draws])
    n_draws = sum(len(own.models) for own in draws)
    return Credible(sets, share * probabilities, agree, draws[0].crowded, n_draws)


class Posterior:
    """The chains of one of ``frames`` data sets, and what they have drawn.

    They number the terms by their likeness to the response, so that the order of the
    columns does not matter: ``terms`` has the user's number for each of theirs.
    """

    def __init__(
        self, rows: TermRows, scores: ScoreTest | None, frames: int, rng: Generator
    ) -> None:
        self.rows, self.scores, self.work = rows, scores, 0.0
        # The classes' indicators sum to a constant, so one of them is spare.
        self.y = y = np.linalg.qr(rows.y[:, : max(1, rows.y.shape[1] - 1)])[0]
        bases, columns = rows.bases, rows.bases.columns
        strengths = np.add.reduceat(column_squares(y.T @ columns), bases.starts[:-1])
        self.terms = np.argsort(-strengths.round(9), kind="stable")
        if len(y) > 2 * (width := columns.shape[1] + y.shape[1]):
            root = triangular_root(
                lambda at: np.hstack([columns[at], self.y[at]]), len(y), width, False
            )
            own, y = np.hsplit(root, [columns.shape[1]])
            bases = replace(bases, columns=own)
        df = self._effective_df(columns, self.y, rows.fixed[:, :0])
        count = np.clip(8 * MANY_TERMS // len(bases), FEWEST_CHAINS, MOST_CHAINS)
        evidence = Evidence(bases.subset(self.terms), y, df)
        self.chains = Chains(evidence, 2 * -(-count // (2 * frames)), rng)
        self.history: list[tuple[Ints, Floats, Floats]] = []
        self._totals = np.zeros(len(bases))

    def sweep(self) -> None:
        """Add a draw to each chain. Halfway through the warm-up, measure the errors."""
        chains = self.chains
        if len(self.history) == WARM_UP // 2:
            errors, basis = self._held_out(_typical(chains.models), chains.spreads)
            df = self._effective_df(self.rows.bases.columns, errors, basis)
            chains.evidence = Evidence(chains.evidence.bases, chains.evidence.y, df)
            chains.models = chains.models[:, -chains.evidence.most_terms :]
            chains.aim()
        among, done = np.arange(len(self.terms)), len(self.history)
        if done >= WARM_UP and done % FULL_SWEEP_EVERY:
            among = np.argsort(-self._totals.round(9), kind="stable")[:SHORT_LIST]
            among.sort()
        probabilities = chains.sweep(among)
        self._totals += probabilities
        self.history.append((chains.models.copy(), chains.spreads, probabilities))
        # A larger model takes more steps, and each is slower, even with few terms.
        sizes = model_sizes(chains.models)
        self.work += sizes @ (sizes + 12) / 16 * (len(among) + 300)

    def own_df(self, term: int, others: Ints, spreads: Floats) -> float:
        """Return what the rows are worth for judging one term beside some others."""
        errors, basis = self._held_out(np.append(others, term), spreads)
        width = self.chains.evidence.bases.widths[term]
        own = self._effective_df(basis[:, -width:], errors, basis[:, :0])
        tested = self.terms[[term]], self.terms[others]
        if self.scores and (pvalue := self.scores.pvalue(*tested)) > CONFIRMED:
            # So many rows give the residuals just the score test's chi-squared.
            gains = (basis[:, -width:].T @ self.y) ** 2
            share = ratio(gains.sum(), np.mean(column_squares(errors)))
            own = min(own, float(ratio(special.chdtri(gains.size, pvalue), share)))
        return min(own, self.chains.evidence.df)

    def _held_out(self, model: Ints, spreads: Floats) -> tuple[Floats, Floats]:
        """Return a model's errors with each unit left out, and its shrunken basis."""
        rows = self.rows
        x = rows.bases.columns[:, rows.bases.positions(self.terms[model])]
        root = np.linalg.cholesky(x.T @ x + np.eye(x.shape[1]) / np.median(spreads))
        basis = x @ np.linalg.inv(root).T
        resid = self.y - basis @ (basis.T @ self.y)
        fitted = np.hstack([rows.fixed, basis])
        errors = [held_out_errors(fitted, own, rows.units) for own in resid.T]
        return np.column_stack(errors), basis

    def _effective_df(self, columns: Floats, errors: Floats, fitted: Floats) -> float:
        """Divide the df by the design effect of columns beside a ``fitted`` basis."""
        rows, units = self.rows, self.rows.units
        sandwich, sizes = 0.0, np.zeros(len(units))
        for piece in blocks(columns.shape[1], errors.size):
            x = columns[:, piece] - fitted @ (fitted.T @ columns[:, piece])
            sandwich += (units.sums(x[..., None] * errors[:, None]) ** 2).sum().item()
            sizes += units.sums(column_squares(x.T))
        # A covariate that lies within one unit takes one of its rows away.
        count = rows.nobs.sum() - units.cross_squares(rows.fixed, rows.fixed).sum()
        effect = ratio(sandwich * count, sizes.sum() * np.sum(errors**2))
        if not rows.uneven:
            # Plain rows are taken to be alike, up to two standard errors of the effect.
            excess = sizes / sizes.sum() - rows.nobs / rows.nobs.sum()
            effect /= 1 + 2 * np.sqrt(2 * excess @ excess)
        return rows.df / max(float(effect), 1.0)


class Draws:
    """What was drawn after the warm-up: D ``models``, in the chains' numbers.

    The draws of even and of odd rank come from two halves of the chains. Their
    ``terms`` have the user's numbers, and the ``probabilities`` are in that order.
    """

    def __init__(self, posterior: Posterior) -> None:
        kept = posterior.history[max(WARM_UP, len(posterior.history) // 4) :]
        models, spreads, chances = zip(*kept, strict=True)
        width = max(own.shape[1] for own in models)
        stacked = np.full((len(models), len(models[0]), width), EMPTY)
        for place, own in zip(stacked, models, strict=True):
            place[:, -own.shape[1] :] = own
        self.posterior = posterior
        self.models, self.spreads = np.concatenate(stacked), np.concatenate(spreads)
        self.terms = np.append(posterior.terms, EMPTY)[self.models]
        self.probabilities = np.mean(chances, axis=0)[np.argsort(posterior.terms)]
        # Whether most models are as large as is allowed, yet leave terms out.
        most = posterior.chains.evidence.most_terms
        is_full = model_sizes(self.models) == most
        self.crowded = bool(is_full.mean() > 0.5 and most < len(posterior.terms))

    def any_term(self) -> float:
        """Return the probability that any term matters, from even odds.

        The evidence for one term is exact, and the draws tell what share it is of all.
        """
        evidence = self.posterior.chains.evidence
        sizes = np.arange(1, evidence.most_terms + 1)
        prior = 1 / np.sum(2 * sizes / 2**sizes)
        single = np.mean(model_sizes(self.models) == 1)
        odds = ratio(prior, single, np.inf)
        return float(special.expit(evidence.log_single() + np.log(odds)))

    def options(self, rivals: Ints) -> tuple[Floats, Bools]:
        """In each draw, set the first of the ``rivals`` that it holds aside.

        Returns the exact chances (D, R) of each in its place, which are far steadier
        than counts, and which of them the draw holds besides.
        """
        posterior, evidence = self.posterior, self.posterior.chains.evidence
        own, count = np.argsort(posterior.terms)[rivals], len(rivals)
        places = np.full(len(posterior.terms) + 1, count)
        places[own] = np.arange(count)
        held = places[self.models]
        first = (held == held.min(axis=1, keepdims=True)) & (held < count)
        others = np.sort(np.where(first, EMPTY, self.models), axis=1)
        df = posterior.own_df(own[0], _typical(others), self.spreads)

        # Draws repeat, and rows taken as bytes are quick to sort.
        keys = np.column_stack([others, self.spreads])
        keys = keys.view(f"V{keys[0].nbytes}").ravel()
        _, distinct, back = np.unique(keys, return_index=True, return_inverse=True)
        others = others[distinct]
        held, sizes = places[others], model_sizes(others)
        among, spreads = evidence.bases.subset(own), self.spreads[distinct]
        own_evidence = Evidence(evidence.bases, evidence.y, df)
        odds = own_evidence.all_log_factors(others, spreads, among)
        odds += evidence.log_prior[sizes + 1, None]
        odds = np.column_stack([odds, evidence.log_prior[sizes]])
        # What takes the place must again be the first rival held.
        following = held.min(axis=1, keepdims=True)
        odds[(np.arange(count + 1) >= following) & (following < count)] = -np.inf
        besides = np.zeros(odds.shape, bool)
        np.put_along_axis(besides, held, True, axis=1)
        return special.softmax(odds, axis=1)[back, :-1], besides[back, :-1]


def _typical(models: Ints) -> Ints:
    """Return the model, of at most the median size, whose terms are drawn most."""
    counts, sizes = np.bincount(models.ravel() + 1), model_sizes(models)
    scores = np.where(models == EMPTY, 0, counts[models + 1]).sum(axis=1)
    model = models[np.argmax(np.where(sizes <= np.median(sizes), scores, -1))]
    return model[model != EMPTY]


def _halves_agree(draws: list[Draws]) -> bool:
    gaps = np.zeros(len(draws[0].probabilities) + 1)
    for own in draws:
        np.add.at(gaps, own.terms[::2], 2 / len(own.terms))
        np.add.at(gaps, own.terms[1::2], -2 / len(own.terms))
    return bool(np.abs(gaps[:-1]).max() / len(draws) <= MOST_DISAGREEMENT)


def _sets(draws: list[Draws], level: float, final: bool) -> tuple[Sets, Floats] | None:
    """Grow a set from each likely term in turn. A term joins one set at most.

    Unless these draws are ``final``, give up at the first set on which the halves of
    the chains, or the earlier and the later draws, differ.
    """
    bases = draws[0].posterior.rows.bases
    probabilities = np.mean([own.probabilities for own in draws], axis=0)
    likeliest = np.argsort(-probabilities.round(12), kind="stable")
    free, tried = np.ones(len(bases), bool), np.zeros(len(bases), bool)
    sets = []
    for lead in likeliest[probabilities[likeliest] >= LEAST_LEAD]:
        if tried[lead] or not free[lead]:
            continue
        likeness = bases.subset(np.array([lead])).likeness(bases)[0]
        likeness[lead] = np.inf
        rivals = likeliest[(free & (likeness >= LEAST_LIKENESS))[likeliest]]
        rivals = np.union1d(rivals[:MOST_RIVALS], [lead])
        rivals = rivals[np.argsort(-likeness[rivals], kind="stable")]
        is_rival = np.isin(np.arange(len(bases) + 1), rivals)
        reach = np.mean([is_rival[own.terms].any(axis=1) for own in draws])
        if reach < level - 0.03 and probabilities[lead] < 0.5:
            continue
        tables = zip(*(own.options(rivals) for own in draws), strict=True)
        chances, besides = map(np.concatenate, tables)
        among = bases.subset(rivals)
        twins = among.likeness(among) > TWINS
        twins &= among.widths == among.widths[:, None]
        members, probability = _grown(chances, besides, twins, level)
        middle = len(chances) // 2
        for half in () if final else np.s_[::2, 1::2, :middle, middle:]:
            if _grown(chances[half], besides[half], twins, level)[0] != members:
                return None
        at = members or [0]
        probabilities[rivals[at]] = (chances[:, at] + besides[:, at]).mean(axis=0)
        # A term much like this one would only grow the same set.
        tried |= (likeness > 0.9) & (not members)
        if members:
            terms = rivals[members]
            free[terms] = False
            terms = terms[np.argsort(-probabilities[terms], kind="stable")]
            sets.append((terms, probability))
    return sets, probabilities.clip(0, 1)


def _grown(
    chances: Floats, besides: Bools, twins: Bools, level: float
) -> tuple[list[int], float]:
    """Add to the first term whichever covers most of what is still missed.

    Returns no members if the level takes too many, or some that add too little.
    """
    members, certain = twins[0].copy(), besides.astype(float)
    for _ in range(LARGEST_SET):
        missed = np.maximum(1 - chances @ members, 0) * (certain @ members == 0)
        if (probability := 1 - missed.mean()) >= level:
            return np.flatnonzero(members).tolist(), float(probability)
        gains = ((missed > 0) @ chances + missed @ certain) * ~members
        if gains.max() <= LEAST_GAIN * (1 - level) * len(missed):
            break
        members |= twins[gains.argmax()]
    return [], 0.0
