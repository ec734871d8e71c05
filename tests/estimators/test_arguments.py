"""Targets, weights, validation rows, names, seeds and parameters."""

import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import r2_score, recall_score

from tests.models import bands, classifier, raw_output, regressor, wave


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-7, 300], [1.0, 2.0, 5.0], ["ant", "bee", "cat"], [2**60, 2**60 + 1]],
    ids=str,
)
@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical])
def test_any_labels_give_the_model_of_their_numbers(labels, container):
    X, numbers = bands(80, n_classes=len(labels))
    plain = classifier(n_generations=1).fit(X, numbers)
    model = classifier(n_generations=1).fit(X, container([labels[i] for i in numbers]))
    assert model.classes_.tolist() == labels
    assert model.predict(X).tolist() == [labels[i] for i in plain.predict(X)]
    assert model.predict(X).dtype == model.classes_.dtype


@pytest.mark.parametrize("readout", ["auto", "solved", "drawn"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_classifiers_three_answers_agree(n_classes, readout):
    X, y = bands(n_classes=n_classes)
    model = classifier(readout=readout).fit(X, y)
    probabilities, logits = model.predict_proba(X), model.decision_function(X)
    assert_array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert_allclose(probabilities.sum(axis=1), 1)
    if n_classes == 2:
        assert_allclose(probabilities[:, 1], expit(logits))
    else:
        assert_allclose(np.diff(np.log(probabilities)), np.diff(logits), atol=1e-9)


# A softmax readout is nearly calibrated as it is. Least squares would be off by about 0.3.
@pytest.mark.parametrize(("readout", "tolerance"), [("softmax", 0.06), ("solved", 0.12)])
def test_probabilities_are_calibrated(readout, tolerance):
    model = classifier(readout=readout, n_epochs=30).fit(*bands(2000, noise=0.6))
    X, y = bands(10_000, seed=1, noise=0.6)
    chances = model.predict_proba(X)[:, 1]
    for part in np.array_split(np.argsort(chances), 5):
        assert chances[part].mean() == pytest.approx(y[part].mean(), abs=tolerance)


def test_outputs_on_very_different_scales_are_all_learned():
    X, y = wave(300)
    Y = np.column_stack([1e9 + 1e6 * y, 1e-6 * X[:, 2], np.full(300, 7.0)])
    model = regressor(n_neurons=20).fit(X, pd.DataFrame(Y))
    mean, std = model.predict(X, return_std=True)
    assert mean.shape == std.shape == Y.shape
    assert r2_score(Y[:, :2], mean[:, :2], multioutput="raw_values").min() > 0.9
    assert_array_equal(mean[:, 2], 7)
    assert regressor().fit(X, y[:, None]).predict(X).shape == (300, 1)


def test_weights_equal_repeated_and_missing_rows(kind):
    X, y = kind.data(120)
    counts = np.random.default_rng(0).integers(0, 4, 120)
    X[counts == 0] *= 1e9
    weighted = kind.model().fit(X, y, sample_weight=counts)
    repeated = kind.model().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_array_equal(raw_output(weighted, X), raw_output(repeated, X))


def test_weights_decide_between_conflicting_rows():
    X, y = wave()
    twice, weights = np.vstack([X, X]), np.repeat([3, 1], 200)
    shifted = regressor().fit(twice, np.append(y, y + 1), weights).predict(X)
    assert np.mean(shifted - y) == pytest.approx(0.25, abs=0.02)
    model = classifier(n_epochs=30).fit(twice, np.repeat([1, 0], 200), weights)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("class_weight", ["balanced", {"no": 1, "yes": 9}, {"yes": 9}], ids=str)
def test_class_weight_equals_sample_weights(class_weight):
    X, y = wave(noise=0.7)
    y = np.where(y > np.quantile(y, 0.9), "yes", "no")
    model = classifier(class_weight=class_weight).fit(X, y)
    same = classifier().fit(X, y, sample_weight=np.where(y == "yes", 9, 1))
    assert_allclose(model.decision_function(X), same.decision_function(X), atol=1e-7)
    recalls = [
        recall_score(y, m.predict(X), pos_label="yes") for m in (classifier().fit(X, y), model)
    ]
    assert recalls[1] > recalls[0] + 0.2


@pytest.mark.parametrize(
    "class_weight",
    ["even", [1, 2], np.ones(2), {0: -1}, {0: np.nan}, {0: "heavy"}, {0: [1, 2]}, {5: 1}],
    ids=str,
)
def test_bad_class_weight(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        classifier(class_weight=class_weight).fit(*bands())


def test_validation_rows_train_nothing(kind):
    """With one network and one generation there is nothing to select, so they cannot matter.

    Only their targets' spread does: it sets the strength of the first penalty.
    """
    (X, y), (X_val, y_val) = kind.data(), kind.data(50, seed=1)
    once = {"n_generations": 1, "neuron_population": 20, "refit": False, "n_islands": 1}
    model = kind.model(**once).fit(X, y, X_val=X_val, y_val=y_val)
    other = kind.model(**once).fit(X, y, X_val=50 * X_val[::-1] + 9, y_val=y_val)
    assert_array_equal(model.centers_, other.centers_)
    # A classifier's sharpness is calibrated on them, which leaves the order of its outputs.
    assert_array_equal(raw_output(model, X).argsort(), raw_output(other, X).argsort())
    assert model.history_["best_fitness"] != other.history_["best_fitness"]


def test_what_only_validation_rows_show_stays_unlearned_after_the_refit():
    X, y = wave(400)
    corner = X[:, 2] > 1
    model = regressor(n_generations=8).fit(
        X[~corner], y[~corner], X_val=X[corner], y_val=y[corner] + 5
    )
    assert abs(np.mean(model.predict(X[corner]) - y[corner])) < 0.5


def test_fitness_is_measured_on_the_validation_rows():
    (X, y), (X_val, y_val) = wave(), wave(50, seed=1)
    model = regressor(refit=False).fit(X, y, X_val=X_val, y_val=y_val)
    error = np.mean((model.predict(X_val) - y_val) ** 2) / y.var()
    assert model.history_["best_fitness"].max() == pytest.approx(1 / error, rel=1e-3)


def test_bad_validation_rows(kind):
    X, y = kind.data(40)
    for X_val, y_val, message in [
        (X, None, "X_val and y_val"),
        (None, y, "X_val and y_val"),
        (X, y[:5], "X_val has 40 rows, but y_val has 5"),
        (X[:, :2], y, "X_val.* 2 features"),
        (X[:0], y[:0], "X_val.* 0 sample"),
        (X + np.inf, y, "X_val.* infinit"),
        (X, y + np.nan, "y_val"),
        (X, np.column_stack([y, y]), "y_val"),
        (X, np.full(40, "new"), "y_val"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind.model().fit(X, y, X_val=X_val, y_val=y_val)


def test_feature_names_follow_the_last_fit(kind):
    X, y = kind.data(40)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = kind.model().fit(frame, y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="same order"):
        model.fit(frame, y, X_val=frame[["b", "a", "c"]], y_val=y)
    model.fit(X[:, :2], y)
    assert model.n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("seeding", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_fixes_the_result(kind, seeding):
    X, y = kind.data(60)
    first, again, other = (
        raw_output(kind.model(random_state=seeding(seed)).fit(X, y), X) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("seed", [None, 0])
def test_global_random_states_are_untouched(kind, seed):
    def states():
        return random.getstate(), str(np.random.get_state()[1:]), np.random.get_state()[2]  # noqa: NPY002

    X, y = kind.data(60)
    before = states()
    first, second = (kind.model(random_state=seed).fit(X, y) for _ in range(2))
    assert states() == before
    assert np.array_equal(raw_output(first, X), raw_output(second, X)) == (seed is not None)


BAD_VALUES = {
    "credit_strategy": ["best", None],
    "credit_beta": [-1, np.inf, "1"],
    "learning_mode": ["darwinian", None],
    "n_neurons": [0, 2.5, True, None],
    "neuron_population": [0, 9, "many"],
    "network_population": [0],
    "n_generations": [0, -1, 1e3, np.array([1, 2])],
    "n_epochs": [0],
    "n_islands": [0, None],
    "readout": ["linear"],
    "breeding": ["wild"],
    "refit": ["yes"],
    "preprocessing": ["none", None, np.array(["robust", "standard"])],
    "tilt": [0.5],
    "max_features": [0, 0.5, "auto"],
    "max_terms": [0, 2.5, "auto"],
    "mutation_rate": [-0.1, 1.1, np.nan],
    "validation_fraction": [-0.1, 1, "auto"],
    "categorical_features": ["auto", [3]],
    "max_time": [0, -1, np.nan, "1h"],
    "warm_start": ["yes"],
    "n_jobs": [0, 1.5, "all"],
    "random_state": [-1, 0.5, "seed"],
    "verbose": [-1, "loud"],
}


@pytest.mark.parametrize("name", BAD_VALUES)
def test_an_error_names_the_parameter_and_what_it_may_be(kind, name):
    for value in BAD_VALUES[name]:
        with pytest.raises(ValueError, match=f"^{name} .*must"):
            kind.model(**{name: value}).fit(*kind.data(30))


def test_every_parameter_is_checked(kind):
    for name in kind.model().get_params():
        with pytest.raises(ValueError, match=name):
            kind.model(**{name: object()}).fit(*kind.data(30))


@pytest.mark.parametrize(
    "y",
    [["a", None] * 15, [0.0, np.nan] * 15, np.array(["a", 1] * 15, dtype=object), [0, 1] * 14],
    ids=["None", "NaN", "mixed", "short"],
)
def test_unusable_targets_are_named(kind, y):
    with pytest.raises(ValueError, match=r"\by\b"):
        kind.model().fit(wave(30)[0], y)
