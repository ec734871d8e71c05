"""Learns a regressor's `Spread` from a finished fit."""

from dataclasses import replace

import numpy as np

from .._engine.archipelago import HeldOut
from .._inputs.data import Data
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork
from .remoteness import learn_anchors
from .spread import Spread, learn_spread, telling_neurons

_ANCHOR_CELLS = 2**18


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
    neurons, preprocessor = telling_neurons(network, rng), data.preprocessor
    some = {
        name: getattr(network, name)[neurons] for name in ("centers", "widths", "tilts", "weights")
    }
    predicted = loss.link(held_out.outputs.T).T
    noise = learn_spread(
        replace(network, **some).activations(held_out.features),
        held_out.targets,
        held_out.weights,
        predicted,
        loss.link(network.predict(held_out.features).T).T,
        neurons,
        len(network.centers),
    )
    # Even a column that seemed not to matter may do so where the data has not been.
    variances = effects / 2 + 0.03 * np.exp(2 * np.median(noise["heights"], axis=1)).clip(max=1)
    strengths, source = variances.mean(axis=1), preprocessor.source
    scales = np.sqrt(strengths / strengths.sum())[source] / np.sqrt(np.bincount(source))[source]
    scales[data.rows.n_features :] = 0
    n_rows = np.clip(_ANCHOR_CELLS // max(1, len(source)), 200, 3000)
    known = data.rows.features[rng.permutation(len(data.rows))[:n_rows]]
    return Spread(
        **noise,
        anchors=learn_anchors(known.astype(np.float64), scales),
        overshoot_weights=0.05 + 3 * strengths[preprocessor.numbers.source],
        unknown_variances=variances,
    )
