"""Compare nested fits of a binary or survival outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.hypotheses import FTest
from dimred.report import Displayed, Facts, PValue, Summary, Table
from dimred.report.model_column import ModelColumn, estimates_of
from dimred.results.events.vocabulary import VOCABULARY


class LikelihoodComparison(Displayed):
    """Nested fits from smallest to largest, each tested against the one before.

    Attributes
    ----------
    table : DataFrame
        A row for each model, numbered from 1. The first has its own model test.
    results : list
        The fitted models, in that order.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df.pop("kbit") > 100
    >>> model = dimred.PCR.from_formula("high ~ .", df, family="binomial")
    >>> list(dimred.compare(model.fit(1), model.fit(3)).table)
    ['llf', 'auc_cv', 'f_change', 'df_num', 'df_denom', 'pvalue']
    """

    def __init__(self, fits: Sequence[Any], steps: Sequence[FTest]) -> None:
        self.results, tests = list(fits), [fits[0].inference.model_test, *steps]
        words = VOCABULARY[fits[0].model.family]
        self._measure, self._heading = next(iter(words.held_out)), words.heading
        self.table = pd.DataFrame(
            np.array(
                [
                    (fit.llf, getattr(fit, self._measure), *astuple(test))
                    for fit, test in zip(self.results, tests, strict=True)
                ]
            ),
            pd.RangeIndex(1, len(fits) + 1, name="model"),
            ["llf", self._measure, "f_change", "df_num", "df_denom", "pvalue"],
        )

    def to_list(self) -> list[ModelColumn]:
        """Give maketables a column for each step: ``ETable`` calls this."""
        return [
            ModelColumn(
                fit.endog_names,
                partial(estimates_of, fit),
                {
                    "N": fit.nobs,
                    "events": fit.n_events,
                    self._measure: getattr(fit, self._measure),
                    "p_change": PValue(pvalue),
                },
                {"se_type": fit.cov_type, "ll": fit.llf},
            )
            for fit, pvalue in zip(self.results, self.table["pvalue"], strict=True)
        ]

    def summary(self) -> Summary:
        """Tabulate the steps."""
        last = self.results[-1]
        notes = [
            f"Model {i}: {type(fit.model).__name__}, n_components={fit.n_components}."
            for i, fit in enumerate(self.results, 1)
        ]
        how = "a later step has a Wald test"
        if not all(fit.inference.has_t_tests for fit in self.results):
            how = "a later step must improve the held-out predictions"
        notes.append(f"The first model has its own test, and {how}.")
        headings = {
            "llf": "Log-Likelihood",
            self._measure: self._heading,
            "df_num": "df",
            "pvalue": "p",
        }
        table = Table(
            self.table[list(headings)].astype({"df_num": int}).rename(columns=headings),
            pvalues=["p"],
        )
        facts = {
            "Dep. Variable": last.endog_names,
            "No. Observations": last.nobs,
            "No. Events": last.n_events,
        }
        return Summary(
            "Nested Model Comparison",
            [Facts(facts), table],
            [*notes, *last.model.design.notes],
        )
