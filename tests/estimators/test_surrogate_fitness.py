import pickle
import pickletools
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, SurrogateFitness, paper_params
from sklearn_coevo._engine.evaluation import Evaluation
from sklearn_coevo._screening import rehearsal

LARGE = make_friedman1(10_000, n_features=5, noise=0.5, random_state=0)
X, y = (part[:200] for part in LARGE)
PUBLISHED = {"surrogate": "mlp", "schedule": "linear", "selection": "random", "min_true": 0}
LINEAR = {"schedule": "linear", "q1": 1, "q2": 4}


def small(kind=CoevoRBFRegressor, **params):
    sizes = {"n_neurons": 5, "neuron_population": 40, "network_population": 8}
    effort = {"n_generations": 6, "n_epochs": 4, "random_state": 0}
    return kind(**paper_params("heart") | sizes | effort | params)


def costly(**params):
    """Its errors are free of noise, and worth estimating on the large table."""
    sizes = {"n_neurons": 18, "neuron_population": 200, "network_population": 20}
    return small(**sizes | {"learning_mode": "none", "readout": "solved"} | params)


def assert_same_run(first, second):
    assert_array_equal(first.predict(X), second.predict(X))
    np.testing.assert_equal(first.history_, second.history_)
    np.testing.assert_equal(first.checks_, second.checks_)


@pytest.fixture
def true_errors(monkeypatch):
    """Every error that a true evaluation has returned."""
    seen, evaluate = [], Evaluation.train

    def spy(self, genes, chosen):
        errors = evaluate(self, genes, chosen)
        seen.extend(errors)
        return errors

    monkeypatch.setattr(Evaluation, "train", spy)
    return seen


class Flattering(RegressorMixin, BaseEstimator):
    """Takes the worst networks for the best, and all for better than they are."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return -10 - X[:, 0]


class Follower(RegressorMixin, BaseEstimator):
    """Knows how far the run has come, and orders the networks of a generation at random."""

    def fit(self, X, y):
        self.level_, self.rng_ = y[-20:].mean(), np.random.default_rng(len(y))
        return self

    def predict(self, X):
        return self.level_ + self.rng_.normal(0, 1e-3, len(X))


@pytest.mark.parametrize(("q1", "q2"), [(1, 9), (3, 7), (4, 5), (0.2, 0.5)])
def test_published_form_makes_the_evaluations_of_equation_3(q1, q2, true_errors):
    estimator = small(n_generations=10, n_islands=2)
    model = SurrogateFitness(estimator, **PUBLISHED, q1=q1, q2=q2).fit(X, y)
    q1, q2 = (q1, q2) if q1 >= 1 else (2, 5)
    assert len(true_errors) == model.n_evaluations_ == 2 * 8 * (q1 + q2 - 1) / 2
    history = model.history_
    phi = 8 * np.clip((q2 - history["generation"]) / (q2 - q1), 0, 1)
    assert np.abs(history["n_true"] - phi).max() < 1
    assert_array_equal(history["n_true"] + history["n_estimated"], 8)


@pytest.mark.parametrize(("min_true", "expected"), [(0, [8, 3, 0, 8]), (2, [8, 3, 2, 8])])
def test_callable_schedule_and_its_floor(min_true, expected):
    phi = {1: 8, 2: 3, 3: 0, 4: 99}.get
    model = SurrogateFitness(small(n_generations=4), schedule=phi, min_true=min_true).fit(X, y)
    assert model.history_["n_true"].tolist() == expected


@pytest.mark.parametrize("mode", ["none", "baldwinian", "lamarckian"])
@pytest.mark.parametrize("credit", ["top_networks", "orthogonal", "weights", "marginal"])
@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (CoevoRBFRegressor, {}),
        (CoevoRBFRegressor, {"readout": "solved", "breeding": "guided", "tilt": True}),
        (CoevoRBFClassifier, {"readout": "softmax", "breeding": "guided", "refit": True}),
    ],
)
def test_every_credit_strategy_and_learning_mode(kind, params, credit, mode, true_errors):
    estimator = small(kind, credit_strategy=credit, learning_mode=mode, **params)
    target = y if kind is CoevoRBFRegressor else np.digitize(y, [12, 17])
    model = SurrogateFitness(estimator, **LINEAR, min_true=0).fit(X, target)
    assert model.history_["n_true"].tolist() == [8, 5, 3, 0, 0, 0]
    assert_allclose(model.history_["best_fitness_ever"][-1], 1 / min(true_errors), rtol=1e-6)
    assert np.isfinite(model.populations_[0]["neuron_fitness"]).all()
    assert np.isfinite(model.score(X, target))


def test_returned_network_is_the_best_truly_evaluated_one(true_errors):
    estimator = small(validation_fraction=None)
    model = SurrogateFitness(estimator, surrogate=Flattering(), **LINEAR).fit(X, y)
    least = min(true_errors[: model.n_evaluations_])  # later ones only calibrate the intervals
    assert model.history_["best_fitness"].max() > 100 / least
    assert_allclose(1 - model.score(X, y), least, rtol=1e-4)


def test_estimated_networks_write_nothing_back():
    estimator = small(learning_mode="lamarckian", breeding="none", n_generations=1)
    model = SurrogateFitness(estimator, schedule={1: 8, 2: 1}.get)
    before = model.fit(X, y).populations_[0]
    after = model.set_params(estimator__n_generations=2).fit(X, y).populations_[0]
    moved = set(np.flatnonzero((before["centers"] != after["centers"]).any(axis=1)))
    assert moved in [set(network) for network in after["networks"]]


@pytest.mark.parametrize("mode", ["none", "baldwinian"])
def test_rehearsal_on_all_rows_foretells_the_true_error(mode, monkeypatch):
    class Echo(Flattering):
        def predict(self, X):
            return X[:, 0]

    monkeypatch.setattr(rehearsal, "_sample", lambda rows, most, rng: rows)
    model = SurrogateFitness(small(learning_mode=mode), surrogate=Echo(), **LINEAR)
    checks = model.fit(X, np.column_stack([y, X[:, 0]])).checks_
    assert len(checks["true_fitness"]) == 5 + 3 + 1 + 1 + 1
    assert_allclose(checks["estimated_fitness"], checks["true_fitness"], rtol=1e-3)


def test_checks_hold_the_true_values_and_give_the_rank_correlation(true_errors):
    model = SurrogateFitness(small(n_islands=2), **LINEAR).fit(X, y)
    checks, history = pd.DataFrame(model.checks_), pd.DataFrame(model.history_)
    assert list(checks) == ["island", "generation", "true_fitness", "estimated_fitness"]
    assert_allclose(np.sort(1 / checks["true_fitness"]), np.sort(true_errors[16:]), rtol=1e-6)
    for row in history[history["generation"] > 1].itertuples():
        past = checks[(checks["island"] == row.island) & (checks["generation"] <= row.generation)]
        assert (past["generation"] == row.generation).sum() == row.n_true
        signs = [
            np.sign(a.true_fitness - b.true_fitness)
            * np.sign(a.estimated_fitness - b.estimated_fitness)
            for a, b in combinations(past.itertuples(), 2)
            if a.generation == b.generation
        ]
        assert_allclose(row.rank_correlation, np.mean(signs))


def test_default_saves_evaluations_and_beats_a_shorter_run_with_as_many():
    gains, counts = [], []
    for seed in range(3):
        model = SurrogateFitness(costly(n_generations=20, random_state=seed)).fit(*LARGE)
        counts.append(model.n_evaluations_)
        short = costly(n_generations=-(-model.n_evaluations_ // 20), random_state=seed)
        gains.append(model.score(*LARGE) - short.fit(*LARGE).score(*LARGE))
    assert np.mean(counts) < 20 * 20 / 2
    assert np.mean(gains) > 0


@pytest.mark.parametrize("surrogate", [Flattering(), DummyRegressor()])
def test_useless_surrogate_leads_back_to_true_evaluations(surrogate):
    model = SurrogateFitness(costly(), surrogate=surrogate).fit(*LARGE)
    assert len(model.checks_["generation"]) > 0
    assert model.history_["n_true"][-3:].tolist() == [20, 20, 20]


@pytest.mark.parametrize("seed", range(3))
def test_surrogate_that_only_follows_progress_is_not_trusted(seed):
    estimator = costly(n_generations=10, random_state=seed)
    model = SurrogateFitness(estimator, surrogate=Follower()).fit(*LARGE)
    checks = model.checks_
    assert np.corrcoef(checks["true_fitness"], checks["estimated_fitness"])[0, 1] > 0.3
    assert model.n_evaluations_ > 0.8 * 10 * 20


def test_useless_surrogate_is_noticed_between_two_networks():
    learning = {"learning_mode": "lamarckian", "n_epochs": 20}
    estimator = costly(**learning, breeding="guided", n_neurons=40, n_generations=9)
    model = SurrogateFitness(estimator, surrogate=Flattering()).fit(*LARGE)
    assert model.history_["n_estimated"].any()
    assert model.history_["n_true"][-3:].tolist() == [2, 2, 2]


def test_rehearsals_that_mislead_lead_back_to_true_evaluations(monkeypatch):
    run = rehearsal.Rehearsal.run

    def reversed_errors(self, networks):
        errors, moments = run(self, networks)
        return 1 / errors, moments

    monkeypatch.setattr(rehearsal.Rehearsal, "run", reversed_errors)
    model = SurrogateFitness(costly(n_generations=4)).fit(*LARGE)
    assert len(model.checks_["generation"]) == model.n_evaluations_ == 4 * 20


@pytest.mark.parametrize("surrogate", ["ridge", "local", "mlp"])
@pytest.mark.parametrize(("first", "expected"), [(0, [8, 0]), (1, [1, 0])])
def test_schedule_may_start_with_few_evaluations(surrogate, first, expected):
    options = {"surrogate": surrogate, "schedule": {1: first, 2: 0}.get, "min_true": 0}
    history = SurrogateFitness(small(n_generations=2), **options).fit(X, y).history_
    assert history["n_true"].tolist() == expected
    assert np.isfinite(history["mean_fitness"]).all()


@pytest.mark.parametrize(
    ("mode", "options", "fewest"),
    [("baldwinian", {}, 0), ("baldwinian", {"min_true": 2}, 2), ("lamarckian", {}, 1)],
)
def test_generation_without_a_chance_is_evaluated_only_if_it_must_be(mode, options, fewest):
    estimator = costly(readout="drawn", learning_mode=mode, n_generations=15)
    history = SurrogateFitness(estimator, **options).fit(*LARGE).history_
    assert history["n_true"][0] == 20
    assert history["n_true"].min() == fewest


@pytest.mark.parametrize("surrogate", ["ridge", "local", "mlp"])
def test_default_returns_the_best_network_that_met_all_validation_rows(surrogate, true_errors):
    X_val, y_val = make_friedman1(3000, n_features=5, noise=0.5, random_state=1)
    model = SurrogateFitness(
        costly(readout="drawn", learning_mode="baldwinian"), surrogate=surrogate
    )
    model.fit(*LARGE, X_val=X_val, y_val=y_val)
    assert len(true_errors) == model.n_evaluations_
    error = np.mean((model.predict(X_val) - y_val) ** 2) / LARGE[1].var()
    assert_allclose(error, min(true_errors), rtol=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"surrogate": "mlp"}, {"selection": "random"}, {"min_true": 2}]
)
def test_wide_guided_search_is_narrowed_and_can_be_continued(options):
    rows = [part[:1500] for part in LARGE]
    estimator = CoevoRBFRegressor(
        network_population=16, n_islands=1, n_generations=2, warm_start=True, random_state=0
    )
    model = pickle.loads(pickle.dumps(SurrogateFitness(estimator, **options).fit(*rows)))
    model.set_params(estimator__n_generations=5).fit(*rows)
    assert options.get("min_true", 0) <= model.history_["n_true"].min()
    assert model.history_["n_true"].max() < 16
    assert_same_run(model, clone(model).fit(*rows))


def test_defaults_are_left_as_they_are():
    estimator = CoevoRBFRegressor(random_state=0)
    model = SurrogateFitness(estimator).fit(X, y)
    assert_array_equal(model.predict(X), estimator.fit(X, y).predict(X))
    assert model.n_evaluations_ == estimator.n_evaluations_


@pytest.mark.parametrize("params", [{}, {"network_population": 1, "readout": "solved"}])
def test_surrogate_that_cannot_pay_leaves_the_plain_run(params):
    model = SurrogateFitness(small(**params)).fit(X, y)
    assert_array_equal(model.predict(X), small(**params).fit(X, y).predict(X))
    assert not model.history_["n_estimated"].any()
    assert [len(column) for column in model.checks_.values()] == [0] * 4


@pytest.mark.parametrize(
    "options", [{}, PUBLISHED | LINEAR, LINEAR | {"surrogate": SGDRegressor()}]
)
def test_warm_start_through_a_pickle_gives_the_run_made_at_once(options):
    estimator = costly(n_generations=2, n_islands=2, warm_start=True)
    model = pickle.loads(pickle.dumps(SurrogateFitness(estimator, **options).fit(*LARGE)))
    earlier = model.estimator_
    model.set_params(estimator__n_generations=4).fit(*LARGE)
    assert model.history_["n_estimated"].any()
    assert_same_run(model, clone(model).fit(*LARGE))
    assert earlier.n_generations_ == 2


def test_warm_start_does_not_repeat_evaluations_and_refuses_another_surrogate(true_errors):
    model = SurrogateFitness(small(warm_start=True), **LINEAR).fit(X, y)
    true_errors.clear()
    expected = model.set_params(estimator__n_generations=8).fit(X, y).predict(X)
    assert len(true_errors) == 2
    with pytest.raises(ValueError, match="the surrogate changed"):
        model.set_params(surrogate="mlp").fit(X, y)
    assert_array_equal(model.predict(X), expected)


def test_random_state_replaces_the_estimators():
    model = SurrogateFitness(small(random_state=None), **LINEAR, random_state=3).fit(X, y)
    assert_same_run(model, SurrogateFitness(small(random_state=3), **LINEAR).fit(X, y))


def test_result_does_not_depend_on_n_jobs():
    models = (SurrogateFitness(small(n_islands=2, n_jobs=n), **LINEAR) for n in (1, 2))
    assert_same_run(*(model.fit(X, y) for model in models))


@pytest.mark.parametrize("surrogate", ["ridge", "local", "mlp"])
def test_pickle_names_only_public_classes(surrogate):
    saved = pickle.dumps(SurrogateFitness(small(), surrogate=surrogate, **LINEAR).fit(X, y))
    words = {word for _, word, _ in pickletools.genops(saved) if isinstance(word, str)}
    assert {word for word in words if word.startswith("sklearn")} == {"sklearn_coevo"}


def test_it_has_the_kind_and_the_methods_of_its_estimator():
    regressor, classifier = SurrogateFitness(small()), SurrogateFitness(small(CoevoRBFClassifier))
    assert is_regressor(regressor)
    assert is_classifier(classifier)
    assert not any(hasattr(regressor, name) for name in ("predict_proba", "decision_function"))
    frame = pd.DataFrame(X, columns=list("abcde"))
    classifier.fit(frame, np.where(y > 14, "high", "low"))
    assert classifier.classes_.tolist() == ["high", "low"]
    assert classifier.feature_names_in_.tolist() == list("abcde")
    assert not hasattr(regressor.fit(X, y), "classes_")
    assert not hasattr(regressor.estimator, "network_")
    expected = regressor.estimator_.predict(X, return_std=True)
    assert_array_equal(regressor.predict(X, return_std=True), expected)


@pytest.mark.parametrize("asker", ["outer", "inner"])
def test_fit_parameters_are_routed_to_the_estimator(asker):
    given = {"sample_weight": 1 + X[:, 0], "X_val": LARGE[0][-50:], "y_val": LARGE[1][-50:]}
    with config_context(enable_metadata_routing=True):
        model = SurrogateFitness(small())
        asking = model if asker == "outer" else model.estimator
        asking.set_fit_request(**dict.fromkeys(given, True))
        make_pipeline(model).fit(X, y, **given)
    assert_array_equal(model.predict(X), small().fit(X, y, **given).predict(X))


def test_search_reaches_the_estimator_the_schedule_and_the_surrogate():
    model = SurrogateFitness(small(), surrogate=Ridge(), **LINEAR)
    grid = {"estimator__credit_strategy": ["weights"], "q1": [1, 3], "surrogate__alpha": [0.1]}

    def evaluations(model, X, y):
        return model.n_evaluations_

    search = GridSearchCV(model, grid, scoring=evaluations, cv=2).fit(X, y)
    assert search.cv_results_["mean_test_score"].tolist() == [16 + 3, 24 + 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": Ridge()}, "estimator must be a CoevoRBFClassifier"),
        ({"estimator": None}, "estimator must be a CoevoRBFClassifier"),
        ({"estimator": CoevoRBFRegressor}, "estimator must be a CoevoRBFClassifier"),
        ({"surrogate": "forest"}, "surrogate must be"),
        ({"schedule": "cosine"}, "schedule must be"),
        ({"schedule": lambda generation: -1}, "schedule must return"),
        ({"schedule": "linear", "q1": 5, "q2": 2}, "q1 must come before q2"),
        ({"q2": 1.5}, "q2 must be"),
        ({"selection": "worst"}, "selection must be"),
        ({"min_true": -1}, "min_true"),
        ({"min_true": "all"}, "min_true"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        SurrogateFitness(**{"estimator": small()} | options).fit(X, y)
