"""Choose a ridge's penalty.

The default gives the fit its expected degrees of freedom, where every value of them is
as likely beforehand. In a small sample that is far steadier than any best value.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from dimred.arrays import Floats, Ints, Scaling
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.choice import Choice
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.outcomes.outcome import Outcome
from dimred.numerics.outcomes.penalty_path import LikelihoodPath, PenaltyPath
from dimred.numerics.refits import Method
from dimred.numerics.sample import Sample
from dimred.numerics.threads import serial_if_small
from dimred.options import check_choice

CRITERIA = {"loo": "leave-one-out", "cv": "cross-validation", "gcv": "GCV"}
# Between two penalties of the grid, the criteria are interpolated at this many.
REFINEMENT = 32
# Choosing one number flatters the held-out loss by about one part in as many units.
MAX_UNITS_RETUNED = 200
# The evidence takes weights as precisions, and very unequal ones then pass for signal.
MIN_EFFICIENCY = 0.5


@dataclass(frozen=True, kw_only=True)
class PenaltyChoice(Choice):
    """A penalty, and what it takes to choose it again.

    ``sets`` (n,) labels the sets of rows that are held out in turn. It is None if the
    penalty need not be chosen again.
    """

    penalty: float
    path: PenaltyPath
    asked: Any
    sets: Ints | None

    used_response = True

    def without(self, held: Ints) -> Method:
        """Choose anew without some rows, if the rest leave anything to choose by."""
        if self.sets is None:
            return self.method
        rows = np.delete(np.arange(len(self.sets)), held)
        sets = np.unique(self.sets[rows], return_inverse=True)[1]
        sample = self.path.sample.refitted(rows)
        varies = sample.squares[-1] and sample.squares[:-1].any()
        if not (varies and sample.df > 1 and sets.any()):
            return self.method
        outcome = self.method.outcome.of_rows(rows)
        path = _path(sample, self.path.standardize, outcome)
        return self.path.method(_tuned(path, self.asked, outcome, sets))


def choose_penalty(
    outcome: Outcome, standardize: Scaling, asked: Any, resampling: Resampling
) -> PenaltyChoice:
    """Resolve ``penalty``: a number, the name of a criterion, or None."""
    sample, sets = resampling.sample, None
    path = _path(sample, standardize, outcome)
    if asked is None or isinstance(asked, str):
        if asked is not None:
            check_choice("penalty", asked, list(CRITERIA))
        if asked == "cv":
            sets = resampling.cv_folds.partition.labels
        else:
            sets = resampling.units if outcome.is_linear else resampling.ranked_units
        penalty = _tuned(path, asked, outcome, sets)
        reason = CRITERIA[asked] if asked else "averaged"
        sets = sets if resampling.n_units <= MAX_UNITS_RETUNED else None
    else:
        penalty, reason = _checked(asked, path), "as given"
    how = {"path": path, "asked": asked, "sets": sets}
    return PenaltyChoice(path.method(penalty), 1, reason, penalty=penalty, **how)


def _path(sample: Sample, standardize: Scaling, outcome: Outcome) -> PenaltyPath:
    if isinstance(outcome, LikelihoodOutcome):
        return LikelihoodPath(sample, standardize, outcome.likelihood)
    return PenaltyPath(sample, standardize)


def _checked(asked: Any, path: PenaltyPath) -> float:
    if not isinstance(asked, Real) or isinstance(asked, bool):
        kinds = "a number, 'loo', 'cv' or 'gcv'"
        raise TypeError(f"penalty must be {kinds}, not {asked!r}.")
    # Beyond this, the squares of the slopes would underflow.
    most = 1e50 * path.spectrum.values[0] ** 2
    if not 0 <= float(asked) < most:
        raise ValueError(f"penalty must lie between 0 and {most:.0e}, not {asked}.")
    if asked == 0 and len(path.spectrum.values) >= path.sample.df:
        raise ValueError(
            "With penalty=0 these predictors fit every row exactly, which leaves "
            "nothing to test by. Give a positive penalty, or none to have it chosen."
        )
    return float(asked)


def _tuned(path: PenaltyPath, asked: Any, outcome: Outcome, sets: Ints) -> float:
    """Return the penalty that a criterion finds best or, by default, the average."""
    with serial_if_small(path.sample.root.size):
        logs = np.log(path.penalties)
        support = _support(path, asked, outcome, sets)
        if asked is not None:
            logs, support = _refined(logs, support)
            return float(np.exp(logs[np.argmax(support)]))
        logs, support, df = _refined(logs, support, path.df)
    with np.errstate(divide="ignore"):
        support += np.log(np.gradient(df).clip(0))
    mean = np.average(df, weights=np.exp(support - support.max()))
    return float(np.exp(np.interp(mean, np.maximum.accumulate(df), logs)))


def _support(path: PenaltyPath, asked: Any, outcome: Outcome, sets: Ints) -> Floats:
    """Return the log-likelihood that each penalty can expect of rows it has not seen.

    The default takes the evidence for a numeric response and independent rows.
    Laplace's approximation of it misleads once a fit separates the classes.
    """
    sample, charge = path.sample, np.zeros(len(path.penalties))
    are_rows = sets.max() + 1 == sample.nobs
    has_evidence = outcome.is_linear and are_rows and sample.efficiency > MIN_EFFICIENCY
    if asked is None and has_evidence:
        return path.log_evidence
    if asked == "gcv":
        loss, charge = path.loss, -sample.nobs * np.log1p(-path.df / sample.df)
    else:
        loss = path.held_out_loss(sets, may_merge=asked is None)
    gain = outcome.likelihood_ratio(loss, loss[0], sample.nobs) / 2
    return np.nan_to_num(gain - charge, posinf=0.0) * sample.efficiency


def _refined(*curves: Floats) -> Floats:
    """Interpolate smooth curves by the cubic through each four points around."""
    values = np.array(curves)
    places = np.linspace(1, values.shape[1] - 2, (values.shape[1] - 3) * REFINEMENT + 1)
    first = np.minimum(places.astype(int) - 1, values.shape[1] - 4)
    weights = np.vander(places - first, 4) @ np.linalg.inv(np.vander(np.arange(4.0)))
    return np.einsum("cij,ij->ci", values[:, first[:, None] + np.arange(4)], weights)
