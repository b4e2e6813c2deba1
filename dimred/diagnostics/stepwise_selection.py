"""Forward, backward and two-way stepwise selection."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools
from dimred.diagnostics.selection import CRITERIA, Pool, Selection
from dimred.numerics.progress import progress
from dimred.numerics.search.candidates import Candidates
from dimred.numerics.search.greedy import StepRule, f_change, walk
from dimred.options import check_choice, check_level, own_methods
from dimred.report import Summary, apa

DIRECTIONS = ("forward", "backward", "both")
# Each step factorizes the current model afresh.
MAX_BACKWARD_COLUMNS = 500
MAX_FORWARD_TERMS = 1_000


def stepwise(
    formula: str,
    data: Any,
    direction: str = "both",
    *,
    criterion: str = "p",
    enter: float = 0.05,
    remove: float = 0.10,
    max_size: int | None = None,
    force: Any = None,
    family: Any = "gaussian",
    event: Any = None,
    status: Any = None,
    strata: Any = None,
    entry: Any = None,
    exposure: Any = None,
    weights: Any = None,
    subset: Any = None,
    missing: str = "drop",
) -> "Stepwise":
    """Select terms greedily, one at a time.

    A factor is one term, and an interaction comes only with its main effects.
    The result can miss the best model, which :func:`best_subsets` finds.

    Parameters
    ----------
    formula : str
        The response and every candidate term.
    data : DataFrame
    direction : {"both", "forward", "backward"}
        ``"backward"`` starts from every term and the others from the forced ones;
        ``"both"`` may also remove a term that entered earlier.
    criterion : {"p", "aic", "bic"}
        Move by each term's p-value, or while the criterion falls. The test is F or
        the likelihood ratio; for counts it allows for overdispersion.
    enter, remove : float
        With ``"p"``, a term enters below the first and leaves above the second.
    max_size : int, optional
        The most terms in the chosen model, forced ones included.
    force : str or list of str, optional
        Terms that every model must have, as ``"age + sex"`` or a list.
    family, event, status, strata, entry, exposure, weights, subset, missing
        As in ``from_formula``. Every model is fitted to the same rows.

    Examples
    --------
    >>> import dimred
    >>> from statsmodels.datasets import longley
    >>> search = dimred.stepwise("TOTEMP ~ .", longley.load_pandas().data, "backward")
    >>> search.terms
    ('GNP', 'UNEMP', 'ARMED', 'YEAR')
    >>> search.table["term"].tolist()
    ['', 'GNPDEFL', 'POP']
    >>> search.inclusion_frequencies(20).shape
    (6,)
    """
    check_choice("direction", direction, DIRECTIONS)
    check_choice("criterion", criterion, ["p", "aic", "bic"])
    check_level("enter", enter)
    check_level("remove", remove)
    if direction == "both" and criterion == "p" and enter > remove:
        raise ValueError(
            f"With enter={enter} above remove={remove}, a term could leave as soon as "
            f"it enters. Pass remove={enter} or more."
        )
    pool = Pool(locals())
    rule = StepRule(criterion, enter, remove, pool.size_limit(max_size))
    if obstacle := _obstacle(pool.candidates, direction, rule):
        raise ValueError(obstacle)
    return Stepwise(pool, direction, rule)


def _obstacle(candidates: Candidates, direction: str, rule: StepRule) -> str | None:
    """Say why a search cannot be run in this direction, if it cannot."""
    sample, is_backward = candidates.sample, direction == "backward"
    if not is_backward and min(rule.max_size, sample.df) > MAX_FORWARD_TERMS:
        return (
            f"Stepwise selection builds models of at most {MAX_FORWARD_TERMS:,} terms. "
            f"Pass max_size={MAX_FORWARD_TERMS} or less."
        )
    if is_backward and sample.n_predictors > MAX_BACKWARD_COLUMNS:
        return (
            f"Backward elimination takes at most {MAX_BACKWARD_COLUMNS} columns, not "
            f"{sample.n_predictors:,}. Use direction='forward' or 'both'."
        )
    if is_backward and candidates.full.rank == sample.df:
        return (
            f"Backward elimination starts from all {sample.n_predictors} columns, "
            f"which fit these {sample.nobs} rows exactly. Use direction='forward' or "
            "'both', or list fewer terms."
        )
    return None


@own_methods
class Stepwise(Selection):
    """The result of :func:`stepwise`.

    Attributes
    ----------
    direction, criterion : str
    """

    def __init__(self, pool: Pool, direction: str, rule: StepRule) -> None:
        self.direction, self.criterion, self._rule = direction, rule.criterion, rule
        models = progress(walk(pool.candidates, direction, rule), f"{direction} steps")
        self._steps = [(model.mask, model.figures) for model in models]
        super().__init__(pool, self._steps[-1][0])
        levels = f"p (enter {rule.enter:g}, remove {rule.remove:g})"
        self._criterion_name = CRITERIA.get(self.criterion, levels)
        way = "stepwise" if direction == "both" else direction
        self._search = f"{way} selection on {self._criterion_name}"

    @cached_property
    def table(self) -> pd.DataFrame:
        """The start (step 0) and each step, with the fit after it.

        ``f_change`` compares a model with the one before. The search picked it as
        the most extreme of many, so it has no F distribution and gets no p-value.
        For a likelihood it is the likelihood ratio over its df and any dispersion.
        """
        steps = [("start", "", np.nan)]
        for (before, old), (after, new) in pairwise(self._steps):
            action = "add" if after.sum() > before.sum() else "remove"
            f = f_change(*sorted([old, new], key=lambda fit: fit.rank))
            steps.append((action, self._pool.names(before ^ after)[0], float(f)))
        table = pd.DataFrame(steps, columns=["action", "term", "f_change"])
        fits = self._pool.fit_table([figures for _, figures in self._steps])
        return table.join(fits).rename_axis("step")

    @cached_property
    def directions(self) -> pd.Series:
        """The terms chosen by the same rule in each direction that can be run."""
        candidates, chosen = self._pool.candidates, {self.direction: self.terms}
        for way in DIRECTIONS:
            if way not in chosen and not _obstacle(candidates, way, self._rule):
                chosen[way] = self._pool.names(self._choose(candidates, way))
        return pd.Series(chosen, name="terms")

    @property
    def directions_agree(self) -> bool:
        """Whether those directions all choose the same terms."""
        return len(set(self.directions)) == 1

    def summary(self) -> Summary:
        """Show the steps, and say whether another direction ends elsewhere."""
        facts = {"Direction": self.direction, "Criterion": self._criterion_name}
        facts["Chosen"] = self.formula
        steps = self.table.drop(columns="cp", errors="ignore")
        notes = [self._agreement(), *self._notes()]
        return self._summary("Stepwise Selection", facts, steps, notes)

    def _agreement(self) -> str:
        if self.directions_agree:
            names = apa.listing([repr(name) for name in self.directions.index])
            return f"The directions {names} choose the same terms."
        each = [f"{d!r} chooses {apa.listing(t)}" for d, t in self.directions.items()]
        return (
            f"The directions disagree: {'; '.join(each)}. The data do not single out "
            "one model; best_subsets compares them all."
        )

    def _choose(self, candidates: Candidates, direction: str = "") -> Bools:
        models = walk(candidates, direction or self.direction, self._rule)
        return [model.mask for model in models][-1]
