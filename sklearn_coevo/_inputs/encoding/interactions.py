"""Finds what the levels of a column matter in combination with: numbers, or other levels."""

import numpy as np
from scipy import sparse

_SAMPLE_ROWS = 20_000
_MAX_PAIRS = 64  # of columns with many levels, over all signals: each pair costs a search
_N_DIRECTIONS = 6  # for each column
_N_NULL_DRAWS, _N_ITERATIONS = 8, 10
_FADE = (1.2, 1.8)  # times what chance gives: where a direction starts to count, and counts in full

# For one column: the signals, and for each of them the rows' values that the levels multiply.
type Partners = tuple[np.ndarray, np.ndarray]


def find_partners(
    codes: list[np.ndarray], controls: np.ndarray, residuals: np.ndarray, halves: np.ndarray
) -> list[Partners]:
    """Return for each column the few directions along which its levels have different slopes.

    A direction mixes the `controls`, or the levels of another column. `residuals` are what the
    main effects leave of the signals, and `halves` deals the independent rows into 0 and 1.
    """
    rng, (n_rows, n_signals) = np.random.default_rng(0), residuals.shape
    sample = rng.permutation(n_rows)[:_SAMPLE_ROWS]
    n_others = min(len(codes) - 1, _MAX_PAIRS // (len(codes) * n_signals))
    blocks = [controls / (controls.std(axis=0) + 0.05)]
    blocks += [_one_hot(column) for column in codes] if n_others else []
    sampled, partners = [block[sample] for block in blocks], []
    for j, column in enumerate(codes):
        levels = np.unique(column[sample], return_inverse=True)[1]
        size, found = levels.max() + 1, []
        others = 1 + (j + 1 + np.arange(n_others)) % len(codes)
        for signal in range(n_signals):
            shares = residuals[sample, signal] / np.sqrt(np.bincount(levels) + 1, dtype="f")[levels]
            sums = indicator_matrix(levels + size * halves[sample], 2 * size, shares).tocsr()
            first, second = sums[:size], sums[size:]
            for k in [0, *others][not controls.shape[1] :]:
                ratios, directions = _agreement(first @ sampled[k], second @ sampled[k], rng)
                found += [(ratios[i], signal, k, directions[:, i]) for i in range(len(ratios))]
        found = sorted(found, key=lambda entry: -entry[0])[:_N_DIRECTIONS]
        values = np.empty((n_rows, len(found)), np.float32)
        for i, (ratio, _, k, direction) in enumerate(found):
            along = blocks[k] @ direction
            values[:, i] = (along - along.mean()) / along.std() * np.interp(ratio, _FADE, (0, 1))
        partners.append((np.array([entry[1] for entry in found], dtype=np.intp), values))
    return partners


def indicator_matrix(
    codes: np.ndarray, size: int, factors: np.ndarray | None = None
) -> sparse.csc_array:
    """Return the matrix that sums rows by level, each times its factor."""
    factors = np.ones(len(codes), np.float32) if factors is None else factors
    return sparse.csc_array((factors, codes, np.arange(len(codes) + 1)), shape=(size, len(codes)))


def _one_hot(codes: np.ndarray) -> sparse.csr_array:
    counts = np.bincount(codes)
    factors = np.sqrt(len(codes) / (counts + 4), dtype="f")[codes]
    return indicator_matrix(codes, len(counts), factors).T


def _agreement(
    first: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return how many times chance two halves' slopes agree, and in which directions.

    Both have a row for each level. Their difference is pure noise, and shows what chance gives.
    Power iteration finds both figures at a cost that does not grow with the square of the levels.
    """
    (n_levels, n_axes), noise = first.shape, first - second
    first_t, second_t, noise_t = first.T, second.T, noise.T
    signs = rng.choice(np.array([-1, 1], np.float32), (n_levels, _N_NULL_DRAWS)) * 0.5**0.5
    images = rng.standard_normal((n_axes, min(_N_DIRECTIONS, n_axes)), np.float32)
    draws = rng.standard_normal((n_axes, _N_NULL_DRAWS), np.float32)
    for _ in range(_N_ITERATIONS):
        vectors = np.linalg.qr(images)[0]
        images = first_t @ (second @ vectors) + second_t @ (first @ vectors)
        draws = noise_t @ (signs * (noise @ (draws / (np.linalg.norm(draws, axis=0) + 1e-20))))
    strengths, rotation = np.linalg.eigh(vectors.T @ images)
    chance = np.linalg.norm(draws, axis=0)
    ratios = strengths / (chance.mean() + chance.std() + 1e-6)
    return ratios[ratios > _FADE[0]], vectors @ rotation[:, ratios > _FADE[0]]
