"""Read the formulas and term names that the diagnostics take."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dimred.design import Design
from dimred.models.model import require_one_response


def check_regression(design: Design) -> None:
    """Require one response and at least one term."""
    require_one_response(design, "This")
    if not design.terms:
        raise ValueError("The formula has no predictors. Write some after the '~'.")


def as_list(names: Any) -> list[Any]:
    """Return one name, or any collection of names, as a list."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(names) if several else [names]


def term_positions(design: Design, names: Any) -> list[int]:
    """Locate terms given as a name, a list of names, or names joined by ``+``."""
    found = design.find_terms(
        names if isinstance(names, str) else map(str, as_list(names))
    )
    return [design.terms.place[term.factors] for term in found]
