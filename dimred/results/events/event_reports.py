"""What a binary or survival fit reports from its coefficients and predictions alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.components.likelihood_inference import LikelihoodScores
from dimred.results.events.event_validation import BinaryValidation, SurvivalValidation
from dimred.results.events.vocabulary import VOCABULARY
from dimred.results.validation import Validation, observed


class EventReports:
    """Odds and hazard ratios, and a check on new rows, for single or pooled fits."""

    model: Any
    inference: Any
    endog_names: Any
    summary_frame: Callable[..., pd.DataFrame]
    _rows_to_predict: Callable[..., Any]
    _predicted: Callable[..., pd.Series]
    _row_checks: Callable[..., dict[str, Any]]

    def _of(self, *families: str) -> LikelihoodScores:
        if self.model.family not in families:
            wanted = " or ".join(map(repr, families))
            raise AttributeError(
                f"This needs family={wanted}, and the fit has family="
                f"{self.model.family!r}."
            )
        return self.inference

    def odds_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return how one more unit of each term multiplies the odds of the event."""
        self._of("binomial")
        return self._ratios(alpha)

    def hazard_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return how one more unit of each term multiplies the hazard of the event."""
        self._of("cox")
        return self._ratios(alpha)

    def _ratios(self, alpha: float) -> pd.DataFrame:
        frame = self.summary_frame(alpha)
        with np.errstate(over="ignore"):
            ratios = np.exp(frame[["coef", "ci_lower", "ci_upper"]])
        name = VOCABULARY[self.model.family].ratio.replace(" ", "_")
        return ratios.rename(columns={"coef": name}).assign(pvalue=frame["pvalue"])

    def _held_out_facts(self) -> dict[str, Any]:
        words = VOCABULARY[self.model.family]
        found = {label: getattr(self, name) for name, label in words.held_out.items()}
        return {"Model": words.model, **found}

    def validate(
        self, new: Any, endog: Any = None, *, status: Any = None, alpha: float = 0.05
    ) -> Validation:
        """Compare predictions with the outcomes of rows that were not fitted.

        Parameters
        ----------
        new : DataFrame or array_like
            The predictors and, unless ``endog`` is given, the response.
        endog : array_like, optional
            The response of each new row, in the same order.
        status : str or array_like, optional
            For a Cox fit, unless ``new`` has the column that the model used.
        alpha : float
            One less the level of a numeric response's prediction intervals.

        Returns
        -------
        LinearValidation, BinaryValidation or SurvivalValidation
        """
        design, family = self.model.design, self.model.family
        if status is not None and family != "cox":
            raise ValueError("status= goes with family='cox'.")
        if family == "gaussian":
            return super().validate(new, endog, alpha=alpha)  # type: ignore[misc]
        rows, index = self._rows_to_predict(new)
        y, events = observed(design, new, endog, index, status)
        columns = {"measured": y[:, 0]} | ({} if events is None else {"event": events})
        columns["predicted"] = self._predicted(rows, index).to_numpy()
        table = pd.DataFrame(columns | self._row_checks(rows), index)
        if family == "cox":
            return SurvivalValidation(self.endog_names, table)
        share = float(np.average(design.y[:, 0], weights=design.weights))
        return BinaryValidation(self.endog_names, table, design.event, share)
