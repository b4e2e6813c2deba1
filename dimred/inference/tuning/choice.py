"""Settle a method's rule and number of components."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from dimred.arrays import Ints, Scaling, column_squares
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.error_curve import ErrorCurve, RuleSearch, error_curve
from dimred.inference.tuning.null_eigenvalues import null_eigenvalues
from dimred.numerics.refits import Method
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.sample import Sample
from dimred.options import check_choice, check_count

COUNT_RULES = ("parallel", "kaiser", "cv")


@dataclass(frozen=True)
class Choice:
    """A method and count, with the searches, if any, that chose the count and rule."""

    method: Method
    count: int
    reason: str
    curve: ErrorCurve | None = None
    search: RuleSearch | None = None
    completes_a_tie: bool = False

    @property
    def used_response(self) -> bool:
        """Whether the response had a say in the components or in their number."""
        return self.method.rule.supervised or self.curve is not None

    @property
    def tuning(self) -> RuleSearch | ErrorCurve | None:
        """The cross-validation that made the choice, if one did."""
        return self.search or self.curve

    def without(self, held: Ints) -> Method:
        """Choose anew, without some rows, any setting that ``tuning`` does not hold."""
        return self.method

    def rivals(self, method: Method) -> list[Method]:
        """Return ``method`` with each of the rules that were tried."""
        rules = [method.rule] if self.search is None else self.search.rules
        return [replace(method, rule=rule) for rule in rules]


def choose(method: Method, asked: Any, resampling: Resampling) -> Choice:
    """Tune the rule if it has candidates, and resolve ``n_components``.

    Components of equal variance have no order, so they are kept or left together.
    """
    choice, sample = _choose(method, asked, resampling), resampling.sample
    split = choice.method.rule.split_counts(Batch.of(sample, method.standardize))
    curve, count = choice.curve, choice.count
    if curve is not None and len(split):
        ends = [_completed(k, split) for k in range(curve.loss_sums.shape[1])]
        loss_sums = curve.loss_sums.take(ends, axis=1, mode="clip")
        count = replace(curve, loss_sums=loss_sums).best_count
    if (count := _completed(count, split)) == choice.count:
        return choice
    if isinstance(asked, Integral):
        raise ValueError(
            f"n_components={asked} would split components of equal variance, as an "
            "orthogonal design has, and the order of the columns would decide among "
            f"them. Take all of them with n_components={count}, or use PLSR or OLS."
        )
    if curve is not None and count >= curve.loss_sums.shape[1]:
        curve = error_curve(resampling, choice.method, count)
        curve = curve if count < curve.loss_sums.shape[1] else None
    choice = replace(choice, count=count, curve=curve, completes_a_tie=True)
    return replace(choice, reason=f"{choice.reason}, with ties")


def _completed(count: int, split: Ints) -> int:
    """Raise a count to the end of any tie that it would split."""
    while count in split:
        count += 1
    return count


def _choose(method: Method, asked: Any, resampling: Resampling) -> Choice:
    sample, standardize, search = resampling.sample, method.standardize, None
    if isinstance(asked, str):
        check_choice("n_components", asked, COUNT_RULES)
    elif isinstance(asked, Integral) or not isinstance(asked, Real):
        check_count("n_components", asked, 1)
    given = int(asked) if isinstance(asked, Integral) else None
    if method.rule.candidates(1, sample.n_predictors):
        if given:
            supported_reduction(sample, method, given)
        search = RuleSearch(resampling, method, given)
        method = replace(method, rule=search.rule)
    if given:
        return Choice(method, given, "as given", None, search)
    if asked == "cv":
        curve = search.curve if search else error_curve(resampling, method, None)
        count = search.count if search else curve.best_count
        return Choice(method, count, "cross-validation", curve, search)
    if method.rule.selects_columns:
        sample = sample.restricted(method.rule.kept(Batch.of(sample, standardize), 1))
    if asked == "parallel":
        seed = resampling.seed
        null = null_eigenvalues(sample, standardize, seed, stop_when_settled=True)
        count, reason = null.count, "parallel analysis"
    elif asked == "kaiser":
        count, reason = _by_kaiser(sample, standardize), "Kaiser's rule"
    else:
        count = _by_share(asked, sample, method)
        reason = f"{100 * asked:g}% of variance"
    reason = reason if count else f"{reason} found none"
    return Choice(method, max(count, 1), reason, None, search)


def supported_reduction(sample: Sample, method: Method, count: int) -> Reduction:
    if count <= min(sample.n_predictors, sample.df):
        reduction = method.reduce(sample, count)
        if (found := reduction.supported) == count:
            return reduction
    too_many = f"n_components={count} is more than the rank"
    if count > sample.rank:
        raise ValueError(f"{too_many} of the predictors, which is {sample.rank}.")
    if method.rule.selects_columns:
        raise ValueError(
            f"{too_many}, {found}, of the {len(reduction.kept)} predictors kept. Keep "
            "more of them, or use fewer components."
        )
    cause = f"Only {found} of {count} components stand out from rounding error."
    mend = " The units differ too much: standardize."
    raise ValueError(cause if method.standardize is True else cause + mend)


def _by_share(share: float, sample: Sample, method: Method) -> int:
    if not 0 < share < 1:
        raise ValueError(
            f"n_components={float(share)!r} is a float, and so a share of variance, "
            "which must lie between 0 and 1. For a count, pass an int."
        )
    # No k components explain more than the first k principal ones.
    values = sample.spectrum(method.standardize).values ** 2
    wanted = (share - 1e-12) * values.sum()
    count = 1 + int(np.searchsorted(np.cumsum(values), wanted))
    while True:
        count = min(count, len(values))
        total = np.cumsum(column_squares(method.reduce(sample, count).projections))
        if total[-1] >= wanted or count == len(values):
            return min(1 + int(np.searchsorted(total, wanted)), count)
        count *= 2


def _by_kaiser(sample: Sample, standardize: Scaling) -> int:
    values = sample.spectrum(standardize).values ** 2
    varying = sample.squares[: sample.n_predictors][sample.shown]
    mean = values.sum() / np.count_nonzero(varying)
    # With p > n most exceed the mean; the folds must still support the count.
    return min(int(np.sum(values > mean * (1 + 1e-9))), sample.df - 1)
