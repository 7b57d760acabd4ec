import threading
import time

import joblib
import pytest
import sklearn  # noqa: F401  It loads OpenMP.
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from medoidal._runtime import passes
from medoidal._runtime.passes import row_blocks, run_pass, thread_count, threads


@given(st.integers(0, 500), st.integers(1, 100))
def test_blocks_cover_the_rows_once(n_rows, size):
    blocks = [range(n_rows)[block] for block in row_blocks(n_rows, size)]
    assert [row for block in blocks for row in block] == list(range(n_rows))
    assert all(0 < len(block) <= size for block in blocks)


def test_results_come_in_block_order_from_several_threads():
    both_running = threading.Barrier(2, timeout=30)

    def square(number):
        both_running.wait()
        return number * number

    with threads(2):
        assert run_pass(square, range(6)) == [0, 1, 4, 9, 16, 25]


def test_a_pass_inside_a_pass_stays_on_its_thread():
    def stays(_):
        return set(run_pass(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}

    with threads(2):
        assert all(run_pass(stays, range(20)))


def test_passes_share_their_helpers_which_end_with_the_call():
    both_running, before = threading.Barrier(2, timeout=30), set(threading.enumerate())

    def current(_):
        both_running.wait()
        return threading.current_thread()

    with threads(2):
        assert set(run_pass(current, range(2))) == set(run_pass(current, range(2)))
    assert set(threading.enumerate()) <= before


def test_an_error_ends_the_pass_early():
    started = []

    def fail(block):
        started.append(block)
        raise KeyError(block)

    with threads(2), pytest.raises(KeyError):
        run_pass(fail, range(1000))
    assert len(started) <= 2


def test_the_earliest_error_is_raised_though_a_later_block_fails_sooner():
    later_has_failed = threading.Event()

    def fail(block):
        if block == 0:
            later_has_failed.wait(10)
            time.sleep(0.02)
        later_has_failed.set()
        raise ValueError(f"block {block}")

    with threads(2), pytest.raises(ValueError, match="block 0"):
        run_pass(fail, range(4))


def threads_for(n_jobs):
    with threads(n_jobs):
        return thread_count()


@pytest.mark.parametrize(("limit", "expected"), [(1, 1), (3, 3), (64, 8)])
def test_only_the_default_follows_threadpoolctl(monkeypatch, limit, expected):
    monkeypatch.setattr(passes, "_usable_cores", lambda: 8)
    with threadpool_limits(limit, user_api="openmp"):
        assert [threads_for(n_jobs) for n_jobs in (None, 5, -1, -2)] == [expected, 5, 8, 7]


@pytest.mark.parametrize(("value", "expected"), [("1", 1), (" 4,2", 4), ("", 8), ("0", 8)])
def test_the_variable_is_read_where_openmp_is_not_loaded(monkeypatch, value, expected):
    monkeypatch.setattr(passes, "_usable_cores", lambda: 8)
    monkeypatch.setattr(passes, "_openmp_runtimes", list)
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert threads_for(None) == expected


def test_the_workers_of_joblib_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    # A worker's limit is its share of the cores, so this machine's count must not matter.
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(passes.default_thread_count)()]) == [1]
