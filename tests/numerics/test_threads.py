"""Work in threads leaves BLAS's limits as the user set them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from threadpoolctl import (
    LibController,
    ThreadpoolController,
    threadpool_info,
    threadpool_limits,
)

import dimred
from dimred.numerics import threads
from dimred.numerics.threads import in_parallel, serial_if_small

OLD = tuple(map(int, threadpoolctl.__version__.split(".")[:2])) < (3, 8)


def blas():
    return {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}


def limited(count):
    with threadpool_limits(count):
        return blas()


def fit(_=None):
    x = np.random.default_rng(0).normal(size=(40, 12))
    return dimred.PLSR(x[:, 0], x[:, 1:]).fit(2).bse


@pytest.fixture(autouse=True)
def three_threads():
    """Start from three threads, with no thread in control of the limit."""
    before = blas()
    if not before:
        pytest.skip("threadpoolctl cannot limit this BLAS")

    def set_and_exit(count):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    set_and_exit(3)
    if blas() != {3}:
        pytest.skip("this BLAS has no process-wide limit")
    yield
    set_and_exit(min(before))


def test_fits_in_a_pool_leave_the_limit_alone():
    with ThreadPoolExecutor(4) as pool:
        pending = pool.map(fit, range(12))
        alone = fit()
        for bse in pending:
            np.testing.assert_allclose(bse, alone)
    assert blas() == {3}


def test_a_hold_that_outlasts_another_restores_nothing():
    with ThreadPoolExecutor(1) as pool:
        later = serial_if_small(1)
        with serial_if_small(1):
            assert blas() == {1}
            pool.submit(later.__enter__).result()
        pool.submit(later.__exit__, None, None, None).result()
    assert blas() == {3}


def test_another_thread_can_set_a_limit_after_a_fit():
    fit()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited, 2).result() == {2}


@pytest.mark.skipif(OLD, reason="any thread could override a limit")
@pytest.mark.parametrize("count", [1, 2])
def test_a_users_limit_that_ends_during_the_work_stays_ended(count):
    with ThreadPoolExecutor(1) as pool:
        limit = pool.submit(lambda: threadpool_limits(count).__enter__()).result()
        with serial_if_small(1):
            pool.submit(limit.__exit__, None, None, None).result()
    assert blas() == {3}


def test_an_error_in_a_worker_ends_the_hold():
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda piece: 1 / piece, [1, 0, 2])
    assert blas() == {3}


def test_as_many_workers_run_as_blas_had_threads():
    together = threading.Barrier(3, timeout=30)
    with serial_if_small(1):
        assert sorted(in_parallel(lambda _: together.wait(), range(3))) == [0, 1, 2]
    with threadpool_limits(1):
        used = in_parallel(lambda _: threading.get_ident(), range(3))
    assert set(used) == {threading.get_ident()}


class LimitedByThread(LibController):
    """A stand-in for MKL, whose limit binds only the thread that set it."""

    user_api, internal_api = "blas", "stand-in"

    def __init__(self):
        self.prefix = self.filepath = "stand-in"
        self.local = threading.local()

    def get_num_threads(self):
        return getattr(self.local, "count", 4)

    def set_num_threads(self, count):
        self.local.count = count

    def get_version(self):
        return None


def test_workers_limit_themselves_where_limits_are_by_thread(monkeypatch):
    controller, library = ThreadpoolController(), LimitedByThread()
    controller.lib_controllers = [library]
    monkeypatch.setattr(threads, "_blas", lambda: controller)
    assert in_parallel(lambda _: library.num_threads, range(8)) == [1] * 8
    assert library.num_threads == 4
