"""Time dimred beside its peers on the same simulated data, and check that they agree.

Usage: python benchmarks/speed.py [JOB ...]. benchmarks/run installs the peers first.
"""

from __future__ import annotations

import contextlib
import io
import subprocess
import sys
import warnings

import horns
import ikpls.fast_cross_validation.numpy as ikpls_folds
import ikpls.numpy as ikpls
import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.outliers_influence import variance_inflation_factor
from timing import as_frame, peak_megabytes, simulated, timed, timed_in_r

import dimred
from dimred import OLS, PCR, PLSR, SPCR

FOLD_SHAPES = [(60, 401), (71, 4088), (500, 100), (1000, 200)]
LARGE_SHAPES = [(1_000_000, 100), (200, 20_000)]
METHODS = (PCR, PLSR, SPCR)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def size(x):
    return "{:,} × {:,}".format(*x.shape)


def as_ratio(value):
    """Round to three digits, without the exponent that "g" gives from 1,000 up."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,g}×"


def comparison_row(job, shape, ours, peer, theirs):
    row(job, shape, f"{ours:.3g}", peer, f"{theirs:.3g}", as_ratio(theirs / ours))


def race(job, x, ours, peer, theirs, rtol=1e-6):
    """Print one line, once the answers agree; ``rtol=None`` is for unlike jobs."""
    if rtol is not None:
        assert_allclose(ours[1], theirs[1], rtol=0, atol=rtol * np.abs(theirs[1]).max())
    comparison_row(job, size(x), ours[0], peer, theirs[0])
    return theirs[0] / ours[0]


def over_fold_shapes(job, peer, ours, theirs):
    ratios = []
    for shape in FOLD_SHAPES:
        x, y = simulated(*shape)
        ratios.append(race(job, x, ours(x, y), peer, theirs(x, y)))
    mean = np.exp(np.log(ratios).mean())
    row(job, "geometric mean", "", peer, "", f"**{as_ratio(mean)}**")


def plsr_folds():
    def peer(x, y, algorithm):
        with contextlib.redirect_stdout(io.StringIO()):
            errors = ikpls_folds.PLS(algorithm, ddof=1).cross_validate(
                x,
                y,
                10,
                np.arange(len(y)),
                lambda a, b: (a - b).ravel(),
                n_jobs=1,
                verbose=0,
            )
        return np.sqrt(np.mean(np.square(list(errors.values())), axis=0))

    over_fold_shapes(
        "PLSR leave-one-out",
        "ikpls",
        lambda x, y: timed(lambda: PLSR(y, x).cross_validate(10).rmsep[1:]),
        lambda x, y: faster_algorithm(peer, x, y),
    )


def faster_algorithm(peer, x, y):
    """ikpls's second algorithm forms X'X, and is tried only where that is small."""
    algorithms = (1, 2) if x.shape[1] < 1000 else (1,)
    return min(
        (timed(lambda a=a: peer(x, y, a)) for a in algorithms), key=lambda run: run[0]
    )


def _jackknife(method):
    def ours(x, y):
        res = method(y, x).fit(10)
        assert res.bse.notna().all()
        return np.sqrt((1 - res.rsquared_cv) * np.var(y))

    def theirs(x, y):
        seconds, rmsep = timed_in_r(method.__name__.lower(), x, y)
        return seconds, rmsep[-1]

    job = f"{method.__name__} leave-one-out with jackknife"
    over_fold_shapes(job, "R pls", lambda x, y: timed(lambda: ours(x, y)), theirs)


def plsr_jackknife():
    _jackknife(PLSR)


def pcr_jackknife():
    _jackknife(PCR)


def coefficients():
    def plsr(x, y, algorithm):
        model = ikpls.PLS(algorithm, ddof=1)
        model.fit(x, y, 10)
        return model.B[-1].ravel()

    def pcr(x, y, solver):
        steps = make_pipeline(
            StandardScaler(), PCA(10, svd_solver=solver), LinearRegression()
        )
        scaler, pca, line = steps.fit(x, y)
        return line.coef_ @ pca.components_ / scaler.scale_

    for shape in LARGE_SHAPES:
        x, y = simulated(*shape)
        ours = timed(lambda: PLSR(y, x).fit(10).std_params)
        race("PLSR coefficients", x, ours, "ikpls", faster_algorithm(plsr, x, y))
        # On wide data the default solver is randomized, and so inexact.
        theirs = (
            timed(lambda: pcr(x, y, "auto"))[0],
            pcr(x, y, "full" if shape[0] < shape[1] else "auto"),
        )
        race(
            "PCR coefficients",
            x,
            timed(lambda: PCR(y, x).fit(10).params[1:]),
            "scikit-learn",
            theirs,
        )


def ols():
    x, y = simulated(1_000_000, 100)
    theirs = timed(lambda: sm.OLS(y, sm.add_constant(x)).fit().bse)
    race(
        "OLS with standard errors",
        x,
        timed(lambda: OLS(y, x).fit().bse),
        "statsmodels",
        theirs,
    )


def vif():
    x, y = simulated(5000, 100)
    frame, exog = as_frame(x, y).drop(columns="y"), sm.add_constant(x)
    theirs = timed(lambda: [variance_inflation_factor(exog, j + 1) for j in range(100)])
    race(
        "all VIFs",
        x,
        timed(lambda: dimred.collinearity(frame).vif),
        "statsmodels",
        theirs,
    )


def parallel():
    x, y = simulated(1000, 50)
    job, ours = (
        "parallel analysis",
        timed(lambda: dimred.parallel_analysis(x).n_components),
    )
    race(job, x, ours, "R psych", timed_in_r("psych", x, y))
    horns.parallel_analysis(x, 10, "shuffle")  # compiles it
    race(
        job,
        x,
        ours,
        "horns",
        timed(lambda: horns.parallel_analysis(x, 1000, "shuffle")),
    )


def subsets():
    for p in (35, 45):
        x, y = simulated(500, p)
        frame = as_frame(x, y)
        ours = timed(
            lambda: dimred.best_subsets("y ~ .", frame).table["rsquared"].loc[1:]
        )
        race("best subset of every size", x, ours, "R leaps", timed_in_r("leaps", x, y))


def spcr():
    x, y = simulated(100, 5000)
    labels = np.arange(100) % 10

    def ours():
        return SPCR(y, x).fit(2, cv=labels).threshold_curve

    def theirs():
        steps = [
            StandardScaler(),
            SelectKBest(f_regression),
            PCA(2, svd_solver="full"),
            LinearRegression(),
        ]
        grid = {"selectkbest__k": ours()["n_features"].unique().tolist()}
        search = GridSearchCV(
            make_pipeline(*steps),
            grid,
            scoring="neg_mean_squared_error",
            cv=PredefinedSplit(labels),
        )
        return lambda: np.sqrt(-search.fit(x, y).cv_results_["mean_test_score"])

    found = timed(lambda: ours().query("n_components == 2")["rmsep"])
    race("SPCR, 20 thresholds, 10 folds", x, found, "scikit-learn", timed(theirs()))


def summary(method, frame):
    return str(method.from_formula("y ~ .", frame).fit().summary())


def summaries():
    """Every default on, against yardsticks that do less."""
    for shape, peer in [
        ((13, 13), "statsmodels OLS summary"),
        ((71, 4088), "R pls, PCR jackknife"),
        ((1_000_000, 100), "one X.T @ X"),
    ]:
        x, y = simulated(*shape)
        frame = as_frame(x, y)
        if shape == (13, 13):
            formula = "y ~ " + " + ".join(frame.columns[:-1])
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                theirs = timed(lambda: str(smf.ols(formula, frame).fit().summary()))
        else:
            theirs = (
                timed_in_r("pcr", x, y)
                if shape == (71, 4088)
                else timed(lambda: x.T @ x)
            )
        for method in METHODS:
            ours = timed(lambda: summary(method, frame))
            race(f"{method.__name__} default summary", x, ours, peer, theirs, None)


def imports():
    def cost(module):
        return timed(
            lambda: subprocess.run(
                [sys.executable, "-c", f"import {module}"], check=True
            )
        )[0]

    ours, theirs = cost("dimred"), cost("statsmodels.api")
    comparison_row("import", "", ours, "statsmodels.api", theirs)


def scaling():
    print(
        "\n| default summary | n × p | seconds | against a tenth of the size | extra "
        "MB | data MB |"
    )
    row(*["---"] * 6)
    for small, large in [
        ((100_000, 100), (1_000_000, 100)),
        ((200, 5000), (200, 50_000)),
    ]:
        x, y = simulated(*large)
        frames = as_frame(*simulated(*small)), as_frame(x, y)
        for method in METHODS:
            less, more = (timed(lambda f=f: summary(method, f))[0] for f in frames)
            peak = peak_megabytes(lambda: summary(method, frames[1]))
            row(
                method.__name__,
                size(x),
                f"{more:.3g}",
                as_ratio(more / less),
                f"{peak:.0f}",
                f"{x.nbytes / 1e6:.0f}",
            )


def others():
    print("\n| job | n × p | seconds |")
    row(*["---"] * 3)
    x, y = simulated(1000, 50)
    frame, (big_x, big_y) = as_frame(x, y), simulated(1_000_000, 100)
    big, twelve = as_frame(big_x, big_y), frame.iloc[:, 38:]
    schools = frame.assign(school=(np.arange(1000) % 200).astype(str)).astype(
        {"school": "category"}
    )
    fitted, new = PLSR(y, x).fit(3), simulated(100_000, 50)[0]
    square_x, square_y = simulated(1000, 1000)
    square = as_frame(square_x, square_y)
    for job, shown, run in [
        (
            "PLSR coefficients from arrays",
            big_x,
            lambda: PLSR(big_y, big_x).fit(10).params,
        ),
        (
            "PLSR coefficients from a formula",
            big_x,
            lambda: PLSR.from_formula("y ~ .", big).fit(10).params,
        ),
        ("OLS default summary", big_x, lambda: summary(OLS, big)),
        *(
            (f"{m.__name__} default summary", x, lambda m=m: summary(m, frame))
            for m in METHODS
        ),
        *(
            (f"{m.__name__} default summary", square_x, lambda m=m: summary(m, square))
            for m in METHODS
        ),
        (
            "prediction intervals",
            new,
            lambda: fitted.get_prediction(new).summary_frame(),
        ),
        ("PLSR bootstrap", x, lambda: PLSR(y, x).fit(3, cov_type="bootstrap").bse),
        ("OLS bootstrap", x, lambda: OLS(y, x).fit(cov_type="bootstrap").bse),
        ("stepwise", x, lambda: dimred.stepwise("y ~ .", frame).formula),
        ("commonality", x[:, :12], lambda: dimred.commonality("y ~ .", twelve).table),
        (
            "PLSR summary with a 200-level covariate",
            x,
            lambda: (
                PLSR.from_formula("y ~ .", schools, covariates="school").fit().summary()
            ),
        ),
        (
            "PLSR summary of three responses",
            x,
            lambda: PLSR(x[:, :3], x[:, 3:]).fit().summary(),
        ),
        ("HTML of a computed summary", x, lambda: fitted.summary().as_html()),
    ]:
        row(job, size(shown), f"{timed(run)[0]:.3g}")


JOBS = [plsr_folds, plsr_jackknife, pcr_jackknife, coefficients, ols, vif, parallel]
JOBS += [subsets, spcr, summaries, imports, scaling, others]

if __name__ == "__main__":
    by_name = {job.__name__: job for job in JOBS}
    row("job", "n × p", "dimred (s)", "peer", "peer (s)", "peer ÷ dimred")
    row(*["---"] * 6)
    for name in sys.argv[1:] or by_name:
        by_name[name]()
