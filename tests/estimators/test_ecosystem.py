"""The estimators inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import BaggingClassifier, StackingClassifier, StackingRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from sklearn_coevo import CoevoRBFClassifier, SurrogateFitness
from tests.models import bands, classifier, raw_output, regressor, wave


def test_the_defaults_cross_validate_on_unscaled_real_data():
    scores = cross_val_score(CoevoRBFClassifier(random_state=0), *load_wine(return_X_y=True), cv=2)
    assert scores.mean() > 0.92


def test_a_search_over_a_pipeline(kind):
    pipeline = Pipeline([("same", FunctionTransformer()), ("rbf", kind.model(n_epochs=15))])
    grid = {"rbf__n_neurons": [1, 12], "rbf__credit_strategy": ["orthogonal", "weights"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*kind.data(300))
    assert search.best_params_["rbf__n_neurons"] == 12
    assert search.score(*kind.data(seed=1)) > 0.8


def test_the_sparse_output_of_a_one_hot_encoder():
    X, y = wave(300)
    X[:, 2] = np.arange(300) % 6
    y += X[:, 2] % 3
    encode = make_column_transformer(
        (OneHotEncoder(), [2]), remainder="passthrough", sparse_threshold=1
    )
    pipeline = make_pipeline(encode, regressor(n_neurons=20)).fit(X, y)
    dense = encode.transform(X).toarray()
    assert_array_equal(pipeline.predict(X), regressor(n_neurons=20).fit(dense, y).predict(dense))
    assert pipeline.score(X, y) > 0.85


def test_weights_and_validation_rows_are_routed(kind):
    (X, y), (X_val, y_val) = kind.data(100), kind.data(30, seed=1)
    weights, folds = np.linspace(0.1, 2, 100), KFold(2)
    with config_context(enable_metadata_routing=True):
        model = kind.model().set_fit_request(sample_weight=True, X_val=True, y_val=True)
        model.set_score_request(sample_weight=False)
        params = {"sample_weight": weights, "X_val": X_val, "y_val": y_val}
        routed = cross_validate(model, X, y, cv=folds, params=params, return_estimator=True)
    train, _ = next(folds.split(X))
    direct = kind.model().fit(X[train], y[train], weights[train], X_val=X_val, y_val=y_val)
    assert_array_equal(raw_output(routed["estimator"][0], X), raw_output(direct, X))


@pytest.mark.parametrize("wrap", [lambda model: model, SurrogateFitness])
def test_groups_are_routed_if_the_splitter_asks_for_them(wrap):
    (X, y), groups = wave(100), np.arange(100) % 7
    model = wrap(regressor(cv=GroupKFold(2)))
    expected = model.fit(X, y, groups=groups).predict(X)
    with config_context(enable_metadata_routing=True):
        assert_array_equal(make_pipeline(model).fit(X, y, groups=groups).predict(X), expected)
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(wrap(regressor(cv=2))).fit(X, y, groups=groups)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_a_warm_start_keeps_the_splits_of_a_shuffling_splitter(state):
    X, y = wave(100)
    settings = {"cv": KFold(2, shuffle=True, random_state=state), "warm_start": True}
    in_steps = regressor(**settings, n_generations=2).fit(X, y).set_params(n_generations=3)
    assert_array_equal(in_steps.fit(X, y).predict(X), regressor(**settings).fit(X, y).predict(X))


def test_a_pipeline_transforms_validation_rows_and_passes_return_std():
    (X, y), (X_val, y_val) = wave(100), wave(30, seed=1)
    with config_context(enable_metadata_routing=True):
        model = regressor().set_fit_request(X_val=True, y_val=True)
        steps = [("sin", FunctionTransformer(np.sin)), ("rbf", model)]
        model.set_predict_request(return_std=True)
        pipeline = Pipeline(steps, transform_input=["X_val"]).fit(X, y, X_val=X_val, y_val=y_val)
        found = pipeline.predict(X, return_std=True)
    direct = regressor().fit(np.sin(X), y, X_val=np.sin(X_val), y_val=y_val)
    assert_array_equal(found, direct.predict(np.sin(X), return_std=True))


@pytest.mark.parametrize("asker", ["outer", "inner"])
def test_return_std_is_routed_through_surrogate_fitness(asker):
    X, y = wave(100)
    with config_context(enable_metadata_routing=True):
        model = SurrogateFitness(regressor())
        (model if asker == "outer" else model.estimator).set_predict_request(return_std=True)
        found = make_pipeline(model).fit(X, y).predict(X, return_std=True)
    assert_array_equal(found, model.estimator_.predict(X, return_std=True))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_log_probabilities_do_not_underflow(n_classes):
    X, y = bands(n_classes=n_classes)
    model = SurrogateFitness(classifier()).fit(X, y)
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    model.network_.bias[-1] += 2000
    assert (model.predict_proba(X)[:, 0] == 0).all()
    assert_allclose(model.predict_log_proba(X)[:, 0], -2000, rtol=0.1)
    assert not hasattr(SurrogateFitness(regressor()), "predict_log_proba")


@pytest.mark.parametrize("readout", ["softmax", "solved", "drawn"])
@pytest.mark.parametrize(("n_classes", "kept"), [(2, 0), (2, 1), (3, 1)])
def test_weight_on_one_class_predicts_that_class(readout, n_classes, kept):
    X, y = bands(60, n_classes=n_classes)
    model = classifier(readout=readout).fit(X, y, sample_weight=y == kept)
    queries = np.vstack([X, 100 * X])
    assert (model.predict(queries) == kept).all()
    assert model.predict_proba(queries)[:, kept].min() > 0.9


def test_class_weights_that_leave_no_row_are_refused():
    X, y = bands(60)
    with pytest.raises(ValueError, match="class_weight leaves no row"):
        classifier(class_weight={1: 0}).fit(X, y, sample_weight=y)


def test_bagging_when_a_sample_misses_the_rare_class():
    X, y = wave(60)[0], np.arange(60) == 0
    bag = BaggingClassifier(classifier(), n_estimators=6, max_samples=0.5, random_state=0).fit(X, y)
    assert any(0 not in rows for rows in bag.estimators_samples_)
    assert not bag.predict(X[1:]).any()


def test_permutation_importance_and_feature_selection(kind):
    X, y = kind.data(300)
    model = kind.model(n_epochs=20).fit(X, y)
    drops = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert drops[:2].min() > 0.1 > drops[2]
    selector = SelectFromModel(model, prefit=True, threshold=0.1)
    assert selector.get_support().tolist() == [True, True, False]


def test_partial_dependence_recovers_a_curve_and_a_categorys_effect():
    X, y = wave(500)
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(side=np.where(X[:, 2] > 0, "r", "l"))
    model = regressor(n_neurons=20).fit(frame, y + (X[:, 2] > 0))
    curve = partial_dependence(model, frame, ["a"], grid_resolution=8)
    found, truth = curve["average"][0], np.sin(1.5 * curve["grid_values"][0])
    assert_allclose(found - found.mean(), truth - truth.mean(), atol=0.15)
    sides = partial_dependence(model, frame, ["side"], categorical_features=["side"])
    assert np.diff(sides["average"][0]) == pytest.approx(1, abs=0.1)


def test_calibrated_classifier():
    model = CalibratedClassifierCV(classifier(n_epochs=20), cv=2).fit(*bands(400))
    X, y = bands(seed=1)
    assert brier_score_loss(y, model.predict_proba(X)[:, 1]) < 0.1


@pytest.mark.parametrize(
    ("stacking", "model", "linear", "data"),
    [
        (StackingRegressor, regressor(), LinearRegression(), wave),
        (StackingClassifier, classifier(n_epochs=20), LogisticRegression(), bands),
    ],
)
def test_stacking_beats_its_linear_member(stacking, model, linear, data):
    stack = stacking([("rbf", model), ("linear", linear)], cv=2).fit(*data(300))
    assert stack.score(*data(seed=1)) > linear.fit(*data(300)).score(*data(seed=1)) + 0.05


def test_transformed_target():
    X, y = wave()
    model = TransformedTargetRegressor(regressor(), func=np.log, inverse_func=np.exp)
    direct = regressor().fit(X, np.log(np.exp(y)))
    assert_allclose(model.fit(X, np.exp(y)).predict(X), np.exp(direct.predict(X)))
