"""What must not change a result."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from refit import simulated, with_covariates
from threadpoolctl import threadpool_info, threadpool_limits

from dimred import OLS, PCR, PLSR, SPCR, GramSchmidt

REDUCING = [PCR, PLSR, SPCR]
SEEDS = st.integers(0, 10_000)
quick = settings(max_examples=8, deadline=None, derandomize=True)


def numbers(method, data):
    """Everything that is free of units, with the predictors in sorted order."""
    res = method.from_formula("y ~ .", data).fit()
    table = (
        res.summary_frame().iloc[1:].sort_index()[["t", "pvalue", "std_coef", "vif"]]
    )
    whole = [
        res.rsquared,
        res.rsquared_adj,
        res.rsquared_cv,
        res.f_pvalue,
        res.df_model,
    ]
    tests = [] if method is OLS else res.components.pvalues
    return np.concatenate([table.to_numpy().ravel(), whole, tests])


@pytest.mark.parametrize("method", [OLS, *REDUCING])
@quick
@given(seed=SEEDS, shape=st.sampled_from([(40, 6), (16, 10)]))
def test_order_of_rows_and_columns(method, seed, shape):
    data = simulated(*shape, seed).round({"y": seed % 2 * 8})
    shuffled = data.sample(frac=1, random_state=seed).sample(
        frac=1, axis=1, random_state=seed
    )
    assert_allclose(numbers(method, shuffled), numbers(method, data), rtol=1e-6)


@pytest.mark.parametrize("method", [OLS, *REDUCING])
@quick
@given(
    seed=SEEDS,
    shape=st.sampled_from([(40, 6), (16, 10)]),
    column=st.sampled_from(["x1", "y"]),
    change=st.sampled_from([(1e9, 1), (0, 1e12), (0, 1e-12)]),
)
def test_shifts_and_units(method, seed, shape, column, change):
    # These values survive a shift of 1e9 without rounding.
    data = (simulated(*shape, seed) * 2**20).round() / 2**20
    changed = data.assign(**{column: change[0] + change[1] * data[column]})
    assert_allclose(
        numbers(method, changed), numbers(method, data), rtol=1e-5, atol=1e-7
    )


@pytest.mark.parametrize("method", REDUCING)
@quick
@given(seed=SEEDS, n=st.sampled_from([14, 60]), standardize=st.booleans())
def test_all_components_are_least_squares(method, seed, n, standardize):
    data = with_covariates(simulated(n, 6, seed))
    model = method.from_formula(
        "y ~ .", data, covariates="age + dose", standardize=standardize
    )
    plain = OLS.from_formula("y ~ age + dose + .", data)
    for cov_type in ("nonrobust", "jackknife"):
        res, wanted = model.fit(6, cov_type=cov_type), plain.fit(cov_type=cov_type)
        assert_allclose(res.params, wanted.params, rtol=1e-7)
        assert_allclose(res.bse, wanted.bse, rtol=1e-7)
        assert_allclose([res.aic, res.rsquared_cv], [wanted.aic, wanted.rsquared_cv])
        assert_allclose(res.vif, wanted.vif.iloc[2:])


@pytest.mark.parametrize("method", [PCR, PLSR])
@quick
@given(seed=SEEDS)
def test_tall_and_wide_routes_agree(method, seed):
    """Constant columns change nothing but the route, and copied rows only the n."""
    data = simulated(40, 6, seed)
    padded = pd.concat([data, pd.DataFrame(3.0, data.index, range(60))], axis=1)
    tall, wide = (
        method.from_formula("y ~ .", frame).fit(3) for frame in (data, padded)
    )
    assert wide.model.sample.root_is_rows
    assert not tall.model.sample.root_is_rows
    assert wide.params.iloc[7:].isna().all()
    assert_allclose(wide.summary_frame()[:7], tall.summary_frame(), rtol=1e-7)
    assert_allclose(
        [wide.f_pvalue, wide.rsquared_adj], [tall.f_pvalue, tall.rsquared_adj]
    )
    long = method.from_formula("y ~ .", pd.concat([data] * 1000)).fit(3)
    assert_allclose(long.params, tall.params, rtol=1e-8)


@pytest.mark.parametrize("method", [OLS, GramSchmidt, *REDUCING])
@pytest.mark.parametrize(
    "revive", [copy.deepcopy, lambda res: pickle.loads(pickle.dumps(res))]
)
@pytest.mark.parametrize("used_first", [False, True])
def test_results_survive_pickle_and_deepcopy(method, revive, used_first):
    data = simulated(30, 4).assign(g=np.tile(list("abc"), 10))
    res = method.from_formula(
        "y ~ g + poly(x0, 2) + center(x1) + np.exp(x2 / 9)", data
    ).fit()
    if used_first:
        res.summary()
    again = revive(res)
    assert str(again.summary()) == str(res.summary())
    assert_frame_equal(
        *(r.get_prediction(data[3:5]).summary_frame() for r in (again, res))
    )


@pytest.mark.parametrize("method", REDUCING)
def test_fitting_leaves_everything_else_alone(method):
    data = simulated(30, 8)
    before, state = data.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    threads = [library["num_threads"] for library in threadpool_info()]
    model = method.from_formula("y ~ .", data)
    attributes, first = dict(vars(model)), str(model.fit().summary())
    assert_frame_equal(data, before)
    model.fit(1, cov_type="nonrobust", seed=3).summary()
    data.iloc[:] = 0.0
    assert str(model.fit().summary()) == first
    assert vars(model).keys() == attributes.keys()
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert [library["num_threads"] for library in threadpool_info()] == threads


def test_number_of_threads_does_not_matter():
    data = simulated(300, 60)
    with threadpool_limits(1):
        alone = numbers(PCR, data)
    assert_allclose(numbers(PCR, data), alone, rtol=1e-9)
