"""How far a row lies from the training rows, in a hole among them or in an empty corner."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2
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
    box: np.ndarray  # (2, n_features): the way past these ends of the ranges is left to the drift

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Return how far each row lies beyond the reach of every cluster."""
        beyond = cdist(features.clip(*self.box) * self.scales, self.centers) - self.reaches
        return beyond.min(axis=1).clip(0)


def learn_anchors(features: np.ndarray, scales: np.ndarray, box: np.ndarray) -> Anchors:
    """Cluster three quarters of the rows, which are in random order; the rest set the reach."""
    points = features[: len(features) - len(features) // 4] * scales
    centers, radii = _clusters(points)
    reaches = radii + radii.mean() / 2 + 1e-12  # a few members say little about a radius
    # The last clustered row is among these, so that there is one even in the smallest table.
    ratios = (cdist(features[len(points) - 1 :] * scales, centers) / reaches).min(axis=1)
    return Anchors(scales, centers, reaches * max(1, np.quantile(ratios, _INSIDE)), box)


def _clusters(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres of k-means clusters, and their members' root mean square distances."""
    padded = np.c_[points, np.zeros(len(points))]  # SciPy needs a feature, and there may be none
    starts = padded[: np.clip(len(points) // _ROWS_PER_ANCHOR, 1, _MAX_ANCHORS)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centers, labels = kmeans2(padded, starts, _N_STEPS, minit="matrix")
    sizes = np.bincount(labels)
    squares = np.bincount(labels, np.square(padded - centers[labels]).sum(axis=1))
    kept = np.flatnonzero(sizes >= min(_FEWEST_MEMBERS, len(points)))
    return centers[kept, :-1], np.sqrt(squares[kept] / sizes[kept])
