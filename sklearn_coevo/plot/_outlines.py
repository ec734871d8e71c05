"""The outlines of neurons, seen along two features and in the user's units."""

import numpy as np

from .._inputs.scaling import Scaling
from .._rbf.network import RBFNetwork

_N_ANGLES = 72
_N_GRID_LINES = 32


def outlines(
    network: RBFNetwork, scaling: Scaling, pair: list[int], view: np.ndarray
) -> np.ndarray:
    """Return each neuron's closed outline, of shape (n_neurons, n_points, 2).

    It is the shadow, on the features in `pair`, of the region in which the activation is above
    ``exp(-1/2)``. `view` holds the lowest and the highest scaled values that will be seen.
    """
    # The inverse of diag(1 / widths**2) + 2 tilt tilt', by Sherman and Morrison.
    variances = np.square(network.widths)
    pulls = variances * network.tilts
    shrinks = 2 / (1 + 2 * (pulls * network.tilts).sum(axis=1))
    pulls = pulls[:, pair]
    covariances = variances[:, pair, None] * np.eye(2)
    covariances -= shrinks[:, None, None] * pulls[:, :, None] * pulls[:, None, :]
    sizes, directions = np.linalg.eigh(covariances)
    axes = directions * np.sqrt(sizes.clip(1e-300))[:, None, :]

    centers = network.centers[:, pair]
    angles = _angles(centers, axes, view)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    return to_user_units(scaling, pair, centers[:, None] + circle @ axes.transpose(0, 2, 1))


def to_user_units(scaling: Scaling, pair: list[int], points: np.ndarray) -> np.ndarray:
    """Undo the scaling of points that have only the features in `pair`, on their last axis."""
    bends = [np.flatnonzero(scaling.bent == feature) for feature in pair]
    kept = np.concatenate(bends)
    two = Scaling(
        *(values[pair] for values in (scaling.low, scaling.high, scaling.origin, scaling.unit)),
        bent=np.flatnonzero([len(bend) for bend in bends]),
        gain=scaling.gain[kept],
        shift=scaling.shift[kept],
    )
    return two.inverse_transform(points.reshape(-1, 2)).reshape(points.shape)


def _angles(centers: np.ndarray, axes: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Return even angles, and those at which each ellipse crosses a grid over the view.

    Even angles alone would leave no point in view on an ellipse far longer than the data.
    """
    # Along each feature the ellipse is centre + reach * cos(angle - phase).
    reach = np.linalg.norm(axes, axis=2, keepdims=True)
    phase = np.arctan2(axes[:, :, 1:], axes[:, :, :1])
    grid = np.linspace(view[0], view[1], _N_GRID_LINES, axis=1)
    turn = np.arccos(((grid - centers[:, :, None]) / reach).clip(-1, 1))
    crossings = np.hstack([phase + turn, phase - turn]).reshape(len(centers), -1) % (2 * np.pi)
    even = np.tile(np.linspace(0, 2 * np.pi, _N_ANGLES + 1), (len(centers), 1))
    return np.sort(np.hstack([even, crossings]), axis=1)
