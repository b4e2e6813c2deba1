"""``missing="impute"``: build a model of each completed frame, fit it and pool."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import mode
from typing import Any

import pandas as pd

from dimred.design import Design
from dimred.design.from_arrays import joined_arrays
from dimred.design.imputed_designs import N_IMPUTATIONS, Incomplete
from dimred.design.input.table import as_frame
from dimred.numerics.progress import progress
from dimred.results.pooled.pooling import pooled, responses_of


class ImputedModel:
    """A model with ``missing="impute"``. Its methods take the model's own options.

    Nothing is imputed until it is fitted, since ``groups`` and ``seed`` count too.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df.loc[df.index[:15], "Def1"] = None
    >>> res = dimred.PCR.from_formula("kbit ~ .", df, missing="impute", m=5).fit()
    >>> res.nobs, res.n_imputations
    (100, 5)
    """

    def __init__(self, build: Callable[..., Any], data: Any, options: dict[str, Any]):
        """``build`` takes a frame and the model's ``options``."""
        self._m = options.pop("m", N_IMPUTATIONS)
        self._below = options.pop("below", None)
        self._build = partial(build, **options | {"missing": "drop"})
        self._incomplete = Incomplete(as_frame(data, "data").copy(), self._design)

    @classmethod
    def of_arrays(cls, kind: Any, endog: Any, exog: Any, **options: Any) -> Any:
        """Take the arguments of ``kind``'s constructor."""
        frame, parts = joined_arrays(endog, exog, options.get("covariates"))
        return cls(partial(_of_parts, kind, parts), frame, options)

    def _design(self, frame: pd.DataFrame) -> Design:
        self._rough = self._build(frame)
        return self._rough.design.usual or self._rough.design

    def __getattr__(self, name: str) -> Any:
        if name in ("exog_names", "endog_names", "formula", "family", "summary"):
            return getattr(self._rough, name)
        raise AttributeError(
            f"A model with missing='impute' has no {name!r}. After fit(), each "
            "imputation's own model is results.fits[0].model, and so on."
        )

    def __repr__(self) -> str:
        count = self._incomplete.counts.sum()
        return repr(self._rough).replace(";", f", {count:,} values to impute;")

    def _frames(self, options: dict[str, Any]) -> tuple[list[Any], Incomplete]:
        """Return the completed frames; none, if nothing is missing."""
        incomplete = self._incomplete
        groups = options.get("groups", (options.get("cov_kwds") or {}).get("groups"))
        if groups is not None:
            incomplete = Incomplete(incomplete.frame, self._design, groups)
        if incomplete.counts.empty:
            return [], incomplete
        frames = incomplete.frames(self._m, self._below, options.get("seed", 0))
        return frames, incomplete

    def fit(self, *args: Any, **options: Any) -> Any:
        """Impute, fit each frame and pool. With nothing to impute, just fit.

        Where the frames choose different numbers of components, all take the commonest.
        """
        return self._pooled("fit", args, options)

    def fit_constrained(self, *args: Any, **options: Any) -> Any:
        """Like `fit`, for `OLS.fit_constrained`."""
        return self._pooled("fit_constrained", args, options)

    def cross_validate(self, *args: Any, **options: Any) -> Any:
        """Cross-validate on fills that never saw the response."""
        if self._incomplete.counts.empty:
            return self._rough.cross_validate(*args, **options)
        fit = self.fit(1, **{k: v for k, v in options.items() if k != "max_components"})
        model, labels = responses_of(fit)[0].inference.blind.problem
        return model.cross_validate(*args, **options | labels)

    def _pooled(
        self, method: str, args: Any, options: dict[str, Any], imputed: Any = None
    ) -> Any:
        frames, incomplete = imputed or self._frames(options)
        fits = [] if frames else [getattr(self._rough, method)(*args, **options)]
        for frame in progress(frames, "Fitting"):
            model = self._build(frame)
            design = incomplete.noted(model.design.usual or model.design, len(frames))
            fits.append(getattr(model.with_design(design), method)(*args, **options))
        results = agreed(fits, incomplete.lacks_response)
        results._imputed_by = self, (method, args, options)
        return results


def on_same_frames(fits: Sequence[Any]) -> Sequence[Any]:
    """Refit models that were imputed apart, on the frames of the largest."""
    if not all(getattr(fit, "_imputed_by", None) for fit in fits):
        return fits
    largest = max(fits, key=lambda fit: fit.df_model)
    model, call = largest._imputed_by
    imputed, frame = model._frames(call[2]), model._incomplete.frame
    each = [fit._imputed_by for fit in fits]
    if not all(own._incomplete.frame.equals(frame) for own, _ in each):
        return fits
    return [own._pooled(*call, imputed) for own, call in each]


def agreed(fits: list[Any], lacks_response: Any = None) -> Any:
    """Pool any number of fits, each with the commonest count of components."""
    if len(fits) == 1:
        return fits[0]
    counts = [getattr(fit, "n_components", 0) for fit in fits]
    try:
        fits = [_with_count(fit, mode(counts)) for fit in fits]
    except ValueError:
        # Some frame's screen has kept too few predictors for that many.
        fits = [_with_count(fit, min(counts)) for fit in fits]
    return pooled(fits, lacks_response, is_ours=True)


def _with_count(fit: Any, count: int) -> Any:
    """Change the count but keep its reason, so that the tests allow for any tuning."""
    if getattr(fit, "n_components", 0) == count:
        return fit
    inference = responses_of(fit)[0].inference
    choice = replace(inference.shared.choice, count=count)
    return fit.model.results_of(choice, inference.resampling)


def _of_parts(kind: Any, parts: dict[str, slice], frame: Any, **options: Any) -> Any:
    return kind(**options | {what: frame.iloc[:, at] for what, at in parts.items()})
