"""Islands on joblib's worker processes, and Ctrl-C."""

import os
import signal
import subprocess
import sys
from functools import partial

import pytest
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

from tests.hooks import Hooked, sign_in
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


def test_n_jobs_inside_a_parallel_search():
    scores = cross_val_score(regressor(n_jobs=2), *wave(), cv=2, n_jobs=2, error_score="raise")
    assert_array_equal(scores, cross_val_score(regressor(), *wave(), cv=2))


INTERRUPTED = """
import multiprocessing, os, signal, sys
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn_coevo import CoevoRBFRegressor
from sklearn_coevo.credit import MarginalCredit

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit "ignore"

class Announce(MarginalCredit):
    def contributions(self, networks):
        if not vars(self):
            self.done = os.write(1, b"%d\\n" % os.getpid())
        return super().contributions(networks)

n_jobs = int(sys.argv[1])
X = np.random.default_rng(0).normal(size=(200, 3))
model = CoevoRBFRegressor(
    credit_strategy=Announce(), n_generations=10**9, n_islands=n_jobs, n_jobs=n_jobs
)
try:
    GridSearchCV(model, {"n_neurons": [5]}).fit(X, X[:, 0])
except KeyboardInterrupt:
    print("interrupted, with", len(multiprocessing.active_children()), "workers")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_reaches_the_caller_of_a_search_and_leaves_no_worker(n_jobs):
    command = [sys.executable, "-c", INTERRUPTED, str(n_jobs)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            workers = [int(process.stdout.readline()) for _ in range(n_jobs)]
            process.send_signal(signal.SIGINT)
            output, _ = process.communicate(timeout=60)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert output == b"interrupted, with 0 workers\n"
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
