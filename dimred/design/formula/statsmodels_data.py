"""A statsmodels fit that knows our terms, for its ANOVA, and reads new rows by name."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import patsy
from statsmodels.base.data import PandasData
from statsmodels.regression import linear_model

from dimred.arrays import Floats, Rows
from dimred.design.design import Design

# Gives the covariates and predictors of new data, and its index.
Encoder = Callable[[Any], tuple[Rows, pd.Index]]


def named_fit(model: Any, design: Design, encode: Encoder, **options: Any) -> Any:
    """Fit statsmodels' model of a design's columns, as if it came from the formula."""
    model.data = _DataWithTerms(model.data, design, encode)
    plain = model.fit()
    kind = _NamedOLS if isinstance(model, linear_model.OLS) else _NamedWLS
    found = np.asarray(plain.params), np.asarray(plain.normalized_cov_params)
    return linear_model.RegressionResultsWrapper(kind(model, *found, **options))


class _DataWithTerms(PandasData):
    def __init__(self, data: PandasData, design: Design, encode: Encoder) -> None:
        self.__dict__.update(vars(data))
        self.design, self.encode = design, encode

    def coded(self, new: Any) -> Any:
        """Return the model's columns for new data, unless it holds them already."""
        bare = isinstance(new, np.ndarray | list)
        if new is None or (bare and np.shape(new)[-1] == len(self.xnames)):
            return new
        if set(getattr(new, "columns", ())).issuperset(self.xnames):
            return pd.DataFrame({name: new[name] for name in self.xnames})
        (_, x), index = self.encode(new)
        frame = pd.DataFrame(x, index, self.design.names)
        return frame.reindex(columns=self.xnames, fill_value=1.0)

    # As a stored attribute, statsmodels would rebuild it from a formula on unpickling.
    @property
    def model_spec(self) -> Any:
        """The terms and their columns, less any aliased ones."""
        place = {name: at for at, name in enumerate(self.xnames)}
        names, intercept = self.design.names, self.design.intercept
        terms = {_NamedTerm("Intercept", ()): ["Intercept"]} if intercept else {}
        for term in self.design.terms:
            own = names[term.columns.start : term.columns.stop]
            terms[_NamedTerm(term.name, term.factors)] = own
        spec = _Spec(self.xnames)
        spec.term_slices = {
            term: slice(at[0], at[-1] + 1)
            for term, columns in terms.items()
            if (at := [place[name] for name in columns if name in place])
        }
        spec.term_name_slices = {t.name(): at for t, at in spec.term_slices.items()}
        return spec

    design_info = model_spec  # its name before statsmodels 0.15


# statsmodels asks in patsy's words or in formulaic's, so these two answer to both.
class _Spec(patsy.DesignInfo):
    get_slice = patsy.DesignInfo.slice
    model_spec = property(lambda self: self)


class _NamedTerm(patsy.Term):
    def __init__(self, name: str, factors: Any) -> None:
        super().__init__(factors)
        self._name = name

    def name(self) -> str:
        return self._name

    def __eq__(self, other: object) -> bool:
        return bool(super().__eq__(other) or (not self.factors and str(other) == "1"))

    __str__, __hash__ = name, patsy.Term.__hash__


class _NamedWLS(linear_model.RegressionResults):
    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        exog = self.model.data.coded(exog) if transform else exog
        return super().predict(exog, False, **options)

    def get_prediction(
        self, exog: Any = None, transform: bool = True, **options: Any
    ) -> Any:
        exog = self.model.data.coded(exog) if transform else exog
        return super().get_prediction(exog, False, **options)

    @cached_property
    def effects(self) -> Floats:
        """For sequential sums of squares: weighted, and with the intercept first."""
        later = [name != "Intercept" for name in self.model.exog_names]
        order = np.argsort(later, kind="stable")
        basis = np.linalg.qr(self.model.wexog[:, order])[0]
        return (self.model.wendog @ basis)[np.argsort(order)]


class _NamedOLS(_NamedWLS, linear_model.OLSResults):
    pass
