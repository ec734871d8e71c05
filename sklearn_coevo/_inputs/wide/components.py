"""The leading principal components of a matrix that may be sparse."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..reading.containers import Matrix

_OVERSAMPLING, _N_ITERATIONS = 8, 3
_LEAST_SIZE = 1e-6  # of the first singular value; smaller ones are rounding
_MOST_ROWS = 8192  # in one fit


class Components(NamedTuple):
    """The axes for new rows, and the training rows' values as if they were new too."""

    axes: np.ndarray  # (n_columns, n_components), orthonormal
    values: np.ndarray  # (n_rows, n_components)


def cross_fit_components(
    scaled: Matrix, means: np.ndarray, parts: np.ndarray, count: int
) -> Components:
    """Return up to `count` components. Rows are centred on the `means`.

    With many columns, axes lean towards the rows that they were fitted to, which then spread
    farther along them than new rows do. So for each part of the rows, the axes are first
    projected on the principal subspace of the other parts, and brought back to unit length.
    """
    shuffled = np.random.default_rng(0).permutation(len(parts))
    axes = principal_axes(scaled[shuffled[:_MOST_ROWS]], count)
    values = np.zeros((len(parts), axes.shape[1]))
    for part in np.unique(parts):
        others = shuffled[parts[shuffled] != part]
        subspace = principal_axes(scaled[others[:_MOST_ROWS]], axes.shape[1])
        own, rows = subspace @ (subspace.T @ axes), np.flatnonzero(parts == part)
        own /= np.linalg.norm(own, axis=0) + _LEAST_SIZE**2
        values[rows] = scaled[rows] @ own - means @ own
    return Components(axes, values)


def principal_axes(scaled: Matrix, count: int) -> np.ndarray:
    """Return up to `count` orthonormal axes, in the shape (n_columns, count).

    This is randomised subspace iteration (Halko and others, 2011). The matrix is centred within
    each product, so that it stays sparse. Rows have no weights, which may give their class away.
    """
    if not count or not scaled.shape[0]:
        return np.empty((scaled.shape[1], 0))
    means = scaled.mean(axis=0)
    axes = np.random.default_rng(0).normal(size=(scaled.shape[1], count + _OVERSAMPLING))
    for _ in range(_N_ITERATIONS):
        basis = linalg.qr(scaled @ axes - means @ axes, mode="economic", check_finite=False)[0]
        axes = scaled.T @ basis - np.outer(means, basis.sum(axis=0))
    squares, rotation = np.linalg.eigh(axes.T @ axes)  # far faster than an SVD of the axes
    sizes, rotation = np.sqrt(squares[::-1].clip(0)), rotation[:, ::-1]
    leading = np.flatnonzero(sizes > _LEAST_SIZE * sizes[0])[:count]
    return axes @ (rotation[:, leading] / sizes[leading])
