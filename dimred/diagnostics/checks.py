"""Read the formulas and term names that the diagnostics take."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dimred.design import Design


def check_regression(design: Design) -> None:
    """Require one response and at least one term."""
    if len(design.response_names) != 1:
        raise ValueError(
            f"This takes one response, and the formula has "
            f"{len(design.response_names)}. Call it for each response in turn."
        )
    if not design.terms:
        raise ValueError("The formula has no predictors. Write some after the '~'.")


def as_list(names: Any) -> list[Any]:
    """Return one name, or any collection of names, as a list."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(names) if several else [names]


def term_positions(design: Design, names: Any) -> list[int]:
    """Locate terms given as a name, a list of names, or names joined by ``+``."""
    position = {term.name: at for at, term in enumerate(design.terms)}
    if isinstance(names, str) and names not in position:
        pieces = [piece.strip() for piece in names.split("+")]
        # A plus inside brackets, as in I(a + b), joins nothing.
        if all(piece.count("(") == piece.count(")") for piece in pieces):
            names = pieces
    return [position[design.find_term(str(name)).name] for name in as_list(names)]
