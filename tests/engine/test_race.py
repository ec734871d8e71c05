"""The evolution of kinds: its rules on made-up errors, and whole fits seen from outside."""

import pickle

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose

from sklearn_coevo import CoevoRBFRegressor, SurrogateFitness
from sklearn_coevo._engine import tuning
from sklearn_coevo._engine.planning import make_plan
from sklearn_coevo._engine.race import Lineage, Race
from sklearn_coevo._inputs.data import Arguments, prepare_values
from sklearn_coevo._learning.losses import SquaredError
from sklearn_coevo._rbf.kind import Kind
from tests.models import assert_same_run, columns_used, regressor, wave

RACING = {"n_neurons": "auto", "n_islands": 4, "n_epochs": 3}


def run_race(courses, shares):
    """Return the kinds that ran in each generation, and the race. A course gives errors by age."""
    model, loss = CoevoRBFRegressor(preprocessing="standard"), SquaredError()  # no linear model
    data = prepare_values(model, Arguments(*wave(100)), loss)
    plan = make_plan(model.get_params(), "solved", loss, data, 0.2)
    race, ran = Race(0, [Lineage(Kind(name, 20, growth=1.5)) for name in courses]), []

    def mix(numbers):
        found = np.array([shares[race.name(number)] for number in numbers])
        return found / found.sum()

    while len(ran) < 30 and (entries := race.entries(plan)):
        ran.append({entry.kind.name for entry in entries.values()})
        race.judge(plan, {k: courses[race.name(k)](len(ran)) for k in entries}, mix)
    return ran, race


def test_losers_are_dropped_early_and_the_hopeful_and_the_useful_stay():
    courses = {
        "leader": lambda age: 1 + 1 / min(age, 8),
        "loser": lambda age: 9 - age / 10,
        "hopeful": lambda age: 12 / min(age, 8) ** 2 + 1,
        "useful": lambda age: 3,
    }
    ran, race = run_race(courses, {"leader": 6, "loser": 0.1, "hopeful": 0.1, "useful": 4})
    counts = {name: sum(name in names for names in ran) for name in courses}
    assert counts["loser"] <= 3
    assert counts["useful"] <= 5  # it rests, and keeps its share
    assert counts["hopeful"] >= 8
    assert 8 < counts["leader"] == len(ran) < 30
    assert race.shares == pytest.approx({0: 0.6, 3: 0.4})
    assert list(race.living()) == [0, 3]
    # Only the leader grew, up to a neuron for every two rows.
    assert [own.kind.n_neurons for own in race.lineages] == [50, 20, 20, 20]


def figures(model, prefix):
    """Return each kind's errors or shares, by generation."""
    history = model.history_
    return {
        name.removeprefix(prefix): values[history["island"] == 0]
        for name, values in history.items()
        if name.startswith(prefix)
    }


def test_history_shows_that_tied_neurons_win_on_an_exact_target_and_the_others_stop():
    model = regressor(**RACING, n_generations="auto").fit(*wave(120, noise=0))
    errors, shares = figures(model, "error_"), figures(model, "share_")
    assert len(errors) == 4
    assert_allclose(sum(shares.values()), 1)
    assert shares["tied"][-1] > 0.95
    assert min(errors, key=lambda name: np.nanmin(errors[name])) == "tied"
    assert model.n_generations_ <= 8  # of 12
    assert len(np.unique(model.network_.widths, axis=0)) == 1
    assert model.score(*wave(seed=1, noise=0)) > 0.999


def test_a_fixed_number_of_generations_breeds_children_and_continues_exactly(kind):
    (X, y), settings = kind.data(80), RACING | {"n_islands": 3, "n_epochs": 2}
    at_once = kind.model(**settings, n_generations=14).fit(X, y)
    errors = figures(at_once, "error_")
    children = [name for name in errors if " " in name]
    assert children
    assert all(np.isnan(errors[name][0]) for name in children)
    assert np.isfinite(list(errors.values())).sum(axis=0).min() >= 2
    with parallel_config("threading"):
        model = kind.model(**settings, n_generations=9, warm_start=True, n_jobs=2).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).set_params(n_generations=14, n_jobs=None)
    assert_same_run(model.fit(X, y), at_once, X)


def test_every_kind_and_child_obeys_the_users_size_and_tilt(kind):
    settings = RACING | {"n_neurons": 5, "tilt": False, "n_generations": 8}
    model = kind.model(**settings).fit(*kind.data(80))
    assert len(figures(model, "error_")) > 4
    assert len(model.network_.centers) in (5, 20)
    assert not model.network_.tilts.any()
    for populations in model.populations_:
        assert populations["networks"].shape[1] == 5
        assert populations["networks"].min() >= 0
        assert not populations["tilts"].any()


@pytest.mark.parametrize("size", [1, 2, 7])
def test_the_users_network_population_is_shared_among_the_kinds(size):
    settings = RACING | {"n_islands": 1, "n_generations": 8, "network_population": size}
    model = regressor(**settings).fit(*wave(80))
    assert model.history_["n_evaluations"].tolist() == list(range(size, 9 * size, size))


@pytest.mark.parametrize(
    "settings", [{"breeding": "none"}, {"breeding": "sane"}, {"neuron_population": 30}], ids=str
)
def test_without_a_race_one_fixed_kind_runs_throughout(kind, settings):
    model = kind.model(**settings, n_neurons=5, n_generations=7).fit(*kind.data(60))
    (errors,) = figures(model, "error_").values()
    assert np.isfinite(errors).sum() == 7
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
    monkeypatch.setitem(tuning.FOUNDERS, "solved", (Kind("growing", 0.2, growth=1.5),))
    inner = regressor(n_neurons="auto", n_islands=1, network_population=4)
    model = SurrogateFitness(inner, surrogate=surrogate, schedule="linear", random_state=0)
    assert len(model.fit(*wave()).network_.centers) > 0.3 * tuning.auto_neurons(200, 1, "solved")
