"""Twenty imputations, with a twentieth of the cells missing, beside mice."""

from __future__ import annotations

import numpy as np
import peers

import dimred
from jobs.core import Job, on_arrays


def with_gaps(x):
    return np.where(np.random.default_rng(0).random(x.shape) < 0.05, np.nan, x)


def imputed(x, y):
    return len(dimred.impute(np.column_stack([y, with_gaps(x)]))[0])


def one_call(x, y):
    return str(dimred.PCR(y, with_gaps(x), missing="impute").fit(3).summary())


JOBS = {
    "impute": Job(
        "20 imputations",
        [(60, 18), (1000, 30)],
        on_arrays(imputed),
        {"mice": lambda x, y: peers.in_r("mice", with_gaps(x), y)},
        same_answer=False,
    ),
    "missing_impute": Job(
        'PCR summary with missing="impute"',
        [(60, 18), (1000, 30), (10_000, 30), (60, 2000)],
        on_arrays(one_call),
    ),
}
