"""Training rows in which one number at a time is moved along its range."""

import numpy as np

from .._inputs.data import Data
from .._inputs.encoding.encoders import Cycles, Numbers

_ROWS = 16
# A cycle that the data comes round only so few times cannot be told from the trend; so many can.
_TURNS = (1.25, 2.25)


class Sweeps:
    """Some training rows, to be moved to given `shares` of a column's range.

    A date keeps its place in the week, the month and the year, so that only its trend moves.
    """

    def __init__(self, data: Data, shares: np.ndarray, rng: np.random.Generator) -> None:
        preprocessor, numbers = data.preprocessor, data.preprocessor.numbers
        self._data, self._index = data, data.rows.sample(_ROWS, rng).index
        self.shape = len(shares), len(self._index)
        # A row for each share, in which all the numbers have moved: as read, and as features.
        self.values = np.tile(preprocessor.typical, (len(shares), 1))
        with np.errstate(over="ignore"):  # a range may end at the greatest float
            halves = numbers.low / 2 + shares * (numbers.high / 2 - numbers.low / 2)
            self.values[:, numbers.source] = np.nan_to_num(2 * halves.T)
            self.moved = preprocessor.transform(self.values)

    def features(self, column: int) -> np.ndarray:
        """Return the features of all the rows at the first share, then at the second, and so on."""
        encoders = [one for one in self._data.preprocessor.encoders if isinstance(one, Numbers)]
        places = np.concatenate([one.places[one.source == column] for one in encoders])
        return _with(self._data.rows.features[self._index], self.moved, places)

    def features_with_calendar(self, column: int) -> np.ndarray:
        """Like `features`, but a cycle moves too, in as many rows as it may be part of the trend."""
        found, numbers = (
            self.features(column).reshape(*self.shape, -1),
            self._data.preprocessor.numbers,
        )
        for encoder in self._data.preprocessor.encoders:
            if isinstance(encoder, Cycles) and column in encoder.source:
                span = (numbers.high - numbers.low)[numbers.source == column, 0]
                shares = np.interp(span * encoder.frequency[:, 0] / (2 * np.pi), _TURNS, (1, 0))
                for place, share in zip(encoder.places, shares, strict=True):
                    found[:, : round(share * self.shape[1]), place] = self.moved[:, [place]]
        return found.reshape(np.prod(self.shape), -1)

    def cells(self, column: int) -> np.ndarray:
        """Return the same rows as they would have been read."""
        as_read = self._data.as_read
        return _with(as_read.matrix[as_read.index[self._index]], self.values, np.array([column]))


def _with(rows: np.ndarray, changes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a copy of the rows for each row of `changes`, from which it takes some columns."""
    found = np.tile(rows.astype(np.float64), (len(changes), 1))
    found[:, places] = changes[:, places].repeat(len(rows), axis=0)
    return found
