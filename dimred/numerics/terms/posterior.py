"""Sample from the posterior over which terms matter.

The prior of k terms is k / 2^k, which the models of that size share evenly. The slopes
are normal with ``spread`` times the error's variance, and both are integrated out. So a
model's evidence is |I + spread X'X|^(-r/2) |Y'(I + spread XX')⁻¹Y|^(-df/2) for r
responses, and one Cholesky factor gives it for every term that could join a model.

A model is a sorted row of term numbers, padded in front with ``EMPTY``.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from dimred.arrays import EPS, Bools, Floats, Ints, column_squares, transposed
from dimred.numerics.memory import SMALL_BLOCK, TINY_BLOCK, blocks
from dimred.numerics.terms.bases import TermBases

EMPTY = -1
ROWS_A_TERM, MOST_TERMS = 3, 50
# A slope, in errors for each standard deviation of its term, is Cauchy with this scale.
SLOPE_SCALE = 0.5**0.5
SPREADS = 4.0 ** np.arange(-1, 15)
# The share of steps that keep every term of a model, and so may add one.
GROWING = 1 / 3
# Pairs are sought for so many terms, at the slopes that a near twin's contrast needs.
MOST_PAIRS, PAIR_SLOPE = 256, 8.0


class Evidence:
    """The terms, and the responses (m, r), which are worth ``df`` independent rows."""

    def __init__(self, bases: TermBases, y: Floats, df: float) -> None:
        self.bases, self.y, self.df = bases, y, df
        most = min(len(bases), MOST_TERMS)
        self.most_terms = int(np.clip((df + 1) // ROWS_A_TERM, 1, most))

        # The log prior of one model of each size, from none to one past the most.
        sizes = np.arange(1, self.most_terms + 1)
        shares = special.betaln(len(bases) - sizes + 1, sizes + 1)
        each = shares + np.log(sizes / 2**sizes)
        self.log_prior = np.concatenate([[-np.inf], each, [-np.inf]])
        # The log prior of each of the SPREADS.
        precisions = SLOPE_SCALE**2 * df / SPREADS
        self._spread_prior = special.log_softmax((np.log(precisions) - precisions) / 2)

        self._widths = np.append(bases.widths, 0)
        steps = np.arange(bases.widths.max())
        is_own = steps < self._widths[:, None]
        self._columns_of = np.where(is_own, bases.starts[:, None] + steps, EMPTY)
        # A factor's columns share one term's spread; EMPTY picks a zero.
        self._scales = np.append(np.repeat(bases.widths**-0.5, bases.widths), 0.0)

    def log_factors(
        self, models: Ints, spreads: Floats, among: TermBases
    ) -> Iterator[tuple[Ints, Floats]]:
        """Yield some models' numbers, and log Bayes factors (b, J) for adding a term.

        Models of like size are worked on together, so that little is spent on padding.
        """
        r, order = self.y.shape[1], np.argsort(model_sizes(models), kind="stable")
        columns, where = self._located(models[order])
        grams, products = columns.T @ columns, columns.T @ among.columns
        needed = r + self._widths[models[order]].sum(axis=1)
        each = where.shape[1]
        for batch in blocks(len(order), each * each, TINY_BLOCK):
            at, own = order[batch], where[batch, -needed[batch].max() :]
            gram = _submatrices(grams, own)
            np.einsum("bii->bi", gram)[:, :-r] += 1 / spreads[at, None]
            inverse = _inverted(np.linalg.cholesky(gram))
            for piece in blocks(len(at), each * products.shape[1], SMALL_BLOCK):
                k = needed[batch][piece].max()
                white = inverse[piece, -k:, -k:] @ products.take(own[piece, -k:], 0)
                yield at[piece], self._factors(white, spreads[at[piece], None], among)

    def all_log_factors(self, models: Ints, spread: Floats, among: TermBases) -> Floats:
        factors = np.empty((len(models), len(among)))
        for at, own in self.log_factors(models, spread, among):
            factors[at] = own
        return factors

    def log_spreads(self, models: Ints) -> Floats:
        """Return the log posterior (B, S) of the ``SPREADS``, up to a constant."""
        columns, where = self._located(models)
        r, gram = self.y.shape[1], _submatrices(columns.T @ columns, where)
        values, vectors = np.linalg.eigh(gram[:, :-r, :-r])
        effects = transposed(vectors) @ gram[:, :-r, -r:]
        ridged = values[:, None] + 1 / SPREADS[:, None]
        fitted = transposed(effects)[:, None] / ridged[:, :, None] @ effects[:, None]
        left = np.linalg.slogdet(gram[:, None, -r:, -r:] - fitted)[1]
        volume = np.log(ridged * SPREADS[:, None]).sum(axis=2)
        return self._spread_prior - (r * volume + self.df * left) / 2

    def log_single(self) -> float:
        """Return the log Bayes factor of there being one term, against none."""
        models = np.full((len(SPREADS), 1), EMPTY)
        factors = self.all_log_factors(models, SPREADS, self.bases)
        weighted = factors + self._spread_prior[:, None]
        return float(special.logsumexp(weighted) - np.log(len(self.bases)))

    def _located(self, models: Ints) -> tuple[Floats, Ints]:
        """Return the columns in use and Y, and where each model's and Y are in them."""
        at = _packed(self._columns_of[models].reshape(len(models), -1))
        is_used = np.zeros(len(self._scales), dtype=bool)
        is_used[at] = True
        used = np.flatnonzero(is_used)
        # Not take(), which would first copy all the columns into the order of rows.
        last_real = self.bases.columns.shape[1] - 1
        own = self.bases.columns[:, np.minimum(used, last_real)] * self._scales[used]
        columns = np.hstack([own, self.y])
        last = np.tile(np.arange(len(used), columns.shape[1]), (len(at), 1))
        return columns, np.hstack([is_used.cumsum()[at] - 1, last])

    def _factors(self, white: Floats, spreads: Floats, among: TermBases) -> Floats:
        """Take the terms' whitened products with a model's columns and then Y."""
        r = self.y.shape[1]
        left = 1 + 1 / spreads - column_squares(white[:, :-r])
        unexplained = 1 - column_squares(white[:, -r:]) / left
        factors = -self.df / 2 * np.log(np.maximum(unexplained, EPS))
        factors -= r / 2 * np.log(left * spreads)
        if among.are_columns:
            return factors
        # For a term of several columns, the same ratios are of determinants.
        factors = factors[:, among.starts[:-1]]
        for width in np.unique(among.widths[among.widths > 1]):
            terms = np.flatnonzero(among.widths == width)
            own = white[:, :, among.starts[terms, None] + np.arange(width)]
            model, response = np.split(own.swapaxes(1, 2), [-r], axis=2)
            each = spreads[..., None, None] / width
            left = (1 + each) * np.eye(width) - each * (transposed(model) @ model)
            unexplained = left - each * (transposed(response) @ response)
            before, after = np.linalg.slogdet([left, unexplained])[1]
            factors[:, terms] = self.df / 2 * (before - after) - r / 2 * before
        return factors


class Chains:
    """Gibbs samplers that advance together.

    A step sets one term of a model aside, or none, and then draws what takes its place
    among all the terms and none. That seldom finds two terms that matter only together,
    so after `aim` each sweep also proposes to switch a promising pair in or out. The
    state is ``models`` (B, K) and their ``spreads`` (B,).
    """

    def __init__(self, evidence: Evidence, count: int, rng: np.random.Generator):
        self.evidence, self.rng = evidence, rng
        self.models = np.full((count, 1), EMPTY)
        self.spreads = np.full(count, evidence.df * SLOPE_SCALE**2)
        self._pairs, self._pair_chances = np.full((1, 2), EMPTY), np.ones(1)

    def sweep(self, among: Ints) -> Floats:
        """Redraw which of these terms each model holds; return all terms' chances."""
        bases, terms = self.evidence.bases, len(self.evidence.bases)
        bases = bases if len(among) == terms else bases.subset(among)
        # The place after the last stands for none, and for every other term.
        places = np.full(terms + 1, len(among))
        places[among] = np.arange(len(among))
        steps = max(2, round(model_sizes(self.models).mean() / (1 - GROWING)))
        chances = np.zeros(terms + 1)
        for _ in range(steps):
            self._set_aside(places[self.models] < len(among))
            np.add.at(chances, self.models, 1.0)
            drawn, totals = self._redraw(bases, places[self.models])
            chances[among] += totals[:-1]
            joined = np.column_stack([self.models, np.append(among, EMPTY)[drawn]])
            self.models = _packed(joined)
        self.spreads = SPREADS[self._draw(special.softmax(self._switch_pairs(), 1))]
        return chances[:-1] / (steps * len(self.models))

    def aim(self) -> None:
        """Pair each leading term with its best partner, beside what all chains hold."""
        evidence, terms = self.evidence, len(self.evidence.bases)
        counts = np.bincount(self.models[self.models != EMPTY], minlength=terms)
        held = np.flatnonzero(counts == len(self.models))
        firsts = np.delete(np.arange(terms), held)[:MOST_PAIRS]
        models = np.tile(np.append(EMPTY, held), (len(firsts) + 1, 1))
        models[1:, 0] = firsts
        spreads = np.full(len(models), evidence.df * PAIR_SLOPE**2)
        gains = evidence.all_log_factors(models, spreads, evidence.bases)
        alone = gains[0, firsts]
        np.put_along_axis(gains[1:], models[1:], -np.inf, axis=1)
        if len(firsts) > 1:
            self._pairs = np.column_stack([firsts, gains[1:].argmax(axis=1)])
            self._pair_chances = special.softmax((alone + gains[1:].max(axis=1)) / 2)

    def _switch_pairs(self) -> Floats:
        """Take a Metropolis step; return the new models' ``log_spreads``."""
        evidence, count = self.evidence, len(self.models)
        pairs = self.rng.choice(self._pairs, count, p=self._pair_chances)
        same = self.models[:, :, None] == pairs[:, None]
        kept = np.where(same.any(axis=2), EMPTY, self.models)
        proposed = np.hstack([kept, np.where(same.any(axis=1), EMPTY, pairs)])
        current = np.hstack([self.models, np.full_like(pairs, EMPTY)])
        both = np.vstack([current, proposed])
        logs, sizes = evidence.log_spreads(both), model_sizes(both)
        totals = np.logaddexp.reduce(logs, axis=1)
        totals += evidence.log_prior.take(sizes, mode="clip")
        taken = totals[count:] > totals[:count] - self.rng.exponential(size=count)
        chosen = np.arange(count) + count * taken
        self.models = _packed(both[chosen])
        return logs[chosen]

    def _set_aside(self, movable: Bools) -> None:
        slots = np.argmax(movable * (1 + self.rng.random(movable.shape)), axis=1)
        freed = movable.any(axis=1) & (self.rng.random(len(slots)) > GROWING)
        self.models[freed, slots[freed]] = EMPTY

    def _redraw(self, among: TermBases, held: Ints) -> tuple[Ints, Floats]:
        """Return what joins each model, and the sum of each option's chances."""
        evidence, sizes = self.evidence, model_sizes(self.models)
        # The odds allow for the chance of coming to this step from either model.
        movable = np.sum(held < len(among), axis=1)
        stay = evidence.log_prior[sizes] + np.log(GROWING) * (movable > 0)
        join = evidence.log_prior[sizes + 1] + np.log((1 - GROWING) / (movable + 1))
        drawn, totals = np.empty(len(held), int), np.zeros(len(among) + 1)
        for piece, own in evidence.log_factors(self.models, self.spreads, among):
            odds = np.empty((len(own), len(totals)))
            np.add(own, join[piece, None], out=odds[:, :-1])
            odds[np.arange(len(own))[:, None], held[piece]] = -np.inf
            odds[:, -1] = stay[piece]
            chances = special.softmax(odds, axis=1)
            drawn[piece] = self._draw(chances)
            totals += chances.sum(axis=0)
        return drawn, totals

    def _draw(self, chances: Floats) -> Ints:
        totals = chances.cumsum(axis=1)
        points = (1 - self.rng.random((len(totals), 1))) * totals[:, -1:]
        return np.argmax(totals >= points, axis=1)


def _packed(models: Ints) -> Ints:
    """Sort each row, and drop the padding that none needs."""
    models = np.sort(models, axis=1)
    return models[:, (models != EMPTY).any(axis=0)]


def _submatrices(gram: Floats, where: Ints) -> Floats:
    return gram.take(where[..., None] * len(gram) + where[:, None])


def _inverted(lower: Floats) -> Floats:
    """Invert small triangles in place, a row at a time: a general inverse is slow."""
    pivots = 1 / np.einsum("bii->bi", lower)
    lower *= -pivots[..., None]
    np.einsum("bii->bi", lower)[:] = pivots
    for j in range(1, lower.shape[1]):
        lower[:, j, None, :j] = lower[:, j, None, :j] @ lower[:, :j, :j]
    return lower


def model_sizes(models: Ints) -> Ints:
    return np.sum(models != EMPTY, axis=1)
