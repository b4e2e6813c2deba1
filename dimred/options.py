"""Checks of the kinds of option that every layer takes."""

from collections.abc import Mapping, Sequence
from inspect import getattr_static, isfunction
from numbers import Integral, Real
from operator import attrgetter
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

Public = TypeVar("Public", bound=type)

# A square matrix of this side takes 800 MB.
MAX_SQUARE = 10_000


def check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least or (most is not None and int(value) > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")


def check_level(name: str, value: Any) -> None:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number such as 0.05, not {value!r}.")
    if not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, as 0.05 does, not {value}.")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.")


def check_square(what: str, side: int, mend: str) -> None:
    if side > MAX_SQUARE:
        raise ValueError(
            f"{what} needs a square matrix of side {side:,}, and the limit is "
            f"{MAX_SQUARE:,}. {mend}"
        )


def check_use_t(use_t: bool | None) -> None:
    """Accept statsmodels' option, unless it asks for the normal distribution."""
    if use_t is not None and not use_t:
        raise ValueError(
            "use_t=False is not offered: tests always use the t distribution, because "
            "the normal gives p-values that are too small. For a chi-squared test, "
            "call wald_test(..., use_f=False) on the results."
        )


def cov_values(
    cov_kwds: Mapping[str, Any] | None, use_t: bool | None, **options: Any
) -> list[Any]:
    """Return the options' values, whether given directly or in statsmodels' way."""
    for name, value in (cov_kwds or {}).items():
        check_choice("A key of cov_kwds", name, list(options))
        if options[name] is not None:
            raise ValueError(f"{name} is given twice: on its own and in cov_kwds.")
        options[name] = value
    check_use_t(use_t)
    return list(options.values())


def own_methods(cls: Public) -> Public:
    """Make Python's errors about arguments name this class, not one of its bases."""
    for name in set(dir(cls)) - set(vars(cls)):
        found = getattr_static(cls, name)
        method = getattr(found, "__func__", found)
        public = name == "__init__" or not name.startswith("_")
        if public and isfunction(method) and method.__module__.startswith("dimred"):
            code, closure = method.__code__, method.__closure__
            own = FunctionType(code, method.__globals__, name, closure=closure)
            for part in "__defaults__", "__kwdefaults__", "__annotations__", "__doc__":
                setattr(own, part, getattr(method, part))
            own.__module__, own.__qualname__ = "dimred", f"{cls.__name__}.{name}"
            setattr(cls, name, own if method is found else type(found)(own))
    return cls


def checked_scaling(given: object) -> bool | str:
    """Return ``standardize`` as True, False or "pareto"."""
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, str) and given == "pareto":
        return given
    raise TypeError(f"standardize must be True or False, or 'pareto', not {given!r}.")


def forwarded(path: str, doc: str) -> Any:
    """Return a documented property that reads a dotted path of attributes."""
    return property(attrgetter(path), doc=doc)
