"""The routes that only large data take, against a plain SVD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import pca_weights, simulated

from dimred import PCR, SPCR
from dimred.numerics.rules.eigenpairs import leading_eigenpairs

SPECTRA = {
    "standing out": [90, 50, 20, *np.linspace(2, 0, 297)],
    "repeated": [50, 50, 50, *np.linspace(2, 0, 297)],
    "crowded": np.linspace(2, 1, 300),
    "of low rank": [3, 2, *np.zeros(298)],
    "zero": np.zeros(300),
}


@pytest.mark.parametrize("rotate", [False, True])
def test_leading_eigenpairs(rotate):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300)))[0]
    axes = axes if rotate else np.eye(300)
    spectra = np.array(list(SPECTRA.values()))
    stack = (axes * spectra[:, None]) @ axes.T
    values, vectors = leading_eigenpairs(stack, 3)
    assert_allclose(values, spectra[:, :3], atol=1e-11)
    assert_allclose(vectors @ stack, values[..., None] * vectors, atol=1e-11)
    assert_allclose(vectors @ vectors.swapaxes(1, 2) - np.eye(3), 0, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "shape", "options"),
    [
        (PCR, (72, 30_000), {}),
        (SPCR, (72, 30_000), {"n_features": 16_000}),
        (SPCR, (270, 400), {"n_features": 300}),
    ],
)
def test_held_out_predictions_equal_a_plain_refit(method, shape, options):
    data = simulated(*shape)
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    found = method(y, x).cross_validate(2, cv="loo", **options).predictions[2]
    for row in (0, 41):
        train, response = np.delete(x, row, axis=0), np.delete(y, row)
        z = (x - train.mean(axis=0)) / train.std(axis=0)
        relevance = np.abs(response @ np.delete(z, row, axis=0))
        z = z[:, np.argsort(-relevance)[: options.get("n_features")]]
        scores = z @ pca_weights(np.delete(z, row, axis=0), None, 2)
        alpha = np.linalg.lstsq(np.delete(scores, row, axis=0), response, rcond=None)[0]
        assert_allclose(found[row], response.mean() + scores[row] @ alpha, rtol=1e-8)
