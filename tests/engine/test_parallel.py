"""Islands on joblib's worker processes, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

from sklearn_coevo._engine import search
from sklearn_coevo._engine.workers import Workers
from tests.hooks import Hooked, failing, sign_in, time_left
from tests.models import assert_same_run, regressor, wave


@pytest.fixture(scope="module", autouse=True)
def _no_worker_outlives_these_tests():
    yield
    get_reusable_executor().shutdown(wait=True)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_n_jobs_gives_the_same_model_also_from_a_warm_start(kind, backend):
    X, y = kind.data()
    with parallel_config(backend):
        model = kind.model(n_islands=3, n_generations=2, n_jobs=2, warm_start=True).fit(X, y)
        model.set_params(n_generations=4).fit(X, y)
    assert_same_run(model, kind.model(n_islands=3, n_generations=4).fit(X, y), X)


def test_rows_that_workers_get_as_read_only_memory_maps(tmp_path):
    X, y = wave(100_000)
    settings = {"credit_strategy": Hooked(partial(sign_in, tmp_path)), "n_generations": 2}
    model = regressor(n_jobs=2, **settings).fit(X, y)
    workers = os.listdir(tmp_path)
    assert workers
    assert str(os.getpid()) not in workers
    assert_same_run(model, regressor(**settings).fit(X, y), X[:100])


def test_workers_may_write_to_large_arguments():
    def add(step, values, deadline):
        values += step
        return values

    size = 300_000  # joblib maps arrays of more than a megabyte
    sums = Workers([1, 2, 3], 2).map(add, [(np.zeros(size),) for _ in range(3)], 60)
    assert_array_equal(sums, np.repeat([[1], [2], [3]], size, axis=1))
    assert {type(values) for values in sums} == {np.ndarray}


@pytest.mark.parametrize(("n_jobs", "share"), [(1, 1200), (2, 1800), (3, 3600), (8, 3600)])
def test_calls_that_wait_for_a_worker_share_the_time(n_jobs, share):
    with parallel_config("threading"):
        left = Workers([None] * 3, n_jobs).map(time_left, [()] * 3, 3600)
    assert left == pytest.approx([share] * 3, abs=60)


def test_a_call_that_overruns_takes_time_from_the_last(monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "time", lambda: now[0])

    def work(seconds, deadline):
        now[0] += seconds
        return deadline

    assert Workers([15, 10, 10], 1).map(work, [()] * 3, 30) == [10, 25, 30]


def test_n_jobs_inside_a_parallel_search():
    scores = cross_val_score(regressor(n_jobs=2), *wave(), cv=2, n_jobs=2, error_score="raise")
    assert_array_equal(scores, cross_val_score(regressor(), *wave(), cv=2))


@pytest.mark.parametrize("seconds", [0, 60])
@pytest.mark.parametrize("change", [{}, {"refit": False}, {"n_generations": "auto"}], ids=str)
def test_the_length_of_a_workers_shift_changes_nothing(kind, monkeypatch, change, seconds):
    """With nothing to decide between generations, workers run on without waiting for each other."""
    (X, y), settings = kind.data(), {"n_generations": 4, "breeding": "none"} | change
    expected = kind.model(**settings).fit(X, y)
    monkeypatch.setattr(search, "_SHIFT_SECONDS", seconds)
    with parallel_config("threading"):
        assert_same_run(kind.model(**settings, n_jobs=2).fit(X, y), expected, X)


def test_workers_that_cannot_be_killed_stop_after_their_shift(monkeypatch):
    monkeypatch.setattr(search, "_SHIFT_SECONDS", 0.05)
    before = set(threading.enumerate())
    credit = failing(KeyboardInterrupt, after=4)
    endless = {"n_generations": 10**9, "breeding": "sane", "refit": False}
    with parallel_config("threading"), pytest.raises(KeyboardInterrupt):
        regressor(credit_strategy=credit, **endless, n_jobs=2).fit(*wave())
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


INTERRUPTED = """
import multiprocessing, os, signal
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn_coevo import CoevoRBFRegressor
from sklearn_coevo.credit import MarginalCredit

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit "ignore"

class Announce(MarginalCredit):
    def contributions(self, networks):
        if multiprocessing.parent_process() and "ANNOUNCED" not in os.environ:
            os.environ["ANNOUNCED"] = "yes"
            os.write(1, b"%d\\n" % os.getpid())
        return super().contributions(networks)

X = np.random.default_rng(0).normal(size=(200, 3))
model = CoevoRBFRegressor(credit_strategy=Announce(), n_generations=10**9, n_jobs=2)
try:
    GridSearchCV(model, {"n_neurons": [5]}).fit(X, X[:, 0])
except KeyboardInterrupt:
    print("interrupted, with", len(multiprocessing.active_children()), "workers")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_reaches_the_caller_of_a_search_and_leaves_no_worker():
    command = [sys.executable, "-c", INTERRUPTED]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            workers = [int(process.stdout.readline()) for _ in range(2)]
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=60)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert output == b"interrupted, with 0 workers\n"
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
