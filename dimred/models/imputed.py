"""``missing="impute"``: build a model of each completed frame, fit it and pool."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import mode
from typing import Any

from dimred.design.imputed_designs import N_IMPUTATIONS, Incomplete, Reader
from dimred.design.input.table import as_frame
from dimred.models.splitters import reusable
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

    def __init__(self, kind: Any, read: Reader, data: Any, options: dict[str, Any]):
        self._m = options.pop("m", N_IMPUTATIONS)
        self._below = options.pop("below", None)
        reading, settings = kind._sorted_options(options | {"missing": "drop"})
        self._read, self._build = partial(read, **reading), partial(kind, **settings)
        self._incomplete = Incomplete(as_frame(data, "data").copy(), self._read)
        self._rough = self._build(self._incomplete.design)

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
        gaps, seed = self._incomplete, options.get("seed", 0)
        if (groups := options.get("groups")) is None:
            groups = (options.get("cov_kwds") or {}).get("groups")
        if groups is not None:
            gaps = Incomplete(gaps.frame, self._read, groups)
        frames = [] if gaps.counts.empty else gaps.frames(self._m, self._below, seed)
        return frames, gaps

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
        of_complete = self._rough.cross_validate  # OLS and Ridge have none
        if self._incomplete.counts.empty:
            return of_complete(*args, **options)
        fit = self.fit(1, **{k: v for k, v in options.items() if k != "max_components"})
        model, labels = responses_of(fit)[0].inference.blind.problem
        return model.cross_validate(*args, **options | labels)

    def _pooled(
        self, method: str, args: Any, options: dict[str, Any], imputed: Any = None
    ) -> Any:
        frames, incomplete = imputed or self._frames(options)
        fits, options = [], reusable(options)
        for frame in progress(frames or [incomplete.frame], "Fitting"):
            design = self._read(frame)
            noted = incomplete.noted(design, len(frames)) if frames else design
            fits.append(getattr(self._build(noted), method)(*args, **options))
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
