"""What a saved model holds."""

import importlib
import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from sklearn_coevo._estimators import persistence
from sklearn_coevo.credit import WeightCredit
from tests.models import assert_same_run, regressor, wave


class PlainUnpickler(pickle.Unpickler):
    """Opens only NumPy's arrays, built-in types and the package's public classes."""

    def find_class(self, module, name):
        if module.split(".")[0] != "numpy":
            assert module in ("sklearn_coevo", "sklearn_coevo.credit"), f"{module}.{name}"
            assert name in importlib.import_module(module).__all__
        return super().find_class(module, name)


def messy(X):
    return pd.DataFrame(
        {
            "a": np.where(X[:, 0] > 1.5, np.nan, X[:, 0]),
            "b": np.exp(3 * X[:, 1]),
            "bins": pd.cut(X[:, 2], 3),
            "side": pd.array(np.where(X[:, 2] > 0, "left", None), dtype="string"),
        }
    )


@pytest.mark.parametrize("credit", ["marginal", WeightCredit(2)], ids=str)
def test_a_pickle_holds_only_plain_types_and_public_classes(kind, credit):
    X, y = kind.data()
    X = messy(X)
    model = kind.model(credit_strategy=credit).fit(X, pd.Series(y), X_val=X[:50], y_val=y[:50])
    model.predict(X)  # fills whatever is cached
    assert_same_run(PlainUnpickler(io.BytesIO(pickle.dumps(model))).load(), model, X)


def test_a_memory_mapped_model_predicts_and_goes_on(kind, tmp_path):
    X, y = kind.data()
    model = kind.model(warm_start=True).fit(X, y)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_same_run(loaded, model, X)
    for each in (loaded, model):
        each.set_params(n_generations=5).fit(X, y)
    assert_same_run(loaded, model, X)


def test_the_spread_is_saved():
    X, y = wave()
    model = regressor().fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(*(each.predict(2 * X, return_std=True) for each in (loaded, model)))


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


@pytest.mark.parametrize("learning_mode", ["none", "lamarckian"])
def test_a_pickle_holds_no_training_row(kind, learning_mode):
    X, y = kind.data()
    model = kind.model(learning_mode=learning_mode, preprocessing="standard").fit(X, y)
    rows = np.vstack([X, (X - X.mean(axis=0)) / X.std(axis=0)])
    n_points = 0
    for array in arrays_in(model.__getstate__()):
        for axis in (axis for axis, size in enumerate(array.shape) if size >= 3):
            points = np.moveaxis(array, axis, -1)[..., :3].reshape(-1, 3)
            assert not (cdist(points, rows) < 1e-4).any()
            n_points += len(points)
    assert n_points > sum(len(island["centers"]) for island in model.populations_)


def test_rounding_the_centres_gives_no_row_of_a_discrete_table(kind):
    X = np.random.default_rng(0).integers(2, size=(200, 60))
    model = kind.model(n_neurons=30).fit(X, X[:, 0] ^ X[:, 1])
    centers = np.vstack([island["centers"] for island in model.populations_])
    assert cdist(centers > 0, X, "hamming").min() > 0


def test_a_pickle_does_not_grow_with_the_rows(kind):
    small, large = (len(pickle.dumps(kind.model().fit(*kind.data(n)))) for n in (500, 8000))
    assert large < 1.1 * small


def test_a_newer_format_is_refused(kind, monkeypatch):
    model = kind.model().fit(*kind.data(40))
    with monkeypatch.context() as later_release:
        later_release.setattr(persistence, "FORMAT_VERSION", persistence.FORMAT_VERSION + 1)
        saved = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"saved in format \d+.*Upgrade"):
        pickle.loads(saved)
