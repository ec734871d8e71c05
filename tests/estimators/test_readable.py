"""The readable model: few terms, each on few columns."""

import re

import numpy as np
import pandas as pd
import pytest

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, export_text, readable_params
from tests.models import columns_used, raw_output, wave

SHORT = {"n_islands": 2, "n_generations": 5, "random_state": 0}


def terms(model):
    """Return the numbers of neurons and of straight lines."""
    return len(model.network_.centers), int(model.network_.slopes.any(axis=1).sum())


def line_and_bump(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (n_rows, 6)), columns=[f"x{j}" for j in range(6)])
    return X, X.x0 + 4 * np.exp(-(X.x2**2) - X.x4**2) + 0.1 * rng.normal(size=n_rows)


@pytest.mark.parametrize(("n_terms", "max_features"), [(1, 1), (3, 1), (5, 2)])
def test_the_limits_hold_where_more_would_help(kind, n_terms, max_features):
    X, y = kind.data(200)
    X = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
        side=np.array(list("lmr"))[np.arange(200) % 3]
    )
    model = kind.model(**readable_params(n_terms, max_features), n_neurons="auto").fit(X, y)
    assert 1 <= sum(terms(model)) <= n_terms
    assert max(columns_used(model, model.network_.widths), default=1) <= max_features
    assert not model.network_.tilts.any()
    assert model.errors_by_terms_.shape == (n_terms + 1,)
    assert model.errors_by_terms_[-1] < 0.9 * model.errors_by_terms_[0]
    assert len(re.findall(r"\n {0,8}[+-]\d", export_text(model))) == sum(terms(model))


def test_a_line_and_a_bump_are_found_and_nothing_else():
    model = CoevoRBFRegressor(**readable_params(8, 2), random_state=0).fit(*line_and_bump(600, 0))
    assert terms(model) == (1, 1)
    assert model.score(*line_and_bump(500, 1)) > 0.99
    assert set(re.findall(r"x\d", export_text(model))) == {"x0", "x2", "x4"}
    # In units of the target's variance: all of it with no term, and the noise with two.
    noise = 0.1**2 / line_and_bump(600, 0)[1].var()
    assert model.errors_by_terms_[[0, 2]] == pytest.approx([1, noise], rel=0.3)


def test_the_classifier_finds_the_columns_that_matter():
    (X, y), (X_new, y_new) = line_and_bump(600, 0), line_and_bump(500, 1)
    model = CoevoRBFClassifier(**readable_params(8, 2) | SHORT).fit(X, y > 1)
    assert model.score(X_new, y_new > 1) > 0.95
    assert model.feature_importances_[[0, 2, 4]].sum() > 0.99


def test_noise_gets_no_term():
    X, y = wave(300)[0], np.random.default_rng(1).normal(size=300)
    X = pd.DataFrame(X, columns=["a", "b", "c"]).assign(side=np.where(X[:, 2] > 0, "r", "l"))
    model = CoevoRBFRegressor(**readable_params(6, 2) | SHORT).fit(X, y)
    assert model.centers_.shape == (0, 4)
    assert terms(model) == (0, 0)
    assert raw_output(model, X) == pytest.approx(y.mean(), abs=1e-5)
    assert export_text(model).startswith("Prediction")


def test_errors_by_terms_follow_the_last_fit():
    model = CoevoRBFRegressor(**readable_params(2, 1) | SHORT).fit(*wave(40))
    assert hasattr(model, "errors_by_terms_")
    model.set_params(max_terms=None, n_generations=1).fit(*wave(40))
    assert not hasattr(model, "errors_by_terms_")


@pytest.mark.parametrize("name", ["n_terms", "max_features"])
def test_bad_limits_are_named(name):
    with pytest.raises(ValueError, match=f"^{name} must"):
        readable_params(**{name: 0})
