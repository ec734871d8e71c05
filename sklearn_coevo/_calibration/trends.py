"""How far each column's trend carries on past the data."""

from dataclasses import replace

import numpy as np

from .._inputs.data import Data
from .._inputs.encoding.encoders import Numbers
from .._inputs.encoding.preprocessor import Preprocessor
from .._rbf.network import RBFNetwork
from .sweeps import Sweeps

EDGE = 0.25  # the share of a column's range that shows where it is heading
_MOST_COLUMNS = 32  # the steepest; the others' trends are too slight to turn a prediction


def limit_trends(network: RBFNetwork, data: Data, rng: np.random.Generator) -> Preprocessor:
    """Return the preprocessor in which a trend goes on only as far as the whole model follows it.

    The linear part has one slope for all the range. Where the model has levelled off or turned
    at one end, as on a U, carrying that slope on would turn the prediction back.
    """
    preprocessor, straight = data.preprocessor, data.preprocessor.encoders[-1]
    if not data.rows.n_straight or not isinstance(straight, Numbers):
        return preprocessor
    coef = network.slopes[straight.places]
    steepest = np.argsort(-np.square(coef).sum(axis=1), kind="stable")[:_MOST_COLUMNS]
    steepest = steepest[coef[steepest].any(axis=1)]
    sweeps = Sweeps(data, np.array([0, EDGE, 1, 1 - EDGE]), rng)  # each end, and a point within
    low, high = straight.low.copy(), straight.high.copy()
    for k in steepest:
        j, moved = straight.source[k], sweeps.moved[:, straight.places[k]]
        outputs = network.predict(sweeps.features(sweeps.places(j)))
        means = outputs.reshape(*sweeps.shape, -1).mean(axis=1)
        for ends, end in ((low, 0), (high, 2)):
            line = coef[k] * (moved[end] - moved[end + 1])
            following = np.clip((means[end] - means[end + 1]) @ line / (line @ line + 1e-300), 0, 1)
            ends[k] = sweeps.values[end, j] * (1 - following) + ends[k] * following
    limited = replace(straight, low=low, high=high)
    return replace(preprocessor, encoders=[*preprocessor.encoders[:-1], limited])
