"""Small data and small models, for tests in which the defaults are not the point."""

import numpy as np

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor

SMALL = {"n_neurons": 10, "n_islands": 2, "n_generations": 3, "n_epochs": 6, "random_state": 0}


def regressor(**params):
    return CoevoRBFRegressor(**SMALL | params)


def classifier(**params):
    return CoevoRBFClassifier(**SMALL | params)


def wave(n_rows=200, seed=0, noise=0.1):
    """A smooth, non-linear target of the first two of three features."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, 3))
    return X, np.sin(1.5 * X[:, 0]) + 0.5 * X[:, 1] ** 2 + noise * rng.normal(size=n_rows)


def bands(n_rows=200, seed=0, n_classes=2, noise=0.1):
    """Equally large classes, by the height of `wave`."""
    X, y = wave(n_rows, seed, noise)
    edges = np.quantile(wave(10_000)[1], np.arange(1, n_classes) / n_classes)
    return X, np.digitize(y, edges)


def raw_output(model, X):
    """The finest answer that the model gives."""
    return getattr(model, "decision_function", model.predict)(X)


KINDS = {"regressor": (regressor, wave), "classifier": (classifier, bands)}


def assert_same_run(found, expected, X):
    np.testing.assert_array_equal(raw_output(found, X), raw_output(expected, X))
    for name in ("history_", "populations_", "feature_importances_", "n_evaluations_"):
        np.testing.assert_equal(getattr(found, name), getattr(expected, name), err_msg=name)


def coverage(model, X, y, share=0.9):
    """The share of the targets that lie in their intervals, for each output."""
    ends = model.predict_interval(X, share)
    return np.mean((ends[..., 0] <= y) & (y <= ends[..., 1]), axis=0)


def widths(model, X):
    return np.diff(model.predict_interval(X))[..., 0]


def columns_used(model, widths):
    """Return the number of the user's columns that each neuron responds to."""
    source = model._preprocessor.source[: widths.shape[1]]
    return [len(set(source[is_used])) for is_used in np.isfinite(widths)]
