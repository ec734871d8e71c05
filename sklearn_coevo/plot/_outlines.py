"""The outlines of neurons, seen along two features and in the user's units."""

import numpy as np

from .._rbf.network import RBFNetwork

_N_ANGLES = 72
_N_GRID_LINES = 32
_N_STRONG = 12
_SHARE_OF_VIEW = 0.45
_WIDEST = 1e4  # stands in for an infinite width: no picture could tell them apart


def shadow_axes(network: RBFNetwork, pair: list[int]) -> np.ndarray:
    """Return, for each neuron, the 2 x 2 matrix that maps the unit circle onto its shadow.

    That is the shadow, on the features in `pair`, of the region within one width of the centre.
    """
    # The inverse of diag(1 / widths**2) + 2 tilt tilt', by Sherman and Morrison.
    variances = np.square(np.minimum(network.widths, _WIDEST))
    pulls = variances * network.tilts
    shrinks = 2 / (1 + 2 * (pulls * network.tilts).sum(axis=1))
    pulls = pulls[:, pair]
    covariances = variances[:, pair, None] * np.eye(2)
    covariances -= shrinks[:, None, None] * pulls[:, :, None] * pulls[:, None, :]
    return axes_of(covariances)


def axes_of(covariances: np.ndarray) -> np.ndarray:
    """Return the matrices that map the unit circle onto the ellipses of one deviation."""
    sizes, directions = np.linalg.eigh(covariances)
    return directions * np.sqrt(sizes.clip(1e-100))[:, None, :]


def influence_through(network: RBFNetwork, features: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return how far the features marked `own` move each activation, on rows in random order."""
    mixed = np.where(own, np.roll(features, 1, axis=0), features)
    changes = network.activations(mixed) - network.activations(features)
    return np.sqrt(np.square(changes).mean(axis=0) / 2)


def reaches(axes: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Return each shadow's length through its centre along both features, in lengths of the view.

    `view` holds the lowest and the highest scaled values that will be seen.
    """
    return 2 / np.linalg.norm(np.linalg.inv(axes), axis=1) / (view[1] - view[0])


def fitting_radius(lengths: np.ndarray, influence: np.ndarray) -> float:
    """Return 1, 1/2, 1/4 or less: as many widths as keep the typical strong neuron in view.

    With many features, neurons are so wide along each that all of the data lies within one width.
    """
    strong = np.argsort(-influence, kind="stable")[: min(_N_STRONG, np.count_nonzero(influence))]
    typical = np.median(lengths[strong].min(axis=1)) if len(strong) else _SHARE_OF_VIEW
    return float(0.5 ** max(np.ceil(np.log2(typical / _SHARE_OF_VIEW)), 0))


def outlines(centers: np.ndarray, axes: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Return closed ellipses in the scaled features, of shape (n_neurons, n_points, 2)."""
    angles = _angles(centers, axes, view)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return centers[:, None] + circle @ axes.transpose(0, 2, 1)


def _angles(centers: np.ndarray, axes: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Return even angles, and those at which each ellipse crosses a grid over the view.

    Even angles alone would leave no point in view on an ellipse far longer than the data.
    """
    # Along each feature the ellipse is centre + reach * cos(angle - phase).
    reach = np.linalg.norm(axes, axis=2, keepdims=True)
    phase = np.arctan2(axes[:, :, 1:], axes[:, :, :1])
    grid = np.linspace(view[0], view[1], _N_GRID_LINES, axis=1)
    turn = np.arccos(((grid - centers[:, :, None]) / reach).clip(-1, 1))
    crossings = np.hstack([phase + turn, phase - turn]) % (2 * np.pi)
    crossings = crossings.reshape(len(centers), 4 * _N_GRID_LINES)
    even = np.tile(np.linspace(0, 2 * np.pi, _N_ANGLES + 1), (len(centers), 1))
    return np.sort(np.hstack([even, crossings]), axis=1)
