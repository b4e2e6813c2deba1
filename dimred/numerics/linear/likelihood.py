"""The normal likelihood, and the criteria that charge it for parameters."""

from __future__ import annotations

from typing import Any

import numpy as np


def normal_llf(ssr: float, nobs: int) -> float:
    """Return the log-likelihood at its maximum."""
    with np.errstate(divide="ignore"):
        return float(-nobs / 2 * (np.log(2 * np.pi * ssr / nobs) + 1))


def information_criterion(name: str, llf: float, parameters: Any, nobs: int) -> Any:
    """Return "aic" or "bic"."""
    return -2 * llf + (2 if name == "aic" else float(np.log(nobs))) * parameters
