"""Training rows in which one number at a time is moved along its range."""

import numpy as np

from .._inputs.data import Data
from .._inputs.encoding.encoders import Numbers

_ROWS = 16


class Sweeps:
    """Some training rows, to be moved to given `shares` of a column's range."""

    def __init__(self, data: Data, shares: np.ndarray, rng: np.random.Generator) -> None:
        preprocessor, numbers = data.preprocessor, data.preprocessor.numbers
        self._data, self._index = data, data.rows.sample(_ROWS, rng).index
        self.shares, self.shape = shares, (len(shares), len(self._index))
        # A row for each share, in which all the numbers have moved: as read, and as features.
        self.values = np.tile(preprocessor.typical, (len(shares), 1))
        with np.errstate(over="ignore"):  # a range may end at the greatest float
            halves = numbers.low / 2 + shares * (numbers.high / 2 - numbers.low / 2)
            self.values[:, numbers.source] = np.nan_to_num(2 * halves.T)
            self.moved = preprocessor.transform(self.values)

    def places(self, column: int) -> np.ndarray:
        """Return the features that give a column's size. A date's cycles are not among them."""
        encoders = [one for one in self._data.preprocessor.encoders if isinstance(one, Numbers)]
        return np.concatenate([one.places[one.source == column] for one in encoders])

    def features(self, places: np.ndarray) -> np.ndarray:
        """Return the rows at each share in turn, in which only these features have moved."""
        return _with(self._data.rows.features[self._index], self.moved, places)

    def cells(self, column: int) -> np.ndarray:
        """Return the same rows as they would have been read."""
        as_read = self._data.as_read
        return _with(as_read.matrix[as_read.index[self._index]], self.values, np.array([column]))


def _with(rows: np.ndarray, changes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a copy of the rows for each row of `changes`, from which it takes some columns."""
    found = np.tile(rows.astype(np.float64), (len(changes), 1))
    found[:, places] = changes[:, places].repeat(len(rows), axis=0)
    return found
