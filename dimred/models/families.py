"""The kinds of outcome: how each is asked for, and what its rule sees."""

from __future__ import annotations

from typing import Any

import numpy as np

from dimred.design import Design
from dimred.numerics.arrays import Floats
from dimred.numerics.outcomes.cox import Cox
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.outcomes.logistic import Logistic
from dimred.numerics.sample import Sample
from dimred.options import check_choice

FAMILIES = ("gaussian", "binomial", "cox")
# The honest measures fit without two blocks of rows, each of which holds an event.
FEWEST_EVENTS = 3


def family_options(family: str = "gaussian", status: Any = None) -> dict[str, Any]:
    """Return what the design layer needs to read this family's response."""
    check_choice("family", family, FAMILIES)
    if family == "cox" and status is None:
        raise ValueError(
            "family='cox' needs status=, the column that is 1 where the event happened "
            "and 0 where the time is censored."
        )
    if family != "cox" and status is not None:
        raise ValueError("status= goes with family='cox'.")
    return {"binary": family == "binomial", "status": status}


def likelihood_outcome(design: Design) -> LikelihoodOutcome | None:
    """Return the outcome of a binary or survival design; None for any other."""
    if design.classes is None:
        return None
    y, classes = design.y[:, 0], design.classes
    if design.status is None:
        counts = {classes[0]: np.sum(y == 0), classes[1]: np.sum(y == 1)}
        outcome = LikelihoodOutcome(Logistic(y))
    else:
        counts = {classes[1]: np.sum(design.status == 1)}
        outcome = LikelihoodOutcome(Cox(y, design.status))
    for label, count in counts.items():
        if count < FEWEST_EVENTS:
            raise ValueError(
                f"Too few events: {label!r} occurs in {count} of the {len(y):,} rows "
                f"used, and at least {FEWEST_EVENTS} are needed."
            )
    return outcome


def working_response(design: Design) -> Floats:
    """Return the responses or, for a likelihood, what the covariates leave of it."""
    if (outcome := likelihood_outcome(design)) is None:
        return design.y
    fixed = Sample.of(design.y, covariates=design.covariates, weights=design.weights)
    return outcome.null_residuals(fixed)[:, None]
