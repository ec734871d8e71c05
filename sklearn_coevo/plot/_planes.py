"""The rows and the neurons of a model, seen along two of the user's columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._explain.columns import column_names, decode_feature, number_features
from .._inputs.reading.containers import Matrix, dense
from ._outlines import axes_of, influence_through, shadow_axes

_STRONGEST_SHARE = 0.1  # of the rows, which show where a wide table's neuron responds


class Plane(NamedTuple):
    """The first three arrays have the two columns on their last axis, in scaled units."""

    points: np.ndarray
    centers: np.ndarray
    axes: np.ndarray  # (n_neurons, 2, 2): each maps the unit circle onto an outline
    influence: np.ndarray  # (n_neurons,): how far the two columns move each activation
    in_units: Callable[[np.ndarray], np.ndarray]  # from scaled units to the user's


def plane_of(model: Any, rows: Matrix, features: np.ndarray, columns: list[int]) -> Plane:
    """Return the plane of some rows in random order, given as they were read and as features."""
    if model._preprocessor.reduction:
        return _responses(model.network_.activations(features), dense(rows[:, columns]))
    return _shadows(model, features, columns)


def _shadows(model: Any, features: np.ndarray, columns: list[int]) -> Plane:
    """Project each neuron onto the features that stand for the two columns."""
    preprocessor, network = model._preprocessor, model.network_
    pair = [number_features(preprocessor)[j] for j in columns]
    if pair[0] == pair[1]:
        first, second = (column_names(preprocessor.columns)[j] for j in columns)
        raise ValueError(f"Columns {first!r} and {second!r} are equal: choose two that differ.")

    def in_units(points: np.ndarray) -> np.ndarray:
        both = [decode_feature(preprocessor, f, points[..., i]) for i, f in enumerate(pair)]
        return np.stack(both, axis=-1)

    is_own = np.isin(preprocessor.source, preprocessor.source[pair])
    influence = influence_through(network, features, is_own)
    axes = shadow_axes(network, pair)
    return Plane(features[:, pair], network.centers[:, pair], axes, influence, in_units)


def _responses(activations: np.ndarray, values: np.ndarray) -> Plane:
    """Outline the rows that each neuron responds to most, since it sees projections of columns."""
    known = np.ma.masked_invalid(values)
    means, deviations = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    units = np.where(deviations > 0, deviations, 1)
    points = np.nan_to_num((values - means) / units)

    count = int(np.ceil(_STRONGEST_SHARE * len(points)))
    strongest = points[np.argsort(-activations, axis=0)[:count].T]  # (n_neurons, count, 2)
    centers = strongest.mean(axis=1)
    offsets = strongest - centers[:, None]
    covariances = offsets.swapaxes(1, 2) @ offsets / count + 1e-4 * np.eye(2)
    influence = (points @ np.linalg.lstsq(points, activations)[0]).std(axis=0)
    return Plane(points, centers, axes_of(covariances), influence, lambda own: means + units * own)
