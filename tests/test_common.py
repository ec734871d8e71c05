"""Finds every public estimator, and holds it to scikit-learn's own checks."""

import importlib
import inspect
import pkgutil

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    estimator_checks_generator,
    parametrize_with_checks,
)

import sklearn_coevo
from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor

MAIN = (CoevoRBFClassifier, CoevoRBFRegressor)
# These need an extra, and hold no estimator.
OPTIONAL_MODULES = {"onnx", "plot"}


def public_estimator_classes():
    names = {module.name for module in pkgutil.iter_modules(sklearn_coevo.__path__)}
    modules = [sklearn_coevo] + [
        importlib.import_module(f"sklearn_coevo.{name}")
        for name in sorted(names - OPTIONAL_MODULES)
        if not name.startswith("_")
    ]
    exported = (getattr(module, name) for module in modules for name in module.__all__)
    return list(
        dict.fromkeys(
            item
            for item in exported
            if inspect.isclass(item) and issubclass(item, BaseEstimator) and hasattr(item, "fit")
        )
    )


def instances(cls):
    """Each estimator on a short run. In the main ones, the architectures still compete."""
    parameters = inspect.signature(cls).parameters
    if cls in MAIN:
        return [cls(n_generations=2, n_epochs=4)]
    if "estimator" in parameters:
        short = {"n_islands": 1, "network_population": 4, "n_generations": 3, "n_neurons": 16}
        return [cls(main(**short)) for main in MAIN]
    return [cls(n_generations=20) if "n_generations" in parameters else cls()]


ESTIMATORS = [estimator for cls in public_estimator_classes() for estimator in instances(cls)]


def test_the_search_finds_the_estimators():
    assert set(MAIN) <= {type(estimator) for estimator in ESTIMATORS}


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("main", MAIN)
def test_the_defaults_pass_the_checks_that_a_longer_run_could_fail(main):
    names = ("invariance", "equivalence_on_dense", "fit2d_1sample", "fit2d_1feature")
    checks = estimator_checks_generator(main())
    chosen = [pair for pair in checks if any(name in pair[1].func.__name__ for name in names)]
    assert len(chosen) >= len(names)
    for estimator, check in chosen:
        check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
