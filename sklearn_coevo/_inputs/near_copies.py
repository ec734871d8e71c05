"""Finds rows that are more alike than chance allows, such as jittered copies."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from .rows import target_numbers

_CHANCE_NEIGHBOURS = 0.03  # that a row would have within the radius of its near-copies
_WIDEST_RADIUS = 0.15  # of the distance within which an eighth of the rows lie
_N_GRIDS, _GRID_AXES = 6, 12
_SAME_TARGET = 0.1  # in deviations of the targets
_TWIN_ODDS = 20  # close pairs must be so many times commoner among equal targets than by chance
_TWIN_FEATURES = 64  # enough to tell a copy


def near_copies(
    features: np.ndarray, targets: np.ndarray, keys: np.ndarray, originals: np.ndarray
) -> np.ndarray:
    """Return numbers from 0 that rows share if they are more alike than chance allows.

    `keys` stand for the categories. `originals` has for each row the first of its exact copies,
    and -1 if it is known to be an observation of its own.
    """
    rows = np.flatnonzero(originals >= 0)
    leaders = _neighbours(features, keys)
    # Close inputs that show different targets were observed one by one.
    differs = np.abs(targets - targets[leaders]).max(axis=1) > _SAME_TARGET
    agreeing = rows[~np.isin(leaders[rows], leaders[differs])]
    links = np.hstack(
        [[rows, originals[rows]], [agreeing, leaders[agreeing]], _twins(features, targets, rows)]
    )
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), shape=(len(keys), len(keys)))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _twins(features: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return pairs of rows that have the very same targets, and most features close.

    Such copies may differ at will in an id. Rows whose targets are only next to each other
    show how close chance brings the features.
    """
    rng, numbers = np.random.default_rng(0), target_numbers(targets[rows])
    order = np.argsort(numbers + rng.random(len(rows)))  # equal targets come in random order
    pairs, is_tied = np.array([rows[order[:-1]], rows[order[1:]]]), np.diff(numbers[order]) == 0
    if not features.size or not is_tied.any() or (~is_tied).sum() < _TWIN_ODDS:
        return pairs[:, :0]
    differences = np.abs(np.diff(features[rows[order], :_TWIN_FEATURES], axis=0))
    distances = np.sort(differences, axis=1)[:, differences.shape[1] // 2]
    tied, untied = np.sort(distances[is_tied]), np.sort(distances[~is_tied])
    by_chance = (untied.searchsorted(tied, "right") + 1) / len(untied)
    is_beyond = tied.searchsorted(tied, "right") / len(tied) > _TWIN_ODDS * by_chance
    return pairs[:, is_tied & (distances <= tied[is_beyond].max(initial=-1))]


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
