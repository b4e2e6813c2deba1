"""Folds that start from a neighbour's fit end where they would from nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import simulated

from dimred import PCR, PLSR
from dimred.numerics.outcomes import likelihood_outcome


@pytest.mark.parametrize(("method", "family"), [(PCR, "binomial"), (PLSR, "cox")])
def test_the_start_changes_nothing(method, family, monkeypatch):
    frame, options = simulated(1100, 6), {"family": family}
    if family == "cox":
        frame["y"], options["status"] = np.exp(frame["y"]), "event"
        frame["event"] = np.arange(1100) % 4 > 0
    else:
        frame["y"] = frame["y"] > 0

    def numbers():
        model = method.from_formula("y ~ .", frame, **options)
        res = model.fit(2, groups=np.arange(1100) % 220)
        return np.r_[res.raw_bse, res.inference.shared.fold_fits.press.ravel()]

    found = numbers()
    monkeypatch.setattr(likelihood_outcome, "_nearest", lambda *given: given[-1])
    cold = numbers()
    assert not np.array_equal(found, cold)
    assert_allclose(found, cold, rtol=1e-5)
