"""Each term's own test in other families, and each coefficient's own df."""

from __future__ import annotations

import numpy as np

import dimred
from jobs.core import Job, on_frame


def survival(df):
    return str(dimred.associations("Surv(y, event) ~ .", df, family="cox").summary())


def surveyed(df):
    model = dimred.OLS.from_formula("y ~ .", df, weights="w", groups="g")
    return str(model.fit().summary())


JOBS = {
    "associations_cox": Job(
        "associations with survival, with every hazard ratio",
        [(71, 4088), (240, 7399)],
        on_frame(
            survival,
            y=lambda x, y: np.exp(y / y.std()),
            event=lambda x, y: np.sign(np.arange(len(y)) % 3),
        ),
    ),
    "survey_ols": Job(
        "OLS with weights and 50 groups, with its summary",
        [(1000, 20), (100_000, 20)],
        on_frame(
            surveyed,
            w=lambda x, y: 1.0 + np.arange(len(y)) % 7,
            g=lambda x, y: np.arange(len(y)) % 50,
        ),
    ),
}
