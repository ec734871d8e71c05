"""Reaching optional packages, and the fitted model inside its wrappers."""

from importlib import import_module
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .coevo import CoevoEstimator
from .surrogate_fitness import SurrogateFitness


def require(module: str, extra: str) -> Any:
    """Import an optional module, or say what stands in the way."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name in (package, module):
            advice = f"Run `pip install {package}`, or install sklearn-coevo's `{extra}` extra."
        else:
            advice = (
                "It is installed, but does not work with the versions of the other packages "
                f"here: {error}"
            )
        raise ImportError(
            f"sklearn_coevo.{extra} needs {package}, which could not be imported. {advice}"
        ) from error


def unwrap(estimator: Any) -> tuple[list[tuple[str, Any]], Any]:
    """Look through pipelines and searches. Return the named steps on the way, and the last."""
    steps: list[tuple[str, Any]] = []
    while True:
        if isinstance(estimator, Pipeline):
            steps += [step for step in estimator.steps[:-1] if step[1] not in (None, "passthrough")]
            estimator = estimator.steps[-1][1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
            check_is_fitted(estimator)
            raise ValueError(
                f"This {type(estimator).__name__} holds no fitted model: it needs refit=True."
            )
        else:
            return steps, estimator


def coevo_model(estimator: Any, refusal: str) -> CoevoEstimator:
    """Return the fitted estimator, or the one in a SurrogateFitness; `refusal` says what fails."""
    if isinstance(estimator, SurrogateFitness):
        check_is_fitted(estimator)
        estimator = estimator.estimator_
    if not isinstance(estimator, CoevoEstimator):
        raise TypeError(
            f"{type(estimator).__name__} {refusal}: the model must be a CoevoRBFClassifier, a "
            "CoevoRBFRegressor or a SurrogateFitness."
        )
    check_is_fitted(estimator)
    return estimator
