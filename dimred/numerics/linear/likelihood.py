"""The normal likelihood, and the criteria that charge it for parameters."""

from __future__ import annotations

from typing import Any

import numpy as np

from dimred.numerics.arrays import Floats


def normal_llf(ssr: float, nobs: float, weights: Floats | None = None) -> float:
    """Return the log-likelihood at its maximum, taking weights as precisions."""
    shift = 0.0 if weights is None else np.log(weights).sum() / 2
    with np.errstate(divide="ignore"):
        return float(shift - nobs / 2 * (np.log(2 * np.pi * ssr / nobs) + 1))


def information_criterion(name: str, llf: float, parameters: Any, nobs: float) -> Any:
    """Return "aic" or "bic"."""
    return -2 * llf + (2 if name == "aic" else float(np.log(nobs))) * parameters
