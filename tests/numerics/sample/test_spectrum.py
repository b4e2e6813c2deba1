"""The spectrum of large data, by either route, against a plain SVD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dimred.numerics.sample import Sample


@pytest.mark.parametrize("noise", [1.0, 0.05, 1e-6])
def test_large_spectra_keep_their_digits(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 10_000))
    x += noise * rng.normal(size=x.shape)
    found = Sample.of(x).spectrum(True)
    z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    assert_allclose(found.values, np.linalg.svd(z, compute_uv=False)[:59], rtol=1e-9)
    assert_allclose(found.right.T @ found.right, np.eye(59), atol=1e-9)
    assert_allclose(z @ found.right, found.vectors * found.values, atol=1e-9)
