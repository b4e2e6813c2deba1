"""Checks of the options that the diagnostics share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from dimred.design import Design


def check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    """Require a whole number within limits."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least or (most is not None and int(value) > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")


def check_level(name: str, value: Any) -> None:
    """Require a probability strictly between zero and one."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number such as 0.05, not {value!r}.")
    if not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, as 0.05 does, not {value}.")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    """Require one of a few words."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.")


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
