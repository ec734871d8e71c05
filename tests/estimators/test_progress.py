"""The progress bar, and scikit-learn's callbacks."""

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from tests.hooks import Recorder, needs_callbacks
from tests.models import raw_output, regressor, wave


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


@needs_callbacks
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


@needs_callbacks
def test_a_callback_stops_the_run():
    X, y = wave()
    model = regressor(n_generations=1000).set_callbacks(Recorder(stop_after=2)).fit(X, y)
    assert model.n_generations_ == 2
    assert_array_equal(model.predict(X), regressor(n_generations=2).fit(X, y).predict(X))


@needs_callbacks
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_callbacks_are_torn_down_when_a_fit_fails(error):
    recorder = Recorder(error=error)
    model = regressor().set_callbacks(recorder)
    before = dict(vars(model))
    with pytest.raises(error):
        model.fit(*wave())
    assert recorder.events[-1] == "teardown"
    assert vars(model) == before


@needs_callbacks
def test_scoring_monitor():
    from sklearn.callback import ScoringMonitor

    (X, y), weights = wave(), np.linspace(0.1, 2, 200)
    monitor = ScoringMonitor(scoring="r2")
    regressor().set_callbacks(monitor).fit(X, y, weights)
    scores = [row["r2"] for row in monitor.get_logs().data if row["task_name"] == "generation"]
    models = [regressor(n_generations=n).fit(X, y, weights) for n in (1, 2, 3)]
    assert_allclose(scores, [model.score(X, y, weights) for model in models])


@needs_callbacks
def test_scikit_learns_progress_bar_alone_and_from_a_search(capsys):
    from sklearn.callback import ProgressBar

    regressor().set_callbacks(ProgressBar()).fit(*wave())
    shown = capsys.readouterr().out
    assert "CoevoRBFRegressor" in shown
    assert "100%" in shown
    search = GridSearchCV(regressor(), {"n_neurons": [4]}, cv=2, error_score="raise")
    search.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(*wave())
    assert "CoevoRBFRegressor" in capsys.readouterr().out
