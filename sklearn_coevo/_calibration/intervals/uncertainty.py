"""Learns a regressor's `Spread` from a finished fit."""

from dataclasses import replace

import numpy as np

from ..._engine.held_out import HeldOut
from ..._inputs.data import Data
from ..._learning.losses import Loss
from ..._rbf.network import RBFNetwork
from .noise import HeldOutSample, NoiseModel, learn_noise
from .remoteness import Anchors, learn_anchors
from .spread import Spread

_NEURONS = 128  # that the noise is read from; more would cost time and tell little more
_N_PARTS = 8  # of the cross-validation that decides how far the noise follows the neurons
_ANCHOR_CELLS, _ANCHOR_ROWS = 2**18, (200, 3000)  # keep the clustering short on any table
# Even a column that seemed not to matter may do so where the data has not been. It counts for this
# share of the noise's variance, and one whole range past the data for this share of the target's.
_LEAST_STRENGTH, _LEAST_OVERSHOOT = 0.03, 0.05
# Past the range, the error's deviation is what a straight effect of the column's strength would
# change over that distance. Over a whole range, the square of that is 12 times its variance.
_RANGE_VARIANCES = 12.0
_WIGGLE = 2.0  # in a hole, the target may change so many times as fast as a straight effect does


def learn_uncertainty(
    network: RBFNetwork,
    loss: Loss,
    held_out: HeldOut,
    effects: np.ndarray,
    data: Data,
    rng: np.random.Generator,
) -> Spread:
    """Learn the noise from the held-out rows, and the anchors from the training rows.

    `effects` are the columns' total effects: half of one is the variance that a wrong value adds.
    """
    readout = _some_neurons(network, rng)
    noise = _learn_noises(_sample(readout, held_out, data), network, loss, held_out, data)
    noise_variances = np.exp(2 * np.median(noise.heights, axis=1)).clip(max=1)
    variances = effects / 2 + _LEAST_STRENGTH * noise_variances
    strengths = variances.mean(axis=1)
    total = float(strengths.sum() + noise_variances.mean())  # about the target's variance
    by_number = strengths[data.preprocessor.numbers.source]
    return Spread(
        readout=replace(readout, weights=noise.weights.T),
        knots=noise.knots,
        heights=noise.heights,
        bounds=noise.bounds.T,
        quantiles=noise.quantiles,
        anchors=_anchors(data, strengths, rng),
        overshoot_weights=_LEAST_OVERSHOOT * total + _RANGE_VARIANCES * by_number,
        far_variance=total,
        unknown_variances=variances,
    )


def _some_neurons(network: RBFNetwork, rng: np.random.Generator) -> RBFNetwork:
    """Return a network of a few of the neurons, without a bias or a linear part."""
    chosen = np.sort(rng.permutation(len(network.centers))[:_NEURONS])
    return RBFNetwork(
        centers=network.centers[chosen],
        widths=network.widths[chosen],
        tilts=network.tilts[chosen],
        weights=network.weights[chosen],
        bias=np.zeros_like(network.bias),
        slopes=np.zeros_like(network.slopes),
    )


def _sample(readout: RBFNetwork, held_out: HeldOut, data: Data) -> HeldOutSample:
    """Keep a group or a period in one part, or its own errors would seem to foretell its noise."""
    positions = held_out.positions
    split_groups = data.split_groups[positions] if data.validation is None else positions
    parts = np.unique(split_groups, return_inverse=True)[1] % _N_PARTS
    # The first split's rows stay dealt out, so that a single split has several parts too.
    for number, (_, test) in enumerate((data.splits or [])[1:], _N_PARTS):
        parts[np.isin(positions, test)] = number
    return HeldOutSample(
        readout.activations(held_out.features), held_out.weights, split_groups, parts
    )


def _learn_noises(
    sample: HeldOutSample, network: RBFNetwork, loss: Loss, held_out: HeldOut, data: Data
) -> NoiseModel:
    """Return the noise of all outputs, which are on the first axis of each field."""
    predicted = loss.inverse_link(held_out.outputs.T)
    # The merged network has seen the held-out groups or periods, so its errors on them say nothing
    # about new ones. Nor do they if its loss had a sharper corner, which settles on tied targets.
    is_comparable = not data.is_grouped and data.splits is None and not loss.is_quantile
    merged = loss.inverse_link(network.predict(held_out.features).T) if is_comparable else predicted
    limits = data.target.to_training_scale(data.target.limits).astype(held_out.targets.dtype)
    outputs = zip(held_out.targets.T, predicted, merged, limits.T, strict=True)
    noises = [learn_noise(sample, *output) for output in outputs]
    return NoiseModel(*map(np.array, zip(*noises, strict=True)))


def _anchors(data: Data, strengths: np.ndarray, rng: np.random.Generator) -> Anchors:
    """Return anchors in a space where a distance is about as long as the change that it makes."""
    rows, source = data.rows, data.preprocessor.source
    seen = source[: rows.n_features]  # the trend's features would count a column twice
    scales = np.zeros(len(source))
    scales[: len(seen)] = _WIGGLE * np.sqrt(strengths[seen] / np.bincount(seen)[seen])
    n_rows = np.clip(_ANCHOR_CELLS // max(1, len(source)), *_ANCHOR_ROWS)
    sample = rows.features[rng.permutation(len(rows))[:n_rows]]
    return learn_anchors(sample.astype(np.float64), scales)
