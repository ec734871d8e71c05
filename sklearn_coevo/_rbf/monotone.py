"""Keeps networks monotone in some features, by construction.

A feature is bounded, so a neuron whose centre lies at or past one of its ends, and which has no
tilt along it, only rises or only falls with it. Such a neuron's weight and the slope of a line then
need only have the right sign. Any positive blend of such networks is monotone too.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from .genes import Networks


class FeatureConstraints(NamedTuple):
    """The constraints on all features of a table."""

    signs: np.ndarray  # (n_features,): 1 where the output must not fall, -1 must not rise, else 0
    ends: np.ndarray  # (2, n_features): bounds on the values of the constrained ones

    def for_networks(self, seen: np.ndarray | slice, lines: np.ndarray) -> NetworkConstraints:
        """Return the constraints on networks that see these features, and have lines in those."""
        signs, ends = self.signs[seen], self.ends[:, seen]
        places = np.flatnonzero(signs)
        return NetworkConstraints(
            places, signs[places, None, None], ends[:, places, None, None], self.signs[lines]
        )


@dataclass(frozen=True)
class NetworkConstraints:
    """The constraints on some networks. Arrays run over the constrained features first."""

    places: np.ndarray  # among the features that neurons see
    signs: np.ndarray  # (n_places, 1, 1)
    ends: np.ndarray  # (2, n_places, 1, 1)
    line_signs: np.ndarray  # (n_trend,)

    def neuron_signs(self, networks: Networks) -> np.ndarray:
        """Return the signs that the weights must have, in the shape (n_networks, n_neurons).

        A neuron is positive if its centre lies nearer to the ends where the output is greatest.
        The sign is 0, for any weight, if it uses none of the constrained features.
        """
        layout, values = networks.layout, networks.values
        is_used = np.isfinite(values[layout.widths][self.places])
        offsets = values[layout.centers][self.places] - self.ends.mean(axis=0)
        leans = (self.signs * offsets * is_used).sum(axis=0)
        return np.where(leans < 0, -1, 1) * is_used.any(axis=0)

    def term_signs(self, networks: Networks) -> np.ndarray:
        """Return `neuron_signs`, followed for each network by the signs of the lines."""
        return np.hstack(
            [self.neuron_signs(networks), np.tile(self.line_signs, (len(networks), 1))]
        )

    def of_lines(self, kept: np.ndarray) -> NetworkConstraints:
        """Return the constraints on networks that have only some of the lines."""
        return replace(self, line_signs=self.line_signs[kept])

    def project(self, networks: Networks) -> None:
        """Make the neurons monotone, in place.

        Centres move to their ends, and tilts and weights of the wrong sign become 0. A neuron that
        moves also widens, so that it keeps at least 1 / e of its height where its centre was.
        """
        layout, values = networks.layout, networks.values
        centers, log_widths, weights = (
            values[own] for own in (layout.centers, layout.widths, layout.weights)
        )
        weight_signs, is_used = self.neuron_signs(networks), np.isfinite(log_widths[self.places])
        old, (low, high) = centers[self.places], self.ends
        belongs_at_high_end = self.signs == weight_signs
        new = np.where(belongs_at_high_end, np.maximum(old, high), np.minimum(old, low))
        centers[self.places] = np.where(is_used, new, old)

        widening = np.square(new - old) * is_used.sum(axis=0) / 2
        log_widths[self.places] = np.log(np.exp(2 * log_widths[self.places]) + widening) / 2
        if layout.tilted:
            values[layout.tilts][self.places] = 0
        weights[weights * weight_signs < 0] = 0


def solve_signed(matrix: np.ndarray, right: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Return the `x` of these signs that minimises ``x @ matrix @ x / 2 - x @ right``.

    `right` and `x` have the shape (n_terms, n_outputs), and a sign of 0 allows any value. With the
    free terms first, the trailing block of a triangular root is a non-negative least-squares
    problem in the others.
    """
    order, n_free = np.argsort(signs != 0, kind="stable"), np.count_nonzero(signs == 0)
    flips = np.where(signs < 0, -1.0, 1.0)[order]
    root = _triangular_root(matrix[np.ix_(order, order)] * np.outer(flips, flips))
    goals = linalg.solve_triangular(root, right[order] * flips[:, None], trans="T")
    free, bound = slice(n_free), slice(n_free, None)
    found = np.zeros(goals.shape)
    if n_free < len(signs):
        for k, goal in enumerate(goals[bound].T):
            found[bound, k] = optimize.nnls(root[bound, bound], goal, maxiter=30 * len(goal))[0]
    found[free] = linalg.solve_triangular(root[free, free], (goals - root @ found)[free])
    return (found * flips[:, None])[np.argsort(order)]


def _triangular_root(matrix: np.ndarray) -> np.ndarray:
    """Return the upper Cholesky factor. Rounding may have made the matrix slightly indefinite."""
    try:
        return linalg.cholesky(matrix)
    except linalg.LinAlgError:
        sizes = linalg.eigvalsh(matrix)
        return linalg.cholesky(
            matrix + (2 * abs(sizes[0]) + 1e-12 * sizes[-1]) * np.eye(len(sizes))
        )
