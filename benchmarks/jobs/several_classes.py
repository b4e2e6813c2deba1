"""PLS-DA of four classes. The peer needs an Rscript that has mixOmics."""

from __future__ import annotations

from functools import partial

import peers

from dimred import PLSR
from jobs.core import Job, on_arrays, on_frame, summary


def quarters(x, y):
    return y.argsort().argsort() * 4 // len(y)


def accuracy(x, y):
    return PLSR(quarters(x, y), x, family="multinomial").fit().balanced_accuracy_cv


JOBS = {
    "plsda": Job(
        "PLS-DA, with its count chosen and its held-out accuracy",
        [(83, 2308), (200, 500), (2000, 50)],
        on_arrays(accuracy),
        {"mixOmics": partial(peers.in_r, "plsda")},
        same_answer=False,
    ),
    "plsda_summary": Job(
        "PLS-DA default summary",
        [(83, 2308), (1000, 50), (100_000, 50)],
        on_frame(partial(summary, PLSR, family="multinomial"), y=quarters),
    ),
}
