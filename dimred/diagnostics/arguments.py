"""Read the arguments that the diagnostics share: a formula and its data, or a fit."""

from typing import Any

import pandas as pd

from dimred.design import Design
from dimred.design.imputed_designs import completed_designs
from dimred.families import as_family
from dimred.models.model import OUTCOME_OPTIONS, require_one_response
from dimred.results.scores.score_effects import ScoreEffects

FORMULA_OPTIONS = ["covariates", "weights", "subset", "missing", *OUTCOME_OPTIONS]
DEFAULTS = ("drop", "gaussian")


def reading_of(arguments: dict[str, Any]) -> dict[str, Any]:
    """Pick, from a diagnostic's arguments, those that say how to read its formula."""
    reading = {name: arguments[name] for name in FORMULA_OPTIONS if name in arguments}
    family = as_family(arguments.get("family", "gaussian"))
    return reading | {"response": family.response}


def designs_of(formula: str, arguments: dict[str, Any], **more: Any) -> list[Design]:
    if arguments["data"] is None:
        raise TypeError("A formula needs its data. Pass a frame after it.")
    data, reading = arguments["data"], reading_of(arguments) | more
    return [design for _, design in completed_designs(formula, data, **reading)]


def refuse_reading(arguments: dict[str, Any], *allowed: str) -> None:
    """Refuse the options that say how to read a formula, where there is none."""
    for name in ["data", "family", *FORMULA_OPTIONS]:
        value = None if name in allowed else arguments.get(name)
        if value is not None and not (isinstance(value, str) and value in DEFAULTS):
            raise TypeError(f"{name} goes only with a formula, so leave it out.")


def is_fitted(caller: str, source: Any) -> bool:
    """Tell fitted results from data, and refuse what is nearly the former."""
    # A frame's attributes include its columns, and one may be called "model".
    if isinstance(source, pd.DataFrame | pd.Series) or not hasattr(source, "model"):
        if hasattr(type(source), "fit"):
            raise TypeError("This model is not fitted. Pass model.fit() instead.")
        return False
    if isinstance(source, ScoreEffects):
        raise TypeError(f"{caller} takes the results of a fit, not their components.")
    return True


def check_regression(design: Design, *, classes: bool = False) -> None:
    """Require one response, which may hold ``classes``, and at least one term."""
    if not (classes and design.response == "classes"):
        require_one_response(design, "This function")
    if not design.terms:
        raise ValueError("The formula has no predictors. Write some after the '~'.")
