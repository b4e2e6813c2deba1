"""The other packages' way of doing each job.

Each function takes x and y, and returns the seconds and the answer. It imports its own
package, so that a job needs only its own peers to be installed.
"""

from __future__ import annotations

import contextlib
import io
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from timing import as_frame, fresh_import, timed


def in_r(job, x, y):
    """Run a job of peers.R, which keeps its own time."""
    with tempfile.TemporaryDirectory() as folder:
        data, answer = Path(folder, "data.bin"), Path(folder, "answer.bin")
        np.column_stack([y, x]).T.tofile(data)
        script = Path(__file__).with_name("peers.R")
        command = ["Rscript", script, job, data, *map(str, x.shape), answer]
        subprocess.run(command, check=True, cwd=folder)
        values = np.fromfile(answer)
    return values[0], values[1:]


def _faster_ikpls(call, x):
    """ikpls's second algorithm forms X'X, and is tried only where that is small."""
    algorithms = (1, 2) if x.shape[1] < 1000 else (1,)
    return min((timed(lambda a=a: call(a)) for a in algorithms), key=lambda run: run[0])


def ikpls_leave_one_out(x, y):
    from ikpls.fast_cross_validation.numpy import PLS

    def call(algorithm):
        with contextlib.redirect_stdout(io.StringIO()):
            errors = PLS(algorithm, ddof=1).cross_validate(
                x,
                y,
                10,
                np.arange(len(y)),
                lambda a, b: (a - b).ravel(),
                n_jobs=1,
                verbose=0,
            )
        return np.sqrt(np.mean(np.square(list(errors.values())), axis=0))

    return _faster_ikpls(call, x)


def ikpls_coefficients(x, y):
    from ikpls.numpy import PLS

    def call(algorithm):
        model = PLS(algorithm, ddof=1)
        model.fit(x, y, 10)
        return model.B[-1].ravel()

    return _faster_ikpls(call, x)


def sklearn_pcr(x, y):
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def call(solver):
        steps = StandardScaler(), PCA(10, svd_solver=solver), LinearRegression()
        scaler, pca, line = make_pipeline(*steps).fit(x, y)
        return line.coef_ @ pca.components_ / scaler.scale_

    seconds, answer = timed(lambda: call("auto"))
    # On wide data the default solver is randomized, and so inexact.
    return seconds, call("full") if len(x) < x.shape[1] else answer


def sklearn_spcr(x, y):
    from sklearn.decomposition import PCA
    from sklearn.feature_selection import SelectKBest, f_regression
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    steps = make_pipeline(
        StandardScaler(),
        SelectKBest(f_regression),
        PCA(2, svd_solver="full"),
        LinearRegression(),
    )
    sizes = np.unique(np.rint(np.geomspace(2, x.shape[1], 20)).astype(int))
    search = GridSearchCV(
        steps,
        {"selectkbest__k": sizes},
        scoring="neg_mean_squared_error",
        cv=PredefinedSplit(np.arange(len(y)) % 10),
    )
    return timed(lambda: np.sqrt(-search.fit(x, y).cv_results_["mean_test_score"]))


def sklearn_pls_logistic(x, y):
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneOut

    event = y > np.median(y)

    def held_out(train, test):
        # PLSRegression's fit_transform returns a pair, which a Pipeline cannot pass on.
        pls = PLSRegression(3).fit(x[train], event[train])
        logistic = LogisticRegression().fit(pls.transform(x[train]), event[train])
        return logistic.predict_proba(pls.transform(x[test]))[0, 1]

    return timed(lambda: [held_out(*split) for split in LeaveOneOut().split(x)])


def statsmodels_errors(x, y):
    import statsmodels.api as sm

    return timed(lambda: sm.OLS(y, sm.add_constant(x)).fit().bse)


def statsmodels_vif(x, y):
    from statsmodels.stats.outliers_influence import variance_inflation_factor
    from statsmodels.tools import add_constant

    exog, columns = add_constant(x), range(1, x.shape[1] + 1)
    return timed(lambda: [variance_inflation_factor(exog, j) for j in columns])


def statsmodels_summary(x, y):
    import statsmodels.formula.api as smf

    frame = as_frame(x, y)
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        return timed(lambda: str(smf.ols(formula, frame).fit().summary()))


def statsmodels_import(x, y):
    return timed(lambda: fresh_import("statsmodels.api"))


def horns_parallel_analysis(x, y):
    from horns import parallel_analysis

    parallel_analysis(x, 10, "shuffle")  # compiles it
    return timed(lambda: parallel_analysis(x, 1000, "shuffle"))
