"""The routes that only large data take, against a plain SVD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import pca_weights, simulated

from dimred import PCR, SPCR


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
