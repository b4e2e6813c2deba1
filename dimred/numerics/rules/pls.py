"""The partial least squares rule."""

from dataclasses import dataclass

import numpy as np

from dimred.arrays import EPS, Floats, dots, orthogonalize, ratio, transposed
from dimred.numerics.memory import SMALL_BLOCK, blocks
from dimred.numerics.progress import progress
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.rule import ComponentPath, DualPath, Rule
from dimred.numerics.sample.spectrum import NEGLIGIBLE_LENGTH


@dataclass(frozen=True)
class PartialLeastSquares(Rule):
    """Choose each weight vector to covary most with what remains of the responses."""

    simpls: bool = False
    sequential = dual = True

    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        """Find the components one at a time.

        The responses are deflated and each score is orthogonalized against all
        earlier ones, which keeps the accuracy of an SVD without touching the
        predictors. ``simpls`` matters only with several responses.
        """
        remainder = _fewest_responses(batch)
        members, q, m = remainder.shape
        p = batch.root.shape[1]
        simpls = self.simpls and q > 1
        directions = np.empty((members, count, m if batch.dual else p))
        scores = np.empty((members, count, m))
        images = np.empty((members, count * batch.dual, m))
        loadings = np.zeros((members, count if simpls else 0, p))
        # The directions' own scores are `overlap @ scores`; it is lower triangular.
        overlap = np.zeros((members, count, count))
        widths = np.empty((members, count))
        # Once least squares is reached, any new direction will do. A nudge of the
        # size of rounding supplies one, so the count can always reach the rank.
        nudges = np.sin(np.arange(1.0, count * m + 1) ** 2).reshape(count, m)
        rounding = EPS * np.linalg.norm(remainder, axis=2, keepdims=True) / m**0.5
        negligible = NEGLIGIBLE_LENGTH * batch.size

        for j in range(count):
            remainder += rounding * nudges[j]
            if batch.dual:
                direction = batch.deleted(remainder)
                image, squares = batch.kernel_times(direction)
                images[:, j], score = image[:, 0], batch.deleted(image)
            else:
                direction = _direction(batch.cross(remainder), loadings[:, :j])
                score, squares = batch.times(direction), dots(direction, direction)
            directions[:, j], widths[:, j] = direction[:, 0], np.sqrt(squares[:, 0])
            known, length = orthogonalize(score, scores[:, :j])
            length *= length > negligible * widths[:, j]
            overlap[:, j, :j], overlap[:, j, j] = known[:, 0], length
            score *= ratio(1.0, length)[:, None, None]
            scores[:, j] = score[:, 0]
            remainder -= (remainder @ transposed(score)) * score
            if simpls:
                loading = batch.cross(score)
                size = orthogonalize(loading, loadings[:, :j])[1]
                loadings[:, j] = loading[:, 0] * ratio(1.0, size)[:, None]

        lengths = ratio(np.diagonal(overlap, axis1=1, axis2=2), widths)
        overlap += np.eye(count) * (lengths == 0)[:, None]
        recipes = transposed(np.linalg.inv(transposed(overlap))) * lengths[..., None]
        for at in blocks(directions.shape[2], members * count, SMALL_BLOCK):
            directions[..., at] = recipes @ directions[..., at]
        if not batch.dual:
            return ComponentPath(directions, scores, lengths)
        images = recipes @ images
        return DualPath(directions, scores, lengths, batch=batch, images=images)

    def df(self, batch: Batch, count: int) -> Floats:
        """Return the trace of the fitted values' derivative, for each response.

        Along the principal axes, each diagonal entry of the derivative is one central
        difference. The closed form in powers of the kernel loses all its digits after a
        few components; this does not.

        Beyond ``count``, the trace is one quadratic form in whichever response it is
        taken for. So any number of responses can be mixed from ``rank`` of them.
        """
        assert batch.whole is not None
        y = batch.y[0] @ batch.whole().vectors
        mixes, lengths = np.eye(min(y.shape)), np.linalg.norm(y, axis=1)
        if len(y) > y.shape[1]:
            mixes, y = np.linalg.qr(y)
            lengths = np.full(len(y), np.linalg.norm(y) / len(y) ** 0.5)
        q, rank = y.shape
        steps = 1e-6 * lengths / rank**0.5
        change = np.zeros((q, q))
        pieces = blocks(q * rank, 2 * rank * max(count, q))
        for piece in progress(pieces, "Degrees of freedom"):
            response, axis = np.divmod(np.arange(piece.start, piece.stop), rank)
            moved = (np.arange(len(axis)), response, axis)
            for sign in (1.0, -1.0):
                responses = np.tile(y, (len(axis), 1, 1))
                responses[moved] += sign * steps[response]
                path = self(Batch.diagonal(batch.whole().values, responses), count)
                fitted = transposed(path.effects(responses)) @ path.scores
                np.add.at(change, response, sign * fitted[moved[0], :, axis])
        form = ratio(change, 2 * steps[:, None]) - count * np.eye(q)
        return count + np.sum(mixes @ form * mixes, axis=1)


def _fewest_responses(batch: Batch) -> Floats:
    """Rotate the responses, and drop those left without any covariance to explain."""
    y, (m, p) = batch.y, batch.root.shape
    if y.shape[1] <= min(m, p):
        return y.copy()
    return transposed(np.linalg.qr(batch.cross(y) if p < m else y)[0]) @ y


def _direction(products: Floats, avoided: Floats) -> Floats:
    """Return the weights (B, 1, p) that covary most, from covariances (B, q, p)."""
    if products.shape[1] == 1:
        return products
    if avoided.size:
        orthogonalize(products, avoided)
    leading = np.linalg.eigh(products @ transposed(products))[1][..., -1:]
    return transposed(leading) @ products
