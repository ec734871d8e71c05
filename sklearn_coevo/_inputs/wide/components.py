"""The leading principal components of a matrix that may be sparse."""

import numpy as np
from scipy import linalg

from ..reading.containers import Matrix

_OVERSAMPLING, _N_ITERATIONS = 8, 3
_LEAST_SIZE = 1e-6  # of the first singular value; smaller ones are rounding


def principal_axes(scaled: Matrix, weights: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` orthonormal axes, in the shape (n_columns, count).

    This is randomised subspace iteration (Halko and others, 2011), since scikit-learn's PCA takes
    no weights. The matrix is centred within each product, so that it stays sparse.
    """
    if not count:
        return np.empty((scaled.shape[1], 0))
    means, roots = weights @ scaled, np.sqrt(weights)[:, None]
    axes = np.random.default_rng(0).normal(size=(scaled.shape[1], count + _OVERSAMPLING))
    for _ in range(_N_ITERATIONS):
        images = roots * (scaled @ axes - means @ axes)
        basis = roots * linalg.qr(images, mode="economic", check_finite=False)[0]
        axes = scaled.T @ basis - np.outer(means, basis.sum(axis=0))
    axes, sizes, _ = np.linalg.svd(axes, full_matrices=False)
    return axes[:, sizes > _LEAST_SIZE * sizes[0]][:, :count]
