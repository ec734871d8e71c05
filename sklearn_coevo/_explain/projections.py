"""Shares what a wide table's components and scores do among the columns that they mix."""

from typing import NamedTuple, Self

import numpy as np

from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.reading.containers import Matrix
from .._inputs.wide.reduction import Reduction
from .._inputs.wide.scaling import moments
from .._rbf.network import RBFNetwork
from .factors import sum_by_column
from .gradient import column_gradient
from .summary import Summary

_N_POINTS = 16  # between the background and a row, at which a projection's slope is averaged


class Background(NamedTuple):
    """The rows that contributions compare with."""

    rows: np.ndarray  # with the preprocessor's `columns`
    means: np.ndarray | None = None  # of a wide table's scaled columns, like `variances`
    variances: np.ndarray | None = None

    @classmethod
    def of(cls, given: Matrix, preprocessor: Preprocessor) -> Self:
        """Return the background of the user's own rows, as they were read."""
        rows, reduction = preprocessor.reduce(given), preprocessor.reduction
        if reduction is None:
            return cls(rows)
        weights = np.full(len(rows), 1 / len(rows))
        return cls(rows, *moments(reduction.scaling.transform(given), weights))

    @classmethod
    def default(cls, summary: Summary, preprocessor: Preprocessor) -> Self:
        """Return the background that stands for the training rows."""
        rows, reduction = summary.background, preprocessor.reduction
        return cls(rows, reduction.means, reduction.variances) if reduction else cls(rows)


def share_effects(effects: np.ndarray, reduction: Reduction) -> np.ndarray:
    """Return the user's columns' effects, given the narrow table's.

    A column gets of a projection's effect as much as its term has of all the terms' variances.
    """
    n_kept, parts = len(reduction.kept), np.square(reduction.loadings).T * reduction.variances
    by_scaled = (effects[n_kept:] / parts.sum(axis=1).clip(1e-300)) @ parts
    shared = sum_by_column(by_scaled, reduction.scaling.source, reduction.n_columns)
    shared[reduction.kept] += effects[:n_kept]
    return shared


def share_contributions(
    values: np.ndarray,
    network: RBFNetwork,
    preprocessor: Preprocessor,
    block: np.ndarray,
    background: Background,
) -> np.ndarray:
    """Return contributions (n_rows, n_columns + 1, n_outputs), given the narrow table's `values`.

    A projection is a sum of terms, one for each column. Each gets its term's distance from the
    background's mean, times the projection's mean slope: for a linear model that is exact. What the
    projection's Shapley value has beyond that is shared by the terms' mean squared distances from
    the background's rows. So the sum stays, and a column that equals all those rows gets nothing.
    """
    reduction = preprocessor.reduction
    assert reduction is not None
    n_kept, loadings = len(reduction.kept), reduction.loadings
    distances = reduction.scaling.transform(block) - background.means  # (n_rows, n_scaled)
    squares = np.square(distances) + background.variances
    slopes = _mean_slopes(network, preprocessor, reduction.reduce(block), background.rows, n_kept)

    rest = values[:, n_kept:-1] - slopes * (distances @ loadings)[:, :, None]
    rest /= (squares @ np.square(loadings)).clip(1e-300)[:, :, None]
    by_scaled = distances[:, :, None] * (loadings @ slopes)
    by_scaled += squares[:, :, None] * (np.square(loadings) @ rest)
    source, n_places = reduction.scaling.source, reduction.n_columns + 1
    shared = sum_by_column(by_scaled.swapaxes(0, 1), source, n_places).swapaxes(0, 1)
    shared[:, reduction.kept] += values[:, :n_kept]
    shared[:, -1] = values[:, -1]
    return shared


def _mean_slopes(
    network: RBFNetwork,
    preprocessor: Preprocessor,
    rows: np.ndarray,
    background: np.ndarray,
    n_kept: int,
) -> np.ndarray:
    """Return the expected gradients in the projections: (n_rows, n_projections, n_outputs)."""
    starts = background[np.linspace(0, len(background) - 1, _N_POINTS).astype(np.intp), n_kept:]
    points, total = rows.copy(), np.zeros(())
    for start, share in zip(starts, (np.arange(_N_POINTS) + 0.5) / _N_POINTS, strict=True):
        points[:, n_kept:] = start + share * (rows[:, n_kept:] - start)
        total = total + column_gradient(network, preprocessor, points)[:, n_kept:]
    return total / _N_POINTS
