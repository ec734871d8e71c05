"""Shapley values of a few like neurons, for some rows against each row of a background.

Each function does the background's share of the work, and returns the function for the rows.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import comb, roots_sh_legendre

from .._rbf.kernels import EXPONENT_FLOOR, activate
from .factors import Factors

# So many nodes are exact for neurons on twice as many columns. For wider ones the error was far
# below that of any background of practical size.
_MAX_NODES = 4

# Rows' features -> their values, of shape (n_rows, n_columns, n_outputs)
type Game = Callable[[np.ndarray], np.ndarray]


def by_quadrature(neurons: Factors, weights: np.ndarray, background: np.ndarray) -> Game:
    """Solve upright neurons, which are products, and must use equally many columns.

    With the factors ``f`` of the row and ``g`` of a background row, column ``j`` gets ``f[j] -
    g[j]`` times the integral, over ``t`` from 0 to 1, of the product of ``t f + (1 - t) g`` over
    the other columns (Owen's multilinear extension). The integrand is a polynomial.
    """
    columns = np.nonzero(neurons.uses().T)[1].reshape(len(weights), -1).T
    own, count = np.arange(len(weights)), len(columns)
    nodes = list(zip(*roots_sh_legendre(min((count + 1) // 2, _MAX_NODES)), strict=True))

    def factors(features: np.ndarray) -> np.ndarray:
        exponents = neurons.exponents(features)[columns, :, own].transpose(0, 2, 1)
        return np.exp(exponents.clip(EXPONENT_FLOOR), order="C")  # (count, n_rows, n_neurons)

    theirs, mean = factors(background)[:, None], np.full(len(background), 1 / len(background))

    def game(features: np.ndarray) -> np.ndarray:
        ours = factors(features)
        values, blends = np.zeros_like(ours), np.empty(np.broadcast(theirs, ours[:, :, None]).shape)
        for t, height in nodes:
            # Blends are divided by 1 - t, so that f - g = f / (1 - t) - blend.
            products = np.add(theirs, (t / (1 - t) * ours)[:, :, None], out=blends).prod(axis=0)
            others = mean @ np.divide(products, blends, out=blends)
            values += height * (1 - t) ** (count - 1) * (ours / (1 - t) * others - mean @ products)
        by_column = np.zeros((len(features), neurons.n_columns, len(weights)))
        by_column[:, columns, own] = values.transpose(1, 0, 2)
        return by_column @ weights

    return game


def by_coalitions(neurons: Factors, weights: np.ndarray, background: np.ndarray) -> Game:
    """Solve any neurons exactly, from every coalition of the columns that they use."""
    used = np.flatnonzero(neurons.uses().any(axis=1))
    is_in = np.arange(2 ** len(used))[:, None] >> np.arange(len(used)) & 1
    others = is_in.sum(axis=1, keepdims=True) - is_in
    shares = (2 * is_in - 1) / (len(used) * comb(len(used) - 1, others))
    theirs = np.einsum("sj,tjbn->tsbn", 1 - is_in, _terms(neurons, background)[:, used])

    def game(features: np.ndarray) -> np.ndarray:
        ours = np.einsum("sj,tjrn->tsrn", is_in, _terms(neurons, features)[:, used])
        worth = activate(*(theirs[:, :, :, None] + ours[:, :, None])).mean(axis=1) @ weights
        values = np.zeros((len(features), neurons.n_columns, weights.shape[1]))
        values[:, used] = np.einsum("sj,srk->rjk", shares, worth)
        return values

    return game


def by_walks(neurons: Factors, weights: np.ndarray, background: np.ndarray, seed: int) -> Game:
    """Estimate any neurons, by walking from each background row to the explained one.

    Columns change in a random order, and then in its reverse. Such a pair of walks is exact for
    what one or two columns do together, and right on average for the rest.
    """
    used = np.flatnonzero(neurons.uses().any(axis=1))
    orders = np.random.default_rng(seed).permuted(np.tile(used, (len(background), 1)), axis=1)
    walks = np.arange(len(background))
    # The error of sampling is far above that of single precision, which takes half the time.
    theirs: np.ndarray = _terms(neurons, background).astype(np.float32)
    first, scale = theirs.sum(axis=1)[:, :, None], np.abs(weights).max() or 1.0
    units = (weights / scale).astype(np.float32)

    def output(state: np.ndarray) -> np.ndarray:
        return activate(state[0] - np.square(state[1]), None) @ units

    def game(features: np.ndarray) -> np.ndarray:
        ours: np.ndarray = _terms(neurons, features).astype(np.float32)
        forth = first.repeat(len(features), axis=2)
        back = ours.sum(axis=1)[:, None].repeat(len(walks), axis=1)
        before = output(forth) - output(back)
        values = np.zeros((neurons.n_columns, *before.shape))
        for columns in orders.T:
            change = ours.take(columns, axis=1)
            change -= theirs[:, columns, walks][:, :, None]
            forth += change
            back -= change
            after = output(forth) - output(back)
            values[columns, walks], before = after - before, after
        return values.mean(axis=1).transpose(1, 0, 2) * (scale / 2)

    return game


def _terms(neurons: Factors, features: np.ndarray) -> np.ndarray:
    return np.stack([neurons.exponents(features), neurons.projections(features)])
