"""The part of a date's trend that the neurons have learned as a season.

With a few years of data, one wet March is learned as "March, in that year". Moving the time alone
then shows a smooth trend, and hides how much the level has wandered.
"""

import numpy as np

from ..._inputs.encoding.encoders import Cycles
from ..._inputs.encoding.preprocessor import Preprocessor
from ..._rbf.network import RBFNetwork
from ..sweeps import Sweeps
from .sample import TINY

# Times that the data comes round a cycle. Until its pattern has been seen again, only a sine wave
# counts as a season.
_TURNS_TO_REPEAT = (1.0, 1.5)
_TURNS_TO_IGNORE = (4.0, 8.0)  # between these, the time's own neurons take over the wandering
_EXPLAINED = (0.4, 0.8)  # shares of a curve's changes, between which a sine wave becomes credible


def outputs_and_season(
    network: RBFNetwork, sweeps: Sweeps, preprocessor: Preprocessor, column: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a sweep's outputs if its slowest cycle moves too, and the season that is in them."""
    time = sweeps.places(column)
    time_alone = network.predict(sweeps.features(time))
    cycles = [
        one for one in preprocessor.encoders if isinstance(one, Cycles) and column in one.source
    ]
    if not cycles:
        return time_alone, np.zeros_like(time_alone)
    frequencies, numbers = cycles[0].frequency[:, 0], preprocessor.numbers
    slowest = cycles[0].places[frequencies == frequencies.min()]
    span = (numbers.high - numbers.low)[numbers.source == column].item()
    turns = span * frequencies.min() / (2 * np.pi)
    both, season = (
        network.predict(sweeps.features(places)).reshape(len(sweeps.shares), -1)
        for places in (np.r_[time, slowest], slowest)
    )
    has_repeated = np.interp(turns, _TURNS_TO_REPEAT, (0, 1))
    season = has_repeated * (season - season.mean(axis=0))
    season += (1 - has_repeated) * _sine_wave(both, sweeps.moved[:, slowest], sweeps.shares)
    share = np.interp(turns, _TURNS_TO_IGNORE, (1, 0))
    outputs = share * both.reshape(time_alone.shape) + (1 - share) * time_alone
    return outputs, share * season.reshape(time_alone.shape)


def _sine_wave(curves: np.ndarray, waves: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Fit waves and a line to the curves' changes within the range, and return the waves' part.

    A step is one change among many, whereas a fit to the heights would take it for a wave.
    """
    inside = (shares >= 0) & (shares <= 1)
    inputs, changes = np.diff(np.c_[waves, shares][inside], axis=0), np.diff(curves[inside], axis=0)
    coef = np.linalg.lstsq(inputs, changes, rcond=None)[0]
    explained = 1 - (changes - inputs @ coef).var(axis=0) / (changes.var(axis=0) + TINY)
    return np.interp(explained, _EXPLAINED, (0, 1)) * (waves @ coef[:-1])
