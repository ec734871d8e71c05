"""Error ceilings a little above what the models reach, so that a change that hurts is noticed.

Each error is a mean over seeds against the noiseless truth. Lower a ceiling when the models gain.
"""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error as rmse

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, paper_params
from sklearn_coevo.datasets import make_mackey_glass


def regression_error(model, X, truth, n_rows, noise, rng):
    model.fit(X[:n_rows], truth[:n_rows] + noise * rng.normal(size=n_rows))
    return rmse(truth[n_rows:], model.predict(X[n_rows:])) / truth.std()


def divergence(model, X, chances, n_rows, rng):
    """The log loss above that of the true probabilities."""
    classes = (rng.random((n_rows, 1)) > chances[:n_rows].cumsum(axis=1)).sum(axis=1)
    found = model.fit(X[:n_rows], classes).predict_proba(X[n_rows:])
    return (chances[n_rows:] * np.log(chances[n_rows:] / found)).sum(axis=1).mean()


def friedman(rng, **params):
    X, truth = make_friedman1(2600, random_state=rng.integers(99))
    return regression_error(CoevoRBFRegressor(**params), X, truth, 600, 1, rng)


def slanted_ridges(rng, **params):
    X, directions = rng.normal(size=(3000, 8)), rng.normal(size=(8, 2)) / 8**0.5
    truth = np.sin(2.5 * X @ directions).sum(axis=1)
    return regression_error(CoevoRBFRegressor(**params), X, truth, 1000, 0.1, rng)


def noiseless_series(rng, **params):
    return regression_error(CoevoRBFRegressor(**params), *make_mackey_glass(), 500, 0, rng)


def slanted_stripes(rng, **params):
    X = rng.normal(size=(4000, 6))
    chances = expit(np.outer(6 * np.sin(X @ [1, -1, 1, -1, 0, 0]), [-1, 1]))
    return divergence(CoevoRBFClassifier(**params), X, chances, 2000, rng)


def five_classes(rng, **params):
    X = rng.normal(size=(3500, 5))
    chances = softmax(6 * np.sin(0.8 * X @ rng.normal(size=(5, 5))), axis=1)
    return divergence(CoevoRBFClassifier(**params), X, chances, 1500, rng)


def disc(rng, **params):
    X = rng.normal(size=(2300, 3))
    chances = expit(np.outer(3 * (np.square(X[:, :2]).sum(axis=1) - 1.4).clip(max=4), [-1, 1]))
    return divergence(CoevoRBFClassifier(**params), X, chances, 300, rng)


def paper(problem, mode, **shorter):
    return paper_params(problem, mode) | shorter | {"credit_strategy": "weights"}


CASES = {
    "Friedman 1": (friedman, {}, 0.08),
    "slanted ridges": (slanted_ridges, {}, 0.072),
    "noiseless series": (noiseless_series, {}, 0.0026),
    "slanted stripes": (slanted_stripes, {}, 0.032),
    "five classes": (five_classes, {}, 0.2),
    "paper, Baldwinian": (
        noiseless_series,
        paper("mackey_glass", "baldwinian", n_generations=4),
        0.033,
    ),
    "paper, Lamarckian": (
        noiseless_series,
        paper("mackey_glass", "lamarckian", n_generations=4),
        0.033,
    ),
    "paper, no learning": (
        noiseless_series,
        paper("mackey_glass", "none", n_generations=200),
        0.265,
    ),
    "paper, classes": (disc, paper("heart", "lamarckian", n_generations=10), 0.04),
}


def mean_error(case, params):
    return np.mean(
        [case(np.random.default_rng(seed), **params, random_state=seed) for seed in (0, 1)]
    )


@pytest.mark.parametrize("name", CASES)
def test_the_error_stays_under_its_ceiling(name):
    case, params, ceiling = CASES[name]
    assert mean_error(case, params) < ceiling


def test_the_defaults_keep_fewer_neurons_than_their_islands_hold():
    X, y = make_friedman1(1500, noise=3, random_state=0)
    for model, target in ((CoevoRBFRegressor, y), (CoevoRBFClassifier, y > 14)):
        fitted = model(random_state=0).fit(X, target)
        held = sum(len(island["centers"]) for island in fitted.populations_)
        assert 0 < len(fitted.centers_) < 0.75 * held


def test_a_large_table_is_not_left_after_a_few_cheap_generations():
    X, y = make_friedman1(250_000, 10, noise=1, random_state=0)
    X_new, truth = make_friedman1(5000, 10, random_state=1)
    model = CoevoRBFRegressor(random_state=0).fit(X, y)
    assert model.n_generations_ >= 8
    assert np.sqrt(np.mean(np.square(model.predict(X_new) - truth))) < 0.045
