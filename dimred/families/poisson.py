"""Counts: Poisson regression, with rate ratios and errors that allow overdispersion."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats, ratio
from dimred.design import Design
from dimred.families.family import LikelihoodFamily, require_events
from dimred.inference.tuning.held_out_risks import HeldOutRisks
from dimred.numerics.outcomes.likelihood import RowLikelihood, RowTerms, combined
from dimred.numerics.outcomes.measures import Measure
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.family_measures import LikelihoodMeasures, held_out
from dimred.results.validation import Validation

# No count is near this, and a step that overshoots must not overflow.
MAX_LOG_COUNT = 100.0


@dataclass(frozen=True)
class PoissonLikelihood(RowLikelihood):
    """The likelihood of counts, whose ``offset`` is the log of their exposure."""

    is_overdispersed, ranks_rows = True, False

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, MAX_LOG_COUNT))

    def terms(self, y: Floats, eta: Floats) -> RowTerms:
        # Measured from a perfect fit, so that minus twice a row's term is its deviance.
        mean = self.mean(eta)
        excess = np.minimum(eta, MAX_LOG_COUNT) - np.log(y + (y == 0))
        return RowTerms(y * excess + (y - mean), y - mean, mean, 1.0)

    def llf(self, eta: Floats, weights: Floats) -> Floats:
        perfect = special.xlogy(self.y, self.y) - self.y - special.gammaln(self.y + 1)
        return super().llf(eta, weights) + weights @ perfect

    def better_start(
        self, columns: Floats, weights: Floats, offset: Floats, start: Floats
    ) -> Floats:
        # Start at the right total, which the exposure's units can put very far off.
        fitted = self.fitted(offset + combined(start, columns))
        shift = np.log((weights @ self.y + 0.5) / (np.sum(weights * fitted, 1) + 0.5))
        ones = (columns @ weights[..., None])[..., 0] / weights.sum(1, keepdims=True)
        return start + shift[:, None] * ones


def count_measures(
    y: Floats, expected: Floats, exposure: Floats, weights: Floats
) -> dict[str, Measure]:
    """Return the share saved of the deviance about one rate, and the mean left."""
    rate = weights @ y / (weights @ exposure)
    own, null = (2 * special.kl_div(y, mean) for mean in (expected, rate * exposure))
    saved = Measure.explained(own, null, weights)
    return {"explained_deviance": saved, "deviance": Measure.loss(own, weights)}


class CountMeasures(LikelihoodMeasures):
    """What results offer with ``family="poisson"``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["words"] = (df.pop("kbit") // 10).astype(int)
    >>> res = dimred.PCR.from_formula("words ~ .", df, family="poisson").fit()
    >>> list(res.rate_ratios()), res.explained_deviance_cv > 0
    (['rate_ratio', 'ci_lower', 'ci_upper', 'pvalue'], True)
    """

    from_coefficients = ("validate", "rate_ratios")
    averaged = (*LikelihoodMeasures.averaged, "dispersion")

    deviance_cv = held_out("deviance", "An average row's deviance.")
    explained_deviance_cv = held_out("explained_deviance", "An R² for counts.")

    def rate_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return how one more unit of each term multiplies the rate."""
        return self._ratios(alpha)

    @property
    def dispersion(self) -> float:
        """Pearson's estimate of the counts' variance over their mean; 1 if Poisson."""
        return float(ratio(self._inference.fit.pearson, self._results.df_resid, np.nan))

    def _scores(self, risks: HeldOutRisks) -> dict[str, Measure]:
        both = self._likelihood.fitted(np.outer([1, 0], risks.eta))
        return count_measures(self._model.endog, both[0], both[1], risks.weights)

    def plot_predictions(self, *, ax: Panel = None) -> Figure:
        """Plot each row's held-out expected count against its count."""
        model = self._model
        counts = pd.Series(model.endog, model.design.index, name=model.endog_names)
        return plots.predictions(counts, self.predictions_cv, label="Held-out", ax=ax)

    def validate(
        self, new: Any, endog: Any = None, *, exposure: Any = None, weights: Any = None
    ) -> "CountValidation":
        """Compare predictions with the counts of rows that were not fitted.

        ``new`` holds the predictors and, unless ``endog`` is given, the counts. It also
        holds any columns of ``exposure`` and ``weights``, unless those are given.
        """
        expected = self._results.predict(new, exposure=exposure)
        table = self._new_rows(new, endog, weights, expected)
        offset = self._model.offset(new, exposure)
        table["exposure"] = 1.0 if offset is None else np.exp(offset)
        if "covariates_only" in table:
            table["covariates_only"] *= table["exposure"]
        return CountValidation(self._results.endog_names, table)

    def outcome_facts(self) -> dict[str, Any]:
        source = self._model.design.sources.get("exposure")
        facts = {"Exposure": source} if source else {}
        return facts | {"Dispersion": self._results.dispersion}


class Poisson(LikelihoodFamily):
    """Counts, each of some exposure."""

    name, link, response, measures = "poisson", "log", "counts", CountMeasures
    method, label, cov_type = "Poisson regression", "Poisson", "HC3"
    unit, ratio, risk = "log rate", "rate ratio", "rate"
    held_out: ClassVar = {"explained_deviance_cv": "CV Deviance Explained"}

    def likelihood(self, design: Design) -> PoissonLikelihood:
        require_events("a count above 0", design.y[:, 0] > 0)
        return PoissonLikelihood(design.y[:, 0], design.offset)


class CountValidation(Validation):
    """How well a fit's expected counts match the counts of new rows.

    ``deviance`` is an average row's, and ``explained_deviance`` the share saved of that
    about the new rows' own rate.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150)
    >>> df["words"] = (df.pop("kbit") // 10).astype(int)
    >>> res = dimred.PCR.from_formula("words ~ .", df[:100], family="poisson").fit(3)
    >>> res.validate(df[100:]).explained_deviance > 0
    True
    """

    measures: ClassVar = {
        "explained_deviance": "Deviance Explained",
        "deviance": "Mean Deviance",
        "bias": "Bias",
    }

    def _scores(self, column: str = "predicted") -> dict[str, Measure]:
        return count_measures(*self._columns("measured", column, "exposure"))

    @property
    def bias(self) -> float:
        """The mean of the predicted less the measured values."""
        return self._mean(self.table["predicted"] - self.table["measured"])

    def plot(self, *, ax: Panel = None) -> Figure:
        """Plot the expected counts against the counts."""
        counts = self.table["measured"].rename(self.endog_names)
        predicted, outlier = self.table["predicted"], self.table.get("outlier")
        return plots.predictions(counts, predicted, outlier=outlier, ax=ax)
