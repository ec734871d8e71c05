"""What the strategies, modes and records of a run mean, seen from outside."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_coevo import paper_params
from tests import naive
from tests.models import regressor, wave

STRATEGIES = ("top_networks", "orthogonal", "weights", "marginal")
MODES = ("none", "baldwinian", "lamarckian")
SHAPE = ("centers", "widths", "tilts")


def assert_all_differ(outputs):
    for (name, first), (other, second) in combinations(outputs.items(), 2):
        assert not np.allclose(first, second, atol=1e-4), f"{name} equals {other}"


def test_all_twelve_cells_are_usable_and_differ(kind):
    (X, y), (X_new, y_new) = kind.data(300), kind.data(300, seed=1)
    outputs = {}
    for strategy, mode in product(STRATEGIES, MODES):
        model = kind.model(credit_strategy=strategy, learning_mode=mode, n_neurons=24).fit(X, y)
        assert model.score(X_new, y_new) > 0.8, (strategy, mode)
        # Not the models: two cells may well find their best network before they part.
        outputs[strategy, mode] = model.history_["mean_fitness"]
    assert_all_differ(outputs)


def test_all_twelve_cells_differ_on_the_papers_settings():
    X, y = wave(80)
    outputs = {}
    for strategy, mode in product(STRATEGIES, MODES):
        short = {"n_generations": 30 if mode == "none" else 4, "n_epochs": 6}
        model = regressor(**paper_params("heart", mode) | short, credit_strategy=strategy)
        outputs[strategy, mode] = model.fit(X, y).history_["mean_fitness"][-4:]
    assert_all_differ(outputs)


def test_credit_beta_matters_to_weights_alone():
    def history(strategy, beta):
        model = regressor(credit_strategy=strategy, credit_beta=beta).fit(*wave())
        return model.history_["max_neuron_fitness"].tolist()

    assert history("weights", 1) != history("weights", 2)
    assert history("orthogonal", 1) == history("orthogonal", 2)


@pytest.mark.parametrize("readout", ["drawn", "auto"])
def test_what_each_learning_mode_does_to_the_genomes(kind, readout):
    X, y = kind.data()
    fixed = {"readout": readout, "breeding": "none", "n_islands": 1, "network_population": 2}
    none, baldwinian, lamarckian = (
        kind.model(learning_mode=mode, **fixed).fit(X, y) for mode in MODES
    )
    first = kind.model(learning_mode="none", n_generations=1, **fixed).fit(X, y).populations_[0]
    used = np.isin(np.arange(len(first["centers"])), first["networks"])

    def model_is_made_of_genomes(model):
        offsets = model.network_.centers[:, None] - first["centers"]
        return (np.abs(offsets).max(axis=2).min(axis=1) < 1e-6).all()

    for name in SHAPE:
        assert_array_equal(none.populations_[0][name], first[name])
        assert_array_equal(baldwinian.populations_[0][name], first[name])
    assert model_is_made_of_genomes(none)
    assert not model_is_made_of_genomes(baldwinian)
    assert baldwinian.history_["best_fitness"][0] != none.history_["best_fitness"][0]
    learned = lamarckian.populations_[0]
    for name in ("centers", "widths"):
        assert_array_equal((learned[name] != first[name]).any(axis=1), used)
    assert_array_equal(learned["weights"], first["weights"])


@pytest.mark.parametrize("breeding", ["sane", "guided"])
def test_without_learning_breeding_alone_improves_the_networks(breeding):
    settings = {"learning_mode": "none", "n_islands": 1}
    models = (
        regressor(**settings, breeding=breeding, n_generations=25, random_state=seed)
        for seed in range(4)  # a lucky first generation leaves little to gain
    )
    best = np.mean([model.fit(*wave()).history_["best_fitness_ever"] for model in models], axis=0)
    assert best[-1] > 1.2 * best[0]


@pytest.mark.parametrize(
    ("readout", "breeding", "refit"),
    list(product(["drawn", "solved"], ["sane", "guided"], [False, True])),
)
def test_the_switches_are_independent(kind, readout, breeding, refit):
    X, y = kind.data(120)
    model = kind.model(readout=readout, breeding=breeding, refit=refit, n_epochs=15).fit(X, y)
    assert model.score(X, y) > 0.7
    assert len(model.network_.centers) == (20 if refit else 10)


def test_history_and_populations_agree():
    model = regressor(network_population=4, neuron_population=50, n_generations=5).fit(*wave())
    history = model.history_
    assert {len(values) for values in history.values()} == {10}
    assert_array_equal(history["island"], np.repeat([0, 1], 5))
    assert_array_equal(history["generation"], np.tile([1, 2, 3, 4, 5], 2))
    assert (model.n_generations_, model.n_evaluations_) == (5, 2 * 5 * 4)
    for island, populations in enumerate(model.populations_):
        own = {name: values[history["island"] == island] for name, values in history.items()}
        assert_allclose(own["best_fitness_ever"], np.maximum.accumulate(own["best_fitness"]))
        assert_array_equal(own["n_evaluations"], [4, 8, 12, 16, 20])
        assert populations["networks"].shape == (4, 10)
        assert populations["centers"].shape == (50, 3)
        used = np.unique(populations["networks"])
        assert own["neurons_in_use"][-1] == len(used)
        assert own["mean_fitness"][-1] == populations["network_fitness"].mean()
        assert own["max_neuron_fitness"][-1] == populations["neuron_fitness"][used].max()


def test_the_papers_model_is_the_fittest_network_ever_as_trained():
    X, y = wave()
    model = regressor(**paper_params("mackey_glass") | {"n_generations": 5, "n_epochs": 5})
    error = np.mean((model.fit(X, y).predict(X) - y) ** 2) / y.var()
    assert 1 / error == pytest.approx(model.history_["best_fitness"].max(), rel=1e-4)


def test_the_documented_formula_gives_the_predictions():
    X, y = wave()
    model = regressor(preprocessing="standard").fit(X, y)
    network = model.network_
    plain = {name: getattr(network, name) for name in ("centers", "tilts", "weights", "bias")}
    plain["log_widths"] = np.log(network.widths)
    expected = naive.outputs(plain, (X - X.mean(axis=0)) / X.std(axis=0))
    assert_allclose(model.predict(X), expected[:, 0], rtol=0, atol=1e-11)
    assert_allclose(model.centers_, network.centers * X.std(axis=0) + X.mean(axis=0), atol=1e-8)
