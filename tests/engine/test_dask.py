"""Islands and searches on a real cluster of two worker processes, on loopback."""

import os
from functools import partial

import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from sklearn_coevo._engine.folds import Fold
from sklearn_coevo._engine.workers import Workers
from tests.hooks import (
    Hooked,
    Recorder,
    die_once,
    set_clock_ahead,
    sign_in,
    time_left,
)
from tests.models import assert_same_run, regressor, wave

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        local_directory=str(tmp_path_factory.mktemp("dask")),
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        **loopback,
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def worker_ids(client):
    return {str(pid) for pid in client.run(os.getpid).values()}


def test_islands_run_on_the_workers_and_give_the_local_model(client, kind, tmp_path):
    X, y = kind.data()
    settings = {"credit_strategy": Hooked(partial(sign_in, tmp_path)), "n_islands": 6}
    with parallel_config("dask"):
        model = kind.model(**settings).fit(X, y)
    assert set(os.listdir(tmp_path)) == worker_ids(client)
    assert_same_run(model, kind.model(**settings).fit(X, y), X)


@pytest.mark.parametrize("watcher", [None, "bar", "callback"])
def test_the_rows_are_not_sent_again_in_each_generation(client, monkeypatch, watcher):
    sendings = []

    def counting(fold):
        sendings[-1] += 1
        return vars(fold)

    monkeypatch.setattr(Fold, "__getstate__", counting, raising=False)
    for n_generations in (1, 8):
        sendings.append(0)
        model = regressor(n_generations=n_generations, verbose=watcher == "bar")
        if watcher == "callback":
            model.set_callbacks(Recorder())
        with parallel_config("dask"):
            model.fit(*wave())
    assert 0 < sendings[1] < 2 * sendings[0]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_table_that_dask_thinks_large_causes_no_warning(client):
    X, y = wave(20_000)
    limit = {"distributed.admin.large-graph-warning-threshold": "200kB"}
    with parallel_config("dask"), dask.config.set(limit):
        model = regressor().fit(X, y)
    assert_same_run(model, regressor().fit(X, y), X[:100])


@pytest.mark.parametrize("skew", [3600, -3600])
def test_the_time_limit_holds_on_workers_whose_clocks_differ(client, skew):
    client.run(set_clock_ahead, skew)
    try:
        with parallel_config("dask"):
            model = regressor(max_time=600).fit(*wave())
            left = Workers([None] * 4, None).map(time_left, [()] * 4, 600)
    finally:
        client.run(set_clock_ahead, 0)
    assert model.n_generations_ == 3
    assert left == pytest.approx([300] * 4, abs=30)


def test_only_the_chosen_workers_get_rows_and_work(client):
    chosen, pid = min(client.run(os.getpid).items())
    with parallel_config("dask", workers=[chosen]):
        workers = Workers(["rows"] * 4, None)
        pids = workers.map(lambda rows, deadline: os.getpid(), [()] * 4, 600)
    assert pids == [pid] * 4
    assert workers.n_workers == 1
    assert [list(held) for held in client.who_has(workers._handles).values()] == [[chosen]] * 4


def test_a_search(client, tmp_path):
    X, y = wave()
    model = regressor(credit_strategy=Hooked(partial(sign_in, tmp_path)))
    search = GridSearchCV(model, {"n_neurons": [3, 8]}, cv=2, error_score="raise")
    with parallel_config("dask"):
        remote = search.fit(X, y).cv_results_["mean_test_score"], search.best_estimator_
    assert set(os.listdir(tmp_path)) == worker_ids(client)
    assert_array_equal(remote[0], search.fit(X, y).cv_results_["mean_test_score"])
    assert_same_run(remote[1], search.best_estimator_, X)


def test_a_worker_that_dies_in_mid_fit_changes_nothing(client, tmp_path):
    X, y = wave()
    settings = {"n_islands": 4, "n_generations": 8}
    before = worker_ids(client)
    credit = Hooked(partial(die_once, tmp_path, spare=os.getpid(), after=5))
    with parallel_config("dask"):
        model = regressor(credit_strategy=credit, **settings).fit(X, y)
    assert (tmp_path / "died").read_text() in before
    assert_same_run(model, regressor(credit_strategy="marginal", **settings).fit(X, y), X)
