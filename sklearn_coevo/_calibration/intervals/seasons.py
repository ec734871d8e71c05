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

# Each pair holds the ends of a linear ramp. A turn is one period of the slowest cycle, as a year.
_TURNS_TO_REPEAT = (1.0, 1.5)  # until a pattern has been seen again, only a sine wave is a season
_TURNS_TO_IGNORE = (4.0, 8.0)  # in a longer series, the time's own neurons learn the wandering
_R2_TO_BELIEVE = (0.4, 0.8)  # of a sine wave's fit


def add_season(
    time_alone: np.ndarray,
    network: RBFNetwork,
    sweeps: Sweeps,
    preprocessor: Preprocessor,
    column: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a sweep's outputs if the column's slowest cycle moves too, and the season in them.

    `time_alone` are the outputs if no cycle moves, which a column without cycles keeps. All three
    have the shape (n_points * n_rows, n_outputs).
    """
    cycles = [
        one for one in preprocessor.encoders if isinstance(one, Cycles) and column in one.source
    ]
    if not cycles:
        return time_alone, np.zeros_like(time_alone)
    frequencies, numbers = cycles[0].frequency[:, 0], preprocessor.numbers  # in radians a day
    slowest = cycles[0].places[frequencies == frequencies.min()]
    n_days = (numbers.high - numbers.low)[numbers.source == column].item()
    turns = n_days * frequencies.min() / (2 * np.pi)

    def curves(moving: np.ndarray) -> np.ndarray:
        return network.predict(sweeps.features(moving)).reshape(len(sweeps.shares), -1)

    together, cycle_alone = curves(np.r_[sweeps.places(column), slowest]), curves(slowest)
    pattern = cycle_alone - cycle_alone.mean(axis=0)
    wave = _sine_wave(together, sweeps.moved[:, slowest], sweeps.shares)
    repetition = np.interp(turns, _TURNS_TO_REPEAT, (0, 1))
    season = repetition * pattern + (1 - repetition) * wave
    weight = np.interp(turns, _TURNS_TO_IGNORE, (1, 0))
    outputs = weight * together.reshape(time_alone.shape) + (1 - weight) * time_alone
    return outputs, weight * season.reshape(time_alone.shape)


def _sine_wave(curves: np.ndarray, waves: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Regress (n_points, n_curves) on the waves and a line, and return the waves' part.

    The fit is to first differences within the range. A jump in the level is then one change among
    many, whereas a fit to the heights would take it for a wave. A poor fit fades to 0.
    """
    inside = (shares >= 0) & (shares <= 1)
    inputs, changes = np.diff(np.c_[waves, shares][inside], axis=0), np.diff(curves[inside], axis=0)
    coef = np.linalg.lstsq(inputs, changes, rcond=None)[0]
    r2 = 1 - (changes - inputs @ coef).var(axis=0) / (changes.var(axis=0) + TINY)
    return np.interp(r2, _R2_TO_BELIEVE, (0, 1)) * (waves @ coef[:-1])
