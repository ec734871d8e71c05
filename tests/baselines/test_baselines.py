import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from sklearn_coevo.baselines import RBFEnsembleRegressor, SANEClassifier
from sklearn_coevo.baselines._connections import LABELS, WEIGHTS, Connections
from sklearn_coevo.datasets import make_mackey_glass

IRIS = load_iris(return_X_y=True)
SERIES = make_mackey_glass(300)
SMALL = [
    pytest.param(lambda **more: SANEClassifier(n_generations=5, **more), id="sane"),
    pytest.param(lambda **more: RBFEnsembleRegressor(n_networks=2, **more), id="ensemble"),
]


def test_connections_decode_by_hand():
    # Three inputs and two outputs. The first unit names input 0 twice.
    first = [0, 0.5, 4, -2.0, 0, 0.25]
    second = [2, 1.0, 3, 3.0, 1, -1.0]
    incoming, outgoing = Connections(3, 2, 3, 0.1).decode(np.array([first, second]).T)
    assert_array_equal(incoming, [[0.75, 0, 0], [0, -1, 1]])
    assert_array_equal(outgoing, [[0, -2], [3, 0]])


def test_half_of_random_connections_lead_to_outputs():
    labels = Connections(20, 2, 10, 0.1).create(1000, np.random.default_rng(0))[LABELS]
    assert_array_equal(np.unique(labels), np.arange(22))
    assert np.mean(labels >= 20) == pytest.approx(0.5, abs=0.02)


def test_crossover_has_one_cut_and_draws_on_both_parents():
    zeros, ones = np.zeros((8, 200)), np.ones((8, 200))
    children = Connections(3, 1, 4, 0.1).cross(zeros, ones, np.random.default_rng(0))
    assert (np.diff(children, axis=0) >= 0).all()
    assert set(children.sum(axis=0)) == set(range(1, 8))


def test_mutation_hits_labels_and_weights_at_its_rate():
    rng, connections = np.random.default_rng(0), Connections(500, 500, 10, 0.2)
    genes = connections.create(1000, rng)
    mutants = connections.mutate(genes, rng)
    for part in (LABELS, WEIGHTS):
        assert np.mean(mutants[part] != genes[part]) == pytest.approx(0.2, abs=0.02)
    assert np.isin(mutants[LABELS], np.arange(1000)).all()
    noise = (mutants - genes)[WEIGHTS]
    assert noise[noise != 0].std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_sane_keeps_the_best_network_ever_seen(n_classes):
    X, y = IRIS[0], np.minimum(2 - IRIS[1], n_classes - 1)
    # With so few neurons, mutation also reaches those of the best network.
    model = SANEClassifier(n_generations=40, neuron_population=30, random_state=0).fit(X, y)
    history = model.history_
    assert history["best_fitness"][-1] < history["best_fitness"].max()
    assert_array_equal(history["best_fitness_ever"], np.maximum.accumulate(history["best_fitness"]))
    error = np.mean((model.predict_proba(X) - np.eye(n_classes)[y]) ** 2)
    assert 1 / error == pytest.approx(history["best_fitness"].max(), rel=1e-4)


def test_sane_predicts_with_the_weights_that_it_shows():
    X, y = IRIS
    model = SANEClassifier(n_generations=3, random_state=0).fit(X, y)
    hidden = 1 / (1 + np.exp(-scale(X) @ model.hidden_weights_.T - model.hidden_bias_))
    assert_allclose(model.decision_function(X), hidden @ model.output_weights_, atol=1e-9)


def test_sane_evolves_a_boundary_that_is_not_linear():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 1))
    y = np.abs(X[:, 0]) < 0.5
    model = SANEClassifier(n_generations=300, random_state=0).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.9  # a threshold reaches 0.75


def test_ensemble_starts_from_cluster_means_and_linear_regression():
    rng = np.random.default_rng(0)
    X = np.repeat([[0.0, 0.0], [10.0, 5.0]], 50, axis=0) + rng.normal(size=(100, 2))
    y = X[:, 0] + rng.normal(size=100)
    model = RBFEnsembleRegressor(n_networks=3, n_neurons=2, n_epochs=0, random_state=0).fit(X, y)
    features, network = scale(X), model.network_
    means = features.reshape(2, 50, 2).mean(axis=1)
    assert_allclose(np.sort(network.centers, axis=0), means, atol=1e-5)
    assert (network.widths <= np.ptp(features, axis=0)).all()
    offsets = (features[:, None] - network.centers) / network.widths
    activations = np.exp(-0.5 * (offsets**2).sum(axis=2))
    expected = LinearRegression().fit(activations, y).predict(activations)
    assert_allclose(model.predict(X), expected, atol=1e-3)


def test_ensemble_keeps_the_network_of_least_training_error():
    X, y = SERIES
    y = np.column_stack([y, 100 * X[:, 0] ** 2])
    model = RBFEnsembleRegressor(n_networks=5, n_epochs=10, random_state=0).fit(X, y)
    assert len(set(model.training_errors_)) == 5
    error = np.mean(((model.predict(X) - y) / y.std(axis=0)) ** 2)
    assert error == pytest.approx(model.training_errors_.min(), rel=1e-2)


def test_ensemble_learns():
    X, y = SERIES
    before, after = (
        1 - RBFEnsembleRegressor(n_epochs=n, random_state=0).fit(X[:200], y[:200]).score(X, y)
        for n in (0, 100)
    )
    assert after < min(before / 3, 0.002)


@pytest.mark.parametrize("make", SMALL)
@pytest.mark.parametrize(
    "X", [np.ones((6, 2)), np.tile([[0.0], [1.0]], (3, 1))], ids=["constant", "two points"]
)
def test_degenerate_features_give_a_model(make, X):
    y = np.tile([0, 1], 3)
    predictions = make(random_state=0).fit(X, y).predict(X)
    if np.ptp(X):
        assert_allclose(predictions, y, atol=0.01)
    else:
        assert 0 <= predictions.min() == predictions.max() <= 1


@pytest.mark.parametrize("make", SMALL)
def test_the_seed_fixes_the_result_and_the_global_state_is_untouched(make):
    def outputs(seed):
        model = make(random_state=seed).fit(*IRIS)
        return getattr(model, "decision_function", model.predict)(IRIS[0])

    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert_array_equal(outputs(0), outputs(0))
    assert not np.array_equal(outputs(0), outputs(None))
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize("make", SMALL)
def test_pickles_name_only_the_public_class_and_numpy(make):
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    model = make(random_state=0).fit(*IRIS)
    expected = model.predict(IRIS[0])
    assert_array_equal(Recorder(io.BytesIO(pickle.dumps(model))).load().predict(IRIS[0]), expected)
    assert {name for name in modules if not name.startswith("numpy")} == {"sklearn_coevo.baselines"}


@pytest.mark.parametrize("make", SMALL)
def test_a_failed_fit_leaves_no_model(make):
    model = make()
    with pytest.raises(ValueError, match="inf"):
        model.fit([[0.0], [np.inf]], [0, 1])
    with pytest.raises(NotFittedError):
        model.predict([[0.0]])


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SANEClassifier, "n_neurons", 0),
        (SANEClassifier, "n_connections", 1),
        (SANEClassifier, "neuron_population", 17),
        (SANEClassifier, "network_population", 2.5),
        (SANEClassifier, "n_generations", "auto"),
        (SANEClassifier, "mutation_rate", 10),
        (SANEClassifier, "class_weight", "even"),
        (SANEClassifier, "random_state", "seed"),
        (RBFEnsembleRegressor, "n_networks", 0),
        (RBFEnsembleRegressor, "n_neurons", None),
        (RBFEnsembleRegressor, "n_epochs", -1),
    ],
)
def test_a_bad_parameter_is_named(kind, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        kind(**{name: value}).fit(*IRIS)


def test_the_ensemble_has_a_neuron_for_each_cell_of_a_table_that_repeats():
    X = np.tile(np.arange(6.0), 50)[:, None]
    y = np.array([0, 5, 1, 4, 0, 3])[X[:, 0].astype(int)]
    model = RBFEnsembleRegressor(random_state=0).fit(X, y)
    assert len(model.network_.centers) == 6
    assert model.score(X, y) > 0.99
