"""Check that fits are of one model to imputations of the same rows, and pool them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dimred.design.names import abridged
from dimred.inference.pooled.pooled_inference import Pooled
from dimred.results.component_fits.multi_response import MultiResponseResults
from dimred.results.pooled.pooled_components import PooledComponents
from dimred.results.pooled.pooled_results import PooledResults
from dimred.results.results import Results
from dimred.results.scores.score_effects import ScoreEffects

_SAME_CALL = "Fit every frame with the same call."
# What must agree, how to read it from a fit, and the mend.
_SETTINGS: tuple[tuple[str, Callable[[Any], Any], str], ...] = (
    ("method", lambda fit: type(fit.model).__name__, _SAME_CALL),
    ("kind of results", lambda fit: type(fit).__name__, _SAME_CALL),
    ("family", lambda fit: fit.model.family, _SAME_CALL),
    ("event", lambda fit: fit.model.design.event, _SAME_CALL),
    ("formula", lambda fit: "".join((fit.model.formula or "none").split()), _SAME_CALL),
    ("response", lambda fit: fit.model.endog_names, _SAME_CALL),
    ("covariates", lambda fit: fit.model.design.covariate_names, _SAME_CALL),
    ("standardize", lambda fit: getattr(fit.model, "standardize", None), _SAME_CALL),
    ("having weights", lambda fit: fit.model.design.weights is not None, _SAME_CALL),
)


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
    PooledResults or PooledComponents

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
    each = list(fits)
    for fit in each:
        _require_poolable(fit)
    if len(each) < 2:
        raise ValueError(f"pool needs at least two fits, and got {len(each)}.")
    for what, read, mend in _SETTINGS:
        _require_same(what, [read(fit) for fit in each], mend)
    _require_same_rows([fit.model.design for fit in each])
    are_components = isinstance(each[0], ScoreEffects)
    inferences = [
        fit.inferences[0] if are_components else fit.inference for fit in each
    ]
    _require_same_inference(inferences)
    if not are_components:
        return PooledResults(each)
    _require_same("rotation", [getattr(c, "method", None) for c in each], _SAME_CALL)
    return PooledComponents(each, Pooled(inferences))


def _require_poolable(fit: Any) -> None:
    if isinstance(fit, PooledResults | PooledComponents):
        raise TypeError("These results are already pooled. Pass the fits themselves.")
    if isinstance(fit, MultiResponseResults) or (
        isinstance(fit, ScoreEffects) and len(fit.inferences) > 1
    ):
        raise TypeError(
            "pool takes one response at a time, as in "
            f"pool(fit[{fit.model.endog_names[0]!r}] for fit in fits)."
        )
    if not isinstance(fit, Results | ScoreEffects):
        raise TypeError(
            f"pool takes dimred's fitted results, not {type(fit).__name__}. Fit a "
            "model to each frame, as in [OLS.from_formula(f, d).fit() for d in frames]."
        )
    if fit.model.sample.data is None:
        raise ValueError(
            "pool needs fits to rows of data, not to correlation matrices."
        )


def _require_same(what: str, values: list[Any], mend: str) -> None:
    for at, value in enumerate(values):
        if value != values[0]:
            raise ValueError(
                f"The fits differ in {what}: fits[0] has {_shown(values[0])} and "
                f"fits[{at}] has {_shown(value)}. {mend}"
            )


def _shown(value: Any) -> str:
    return f"[{abridged(value)}]" if isinstance(value, list) else repr(value)


def _require_same_rows(designs: list[Any]) -> None:
    first = designs[0]
    for at, design in enumerate(designs):
        if not design.index.equals(first.index):
            raise ValueError(
                f"The fits differ in rows: fits[0] has {first.nobs:,} and fits[{at}] "
                f"has {design.nobs:,}, with other labels or in another order. Give "
                "every frame the same index, as reset_index(drop=True) does for frames "
                "cut from one long file, and do not choose rows by an imputed column."
            )
        if design.names != first.names:
            odd = sorted(set(design.names) ^ set(first.names)) or ["their order"]
            raise ValueError(
                f"The fits differ in predictors: fits[0] and fits[{at}] disagree on "
                f"{abridged(odd)}. Give every frame the same columns and levels."
            )


def _require_same_inference(inferences: list[Any]) -> None:
    asked = [one.resampling for one in inferences]
    _require_same("response", [one.fit.response for one in inferences], _SAME_CALL)
    _require_same("cov_type", [one.cov_type for one in asked], _SAME_CALL)
    for at, one in enumerate(asked):
        if not np.array_equal(one.units, asked[0].units):
            raise ValueError(
                f"The fits differ in groups, at fits[{at}]. Pass the same groups= to "
                "every fit, from a column that was not imputed."
            )
    if not hasattr(inferences[0], "shared"):
        return
    counts = [one.shared.count for one in inferences]
    usual = Counter(counts).most_common(1)[0][0]
    mend = f"Refit every frame with the most common count: fit(n_components={usual})."
    _require_same("the count of components", counts, mend)
