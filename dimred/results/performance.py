"""Intervals for measures of prediction, and for the gain over the covariates alone.

A measure's variance is the sum of its units' squared influences, which for the AUC is
DeLong's. That takes the predictions as fixed, as those of new rows are.
"""

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, ratio
from dimred.inference.hypotheses import t_limits
from dimred.numerics.outcomes.measures import Measure

GAIN_COLUMNS = ["covariates_only", "gain", "gain_lower", "gain_upper"]
TITLE = "Prediction of Held-Out Cases"
NAMES = {"rsquared": "R²", "rmse": "RMSE", "auc": "AUC", "brier": "Brier score"}


def performance_frame(
    scores: list[dict[str, Measure]],
    units: Ints,
    alpha: float,
    inflations: tuple[float, float] = (1.0, 1.0),
) -> pd.DataFrame:
    """Tabulate a fit's measures and, if second come the covariates', the gains.

    ``inflations`` multiply the variances of the values and of the gains.
    """
    rows = {}
    for name, own in scores[0].items():
        step = _step(own, units)
        margin = _margin(own.influence, step, units, alpha, inflations[0])
        rows[name] = [own.value, *_limits(own, margin, step)]
        for other in (each[name] for each in scores[1:]):
            gain = (own.value - other.value) * (-1 if own.kind == "loss" else 1)
            paired = own.influence - other.influence
            margin = _margin(paired, step, units, alpha, inflations[1])
            most = 1.0 if own.kind == "share" else np.inf
            limits = np.clip([gain - margin, gain + margin], -most, most)
            rows[name] += [other.value, gain, *limits]
    columns = ["value", "ci_lower", "ci_upper"] + GAIN_COLUMNS * (len(scores) - 1)
    frame = pd.DataFrame.from_dict(rows, "index", columns=columns)
    names = {n: NAMES.get(n, n.replace("_", " ")) for n in [*rows, GAIN_COLUMNS[0]]}
    frame.attrs["to_docx"] = {"title": TITLE, "level": 1 - alpha, "names": names}
    return frame


def _step(measure: Measure, units: Ints) -> float:
    """Return how far one independent row, if it were ranked by chance, moves a share.

    That is a row's step times the design effect, and at most a whole group's.
    """
    if measure.parts is None:
        return 0.0
    both = measure.parts, np.bincount(units, measure.parts)
    row, group = (float(ratio(np.sum(p**3), p @ p)) / 2 for p in both)
    own, totals = measure.influence, np.bincount(units, measure.influence)
    effect = float(ratio(totals @ totals, own @ own, float(len(units))))
    return min(group, row * max(effect, 1.0))


def _margin(
    influence: Floats, step: float, units: Ints, alpha: float, inflation: float
) -> float:
    """Return the half width of a t interval.

    The step keeps the variance above zero when all the units agree. The df fall where
    few units carry the variance, and are their number if the influences are normal.
    """
    most = float(units.max())
    squares = np.bincount(units, influence) ** 2 * inflation * (1 + ratio(1, most))
    variance = squares.sum() + step**2
    df = min(most, 3 * float(ratio(variance**2, squares @ squares, most)))
    return float(t_limits(np.zeros(1), np.sqrt([variance]), df, alpha)[0, 1])


def _limits(measure: Measure, margin: float, step: float) -> Floats:
    """Keep the limits in range: Wilson's for a share, and by the log of a loss."""
    value, sides = measure.value, np.array([-1.0, 1.0])
    if measure.kind == "share":
        inner = value + 2 * step * (0.5 - value)
        k = ratio(margin**2, inner * (1 - inner), np.nan)
        reach = np.sqrt(k * value * (1 - value) + k**2 / 4)
        return np.clip((value + k / 2 + sides * reach) / (1 + k), 0, 1)
    loss = value if measure.kind == "loss" else 1 - value
    limits = loss * np.exp(sides * ratio(margin, loss))
    return limits if measure.kind == "loss" else 1 - limits[::-1]


def inflations(
    fitted: Floats, held_out: Floats, scores: Floats, information: Floats
) -> tuple[float, float]:
    """Return how far cross-validation raises the variance of a value and of a gain.

    Each of two rows helps to predict the other, so the part of the variance that comes
    from the predictions' own error counts twice. That part is at most the optimism of
    the fitted values over the spread of the held-out ones: p / χ² for p coefficients.
    However strong the signal, for a squared error it is 2 p / n.

    Both are (2, n): the fit's linear predictors, and those of the covariates alone.
    ``scores`` and ``information`` (n,) are the held-out rows' weighted residuals and
    their variances.
    """
    found, pearson = [], ratio(scores**2, information).sum()
    for contrast in ([1, 0], [1, -1]):
        own = contrast @ held_out
        spread = information @ (own - ratio(own @ information, information.sum())) ** 2
        optimism = abs(scores @ (contrast @ fitted - own))
        share = float(ratio(optimism, min(spread, pearson / 2), 1.0))
        found.append(1 + min(1.0, share))
    return found[0], found[1]
