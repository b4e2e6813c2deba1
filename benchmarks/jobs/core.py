"""The linear fits' jobs: each one's call to dimred, shapes of data and peers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import peers
from timing import as_frame, fresh_import

import dimred
from dimred import OLS, PCR, PLSR, SPCR

FOLD_SHAPES = [(60, 401), (71, 4088), (500, 100), (1000, 200)]
TALL, WIDE, MIDDLING = (1_000_000, 100), (200, 20_000), (1000, 50)
SUMMARY_SHAPES = [(13, 13), (71, 4088), MIDDLING, (1000, 1000)]
SUMMARY_SHAPES += [(100_000, 100), TALL, (200, 5000), (200, 50_000)]


@dataclass(frozen=True)
class Job:
    """``prepare(x, y)`` returns the call to be timed; ``peers`` are by their names.

    With ``workers`` the call's memory is measured, at each of those numbers of threads.
    """

    title: str
    shapes: list[tuple[int, int]]
    prepare: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    same_answer: bool = True
    workers: tuple[int, ...] = ()


def on_arrays(call):
    return lambda x, y: partial(call, x, y)


def on_frame(call, **columns):
    """Hand the call a frame, with any more columns made from x and y."""

    def prepare(x, y):
        more = {name: make(x, y) for name, make in columns.items()}
        return partial(call, as_frame(x, y).assign(**more))

    return prepare


def after_fit(call):
    """Time only what is done with a three-component PLSR fit and the frame."""

    def prepare(x, y):
        frame = as_frame(x, y)
        return partial(call, PLSR.from_formula("y ~ .", frame[:1000]).fit(3), frame)

    return prepare


def summary(method, frame, **options):
    return str(method.from_formula("y ~ .", frame, **options).fit().summary())


def jackknife(method, x, y):
    res = method(y, x).fit(10)
    assert res.bse.notna().all()
    return np.sqrt((1 - res.rsquared_cv) * np.var(y))


def threshold_search(x, y):
    curve = SPCR(y, x).fit(2, cv=np.arange(len(y)) % 10).threshold_curve
    return curve.query("n_components == 2")["rmsep"]


def logistic_folds(x, y):
    model = PLSR(y > np.median(y), x, family="binomial")
    return model.cross_validate(3).predictions[3]


def schools(x, y):
    return [f"school {row % 200}" for row in range(len(y))]


AGAINST_PEERS = {
    "plsr_folds": Job(
        "PLSR leave-one-out",
        FOLD_SHAPES,
        on_arrays(lambda x, y: PLSR(y, x).cross_validate(10).rmsep[1:]),
        {"ikpls": peers.ikpls_leave_one_out},
    ),
    "plsr_jackknife": Job(
        "PLSR leave-one-out with jackknife",
        FOLD_SHAPES,
        on_arrays(partial(jackknife, PLSR)),
        {"R pls": partial(peers.in_r, "plsr")},
    ),
    "pcr_jackknife": Job(
        "PCR leave-one-out with jackknife",
        FOLD_SHAPES,
        on_arrays(partial(jackknife, PCR)),
        {"R pls": partial(peers.in_r, "pcr")},
    ),
    "plsr_coefficients": Job(
        "PLSR coefficients",
        [TALL, WIDE],
        on_arrays(lambda x, y: PLSR(y, x).fit(10).std_params),
        {"ikpls": peers.ikpls_coefficients},
    ),
    "pcr_coefficients": Job(
        "PCR coefficients",
        [TALL, WIDE],
        on_arrays(lambda x, y: PCR(y, x).fit(10).params[1:]),
        {"scikit-learn": peers.sklearn_pcr},
    ),
    "ols": Job(
        "OLS with standard errors",
        [TALL],
        on_arrays(lambda x, y: OLS(y, x).fit().bse),
        {"statsmodels": peers.statsmodels_errors},
    ),
    "vif": Job(
        "all VIFs",
        [(5000, 100)],
        on_frame(lambda frame: dimred.collinearity(frame.iloc[:, :-1]).vif),
        {"statsmodels": peers.statsmodels_vif},
    ),
    "parallel": Job(
        "parallel analysis",
        [MIDDLING],
        on_arrays(lambda x, y: dimred.parallel_analysis(x).n_components),
        {
            "R psych": partial(peers.in_r, "psych"),
            "horns": peers.horns_parallel_analysis,
        },
    ),
    "subsets": Job(
        "best subset of every size",
        [(500, 35)],
        on_frame(lambda df: dimred.best_subsets("y ~ .", df).table["rsquared"].loc[1:]),
        {"R leaps": partial(peers.in_r, "leaps")},
    ),
    "spcr_thresholds": Job(
        "SPCR, 20 thresholds, 10 folds",
        [(100, 5000)],
        on_arrays(threshold_search),
        {"scikit-learn": peers.sklearn_spcr},
    ),
    "logistic_folds": Job(
        "logistic PLSR leave-one-out",
        [(100, 5000)],
        on_arrays(logistic_folds),
        {"scikit-learn": peers.sklearn_pls_logistic},
        same_answer=False,
    ),
    "ols_summary": Job(
        "OLS summary",
        [(30, 13)],
        on_frame(partial(summary, OLS)),
        {"statsmodels": peers.statsmodels_summary},
        same_answer=False,
    ),
    "import": Job(
        "import",
        [(0, 0)],
        on_arrays(lambda x, y: fresh_import("dimred")),
        {"statsmodels.api": peers.statsmodels_import},
        same_answer=False,
    ),
}

SUMMARIES = {
    f"{method.__name__.lower()}_summary": Job(
        f"{method.__name__} default summary",
        SUMMARY_SHAPES + [(5000, 2000)] * (method is PCR),
        on_frame(partial(summary, method)),
    )
    for method in (PCR, PLSR, SPCR)
}

OTHERS = {
    "formula": Job(
        "PLSR coefficients from a formula",
        [TALL],
        on_frame(lambda df: PLSR.from_formula("y ~ .", df).fit(10).params),
    ),
    "long_ols": Job("OLS default summary", [TALL], on_frame(partial(summary, OLS))),
    "many_subsets": Job(
        "best subset of every size",
        [(500, 45)],
        on_frame(lambda df: dimred.best_subsets("y ~ .", df).table),
    ),
    "prediction": Job(
        "prediction intervals",
        [(100_000, 50)],
        after_fit(lambda res, df: res.get_prediction(df).summary_frame()),
    ),
    "plsr_bootstrap": Job(
        "PLSR bootstrap",
        [(60, 18), MIDDLING],
        on_arrays(lambda x, y: PLSR(y, x).fit(3, cov_type="bootstrap").bse),
    ),
    "pcr_bootstrap": Job(
        "PCR bootstrap",
        [(60, 18), MIDDLING],
        on_arrays(lambda x, y: PCR(y, x).fit(3, cov_type="bootstrap").bse),
    ),
    "ols_bootstrap": Job(
        "OLS bootstrap",
        [(60, 18), MIDDLING],
        on_arrays(lambda x, y: OLS(y, x).fit(cov_type="bootstrap").bse),
    ),
    "stepwise": Job(
        "stepwise",
        [MIDDLING],
        on_frame(lambda df: dimred.stepwise("y ~ .", df).formula),
    ),
    "commonality": Job(
        "commonality",
        [(1000, 12)],
        on_frame(lambda df: dimred.commonality("y ~ .", df).table),
    ),
    "covariate": Job(
        "PLSR summary with a 200-level covariate",
        [MIDDLING],
        on_frame(partial(summary, PLSR, covariates="school"), school=schools),
    ),
    "responses": Job(
        "PLSR summary of three responses",
        [MIDDLING],
        on_arrays(lambda x, y: str(PLSR(x[:, :3], x[:, 3:]).fit().summary())),
    ),
    "html": Job(
        "HTML of a computed summary",
        [MIDDLING],
        after_fit(lambda res, df: res.summary().as_html()),
    ),
}

SMALL, GENES, LONG = (60, 18), (71, 4088), (100_000, 50)


def weights(x, y):
    return np.random.default_rng(0).lognormal(0, 0.5, len(y))


def family_summary(method, family):
    def prepare(x, y):
        rng, options = np.random.default_rng(0), {"family": family}
        if family == "cox":
            frame = as_frame(x, rng.exponential(np.exp(-y / 2)))
            frame["event"], options["status"] = rng.random(len(y)) < 0.7, "event"
        else:
            frame = as_frame(x, y > 0)
        return partial(summary, method, frame, **options)

    return prepare


def of_pcr(call):
    return on_arrays(lambda x, y: call(PCR(y, x).fit(3)))


FEATURES = {
    "associations": Job(
        "associations",
        [SMALL, GENES, LONG],
        on_frame(lambda df: str(dimred.associations("y ~ .", df).summary())),
    ),
    "effect_tree": Job(
        "effect tree",
        [SMALL, LONG],
        on_frame(lambda df: str(dimred.effect_tree("y ~ .", df).summary())),
    ),
    "rotation": Job(
        "promax rotation, with its tests",
        [SMALL, GENES, MIDDLING, LONG],
        of_pcr(lambda res: res.components.rotated().pvalues),
    ),
    "distances": Job(
        "distances of the rows",
        [SMALL, GENES, LONG],
        of_pcr(lambda res: res.distances()),
    ),
    "validate": Job(
        "validation on new rows",
        [LONG],
        after_fit(lambda res, df: str(res.validate(df).summary())),
    ),
    "weights": Job(
        "weighted PLSR summary",
        [SMALL, GENES, LONG],
        on_frame(partial(summary, PLSR, weights="w"), w=weights),
    ),
    "weighted_pcr": Job(
        "weighted PCR summary",
        [SMALL, GENES, LONG],
        on_frame(partial(summary, PCR, weights="w"), w=weights),
    ),
    "binomial": Job(
        "logistic PLSR summary",
        [SMALL, GENES, MIDDLING, (20_000, 50)],
        family_summary(PLSR, "binomial"),
    ),
    "cox": Job(
        "Cox PLSR summary",
        [SMALL, GENES, MIDDLING, (20_000, 50)],
        family_summary(PLSR, "cox"),
    ),
}

MEMORY = {
    f"{method.__name__.lower()}_{name}_memory": Job(
        f"{method.__name__} default summary",
        [shape],
        on_frame(partial(summary, method)),
        workers=(1, 2),
    )
    for name, shape in [("wide", (200, 50_000)), ("tall", TALL)]
    for method in (PCR, PLSR, SPCR)
}
# BLAS crawls with more threads than cores, so these run only when named.
CROWDED = {
    name.replace("wide", "crowded"): replace(job, workers=(8,))
    for name, job in MEMORY.items()
    if "wide" in name
}
