"""How far a row lies from the training rows, in a hole among them or beyond them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

_MAX_ANCHORS = 96
_ROWS_PER_ANCHOR = 12
_FEWEST_MEMBERS = 3  # so that no anchor is a training row
_N_STEPS = 3  # of k-means; rough clusters will do
_INSIDE = 0.985  # the share of new, ordinary rows that lie within reach


@dataclass(frozen=True, eq=False)
class Anchors:
    """Centres of clusters of training rows, and how far each cluster reaches."""

    scales: np.ndarray  # (n_features,): distances count features by how much they matter
    centers: np.ndarray  # (n_anchors, n_features), scaled
    reaches: np.ndarray

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Return how far each row lies beyond the reach of every cluster."""
        beyond = cdist(features * self.scales, self.centers) - self.reaches
        return beyond.min(axis=1).clip(0)


def learn_anchors(features: np.ndarray, scales: np.ndarray) -> Anchors:
    """Cluster three quarters of the rows, which are in random order; the rest set the reach."""
    points = features[: len(features) - len(features) // 4] * scales
    centers = points[: np.clip(len(points) // _ROWS_PER_ANCHOR, 1, _MAX_ANCHORS)]
    for _ in range(_N_STEPS):
        nearest = (np.square(centers).sum(axis=1)[:, None] - 2 * centers @ points.T).argmin(axis=0)
        members = nearest == np.arange(len(centers))[:, None]
        members = members[members.sum(axis=1) >= min(_FEWEST_MEMBERS, len(points))]
        centers = members @ points / members.sum(axis=1, keepdims=True)
    radii = np.sqrt((cdist(centers, points, "sqeuclidean") * members).sum(1) / members.sum(1))
    reaches = radii + radii.mean() / 2 + 1e-12  # a few members say little about a radius
    # The last clustered row is among these, so that there is one even in the smallest table.
    ratios = (cdist(features[len(points) - 1 :] * scales, centers) / reaches).min(axis=1)
    return Anchors(scales, centers, reaches * max(1, np.quantile(ratios, _INSIDE)))
