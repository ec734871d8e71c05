"""The columns and targets that the neurons are drawn over."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._estimators.access import coevo_model, unwrap
from .._explain.columns import varying_numbers
from .._inputs.reading.columns import Category
from .._inputs.reading.containers import Matrix, dense

_CANDIDATES = 64  # the most important columns, among which two are chosen to be drawn


def own_model(estimator: Any, refusal: str) -> Any:
    """Return the fitted model, if it reads the user's own columns; `refusal` says what fails."""
    steps, last = unwrap(estimator)
    model = coevo_model(last, refusal)
    if steps:
        raise ValueError(
            "The model works on the columns that leave the pipeline's earlier steps. Pass "
            "pipeline[-1] and pipeline[:-1].transform(X)."
        )
    return model


def by_class(weights: np.ndarray) -> np.ndarray:
    """Give a single output two columns: for "lower" or the first class, and for the opposite."""
    return weights if weights.shape[1] > 1 else weights * (0, 1)


def targets(
    model: Any, y: Any, n_rows: int, rows: np.ndarray, scaled: np.ndarray, output: int
) -> np.ndarray:
    """Return the targets or class numbers of some rows, or the predicted ones without `y`."""
    if y is None:
        outputs = model.network_.predict(scaled)
        if is_classifier(model):
            return by_class(outputs).argmax(axis=1)
        return model._inverse_link(outputs)[:, output]
    numbers = model._target.numbers(y, "y")
    if len(numbers) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(numbers)}.")
    return numbers[rows, output].astype(int if is_classifier(model) else float)


def choose_columns(model: Any, names: list[str], features: Any, rows: Matrix) -> list[int]:
    """Return the places of two numeric columns that vary, given some rows as they were read."""
    preprocessor = model._preprocessor
    if features is None:
        columns = _important_pair(model, rows)
    elif isinstance(features, str) or not hasattr(features, "__len__") or len(features) != 2:
        raise ValueError(f"features must be two column names or positions; got {features!r}.")
    else:
        columns = [_place(feature, names) for feature in features]
    for j in np.setdiff1d(columns, varying_numbers(preprocessor)):
        is_category = isinstance(preprocessor.given.types[j], Category)
        fault = "categorical" if is_category else "constant in the training rows"
        raise ValueError(f"Column {names[j]!r} is {fault}: choose numeric features that vary.")
    return columns


def _important_pair(model: Any, rows: Matrix) -> list[int]:
    preprocessor, importances = model._preprocessor, model.feature_importances_
    candidates = varying_numbers(preprocessor)
    if not preprocessor.reduction:
        candidates = candidates[preprocessor.original[candidates] == candidates]  # no copies
    if len(candidates) < 2:
        raise ValueError("The model needs two numeric columns that vary to plot its neurons.")
    candidates = candidates[np.argsort(-importances[candidates], kind="stable")[:_CANDIDATES]]
    # A column that is nearly always the same would put the rows on one line.
    spread = [1 - _commonest_share(own[~np.isnan(own)]) for own in dense(rows[:, candidates]).T]
    return candidates[np.argsort(-importances[candidates] * spread, kind="stable")[:2]].tolist()


def _commonest_share(values: np.ndarray) -> float:
    return np.unique(values, return_counts=True)[1].max(initial=1) / (len(values) + 1)


def _place(feature: Any, names: list[str]) -> int:
    if isinstance(feature, str) and feature in names:
        return names.index(feature)
    if isinstance(feature, Integral) and -len(names) <= int(feature) < len(names):
        return int(feature) % len(names)
    listed = ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
    raise ValueError(
        f"features has {feature!r}, which is neither a position below {len(names)} nor one of the "
        f"names {listed}."
    )
