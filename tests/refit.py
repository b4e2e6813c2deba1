"""Slow, obvious versions of the methods, and simulated data to try them on."""

import numpy as np
import pandas as pd


def simulated(n, p, seed=0, signal=1.0):
    """Two factors behind the predictors, two covariates and a grouping."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 2))
    x = factors[:, np.arange(p) % 2] * rng.uniform(0.5, 1.5, p) + rng.normal(
        size=(n, p)
    )
    frame = pd.DataFrame(x * rng.uniform(0.5, 3, p) + 5).add_prefix("x")
    frame["y"] = signal * factors @ [1.0, -0.5] + rng.normal(size=n)
    return frame


def with_covariates(frame, seed=0):
    rng = np.random.default_rng(seed)
    return frame.assign(
        age=frame["x0"] + rng.normal(size=len(frame)), dose=rng.normal(size=len(frame))
    )


def pca_weights(z, y, k):
    return np.linalg.svd(z, full_matrices=False)[2][:k].T


def pls_weights(z, y, k):
    """NIPALS by deflating Z. Any basis of its weights gives the same fit."""
    z, y, weights = z.copy(), y.copy(), []
    for _ in range(k):
        w = z.T @ y
        for earlier in weights * 2:
            w -= earlier * (earlier @ w)
        w /= np.linalg.norm(w)
        t = z @ w / np.linalg.norm(z @ w)
        z -= np.outer(t, t @ z)
        y -= t * (t @ y)
        weights.append(w)
    return np.column_stack(weights)


def screened_weights(n_features=None, threshold=0.0):
    def weights(z, y, k):
        lengths = np.linalg.norm(z, axis=0)
        r = np.abs(y @ z) / np.where(lengths > 0, lengths, 1) / np.linalg.norm(y)
        kept = [j for j in np.argsort(-r)[:n_features] if r[j] > threshold]
        found = np.zeros((z.shape[1], min(k, len(kept))))
        found[kept] = pca_weights(z[:, kept], y, k)
        return found

    return weights


def refit(rule, x, y, k, covariates=None, standardize=True):
    """Return the intercept, the covariates' coefficients and the slopes."""
    fixed = np.ones((len(x), 1))
    if covariates is not None:
        fixed = np.column_stack([fixed, covariates])
    varies = np.ptp(x, axis=0) > 0
    scale = varies / np.where(varies, x.std(axis=0, ddof=1) if standardize else 1, 1)
    z = (x - x.mean(axis=0)) * scale
    z, rest = (a - fixed @ np.linalg.lstsq(fixed, a, rcond=None)[0] for a in (z, y))
    weights = rule(z, rest, k)
    slopes = scale * (weights @ np.linalg.lstsq(z @ weights, rest, rcond=None)[0])
    return np.append(np.linalg.lstsq(fixed, y - x @ slopes, rcond=None)[0], slopes)


def refit_folds(rule, x, y, k, labels, covariates=None, standardize=True):
    """Return the jackknife standard errors and the held-out predictions."""
    extra = np.empty((len(x), 0)) if covariates is None else covariates
    rows = np.column_stack([np.ones(len(x)), extra, x])
    replicates, predictions = [], np.empty(len(x))
    for label in np.unique(labels):
        kept = labels != label
        replicates.append(refit(rule, x[kept], y[kept], k, extra[kept], standardize))
        predictions[~kept] = rows[~kept] @ replicates[-1]
    return np.std(replicates, axis=0) * np.sqrt(len(replicates) - 1), predictions
