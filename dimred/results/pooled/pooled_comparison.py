"""Line up pooled fits, and test each against the last."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dimred.inference.hypotheses import FTest
from dimred.inference.pooled.pooled_inference import Pooled
from dimred.results.comparison import compared

_MEND = "Fit every model to the same imputed frames, in the same order, and pool each."


def _require_pooled_alike(models: Sequence[Any]) -> None:
    """Refuse models that are not all pooled over as many imputations."""
    if not all(isinstance(getattr(m, "inference", None), Pooled) for m in models):
        raise TypeError(f"Pooled results are compared only with pooled ones. {_MEND}")
    if len(counts := {model.n_imputations for model in models}) > 1:
        raise ValueError(
            f"The numbers of imputations differ: {sorted(counts)}. {_MEND}"
        )


def compared_pooled(models: Sequence[Any]) -> tuple[list[int], list[FTest]]:
    """Return the models' order from smallest to largest, and the test of each step."""
    _require_pooled_alike(models)
    try:
        found = [compared(fits) for fits in zip(*(m.fits for m in models), strict=True)]
    except ValueError as error:
        raise ValueError(f"{error} {_MEND}") from None
    order = found[0][0]
    return order, [
        _step(models[a], models[b], [tests[step] for _, tests in found])
        for step, (a, b) in enumerate(pairwise(order))
    ]


def _step(reduced: Any, full: Any, tests: list[FTest]) -> FTest:
    added = ~np.isin(full.model.fit_names, reduced.model.fit_names)
    added &= full.inference.tested
    are_free = reduced.inference.has_same_columns and full.inference.has_same_columns
    by_name = set(reduced.model.fit_names) <= set(full.model.fit_names)
    if are_free and by_name and added.sum() == tests[0].df_num:
        return full.inference.columns_test(added)
    return full.inference.nested_test(reduced.inference, tests)
