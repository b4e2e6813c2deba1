"""The ridge rule: one score, whose weights are the penalized slopes."""

from dataclasses import dataclass

import numpy as np

from dimred.arrays import Floats, dots, product, ratio
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.rule import ComponentPath, Rule
from dimred.numerics.sample.compression import MAX_GRAM_CONDITION
from dimred.numerics.sample.spectrum import Spectrum

TOLERANCE = 1e-8
# A penalty below this share of the least eigenvalue changes no fit by more than that.
NEGLIGIBLE_PENALTY = 1e-5


@dataclass(frozen=True)
class Penalized(Rule):
    """Minimize the squared error plus ``penalty`` times the squared slopes."""

    penalty: float

    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        """Apply the rule to the first response. There is only one component."""
        if not batch.scale.any():
            return ComponentPath(batch.scale[:, None], 0 * batch.y, batch.size[:, None])
        if batch.whole is None:
            scale = batch.scale.mean(axis=0)
            whole = Spectrum.of(batch.root, scale, min(batch.root.shape))
        else:
            whole = batch.whole()
        if batch.deletion is None and batch.whole is not None:
            slopes = _on_axes(batch, whole, self.penalty)
        else:
            slopes = _by_iteration(batch, whole, self.penalty)
        # For a response that is orthogonal to every predictor, any direction will do.
        idle = ~slopes.any(axis=(1, 2))
        slopes[idle, 0, batch.lengths[idle].argmax(axis=1)] = 1.0
        slopes /= np.abs(slopes).max(axis=2, keepdims=True)
        slopes /= np.linalg.norm(slopes, axis=2, keepdims=True)
        scores = batch.times(slopes)
        lengths = np.linalg.norm(scores, axis=2)
        scores *= ratio(1.0, lengths)[..., None]
        return ComponentPath(slopes, scores, lengths, penalty=self.penalty)


def shares_kept(spectrum: Spectrum, penalty: Floats | float) -> Floats:
    """Return the share (..., r) of least squares' fit along each axis that is kept."""
    return spectrum.values**2 / np.add.outer(penalty, spectrum.values**2)


def _on_axes(batch: Batch, whole: Spectrum, penalty: float) -> Floats:
    """Return the slopes (B, 1, p) of members whose predictors ``whole`` decomposes."""
    divisors = whole.values**2 + penalty
    dual = batch.y @ whole.vectors / divisors
    if divisors[0] / MAX_GRAM_CONDITION < divisors[-1]:
        # This spares the right vectors, but would leak long axes into short ones.
        return batch.cross(dual @ whole.vectors.T)
    return dual * whole.values @ whole.right.T


def _by_iteration(batch: Batch, whole: Spectrum, penalty: float) -> Floats:
    """Solve each member's normal equations by conjugate gradients.

    A member differs from the whole sample by a few rows and a little rescaling. With
    the whole sample's inverse as the preconditioner, a few steps are enough.
    """
    axes, squares = whole.right, whole.values**2
    rescale = ratio(whole.scale, batch.scale)[:, None]
    unit, tolerance, beyond_axes = squares[-1] + penalty, TOLERANCE, 0.0
    if penalty:
        # Only the penalty holds a direction that a member has lost, or none has.
        penalty = max(penalty, NEGLIGIBLE_PENALTY * squares[-1])
        tolerance *= (penalty / unit) ** 0.5
        beyond_axes = (len(squares) < np.count_nonzero(whole.scale)) * unit / penalty
    along_axes = unit / (squares + penalty) - beyond_axes

    def preconditioned(vectors: Floats) -> Floats:
        vectors = vectors * rescale
        found = product(product(vectors, axes) * along_axes, axes.T)
        found += beyond_axes * vectors
        found *= rescale
        return found

    # Only the slopes' direction matters, so the equations are kept near unit size.
    gradient = batch.cross(batch.y)
    slopes, step = np.zeros_like(gradient), preconditioned(gradient)
    size = dots(gradient, step)
    enough = tolerance**2 * size
    for _ in range(10 * len(squares) + 100):
        if not (moving := size > enough).any():
            break
        image = (batch.cross(batch.times(step)) + penalty * step) / unit
        length = ratio(size * moving, dots(step, image))[..., None]
        slopes += length * step
        gradient -= length * image
        better, before = preconditioned(gradient), size
        size = dots(gradient, better)
        step *= ratio(size * moving, before)[..., None]
        step += better
    return slopes
