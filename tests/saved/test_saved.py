"""Models that earlier releases saved open, and answer as they did."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from sklearn_coevo import Explanation, RBFNetwork, __version__
from sklearn_coevo._saved.persistence import FORMAT_VERSION
from sklearn_coevo.onnx import to_onnx
from tests.models import regressor
from tests.saved.write import FOLDER, answers, models, queries, training_data

SAVED = sorted(FOLDER.glob("format_*/*.pickle"))
EVOLVED = [path for path in SAVED if not path.stem.startswith(("SANE", "RBFEnsemble"))]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def load(path):
    return pickle.loads((FOLDER / path).read_bytes())


def assert_answers(model, path):
    found = answers(path.stem, model)
    for name, expected in np.load(path.with_suffix(".npz")).items():
        if expected.dtype.kind == "f":
            # Release 0.1.0 kept seven digits of each activation.
            error = 1e-6 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            assert_allclose(found[name], expected, 1e-5, error, err_msg=f"{path} {name}")
        else:
            assert_array_equal(found[name], expected, err_msg=f"{path} {name}")


def check_all():
    for path in SAVED:
        assert_answers(load(path), path)
    print(len(SAVED))


def test_every_format_opens_in_a_fresh_process():
    command = [sys.executable, "-c", "from tests.saved.test_saved import check_all; check_all()"]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) == len(SAVED) >= 8


def test_a_released_format_has_its_files():
    newest = FORMAT_VERSION - ("dev" in __version__)
    assert {path.parent.name for path in SAVED} >= {f"format_{n + 1}" for n in range(newest)}


@each(SAVED)
def test_an_opened_model_can_be_saved_again_and_memory_mapped(path, tmp_path):
    joblib.dump(load(path), tmp_path / "model")
    assert_answers(joblib.load(tmp_path / "model", mmap_mode="r"), path)


@each(EVOLVED)
def test_an_opened_model_exports(path):
    to_onnx(load(path), queries(path.stem))  # which compares the graph with the model


@each(sorted(FOLDER.glob("format_*/network_and_explanation.pkl")))
def test_a_bare_network_and_an_explanation_open(path):
    network, explanation = load(path)
    assert (type(network), type(explanation)) == (RBFNetwork, Explanation)
    model = load(path.with_name("CoevoRBFRegressor.pickle"))
    X = queries("CoevoRBFRegressor")
    expected = np.load(path.with_name("CoevoRBFRegressor.npz"))["predict"]
    features = model._preprocessor.transform(model._preprocessor.columns.read(X))
    assert_allclose(network.predict(features)[:, 0], expected, atol=1e-5)
    total = explanation.bias + explanation.contributions.sum(axis=1) + explanation.rest
    assert_allclose(total, expected, atol=1e-5)


@each([path for path in SAVED if path.stem == "no_features"])
def test_requests_are_kept(path):
    assert load(path).get_metadata_routing().consumes("fit", ["exposure", "X_val"]) == {"exposure"}


@each([path for path in EVOLVED if path.stem.startswith(("Coevo", "Surrogate"))])
def test_a_run_goes_on_or_fit_names_the_step(path):
    model = load(path)
    inner, data = getattr(model, "estimator", model), training_data(path.stem, model)
    inner.set_params(warm_start=True, n_generations=4)
    if path.parent.name != f"format_{FORMAT_VERSION}":
        with pytest.raises(ValueError, match=r"earlier release.*warm_start=False"):
            model.fit(*data)
        assert_answers(model, path)
        inner.set_params(warm_start=False)
        model.fit(*data)
        assert len(model.centers_) == len(model.network_.centers)
        assert not np.array_equal(*(m.populations_[0]["centers"] for m in (model, load(path))))
    before = model.history_["best_fitness"][model.history_["generation"] == 1]
    inner.set_params(warm_start=True, n_generations=5)
    assert model.fit(*data).n_generations_ == 5
    assert_array_equal(model.history_["best_fitness"][model.history_["generation"] == 1], before)


def test_format_1_gains_all_that_a_model_has_today():
    for name, model in models():
        path = FOLDER / "format_1" / f"{name}.pickle"
        if path.exists():
            assert vars(model).keys() - vars(load(path)).keys() <= {"_run", "_signature"}, name
            assert not load(path).__getstate__()["other"], name


def test_format_1_gives_normal_intervals():
    model, X = load("format_1/awkward_regressor.pickle"), queries("awkward_regressor")
    saved = np.load(FOLDER / "format_1/awkward_regressor.npz")
    ends = saved["predict"][..., None] + saved["std"][..., None] * norm.ppf([0.05, 0.95])
    assert_allclose(model.predict_interval(X, 0.9), ends, rtol=1e-4)


def test_format_1_drops_callbacks_and_warns_of_decimal_commas(monkeypatch):
    with monkeypatch.context() as raw:
        raw.setattr(type(regressor()), "__setstate__", lambda self, state: vars(self).update(state))
        state = vars(load("format_1/CoevoRBFRegressor.pickle"))
    state["_skl_callbacks"] = [object()]
    state["_preprocessor"]["columns"]["decimal_marks"][1] = ","
    model = regressor()
    with pytest.warns(UserWarning, match=r"decimal commas in the columns \['tail'\]"):
        model.__setstate__(state)
    assert model.fit(*training_data("", model)).n_generations_ == 3
