"""Check that fits are of one model to imputations of the same rows, and pool them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np

from dimred.arrays import Bools
from dimred.design.imputed_designs import blind_design
from dimred.design.names import abridged
from dimred.report import Summary, Table
from dimred.results.multi_response import ByResponse, MultiResponseResults
from dimred.results.pooled.pooled_components import PooledComponents
from dimred.results.pooled.pooled_results import PooledResults
from dimred.results.results import Results
from dimred.results.scores.score_effects import ScoreEffects

_SAME_CALL = "Fit every frame with the same call."
# What must agree, and how to read it from a fit.
_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "method": lambda fit: type(fit.model).__name__,
    "kind of results": lambda fit: type(fit).__name__,
    "family": lambda fit: fit.model.family,
    "event": lambda fit: fit.model.design.event,
    "formula": lambda fit: "".join((fit.model.formula or "none").split()),
    "response": lambda fit: getattr(fit, "endog_names", fit.model.endog_names),
    "covariates": lambda fit: fit.model.design.covariate_names,
    "standardize": lambda fit: getattr(fit.model, "standardize", None),
    "having weights": lambda fit: fit.model.design.weights is not None,
    "cov_type": lambda fit: getattr(fit, "cov_type", None),
    "rotation": lambda fit: getattr(fit, "method", None),
}


def pool(fits: Iterable[Any]) -> Any:
    """Combine the fits of one model to several imputed frames, by Rubin's rules.

    Parameters
    ----------
    fits : iterable
        The results of the same call on each frame, from `impute` or from any other
        program. Fits with components must have the same number. The fits' components,
        rotated or not, can be given in their place.

    Returns
    -------
    PooledResults, PooledResponses or PooledComponents

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df.loc[df.index[:15], "Def1"] = None
    >>> frames = dimred.impute(df, m=5)
    >>> fits = [dimred.PCR.from_formula("kbit ~ .", d).fit(3) for d in frames]
    >>> dimred.pool(fits).nobs
    100
    """
    if not isinstance(fits, Iterable) or hasattr(fits, "params"):
        raise TypeError("pool takes a list of fits, one for each imputed frame.")
    return pooled(list(fits))


def pooled(
    each: list[Any], lacks_response: Bools | None = None, is_ours: bool = False
) -> Any:
    """Pool fits; ``lacks_response`` marks the rows whose response was imputed.

    Only if the imputation ``is_ours`` can the results say how it was done.
    """
    for fit in each:
        _require_poolable(fit)
    if len(each) < 2:
        raise ValueError(f"pool needs at least two fits, and got {len(each)}.")
    for what, read in _SETTINGS.items():
        _require_same(what, [read(fit) for fit in each])
    if isinstance(each[0], ScoreEffects):
        fits = [c.model.results_class(c.model, c.inferences[0]) for c in each]
        return PooledComponents(each, pooled(fits).inference)
    firsts = [responses_of(fit)[0] for fit in each]
    for at, fit in enumerate(firsts):
        _require_same_data(firsts[0], fit, f"fits[{at}]")
    if hasattr(firsts[0].inference, "shared"):
        counts = [fit.inference.shared.count for fit in firsts]
        call = f"fit(n_components={mode(counts)})"
        mend = f"Refit every frame with the most common count: {call}."
        _require_same("the count of components", counts, mend)
    by_response = [
        PooledResults(fits, BlindFit(fits, lacks_response), is_ours)
        for fits in zip(*map(responses_of, each), strict=True)
    ]
    return each[0].model.family.combined(by_response)


def responses_of(fit: Any) -> list[Any]:
    return [fit] if isinstance(fit, Results) else [fit[name] for name in fit]


@dataclass
class BlindFit:
    """One response's fits, made once more on fills that never saw the response."""

    fits: Sequence[Any]
    lacks_response: Bools | None

    @cached_property
    def problem(self) -> tuple[Any, dict[str, Any]]:
        """The model of such fills, and the groups, folds and seed of its rows."""
        first = self.fits[0]
        asked, designs = first.inference.resampling, [f.model.design for f in self.fits]
        design, rows = blind_design(designs, asked.groups, self.lacks_response)
        given = {"groups": asked.groups, "cv": asked.cv, "seed": asked.seed}
        options = {k: v[rows] if np.ndim(v) else v for k, v in given.items()}
        return first.model.with_design(design), options

    @cached_property
    def results(self) -> Any:
        first, (model, options) = self.fits[0], self.problem
        return responses_of(first._refitted(model, options))[first._fit.response]


class PooledResponses(ByResponse):
    """Pooled results for several responses; ``results["y"]`` holds those of one.

    What is a Series for one response is a frame here, and a number is a Series.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df.loc[df.index[:15], "Def1"] = None
    >>> model = dimred.PLSR.from_formula("kbit + CALPEng ~ .", df, missing="impute")
    >>> model.fit(2).params.shape
    (13, 2)
    """

    def __init__(self, each: Sequence[PooledResults]) -> None:
        self._each, first = {one.endog_names: one for one in each}, each[0]
        self.model, self.nobs = first.model, first.nobs
        self.n_components, self.n_imputations = first.n_components, first.n_imputations

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._gathered(name)

    validate = MultiResponseResults.validate

    def summary(self, alpha: float = 0.05, *, max_rows: int | None = 15) -> Summary:
        """Summarize each response in turn."""
        each = [one.summary(alpha, max_rows=max_rows) for one in self._each.values()]
        return replace(
            each[0],
            blocks=[block for one in each for block in one.blocks],
            notes=list(dict.fromkeys(note for one in each for note in one.notes)),
            findings=[one.findings[0] for one in each if one.findings],
        )

    def _paper_tables(self) -> list[Table]:
        return [one._paper_coefficients() for one in self._each.values()]


def _require_poolable(fit: Any) -> None:
    if isinstance(fit, PooledResults | PooledResponses | PooledComponents):
        raise TypeError("These results are already pooled. Pass the fits themselves.")
    if isinstance(fit, ScoreEffects) and len(fit.inferences) > 1:
        raise TypeError("Pool the fits themselves, and take one response's components.")
    if not hasattr(getattr(fit, "model", None), "design"):
        raise TypeError(
            f"pool takes dimred's fitted results, not {type(fit).__name__}. Fit a "
            "model to each frame, as in [OLS.from_formula(f, d).fit() for d in frames]."
        )
    if fit.model.sample.data is None:
        raise ValueError("pool needs fits to rows, not to correlation matrices.")


def _require_same(what: str, values: list[Any], mend: str = _SAME_CALL) -> None:
    for at, value in enumerate(values):
        if value != values[0]:
            first, other = (
                f"[{abridged(v)}]" if isinstance(v, list) else repr(v)
                for v in (values[0], value)
            )
            raise ValueError(
                f"The fits differ in {what}: fits[0] has {first} and fits[{at}] has "
                f"{other}. {mend}"
            )


def _require_same_data(first: Results, other: Results, label: str) -> None:
    a, b = first.model.design, other.model.design
    if not a.index.equals(b.index):
        raise ValueError(
            f"The fits differ in rows: fits[0] has {a.nobs:,} and {label} has "
            f"{b.nobs:,}, with other labels or in another order. Give every frame the "
            "same index, as reset_index(drop=True) does for frames cut from one long "
            "file, and do not choose rows by an imputed column."
        )
    if a.names != b.names:
        odd = sorted(set(a.names) ^ set(b.names)) or ["their order"]
        raise ValueError(
            f"The fits differ in predictors: fits[0] and {label} disagree on "
            f"{abridged(odd)}. Give every frame the same columns and levels."
        )
    if not np.array_equal(*(fit.inference.resampling.units for fit in (first, other))):
        raise ValueError(
            f"The fits differ in groups, at {label}. Pass the same groups= to every "
            "fit, from a column that was not imputed."
        )
