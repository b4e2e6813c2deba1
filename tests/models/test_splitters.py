"""``cv=`` takes scikit-learn's splitters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as ms
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression

import dimred

DATA = dimred.datasets.load_kbit(40)
X, Y = DATA.drop(columns="kbit"), DATA["kbit"]
# Not in order of appearance, on which GroupKFold's folds depend.
GROUPS = np.random.default_rng(0).permutation(np.arange(40) % 10)
SHUFFLED = ms.KFold(5, shuffle=True, random_state=1)


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (ms.KFold(3), None),
        (SHUFFLED, None),
        (list(SHUFFLED.split(X)), None),
        (ms.LeaveOneOut(), None),
        (ms.PredefinedSplit(GROUPS), None),
        (ms.GroupKFold(3), GROUPS),
        (ms.LeaveOneGroupOut(), GROUPS),
    ],
)
def test_the_folds_are_scikit_learns(cv, groups):
    found = dimred.PLSR(Y, X).cross_validate(2, cv=cv, groups=groups).predictions[2]
    wanted = ms.cross_val_predict(PLSRegression(2), X, Y, cv=cv, groups=groups)
    assert_allclose(found, wanted)
    errors = Y - ms.cross_val_predict(LinearRegression(), X, Y, cv=cv, groups=groups)
    res = dimred.OLS(Y, X).fit(cv=cv, groups=groups)
    assert_allclose(res.rsquared_cv, 1 - np.mean(errors**2) / np.var(Y))


@pytest.mark.parametrize("kind", [dimred.PCR, dimred.PLSR, dimred.SPCR])
def test_a_generator_of_splits_tunes_a_fit(kind):
    model = kind(Y, X)
    found = model.fit("cv", cv=ms.KFold(4).split(X))
    assert found.rsquared_cv == model.fit("cv", cv=np.arange(40) // 10).rsquared_cv


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (ms.RepeatedKFold(n_splits=4, n_repeats=2), None, "more than once"),
        (ms.LeavePOut(10), None, "more than once"),
        (ms.ShuffleSplit(1), None, "never holds out 36 rows"),
        (ms.TimeSeriesSplit(3), None, "does not divide"),
        (list(ms.KFold(3).split(X[:30])), None, "40 rows"),
        (list(ms.KFold(3).split(X)), GROUPS, "GroupKFold"),
        (ms.GroupKFold(3), None, "groups"),
    ],
)
def test_other_schemes_are_refused(cv, groups, message):
    with pytest.raises(ValueError, match=message):
        dimred.PLSR(Y, X).fit(cv=cv, groups=groups)


def test_a_generator_serves_every_method_compared():
    found, wanted = (
        dimred.compare_methods("kbit ~ Def1 + Def3 + Oral1", DATA, cv=cv).table
        for cv in (SHUFFLED.split(X), SHUFFLED)
    )
    assert found.equals(wanted)
