"""Learns a regressor's `Spread` from a finished fit."""

import numpy as np

from ..._engine.held_out import HeldOut
from ..._inputs.data import Data
from ..._learning.losses import Loss
from ..._rbf.network import RBFNetwork
from .drift import learn_drift
from .errors import learn_errors
from .remoteness import Anchors, learn_anchors
from .spread import Spread

_ANCHOR_CELLS, _ANCHOR_ROWS = 2**18, (200, 3000)  # keep the clustering short on any table
# Even a column that seemed not to matter may do so where the data has not been. It counts for this
# share of the noise's variance, and a whole range past the data for this times the least noise's.
_LEAST_STRENGTH, _LEAST_OVERSHOOT = 0.03, 4.0
_WIGGLE = 2.0  # in a hole, the target may change so many times as fast as a straight effect does


def learn_uncertainty(
    network: RBFNetwork,
    loss: Loss,
    held_out: HeldOut,
    effects: np.ndarray,
    data: Data,
    rng: np.random.Generator,
) -> Spread:
    """Learn the errors from the held-out rows, and the drift and the anchors from all rows.

    `effects` are the columns' total effects: half of one is the variance that a wrong value adds.
    """
    errors = learn_errors(network, loss, held_out, data, rng)
    noise_variances = np.exp([2 * np.median(one.heights) for one in errors.noises]).clip(max=1)
    # Under a log link, a target that is always 0 on some rows makes effects as large as can be.
    rows = data.rows
    target_variances = rows.weights @ np.square(rows.targets - rows.mean_targets())
    effects = effects if loss.log_range is None else effects.clip(max=2 * target_variances)
    variances = effects / 2 + _LEAST_STRENGTH * noise_variances
    strengths = variances.mean(axis=1)
    total = float(strengths.sum() + noise_variances.mean())  # about the target's variance
    least_variance = np.exp([2 * one.bounds[0] for one in errors.noises]).clip(max=1).mean()
    n_numbers = len(data.preprocessor.numbers.source)
    return Spread(
        errors=errors,
        drift=learn_drift(network, loss, errors.noise, data, strengths, rng),
        anchors=_anchors(data, strengths, rng),
        overshoot_weights=np.full(n_numbers, _LEAST_OVERSHOOT * least_variance),
        far_variance=total,
        unknown_variances=variances,
    )


def _anchors(data: Data, strengths: np.ndarray, rng: np.random.Generator) -> Anchors:
    """Return anchors in a space where a distance is about as long as the change that it makes."""
    rows, source = data.rows, data.preprocessor.source
    seen = source[: rows.n_features]  # the trend's features would count a column twice
    scales = np.zeros(len(source))
    scales[: len(seen)] = _WIGGLE * np.sqrt(strengths[seen] / np.bincount(seen)[seen])
    n_rows = np.clip(_ANCHOR_CELLS // max(1, len(source)), *_ANCHOR_ROWS)
    sample = rows.features[rng.permutation(len(rows))[:n_rows]]
    box, numbers = np.outer([-np.inf, np.inf], np.ones(len(source))), data.preprocessor.numbers
    box[:, numbers.places] = numbers.edges[..., 0]
    return learn_anchors(sample.astype(np.float64), scales, box)
