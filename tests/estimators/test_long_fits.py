"""Time limits, warm starts, failures, threads and memory."""

import pickle
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Event, local

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.exceptions import NotFittedError
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from sklearn_coevo import paper_params, readable_params
from sklearn_coevo._engine import workers
from sklearn_coevo._rbf.kernels import Kernel
from tests.hooks import Hooked, failing
from tests.models import assert_same_run, raw_output, regressor, wave


@pytest.fixture
def clock(monkeypatch):
    """Time passes only by work: a second for each million activations."""
    now, respond = [0.0], Kernel.respond

    def working(self, lifted):
        response = respond(self, lifted)
        now[0] += response.activations.size / 1e6
        return response

    monkeypatch.setattr(Kernel, "respond", working)
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


@pytest.mark.parametrize("readout", ["auto", "drawn"])
@pytest.mark.parametrize("n_epochs", [5, 10**6])
def test_max_time_holds_and_is_shared_fairly(kind, clock, n_epochs, readout):
    endless = {"n_generations": 10**6, "n_epochs": n_epochs, "n_islands": 3}
    model = kind.model(max_time=3, readout=readout, **endless).fit(*kind.data(300))
    assert 0.8 * 3 < clock[0] < 1.1 * 3
    assert np.ptp(np.bincount(model.history_["island"])) <= 1
    assert model.score(*kind.data(seed=1)) > 0.8


def test_with_no_time_at_all_there_is_still_a_model(kind, clock):
    X, y = kind.data()
    model = kind.model(max_time=1e-9, n_generations=10**6, n_epochs=10**6).fit(X, y)
    assert model.n_generations_ == 1
    assert model.score(X, y) > 0.5


def test_ample_time_changes_nothing(kind):
    X, y = kind.data()
    assert_same_run(kind.model(max_time=1e9).fit(X, y), kind.model().fit(X, y), X)


SETTINGS = {
    "default": {},
    "baldwinian": {"learning_mode": "baldwinian", "network_population": 3},
    "no learning": {"learning_mode": "none", "credit_strategy": "weights"},
    "readable": readable_params(4, 2) | {"n_neurons": "auto"},
    "paper": paper_params("heart", "lamarckian") | {"n_epochs": 2},
}


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_warm_start_continues_exactly_also_after_pickling(kind, settings):
    X, y = kind.data(100)
    at_once = kind.model(**SETTINGS[settings] | {"n_generations": 5}).fit(X, y)
    model = kind.model(**SETTINGS[settings] | {"n_generations": 2}, warm_start=True).fit(X, y)
    model.set_params(n_generations=3).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).set_params(n_generations=5)
    assert_same_run(model.fit(X[::-1], y[::-1]), at_once, X)
    assert_same_run(model.fit(X, y), at_once, X)


def test_a_warm_start_without_a_seed_keeps_its_past_and_its_folds():
    X, y = wave()
    model = regressor(random_state=None, warm_start=True).fit(X, y)
    twin = pickle.loads(pickle.dumps(model))
    past = model.history_["best_fitness"]
    for each in (model, twin):
        each.set_params(n_generations=5).fit(X, y)
    assert_same_run(model, twin, X)
    assert_array_equal(model.history_["best_fitness"][model.history_["generation"] <= 3], past)


def test_a_warm_start_refuses_other_data_and_keeps_the_model(kind):
    X, y = kind.data(60)
    model = kind.model(warm_start=True).fit(X, y)
    expected = raw_output(model, X)
    for other in [
        {"X": X[1:], "y": y[1:]},
        {"X": 2 * X, "y": y},
        {"X": X[:, :2], "y": y},
        {"X": X, "y": y + 1},
        {"X": X, "y": y, "sample_weight": np.linspace(1, 2, 60)},
        {"X": X, "y": y, "X_val": X, "y_val": y},
    ]:
        with pytest.raises(ValueError, match=r"warm_start.*the data"):
            model.fit(**other)
        assert_array_equal(raw_output(model, X), expected)


@pytest.mark.parametrize(
    "change",
    [
        {"n_neurons": 11},
        {"n_islands": 3},
        {"validation_fraction": 0.5},
        {"n_generations": 2},
        {"loss": "absolute_error"},
        {"max_features": 2},
        {"breeding": "none"},
    ],
    ids=str,
)
def test_a_warm_start_names_a_parameter_that_cannot_change(change):
    model = regressor(warm_start=True).fit(*wave(60))
    with pytest.raises(ValueError, match=f"warm_start.*{next(iter(change))}"):
        model.set_params(**change).fit(*wave(60))


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failed_first_fit_leaves_nothing(kind, error):
    X, y = kind.data()
    model = kind.model(credit_strategy=failing(error, after=3))
    with pytest.raises(error):
        model.fit(X, y)
    assert vars(model).keys() == model.get_params(deep=False).keys()
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_an_interrupted_warm_start_can_be_run_again(kind):
    X, y = kind.data()
    model = kind.model(warm_start=True, credit_strategy="marginal").fit(X, y)
    model.set_params(n_generations=6, credit_strategy=failing(KeyboardInterrupt, after=3))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert_same_run(model, kind.model(credit_strategy="marginal").fit(X, y), X)
    model.set_params(credit_strategy="marginal").fit(X, y)
    assert_same_run(model, kind.model(credit_strategy="marginal", n_generations=6).fit(X, y), X)


def test_predict_from_many_threads(kind):
    X, y = kind.data(2000)
    model = kind.model().fit(X[:200], y[:200])
    parts = [X[start:] for start in range(0, 2000, 50)]
    expected = [raw_output(model, part) for part in parts]
    fresh = pickle.loads(pickle.dumps(model))  # its first predictions race, too
    with ThreadPoolExecutor(8) as pool:
        assert_equal(list(pool.map(lambda part: raw_output(fresh, part), parts)), expected)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    # While a limit is held, threadpoolctl lets no other thread change it. So leave, not enter, 2.
    with threadpool_limits(2, "blas") as back:
        to_two = threadpool_limits(1, "blas")
    with to_two:
        pass
    yield
    with back:
        pass


def overlap_two_fits(count):
    """Let the fit that starts first end first. Return the counts seen before, during and after."""
    first_in, second_in, first_out, during = Event(), Event(), Event(), set()

    def fit(entered, go_on):
        def hook():
            entered.set()
            assert go_on.wait(60)
            during.update(count())

        regressor(credit_strategy=Hooked(hook), n_generations=1).fit(*wave(40))

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two:
        before = [count(), one.submit(count).result(), two.submit(count).result()]
        first = one.submit(fit, first_in, second_in)
        assert first_in.wait(60)
        second = two.submit(fit, second_in, first_out)
        first.result()
        first_out.set()
        second.result()
        return before, during, [count(), one.submit(count).result(), two.submit(count).result()]


@pytest.mark.usefixtures("two_blas_threads")
def test_overlapping_fits_keep_one_blas_thread_and_give_the_others_back():
    before, during, after = overlap_two_fits(blas_threads)
    assert during <= {1}
    assert after == before


class CountForEachThread(local):
    """Stands in for a library such as MKL, before threadpoolctl."""

    user_api, prefix, filepath, num_threads = "blas", "libmock", "libmock.so", 4

    def info(self, debugging_info=False):
        names = ("user_api", "prefix", "filepath", "num_threads")
        return {name: getattr(self, name) for name in names}

    def set_num_threads(self, num_threads):
        self.num_threads = num_threads


def test_overlapping_fits_restore_counts_that_each_thread_has_for_itself(monkeypatch):
    library, controller = CountForEachThread(), ThreadpoolController()
    controller.lib_controllers = [library]
    monkeypatch.setattr(workers, "_controller", lambda: controller)
    _, during, after = overlap_two_fits(lambda: {library.num_threads})
    assert during == {1}
    assert after == [{4}] * 3


@pytest.mark.usefixtures("two_blas_threads")
def test_a_fit_inside_the_users_own_limit():
    during = set()
    with threadpool_limits(3, "blas"):
        before = blas_threads()
        regressor(credit_strategy=Hooked(lambda: during.update(blas_threads()))).fit(*wave(40))
        assert blas_threads() == before
    assert during <= {1}


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_neurons", 10**6),
        ("neuron_population", 10**9),
        ("network_population", 10**8),
        ("n_islands", 10**8),
        ("n_neurons", np.int64(2**62)),
    ],
)
def test_absurd_memory_is_refused_before_any_is_taken(kind, name, value):
    def fit():
        with pytest.raises(ValueError, match=rf"[\d,]+ GiB.*Lower .*{name}"):
            kind.model(**{name: value}).fit(*kind.data())

    assert peak_bytes(fit) < 2**22


def test_predict_works_in_blocks():
    model = regressor(n_neurons=100, breeding="none", n_generations=1).fit(*wave())
    X, _ = wave(60_000)
    all_activations = 8 * len(X) * len(model.network_.centers)
    assert peak_bytes(lambda: model.predict(X, return_std=True)) < all_activations / 5


@pytest.mark.parametrize("seconds", [1e-9, 0.3, 2])
def test_a_race_that_time_cuts_short_gives_a_model_and_can_go_on(kind, clock, seconds):
    X, y = kind.data(100)
    racing = {"n_neurons": "auto", "n_islands": 4, "n_generations": 10**6, "warm_start": True}
    model = kind.model(max_time=seconds, **racing).fit(X, y)
    assert clock[0] < 1.1 * seconds + 0.25
    assert model.score(X, y) > 0.6
    model.set_params(max_time=None, n_generations=model.n_generations_ + 1).fit(X, y)
    assert {len(values) for values in model.history_.values()} == {4 * model.n_generations_}
    assert model.score(X, y) > 0.8
