"""Which rows are independent observations, and which only repeat one.

One principle decides: rows that coincide are independent as far as chance would make them so.
"""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from .rows import DistinctRows

_MOST_ODDS = 100  # even a full table of counts is not taken for more observations of each row
_MOST_ROWS = 100_000
_CHANCE_NEIGHBOURS = 0.03  # that a row would have within the radius of its near-copies
_WIDEST_RADIUS = 0.15  # of the distance within which an eighth of the rows lie
_N_GRIDS, _GRID_AXES = 6, 12
_HEAVIER = np.linspace(0.75, 0.95, 21)  # the quantiles of the weights that count as typical
_TWIN_ODDS = 20  # close pairs must be so many times commoner among equal targets than by chance
_TWIN_FEATURES = 64  # enough to tell a copy


def chance_copies(
    matrix: np.ndarray, y: np.ndarray, rows: DistinctRows, is_category: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how many copies of each row chance explains, and how many of those it has.

    Chance explains copies in a table of counts over few inputs, and none among real numbers.
    """
    targets = _target_numbers(y[rows.indices])
    changes = np.append(False, (np.diff(rows.inputs) == 0) & (np.diff(targets) != 0))
    # A new row meets a known input if inputs come back with other targets, or fill their grid.
    coming_back = (np.bincount(rows.inputs, changes) > 0)[rows.inputs].mean()
    inputs = rows.indices[np.flatnonzero(np.diff(rows.inputs, prepend=-1))]
    chances, n_levels = np.ones(len(inputs)), 0
    for j in range(matrix.shape[1]):
        if chances.sum() < 1e-3:
            break
        _, places, counts = np.unique(matrix[inputs, j], return_inverse=True, return_counts=True)
        chances *= counts[places] / len(inputs)
        n_levels = max(n_levels, len(counts) * is_category[j])
    known = min(max(coming_back, chances.sum()), 1)
    odds = known / (1 - known + 1 / _MOST_ODDS + len(targets) / _MOST_ROWS)
    # It has the known target too if targets are few, or if a category looks it up.
    same = max(np.square(np.bincount(targets) / len(targets)).sum(), (n_levels / len(targets)) ** 4)
    expected = odds * rows.weights * len(targets)
    explained, had = (
        np.floor(same * n + 1e-9) for n in (expected, np.minimum(expected, rows.copies - 1))
    )
    return explained, had.astype(np.intp)


def near_copies(
    features: np.ndarray, targets: np.ndarray, keys: np.ndarray, is_free: np.ndarray
) -> np.ndarray:
    """Return numbers from 0 that rows share if they are more alike than chance allows.

    `keys` stand for the categories and the class, and `is_free` marks independent rows.
    """
    rows = np.arange(len(keys))
    leaders = _neighbours(np.hstack([features, targets]), keys + is_free * (1 + rows << 32))
    links = np.hstack([[rows, leaders], _twins(features, targets, rows[~is_free])])
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _twins(features: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return pairs of rows that have the very same targets, and most features close.

    Such copies may differ at will in an id. Rows whose targets are only next to each other
    show how close chance brings the features.
    """
    rng, numbers = np.random.default_rng(0), _target_numbers(targets[rows])
    order = np.lexsort([rng.random(len(rows)), numbers])
    pairs, is_tied = np.array([rows[order[:-1]], rows[order[1:]]]), np.diff(numbers[order]) == 0
    if not features.size or not is_tied.any() or (~is_tied).sum() < _TWIN_ODDS:
        return pairs[:, :0]
    compared = features[:, :_TWIN_FEATURES]
    differences = np.abs(compared[pairs[0]] - compared[pairs[1]])
    distances = np.sort(differences, axis=1)[:, compared.shape[1] // 2]
    tied, untied = np.sort(distances[is_tied]), np.sort(distances[~is_tied])
    by_chance = (untied.searchsorted(tied, "right") + 1) / len(untied)
    is_beyond = tied.searchsorted(tied, "right") / len(tied) > _TWIN_ODDS * by_chance
    return pairs[:, is_tied & (distances <= tied[is_beyond].max(initial=-1))]


def _target_numbers(y: np.ndarray) -> np.ndarray:
    """Return numbers from 0, in the targets' order, that rows with equal targets share."""
    return np.unique((y / (1 + np.arange(y.shape[1])) ** np.e).sum(axis=1), return_inverse=True)[1]


def _neighbours(points: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return for each row the first row of its key that is closer than chance allows."""
    rng, (n_rows, n_axes) = np.random.default_rng(0), points.shape
    radius = _chance_radius(points, rng)
    leaders, rest = np.arange(n_rows), np.arange(n_rows)
    for _ in range(_N_GRIDS):
        # Close rows mostly share a cell of a random grid, which finds them in linear time.
        axes = (rng.normal(size=(n_axes, _GRID_AXES)) / (6 * radius)).astype(np.float32)
        cells = np.floor((points @ axes)[rest] + rng.random(_GRID_AXES, dtype=np.float32))
        hashes = cells.astype(np.int64) @ rng.integers(2**62, size=_GRID_AXES) + keys[rest]
        _, first, places = np.unique(hashes, return_index=True, return_inverse=True)
        followers = np.flatnonzero(first[places] != np.arange(len(rest)))
        own, lead = rest[followers], rest[first[places[followers]]]
        close = np.linalg.norm(points[own] - points[lead], axis=1) <= radius
        leaders[own[close]] = lead[close]
        leaders, rest = leaders[leaders], np.delete(rest, followers[close])
        if close.sum() <= len(rest) / 1000:
            break
    return leaders


def _chance_radius(points: np.ndarray, rng: np.random.Generator) -> float:
    """Extrapolate from distances too long for copies to matter, by the rows' own dimension."""
    size = int(np.clip(2**20 // max(1, points.shape[1]), 64, 1024))
    sample = points[rng.permutation(len(points))[:size]]
    near, far = np.median(np.quantile(cdist(sample[:48], sample), [1 / 8, 1 / 4], axis=1), axis=1)
    inverse_dimension = min(np.log2((far + 1e-9) / (near + 1e-9)), 1)
    shrinking = (8 * _CHANCE_NEIGHBOURS / len(points)) ** inverse_dimension
    return float(near * min(shrinking, _WIDEST_RADIUS) + 1e-5)


def tempered(
    weights: np.ndarray, observations: np.ndarray, inputs: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Return weights in which no observation outweighs a typical one by too much.

    The best prediction at an input does not depend on that input's total weight, and what a
    heavy row keeps is enough to fit it closely.
    """
    logs = np.log(np.bincount(observations, weights))
    # Negligible rows must not set the scale, so the heavier ones do. A class may have its own.
    own_classes = classes[np.unique(observations, return_index=True)[1]]
    medians = ndimage.median(logs, own_classes, np.arange(classes.max() + 1))
    typical = np.fmax(medians, np.quantile(logs, _HEAVIER).mean())
    excess = logs[observations] - typical[classes] - np.log(10 + np.sqrt(len(logs)))
    starts = np.flatnonzero(np.diff(inputs, prepend=-1))
    weights = weights * np.exp(-np.maximum.reduceat(excess.clip(0), starts))[inputs]
    return np.maximum(weights / weights.sum(), np.finfo(float).tiny)
