"""Contributions by neuron, and importances."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.exceptions import NotFittedError

from sklearn_coevo import CoevoRBFRegressor
from tests.models import bands, classifier, raw_output, regressor, wave

X, y = wave()
PROBLEMS = {
    "one output": (regressor, 100 * y + 7),
    "one column": (regressor, y[:, None]),
    "two outputs": (regressor, np.column_stack([y, X[:, 2]])),
    "two classes": (classifier, bands()[1]),
    "three classes": (classifier, bands(n_classes=3)[1]),
}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_contributions_add_up_and_the_strongest_come_first(problem):
    make, target = PROBLEMS[problem]
    model = make().fit(X, target)
    expected = raw_output(model, X)
    top, everything = model.explain(X, n_top=3), model.explain(X, n_top=1000)
    for parts in (top, everything):
        total = parts.bias + parts.contributions.sum(axis=1) + parts.rest
        assert total.shape == expected.shape
        assert_allclose(total, expected, rtol=0, atol=1e-11 * np.abs(expected).max())
    linear = model._preprocessor.transform(X) @ model.network_.slopes
    assert_allclose(everything.rest.reshape(200, -1), linear, atol=1e-12)
    sizes = np.linalg.norm(everything.contributions.reshape(*everything.neurons.shape, -1), axis=2)
    assert (np.diff(sizes) <= 1e-12).all()
    assert_array_equal(top.neurons, everything.neurons[:, :3])
    is_shown = ~np.isnan(top.centers)
    assert is_shown.any(axis=2).all()
    expected = model.centers_[top.neurons].clip(X.min(axis=0), X.max(axis=0))
    assert_allclose(top.centers[is_shown], expected[is_shown], atol=1e-3)


def test_a_neuron_contributes_its_whole_weight_at_its_centre_in_the_users_units():
    model = regressor().fit(X * [1e3, 1, 1e-3] + [5e4, -3, 0], y)
    spans = np.abs((model.centers_ - [5e4, -3, 0]) / [1e3, 1, 1e-3]).max(axis=1)
    inside = np.flatnonzero(spans < 2)
    assert len(inside)
    parts = model.explain(model.centers_[inside], n_top=20)
    own = parts.contributions[parts.neurons == inside[:, None]]
    assert_allclose(own, model.network_.weights[inside, 0])


def test_explain_checks_its_arguments():
    with pytest.raises(NotFittedError):
        regressor().explain(X)
    with pytest.raises(ValueError, match="n_top"):
        regressor().fit(X, y).explain(X, n_top=0)


def test_importances_find_the_five_features_of_friedman_1_among_fifty():
    X, y = make_friedman1(1000, n_features=50, noise=1, random_state=0)
    order = np.random.default_rng(0).permutation(50)
    importances = CoevoRBFRegressor(random_state=0).fit(X[:, order], y).feature_importances_
    assert sorted(order[np.argsort(-importances)[:5]]) == [0, 1, 2, 3, 4]
    assert importances.sum() == pytest.approx(1)
    assert importances[order < 5].sum() > 0.9


def test_importances_and_centres_follow_the_users_columns():
    rng = np.random.default_rng(0)
    colour, shape = rng.choice(["red", "green", "blue"], 200), rng.choice(list("abcd"), 200)
    frame = pd.DataFrame({"flat": 1.0, "colour": colour, "x": X[:, 0], "shape": shape})
    model = regressor(n_generations=6).fit(frame, 2.0 * (colour == "red") + X[:, 0])
    flat, by_colour, by_x, by_shape = model.feature_importances_
    assert flat == 0
    assert min(by_colour, by_x) > 0.1 > by_shape
    assert set(model.centers_[:, 0]) == {1}
    assert set(model.centers_[:, 1]) <= {"red", "green", "blue"}
