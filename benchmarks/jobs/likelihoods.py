"""Likelihoods on long data beside cv.glmnet, and GLM beside statsmodels."""

from __future__ import annotations

from functools import partial

import numpy as np
import peers
from timing import timed

from dimred import GLM, PCR, PLSR, SPCR
from jobs.core import Job, on_arrays

SHAPES = [(2000, 40), (15_000, 40)]


def model(method, family, x, y):
    """Make the outcomes as peers.R does."""
    if family == "binomial":
        return method(y > 0, x, family=family)
    return method(np.exp(-y), x, family=family, status=np.arange(len(y)) % 3 > 0)


def summary(method, family, x, y):
    return str(model(method, family, x, y).fit().summary())


def logit(x, y):
    import statsmodels.api as sm

    return timed(lambda: sm.Logit(y > 0, sm.add_constant(x)).fit(disp=0).bse)


def survival_reports(x, y):
    res = model(GLM, "cox", x, y).fit()
    return res.predict_survival(), res.proportional_hazards()


def added_value(x, y):
    model = PLSR(y > 0, x[:, 2:], covariates=x[:, :2], family="binomial")
    return model.fit().performance()


JOBS = {
    "performance": Job(
        "logistic PLSR with covariates, and performance()",
        [(70, 2000), (15_000, 40)],
        on_arrays(added_value),
    ),
    **{
        f"{name}_{method.__name__.lower()}_long": Job(
            f"{title} {method.__name__} default summary",
            SHAPES,
            on_arrays(partial(summary, method, family)),
            {"cv.glmnet": partial(peers.in_r, f"{name}_ridge")},
            same_answer=False,
        )
        for name, title, family in [
            ("logistic", "logistic", "binomial"),
            ("cox", "Cox", "cox"),
        ]
        for method in (PCR, PLSR, SPCR)
    },
    "glm": Job(
        "logistic GLM with standard errors",
        [(200, 8), (15_000, 40)],
        on_arrays(lambda x, y: model(GLM, "binomial", x, y).fit().bse),
        {"statsmodels": logit},
    ),
    "survival_reports": Job(
        "Cox GLM, survival curves and the test of proportional hazards",
        [(200, 8), (100_000, 20)],
        on_arrays(survival_reports),
    ),
}
