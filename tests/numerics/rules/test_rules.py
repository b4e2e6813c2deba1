"""The contract that every rule meets, the manual's example among them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from refit import simulated

from dimred.models.component_model import ComponentModel
from dimred.numerics.folds import Folds
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.partition import Partition
from dimred.numerics.refits import Method, fit_folds
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.pls import PartialLeastSquares
from dimred.numerics.rules.screening import Screen
from dimred.numerics.sample import Sample


def manual_rule():
    page = Path(__file__).parents[3] / "docs" / "architecture.md"
    code = re.search(r"```python\n(.*?)\ndf = ", page.read_text("utf-8"), re.S)[1]
    exec(code, names := {})
    return names["SoftThreshold"]()


RULES = {
    "principal axes": PrincipalAxes(),
    "partial least squares": PartialLeastSquares(),
    "screen by number": Screen(n_features=5),
    "screen by threshold": Screen(threshold=0.1),
    "the manual's": manual_rule(),
}
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


@pytest.fixture(params=[(16, 40), (80, 12)], ids=["wide", "tall"])
def sample(request):
    data = simulated(*request.param).to_numpy()
    return Sample.of(data[:, :-1], data[:, -1:])


def fitted(rule, batch, count=2):
    path = rule(batch, count)
    return path.effects(batch.y)[0, :, 0] @ path.scores[0]


@every_rule
def test_scores_are_the_weights_applied_and_orthonormal(rule, sample):
    batch = Batch.of(sample, True)
    path = rule(batch, 2)
    scores = path.directions[0] @ (sample.x_root * batch.scale).T
    assert_allclose(scores, path.scores[0] * path.lengths[0, :, None], atol=1e-10)
    assert_allclose(path.scores[0] @ path.scores[0].T, np.eye(2), atol=1e-10)


@every_rule
def test_fewer_components_are_the_first_ones(rule, sample):
    batch = Batch.of(sample, True)
    one, two = (rule(batch, count).scores[0, 0] for count in (1, 2))
    assert_allclose(abs(one @ two), 1)


@every_rule
def test_each_fold_is_fitted_on_its_own(rule, sample):
    method = Method(rule, SquaredError(), True)
    folds = Folds(sample, Partition.of_labels(np.arange(sample.nobs)))
    slopes = fit_folds(folds, [method], 2, replicates=True)[0].replicates[0, :, 1:]
    for row in (0, 7):
        alone = method.reduce(folds.training(np.array([row])), 2)
        expected = method.outcome.fit(alone, 0).coefficients[1:]
        assert_allclose(slopes[row], expected, atol=1e-9)


@every_rule
def test_the_declarations_are_true(rule, sample):
    batch, rng = Batch.of(sample, True), np.random.default_rng(0)
    other = batch.with_responses(batch.y + 0.5 * rng.normal(size=batch.y.shape))
    overlap = abs(rule(batch, 1).scores[0, 0] @ rule(other, 1).scores[0, 0])
    if not rule.supervised:
        assert_allclose(overlap, 1)
    used = np.flatnonzero(rule(batch, 2).directions[0].any(axis=0))
    assert used.tolist() == rule.kept(batch, 2).tolist()
    if not rule.selects_columns:
        p = sample.n_predictors
        root = (batch.root * batch.scale) @ np.linalg.qr(rng.normal(size=(p, p)))[0]
        turned = Batch(root, np.ones((1, p)), np.sum(root**2, 0)[None], batch.y)
        assert len(used) == p
        assert_allclose(fitted(rule, turned), fitted(rule, batch), atol=1e-9)


def test_a_new_rule_that_picks_columns_is_calibrated():
    class SparsePLS(ComponentModel):
        rule = manual_rule()

    rng = np.random.default_rng(0)
    fits = [
        SparsePLS(rng.normal(size=25), rng.normal(size=(25, 60))).fit(1)
        for _ in range(100)
    ]
    assert np.mean([fit.rsquared for fit in fits]) > 0.5
    # Each limit is three standard errors from what a calibrated fit gives.
    assert abs(np.mean([fit.rsquared_adj for fit in fits])) < 0.08
    assert np.mean([fit.f_pvalue < 0.05 for fit in fits]) < 0.115


def test_an_outcome_that_shrinks_reports_its_own_residuals(sample):
    method = Method(PrincipalAxes(), SquaredError(), True)
    reduction = method.reduce(sample, 2)
    shrunk = replace(reduction.path, penalty=reduction.lengths[0] ** 2)
    fit = method.outcome.fit(replace(reduction, path=shrunk), 0)
    assert_allclose(fit.ssr, np.sum(fit.resid() ** 2))
    assert fit.ssr > method.outcome.fit(reduction, 0).ssr
