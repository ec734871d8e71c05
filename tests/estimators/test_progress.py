"""The progress bar, and scikit-learn's callbacks."""

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.callback import ProgressBar, ScoringMonitor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_coevo import SurrogateFitness
from tests.hooks import Recorder
from tests.models import raw_output, regressor, wave

bare_and_wrapped = pytest.mark.parametrize(
    "wrap", [lambda model: model, SurrogateFitness], ids=["bare", "surrogate"]
)


def test_the_default_is_silent(kind, capfd):
    kind.model().fit(*kind.data())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_verbose_shows_one_bar_and_changes_nothing(kind, n_jobs, capfd):
    X, y = kind.data()
    with parallel_config("threading"):
        model = kind.model(verbose=1, n_generations=5, n_jobs=n_jobs).fit(X, y)
    out, err = capfd.readouterr()
    assert not out
    assert err.count("\n") == 1
    last = err.split("\r")[-1]
    error = np.mean(1 / model.history_["best_fitness_ever"][model.history_["generation"] == 5])
    assert "5/5" in last
    assert f"validation error {error:.4g}" in last
    assert_array_equal(raw_output(model, X), raw_output(kind.model(n_generations=5).fit(X, y), X))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_callback_gets_the_model_and_populations_of_each_generation(kind, n_jobs):
    X, y = kind.data()
    recorder = Recorder()
    with parallel_config("threading"):
        kind.model(n_jobs=n_jobs).set_callbacks(recorder).fit(X, y)
    generations = ["begin generation", "end generation"] * 3
    assert recorder.events == ["setup", "begin fit", *generations, "end fit", "teardown"]
    for n_generations, seen in zip([1, 2, 3, 3], recorder.models, strict=True):
        expected = kind.model(n_generations=n_generations).fit(X, y)
        assert_array_equal(raw_output(seen, X), raw_output(expected, X))
        np.testing.assert_equal(seen.populations_, expected.populations_)


def test_a_callback_stops_the_run():
    X, y = wave()
    model = regressor(n_generations=1000).set_callbacks(Recorder(stop_after=2)).fit(X, y)
    assert model.n_generations_ == 2
    assert_array_equal(model.predict(X), regressor(n_generations=2).fit(X, y).predict(X))


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_callbacks_are_torn_down_when_a_fit_fails(error):
    recorder = Recorder(error=error)
    model = regressor().set_callbacks(recorder)
    before = dict(vars(model))
    with pytest.raises(error):
        model.fit(*wave())
    assert recorder.events[-1] == "teardown"
    assert vars(model) == before


def by_generation(log):
    return [row["r2"] for row in log if row["task_name"] == "generation"]


@bare_and_wrapped
def test_scoring_monitor_gets_the_weights(wrap):
    (X, y), weights, (X_val, y_val) = wave(), np.linspace(0.1, 2, 200), wave(50, seed=1)
    given = {"sample_weight": weights, "X_val": X_val, "y_val": y_val}
    monitor = ScoringMonitor(scoring_train="r2")
    wrap(regressor()).set_callbacks(monitor).fit(X, y, **given)
    scores = by_generation(monitor.get_logs().train_scores)
    models = [wrap(regressor(n_generations=n)).fit(X, y, **given) for n in (1, 2, 3)]
    assert_allclose(scores, [model.score(X, y, weights) for model in models])


@bare_and_wrapped
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_scoring_monitor_gets_the_validation_rows(wrap, in_pipeline):
    (X, y), (X_val, y_val) = wave(), wave(50, seed=1)
    with config_context(enable_metadata_routing=True):
        monitor = ScoringMonitor(scoring_val="r2")
        model = wrap(regressor()).set_callbacks(monitor)
        if in_pipeline:
            model = make_pipeline(model.set_fit_request(X_val=True, y_val=True))
        model.fit(X, y, X_val=X_val, y_val=y_val)
    models = [wrap(regressor(n_generations=n)) for n in (1, 2, 3)]
    scores = [model.fit(X, y, X_val=X_val, y_val=y_val).score(X_val, y_val) for model in models]
    assert_allclose(by_generation(monitor.get_logs().val_scores), scores)


def test_callbacks_that_request_nothing_work_with_routing():
    (X, y), (X_val, y_val), recorder = wave(), wave(50, seed=1), Recorder()
    with config_context(enable_metadata_routing=True):
        model = regressor().set_fit_request(sample_weight=False).set_callbacks(recorder)
        model.fit(X, y, np.ones(200), X_val=X_val, y_val=y_val)
    assert recorder.events.count("end generation") == 3


def test_surrogate_fitness_lends_its_callbacks_for_one_fit():
    inner, outer = Recorder(), Recorder(stop_after=2)
    estimator = regressor(n_generations=4, warm_start=True).set_callbacks(inner)
    model = SurrogateFitness(estimator).set_callbacks(outer).fit(*wave())
    generations = ["begin generation", "end generation"] * 2
    expected = ["setup", "begin fit", *generations, "end fit", "teardown"]
    assert inner.events == outer.events == expected
    assert model.set_callbacks().fit(*wave()).n_generations_ == 4
    assert (inner.events, outer.events) == (2 * expected, expected)


@bare_and_wrapped
def test_scikit_learns_progress_bar_alone_and_from_a_search(capsys, wrap):
    wrap(regressor()).set_callbacks(ProgressBar()).fit(*wave())
    shown = capsys.readouterr().out
    assert "CoevoRBFRegressor" in shown
    assert "100%" in shown
    search = GridSearchCV(wrap(regressor()), {"random_state": [0]}, cv=2, error_score="raise")
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(*wave())
    assert "CoevoRBFRegressor" in capsys.readouterr().out
