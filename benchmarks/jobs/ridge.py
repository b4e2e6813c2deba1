"""Choosing a ridge's penalty and fitting it, beside RidgeCV and cv.glmnet."""

from __future__ import annotations

from functools import partial

import numpy as np
import peers
from timing import timed

from dimred import Ridge
from jobs.core import Job, on_arrays, on_frame, summary

SHAPES = [(1000, 50), (20_000, 100), (71, 4088), (200, 20_000)]
LIKELIHOOD_SHAPES = [(5000, 50), (100, 2000)]


def ridge_cv(x, y):
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(0.1, 1e5, 25)))
    return timed(lambda: model.fit(x, y)[-1].coef_)


def logistic(x, y):
    return Ridge(y > 0, x, family="binomial").fit().params


def cox(x, y):
    return (
        Ridge(np.exp(-y), x, family="cox", status=np.arange(len(y)) % 3 > 0)
        .fit()
        .params
    )


JOBS = {
    "ridge": Job(
        "Ridge, with its penalty chosen",
        SHAPES,
        on_arrays(lambda x, y: Ridge(y, x).fit().params),
        {"RidgeCV": ridge_cv, "cv.glmnet": partial(peers.in_r, "ridge")},
        same_answer=False,
    ),
    **{
        f"{call.__name__}_ridge": Job(
            f"{title} Ridge, with its penalty chosen",
            LIKELIHOOD_SHAPES,
            on_arrays(call),
            {"cv.glmnet": partial(peers.in_r, f"{call.__name__}_ridge")},
            same_answer=False,
        )
        for title, call in [("logistic", logistic), ("Cox", cox)]
    },
    "ridge_summary": Job(
        "Ridge default summary",
        [(13, 13), (71, 4088), (1000, 50), (100_000, 100)],
        on_frame(partial(summary, Ridge)),
    ),
}
