"""What a saved model holds."""

import importlib
import io
import pickle
from copy import copy, deepcopy
from dataclasses import fields, make_dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import clone

from sklearn_coevo import SurrogateFitness
from sklearn_coevo._saved import persistence, records
from sklearn_coevo._saved.predictor import PREDICTOR
from sklearn_coevo._saved.run import RUN
from sklearn_coevo.credit import WeightCredit
from tests.hooks import Recorder
from tests.models import assert_same_run, raw_output, regressor, wave
from tests.saved.write import answers, models

PUBLIC = ("sklearn_coevo", "sklearn_coevo.baselines", "sklearn_coevo.credit")


class PlainUnpickler(pickle.Unpickler):
    """Opens only NumPy's arrays, built-in types and the package's public classes."""

    def find_class(self, module, name):
        if module.split(".")[0] != "numpy":
            assert module in PUBLIC, f"{module}.{name}"
            assert name in importlib.import_module(module).__all__
        return super().find_class(module, name)


def reopened(value):
    return PlainUnpickler(io.BytesIO(pickle.dumps(value))).load()


def from_state(kind, state):
    model = object.__new__(kind)
    model.__setstate__(state)
    return model


def tags_in(value):
    if isinstance(value, dict | list):
        yield from [value[records.TAG]] if type(value) is dict and records.TAG in value else []
        for item in value.values() if isinstance(value, dict) else value:
            yield from tags_in(item)


@pytest.fixture(scope="module")
def fitted():
    return dict(models())


RECORDS = PREDICTOR.records | RUN.records


@pytest.mark.parametrize("tag", RECORDS)
def test_the_format_has_a_key_for_every_field(tag):
    cls, saved = RECORDS[tag]
    assert sorted(saved.values()) == sorted(f.name for f in fields(cls)), "update _saved/"


def test_the_format_has_a_key_for_every_fitted_attribute(fitted):
    states = [model.__getstate__() for model in fitted.values()]
    assert not {name for state in states for name in state["other"]}, "update _saved/"
    for name, section in (("predictor", PREDICTOR), ("run", RUN)):
        assert {key for state in states for key in state[name]} == set(section.attributes)
    assert set(tags_in(states)) == set(RECORDS)


def test_the_saved_predictor_holds_no_class_of_the_engine():
    layers = {
        cls.__module__.partition(".")[2].split(".")[0] for cls, _ in PREDICTOR.records.values()
    }
    assert layers == {"", "_inputs", "_calibration", "_explain"}


def test_every_estimator_answers_the_same_from_plain_data(fitted):
    for name, model in fitted.items():
        np.testing.assert_equal(answers(name, reopened(model)), answers(name, model), name)


def test_keys_outlive_the_names_of_fields():
    renamed = make_dataclass("Renamed", ["values"])
    section = records.Section("", {"category": (renamed, "levels:values")})
    assert section.unpack({"__record__": "category", "levels": ["a"]}) == renamed(["a"])


def test_the_predictor_needs_no_run(kind):
    X, y = kind.data()
    model = kind.model(warm_start=True).fit(X, y)
    state = model.__getstate__()
    assert set(tags_in(state.pop("run"))).isdisjoint(tags_in(state))
    loaded = from_state(type(model), state)
    assert_array_equal(raw_output(loaded, X), raw_output(model, X))
    np.testing.assert_equal(tuple(loaded.explain(X)), tuple(model.explain(X)))
    with pytest.raises(ValueError, match="warm_start=False"):
        loaded.fit(X, y)


def test_a_missing_parameter_gets_its_default_and_a_foreign_attribute_stays(kind):
    model = kind.model(mutation_rate=0.5)
    model.note = "for the spring"
    state = model.__getstate__()
    del state["parameters"]["mutation_rate"]
    loaded = from_state(type(model), state)
    assert clone(loaded).get_params() == kind.model().get_params()
    assert loaded.note == "for the spring"


def test_a_network_and_an_explanation_name_only_public_classes():
    X, y = wave()
    model = regressor().fit(X, y)
    explanation = model.explain(X)
    np.testing.assert_equal(tuple(reopened(explanation)), tuple(explanation))
    features = model._preprocessor.transform(X)
    assert_array_equal(reopened(model.network_).predict(features)[:, 0], model.predict(X))


@pytest.mark.parametrize("wrap", [lambda model: model, SurrogateFitness], ids=["bare", "wrapped"])
def test_requests_are_saved_as_plain_data(wrap):
    with config_context(enable_metadata_routing=True):
        model = wrap(regressor().set_fit_request(sample_weight="exposure", groups=False))
        model.set_predict_request(return_std=True)
    routing = reopened(clone(model).fit(*wave())).get_metadata_routing()
    assert routing.consumes("fit", ["exposure", "sample_weight", "groups"]) == {"exposure"}
    assert routing.consumes("predict", ["return_std"]) == {"return_std"}


def test_a_fitted_model_is_saved_without_its_callbacks():
    X, y = wave()
    inner, outer = Recorder(), Recorder()
    model = SurrogateFitness(regressor().set_callbacks(inner)).set_callbacks(outer).fit(X, y)
    for saved in (model, inner.models[0]):  # the second is a checkpoint from within the fit
        assert_array_equal(reopened(saved).predict(X), saved.predict(X))
    n_events = len(inner.events)
    model.fit(X, y)
    assert len(inner.events) == len(outer.events) == 2 * n_events


def test_copies_and_unfitted_estimators_keep_their_callbacks():
    model = regressor().set_callbacks(Recorder(stop_after=1))
    sent = pickle.loads(pickle.dumps(model))
    model.fit(*wave())._skl_callbacks[0].models.clear()
    for twin in (sent, deepcopy(model), copy(model)):
        assert twin.fit(*wave()).n_generations_ == 1


def test_a_deep_copy_shares_nothing():
    X, y = wave()
    model = regressor().fit(X, y)
    twin = deepcopy(model)
    assert_same_run(twin, model, X)
    twin.network_.bias[:] += 1
    np.testing.assert_allclose(twin.predict(X), model.predict(X) + 1)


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
    assert_same_run(reopened(model), model, X)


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
    # The intervals' grid grows with the held-out rows, of which there are all by 12,500.
    small, large = (len(pickle.dumps(kind.model().fit(*kind.data(n)))) for n in (13_000, 60_000))
    assert large < 1.1 * small


def test_a_newer_format_is_refused(kind, monkeypatch):
    model = kind.model().fit(*kind.data(40))
    with monkeypatch.context() as later_release:
        later_release.setattr(persistence, "FORMAT_VERSION", persistence.FORMAT_VERSION + 1)
        saved = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"saved in format \d+.*Upgrade"):
        pickle.loads(saved)
