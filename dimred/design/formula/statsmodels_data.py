"""A design's terms, in the form in which statsmodels' ANOVA looks for them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import patsy
from statsmodels.base.data import PandasData

from dimred.design.formula.terms import Term
from dimred.numerics.arrays import Bools


class DataWithTerms(PandasData):
    """A statsmodels model's data, told which of its columns form each term.

    ``kept`` marks which of the intercept and the terms' columns the model has.
    """

    def __init__(
        self, data: PandasData, terms: Iterable[Term], intercept: bool, kept: Bools
    ) -> None:
        self.__dict__.update(vars(data))
        place = np.cumsum([0, *kept]).tolist()[intercept:]
        self._terms = [("Intercept", frozenset[str](), slice(0, 1))] * intercept
        for term in terms:
            start, stop = place[term.columns.start], place[term.columns.stop]
            if start < stop:
                self._terms.append((term.name, term.factors, slice(start, stop)))

    # As a stored attribute, statsmodels would rebuild it from a formula on unpickling.
    @property
    def model_spec(self) -> Any:
        """The terms and their columns."""
        spec = patsy.DesignInfo(self.xnames)
        spec.term_name_slices = {name: at for name, _, at in self._terms}
        spec.term_slices = {
            _NamedTerm(n, factors): at for n, factors, at in self._terms
        }
        return spec

    design_info = model_spec  # its name before statsmodels 0.15


class _NamedTerm(patsy.Term):
    def __init__(self, name: str, factors: frozenset[str]) -> None:
        super().__init__(factors)
        self._name = name

    def name(self) -> str:
        return self._name
