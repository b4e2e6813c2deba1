"""The added value of predictors, with its interval."""

from __future__ import annotations

from jobs import Job, on_arrays

from dimred import PLSR


def added_value(x, y):
    model = PLSR(y > 0, x[:, 2:], covariates=x[:, :2], family="binomial")
    return model.fit().performance()


JOBS = {
    "performance": Job(
        "logistic PLSR with covariates, and performance()",
        [(70, 2000), (15_000, 40)],
        on_arrays(added_value),
    )
}
