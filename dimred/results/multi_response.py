"""The results of components fitted to several responses, with a part for each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.names import closest
from dimred.inference.permutation import joint_association
from dimred.options import forwarded
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.model_column import star_from_five_percent
from dimred.report.plots.canvas import Figure, Panel, panels
from dimred.report.rounding import PValue
from dimred.results import summaries
from dimred.results.component_results import ComponentResults, ComponentViews
from dimred.results.family_measures import INSTEAD, offered
from dimred.results.narrative import Narrative, relation, software
from dimred.results.permutation_report import PermutationTest
from dimred.results.scores.components import Components
from dimred.results.scores.loadings import makeup
from dimred.results.validation import TITLE

SHARED = (
    *("nobs", "cov_type", "vif", "tolerance", "eigenvalues", "x_weights", "x_loadings"),
    *("selected", "threshold", "threshold_curve", "plot_threshold", "n_imputations"),
)
COEFFICIENTS = (
    *("params", "bse", "tvalues", "pvalues", "std_params", "std_bse", "vip"),
    "y_loadings",
)
OF_THE_FIT = (
    *("raw_bse", "resid", "fittedvalues", "rsquared", "rsquared_adj", "rsquared_cv"),
    *("rsquared_change", "rmse_cv", "fvalue", "f_pvalue", "df_model", "df_resid"),
    *("effective_df", "ssr", "ess", "scale", "llf", "aic", "bic"),
)


class ByResponse(Displayed):
    """``report["y"]`` is one response's part, and other names gather all of theirs."""

    _each: dict[Any, Any]
    _kind, _kinds = "response", "responses"

    def __getitem__(self, response: str) -> Any:
        each = {str(name): one for name, one in self._each.items()}
        if str(response) not in each:
            advice = closest(str(response), list(each))
            raise KeyError(f"There is no {self._kind} {response!r}. {advice}")
        return each[str(response)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._each)

    def __len__(self) -> int:
        return len(self._each)

    def _gathered(self, name: str) -> Any:
        """Return an attribute of every part; of a method, one that calls each."""
        found = {y: getattr(one, name) for y, one in self._each.items()}
        if not callable(next(iter(found.values()))):
            return _joined(found)
        return lambda *a, **k: _joined({y: f(*a, **k) for y, f in found.items()})

    def paragraph(self) -> Paragraph:
        """Write up each response in turn, in APA style."""
        return Paragraph.of(*(one.paragraph() for one in self._each.values()))


def _joined(found: dict[str, Any]) -> Any:
    """Make numbers a Series, set Series side by side, and stack frames."""
    first = next(iter(found.values()))
    if isinstance(first, pd.Series | pd.DataFrame):
        return pd.concat(found, axis=int(first.ndim == 1))
    return pd.Series(found) if pd.api.types.is_scalar(first) else found


class MultiValidation(ByResponse):
    """A `LinearValidation` of each of several responses, as ``validation["y"]``.

    Each measure, such as ``rmsep``, is a Series here.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PLSR.from_formula("kbit + CALPEng ~ .", df.iloc[:80]).fit(2)
    >>> res.validate(df.iloc[80:]).rmsep.index.tolist()
    ['kbit', 'CALPEng']
    """

    def __init__(self, each: dict[str, Any]) -> None:
        self._each = each
        self._labels = {"nobs": "Rows", **next(iter(each.values())).measures}

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_labels", ()):
            raise AttributeError(
                f"The validation of several responses has no {name!r}. Take one "
                "response first, as in validation['y']."
            )
        return self._gathered(name)

    def performance(self, alpha: float = 0.05, *, groups: Any = None) -> pd.DataFrame:
        """Return the measures with intervals, indexed by response and measure."""
        return self._gathered("performance")(alpha, groups=groups)

    def summary(self) -> Summary:
        """Tabulate the measures of each response."""
        frame = pd.DataFrame({t: self._gathered(n) for n, t in self._labels.items()})
        notes = dict.fromkeys(n for one in self._each.values() for n in one._notes())
        frame["Outside"] = [len(one.outliers) for one in self._each.values()]
        findings = [one.summary().findings[0] for one in self._each.values()]
        return Summary(TITLE, [Table(frame)], list(notes), findings[:4])

    def plot(self) -> Figure:
        """Plot predicted against measured values, in a panel for each response."""
        for one, ax in zip(self._each.values(), panels(len(self)), strict=True):
            figure = one.plot(ax=ax)
        return figure


class MultiResponseResults(ComponentViews, ByResponse):
    """Results for several responses; ``results["y"]`` holds those of one.

    What is a Series for one response is a frame here, with a column for each, and
    what is a number is a Series.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PLSR.from_formula("kbit + CALPEng ~ .", df).fit(2)
    >>> res.params.shape, res["kbit"].params.shape
    ((13, 2), (13,))
    """

    _of_each: tuple[str, ...] = COEFFICIENTS + OF_THE_FIT

    def __init__(self, each: Sequence[ComponentResults]) -> None:
        first = each[0]
        self.model, self.n_components = first.model, first.n_components
        self._each = dict(zip(first.model.design.fitted_names, each, strict=True))
        self._first, self._shared = first, first.inference.shared
        inferences = [one.inference for one in each]
        self.components = Components(self.model, inferences, first.prefix)

    def __dir__(self) -> list[str]:
        own = offered(self)
        if "vip" not in dir(self._first):
            own -= {"joint_vip", "plot_vip"}
        return [*own, *set(SHARED + self._of_each).intersection(dir(self._first))]

    def __getattr__(self, name: str) -> Any:
        if name in SHARED:
            return getattr(self._first, name)
        if name in self._of_each:
            return self._gathered(name)
        if name == "joint_vip":
            raise AttributeError("Only PLSR has variable importance in projection.")
        advice = " " + INSTEAD[name] if name in INSTEAD else ""
        if not name.startswith("_") and name in dir(self._first):
            first = next(iter(self))
            advice = f" Take one {self._kind} first: results[{first!r}].{name}."
        raise AttributeError(f"Several {self._kinds} have no {name!r}.{advice}")

    @cached_property
    def permutation_test(self) -> PermutationTest:
        """The joint test that no response is related to the predictors."""
        each = [one.inference.association for one in self._each.values()]
        return PermutationTest(joint_association(each), self._shared.resampling)

    joint_pvalue = forwarded(
        "permutation_test.pvalue", "Its p-value; ``f_pvalue`` has each response's own."
    )

    @property
    def joint_vip(self) -> pd.Series:
        """PLSR's variable importance in projection for all the responses together."""
        explained = np.sum(self._shared.reduction.effects**2, axis=0)
        return (self.vip**2 @ (explained / explained.sum())) ** 0.5

    def plot_vip(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Plot PLSR's ``joint_vip``."""
        return plots.vip(self.joint_vip, top=top, ax=ax)

    def plot_predictions(self, *, ax: Panel = None) -> Figure:
        """Plot cross-validated predictions against measured values, a panel each."""
        if ax is not None:
            first = f"results[{next(iter(self))!r}]"
            raise ValueError(f"ax holds one response. Take one first, as in {first}.")
        for one, panel in zip(self._each.values(), panels(len(self)), strict=True):
            figure = one.plot_predictions(ax=panel)
        return figure

    def to_list(self) -> list[ComponentResults]:
        """Return each response's results; maketables' ``ETable`` calls this."""
        star_from_five_percent()
        return list(self._each.values())

    def predict(self, exog: Any = None) -> pd.DataFrame:
        """Predict every response."""
        return self._gathered("predict")(exog)

    def validate(
        self, new: Any, endog: Any = None, *, alpha: float = 0.05, weights: Any = None
    ) -> MultiValidation:
        """Compare every response's predictions with its values in new rows."""
        each = self._gathered("validate")(new, endog, alpha=alpha, weights=weights)
        return MultiValidation(each)

    def performance(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the held-out measures, indexed by response and measure."""
        return self._gathered("performance")(alpha)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the intervals, indexed by response and coefficient."""
        return self._gathered("conf_int")(alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the coefficient tables, indexed by response and coefficient."""
        return self._gathered("summary_frame")(alpha)

    def summary(self, alpha: float = 0.05, *, max_rows: int | None = 15) -> Summary:
        """Summarize the shared components, and each response's fit and coefficients."""
        first = self._first
        facts = {
            **summaries.row_facts(self.model.sample, self.model.design.n_dropped),
            "No. Predictors": len(first.std_params),
            **first.method_facts(),
            "Covariance Type": first.cov_type,
            "Prob (joint permutation)": PValue(self.joint_pvalue),
        }
        blocks = [*self._fit_blocks(facts), self.components.table()]
        notes: list[str] = []
        for name, one in self._each.items():
            table, shown = summaries.coefficient_table(one, alpha, max_rows)
            blocks.append(replace(table, title=f"Coefficients: {name}"))
            notes += [*one.method_notes(), *summaries.df_notes(one), *shown]
        notes += summaries.data_notes(self.model, first.inference)
        return Summary(first.title, blocks, [*dict.fromkeys(notes)], self._findings())

    def _fit_blocks(self, facts: dict[str, Any]) -> list[Facts | Table]:
        fits = {"R-squared": self.rsquared, "Adj. R-squared": self.rsquared_adj}
        test = f"Prob ({self._first.inference.test_name})"
        fits |= {"CV R-squared": self.rsquared_cv, "CV RMSE": self.rmse_cv}
        fits[test] = self.f_pvalue
        return [Facts(facts), Table(pd.DataFrame(fits), "Responses", [test])]

    def _warnings(self) -> list[str]:
        return [
            f"For {name}, {text[0].lower()}{text[1:]}"
            for name, one in self._each.items()
            for text in one._warnings()
        ]

    def _findings(self) -> list[str]:
        predicted = [
            f"{apa.percent(max(share, 0))} of the variance in {name}"
            for name, share in self.rsquared_cv.items()
        ]
        warnings = self._warnings()
        return [
            relation("between the predictors and the responses", self.joint_pvalue),
            f"In new rows the fit predicts {apa.listing(predicted, 4)}.",
            makeup(self.components.loadings),
            *(warnings[:1] or [f"results[{next(iter(self))!r}] reports on one alone."]),
        ]

    def paragraph(self) -> Paragraph:
        """Write the shared methods and each response's results, in APA style."""
        return Paragraph.of(
            *Narrative(self._first, apa.listing(list(self))).methods(),
            f"The joint permutation test of all the responses gave "
            f"{apa.p(self.joint_pvalue)}.",
            *(" ".join(Narrative(one).results()) for one in self._each.values()),
            software(),
        )

    def _paper_tables(self) -> list[Table]:
        each = [one._paper_coefficients() for one in self._each.values()]
        return [*self.components._paper_tables(), *each]
