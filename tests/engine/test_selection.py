"""Selection among architectures: its rules on made-up errors, and whole fits seen from outside."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error

from sklearn_coevo import CoevoRBFRegressor, SurrogateFitness
from sklearn_coevo._engine import architectures, tuning
from sklearn_coevo._engine.architectures.networks import Free
from sklearn_coevo._engine.folds import make_folds
from sklearn_coevo._engine.held_out import HeldOutPool
from sklearn_coevo._engine.planning import make_plan
from sklearn_coevo._engine.selection import Selection
from sklearn_coevo._engine.settings import check_settings
from sklearn_coevo._inputs.data import prepare_values
from sklearn_coevo._inputs.training_rows import Arguments
from sklearn_coevo._learning.losses import SquaredError
from tests.models import assert_same_run, columns_used, regressor, wave


def plan_for(X, y, **params):
    model, loss = CoevoRBFRegressor(**params), SquaredError()
    data = prepare_values(model, Arguments(X, y), loss)
    return make_plan(check_settings(model.get_params(), classifies=False), loss, data)


def select(courses, shares):
    """Return the names that ran in each generation, and the selection. A course: age -> error."""
    plan = plan_for(*wave(100))
    rivals = [Free(plan, number) for number in range(len(courses))]
    for one, name in zip(rivals, courses, strict=True):
        one.name = name

    def mix(chosen):
        return {one: shares[one.name] / sum(shares[own.name] for own in chosen) for one in chosen}

    ran, selection = [], Selection()
    while len(ran) < 30 and (running := selection.running(rivals, stops_early=True)):
        ran.append({one.name for one in running})
        selection.judge(rivals, {one: courses[one.name](len(ran)) for one in running}, mix)
    return ran, selection


def test_losers_are_dropped_early_and_the_hopeful_and_the_useful_stay():
    courses = {
        "leader": lambda age: 1 + 1 / min(age, 8),
        "loser": lambda age: 9 - age / 10,
        "hopeful": lambda age: 12 / min(age, 8) ** 2 + 1,
        "useful": lambda age: 3,
    }
    ran, selection = select(courses, {"leader": 6, "loser": 0.1, "hopeful": 0.1, "useful": 4})
    counts = {name: sum(name in names for names in ran) for name in courses}
    assert counts["loser"] <= 3
    assert counts["useful"] <= 5  # it rests, and keeps its share
    assert counts["hopeful"] >= 8
    assert 8 < counts["leader"] == len(ran) < 30
    assert selection.shares == pytest.approx({"leader": 0.6, "useful": 0.4})
    assert selection.dropped == ["loser", "hopeful"]


def figures(model, prefix):
    """Return each kind's errors or shares, by generation."""
    history = model.history_
    return {
        name.removeprefix(prefix): values[history["island"] == 0]
        for name, values in history.items()
        if name.startswith(prefix)
    }


@pytest.mark.parametrize("settings", [{}, {"n_islands": 1}, {"cv": 2}], ids=str)
def test_tied_neurons_win_on_an_exact_target_however_many_islands_there_are(settings):
    model = CoevoRBFRegressor(**settings, random_state=0).fit(*wave(200, noise=0))
    errors, shares = figures(model, "error_"), figures(model, "share_")
    assert set(errors) == {"free", "tied", "linear"}
    assert_allclose(sum(shares.values()), 1)
    assert shares["tied"][-1] > 0.95
    assert min(errors, key=lambda name: np.nanmin(errors[name])) == "tied"
    assert model.n_generations_ < tuning.usual_effort(200, 1, "solved").n_generations
    assert len(np.unique(model.network_.widths, axis=0)) == 1
    assert model.score(*wave(seed=1, noise=0)) > 0.999


def test_after_the_scout_no_island_spends_time_on_tied_neurons_that_lost():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    model = CoevoRBFRegressor(random_state=0).fit(X, np.sign(X[:, 0] + X[:, 1]) + X[:, 2] ** 2)
    assert set(figures(model, "error_")) == {"free", "linear"}
    first = model.history_["generation"] == 1
    assert model.history_["n_evaluations"][first].tolist() == [1, 1, 1, 2]


@pytest.mark.parametrize("seed", range(4))
def test_the_scout_does_not_lose_tied_neurons_by_chance_on_a_clean_table(seed):
    X, y = make_friedman1(2000, 8, noise=1, random_state=seed)
    X_new, truth = make_friedman1(2000, 8, random_state=9)
    model = CoevoRBFRegressor(random_state=seed).fit(X, y)
    assert root_mean_squared_error(truth, model.predict(X_new)) < 0.22  # free ones leave 0.25


def test_a_run_goes_on_while_its_error_falls_steeply():
    X = np.random.default_rng(0).random((2000, 2))
    y = np.sin(12 * X[:, 0]) * np.cos(12 * X[:, 1])
    errors = [
        root_mean_squared_error(y[1000:], model.fit(X[:1000], y[:1000]).predict(X[1000:]))
        for model in (CoevoRBFRegressor(n_generations=n, random_state=0) for n in ("auto", 10))
    ]
    assert errors[0] < errors[1] / 2


def test_a_new_architecture_is_one_class_and_then_runs(monkeypatch):
    class Additive(Free):
        def __init__(self, plan, number):
            super().__init__(plan, number)
            self.name = "additive"
            self.births = replace(self.births, sparse_share=1, max_features=1)

    monkeypatch.setattr(architectures, "RIVALS", [*architectures.RIVALS, Additive])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 12))
    model = CoevoRBFRegressor(random_state=0).fit(X, np.cos(2 * X).sum(axis=1))
    assert figures(model, "share_")["additive"][-1] > 0.5
    assert np.mean(np.equal(columns_used(model, model.network_.widths), 1)) > 0.5


def test_a_fixed_number_of_generations_is_run_and_continues_exactly(kind):
    (X, y), settings = kind.data(80), {"n_neurons": "auto", "n_islands": 3, "n_epochs": 2}
    at_once = kind.model(**settings, n_generations=14).fit(X, y)
    assert np.isfinite(figures(at_once, "error_")["free"]).sum() == 14
    with parallel_config("threading"):
        model = kind.model(**settings, n_generations=9, warm_start=True, n_jobs=2).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).set_params(n_generations=14, n_jobs=None)
    assert_same_run(model.fit(X, y), at_once, X)


def test_a_run_goes_on_after_the_clock_stopped_a_kind_on_some_islands():
    X, y = make_friedman1(200, random_state=0)
    model = CoevoRBFRegressor(n_generations=3, n_neurons=8, warm_start=True, random_state=0)
    run = model.fit(X, y)._run
    # As if no time had been left for it on the first island, and it could not gain on the others
    del run.islands[0].species["exact"], run.selection.errors["exact"]
    for island in run.islands[1:]:
        island.species["exact"].errors[-1] = 0.0
    assert model.set_params(n_generations=4).fit(X, y).score(X, y) > 0.8


def test_a_row_that_all_islands_hold_out_counts_once():
    X, y = wave(150)
    model, loss = CoevoRBFRegressor(), SquaredError()
    data = prepare_values(model, Arguments(X[:100], y[:100], X_val=X[100:], y_val=y[100:]), loss)
    plan = make_plan(check_settings(model.get_params(), classifies=False), loss, data)
    folds = make_folds(data, None, 4, np.random.default_rng(0))
    rivals, targets = architectures.architectures_for(plan), folds[0].held_out.coded_targets()
    rng = np.random.default_rng(0)
    outputs = {one.name: targets + rng.standard_t(2, targets.shape) for one in rivals}
    once, repeated = (HeldOutPool(plan, folds[:n], [outputs] * n).mix(rivals) for n in (1, 4))
    assert repeated == pytest.approx(once, abs=1e-4)


def test_every_architecture_obeys_the_users_size_and_tilt(kind):
    model = kind.model(n_neurons=5, n_islands=4, tilt=False).fit(*kind.data(80))
    assert len(model.network_.centers) in (5, 20)
    assert not model.network_.tilts.any()
    for populations in model.populations_:
        assert populations["networks"].shape[1] == 5
        assert populations["networks"].min() >= 0
        assert not populations["tilts"].any()


@pytest.mark.parametrize("n_neurons", [13, 14, 100])
def test_second_order_steps_are_tried_at_any_size(n_neurons):
    plan = plan_for(*make_friedman1(300, random_state=0), n_neurons=n_neurons)
    assert "exact" in [one.name for one in architectures.architectures_for(plan)]


@pytest.mark.parametrize("size", [1, 2, 7])
def test_each_generation_evaluates_the_users_network_population(size):
    settings = {"n_neurons": "auto", "n_islands": 1, "n_generations": 8}
    model = regressor(**settings, network_population=size, loss="absolute_error").fit(*wave(80))
    assert model.history_["n_evaluations"].tolist() == list(range(size, 9 * size, size))


@pytest.mark.parametrize(
    "settings", [{"breeding": "none"}, {"breeding": "sane"}, {"neuron_population": 30}], ids=str
)
def test_settings_that_describe_one_architecture_leave_it_without_rivals(kind, settings):
    model = kind.model(**settings, n_neurons=5, n_generations=7).fit(*kind.data(60))
    errors = figures(model, "error_")
    assert set(errors) == {"free", "linear"}
    assert np.isfinite(errors["free"]).sum() == 7
    assert len(model.network_.centers) == 10
    if "neuron_population" in settings:
        assert {len(own["centers"]) for own in model.populations_} == {30}


@pytest.mark.parametrize("breeding", ["guided", "sane", "none"])
@pytest.mark.parametrize("mode", ["lamarckian", "baldwinian", "none"])
@pytest.mark.parametrize("readout", ["auto", "drawn"])
def test_neurons_keep_to_max_features(kind, readout, mode, breeding):
    settings = {"readout": readout, "learning_mode": mode, "breeding": breeding, "n_epochs": 2}
    model = kind.model(**settings, max_features=2, n_islands=1, n_generations=5, mutation_rate=1)
    model.fit(*kind.data(50))
    for neurons in (vars(model.network_), *model.populations_):
        assert set(columns_used(model, neurons["widths"])) <= {1, 2}
        assert not neurons["tilts"].any()


@pytest.mark.parametrize("surrogate", ["ridge", "mlp"])
def test_networks_may_grow_behind_a_surrogate(monkeypatch, surrogate):
    monkeypatch.setitem(tuning.GROWTH, "solved", 1.3)
    inner = regressor(n_neurons="auto", n_islands=1, network_population=4, loss="absolute_error")
    model = SurrogateFitness(inner, surrogate=surrogate, schedule="linear", random_state=0)
    networks = model.fit(*wave()).populations_[0]["networks"]
    first = clone(inner).set_params(n_generations=1).fit(*wave()).populations_[0]["networks"]
    assert networks.shape[1] > 1.25 * first.shape[1]
