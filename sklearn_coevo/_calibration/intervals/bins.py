"""The ways to sort rows into bins, between which the noise may differ."""

from dataclasses import dataclass

import numpy as np

from ..._inputs.encoding.encoders import Cycles
from ..._inputs.encoding.preprocessor import Preprocessor
from ..._inputs.reading.columns import Category, ColumnType

_N_BINS = 12  # of a number
_OWN_BIN = 0.03  # a value with this share of the rows, such as 0 or a stand-in, has a bin to itself
_BINS_BY_PERIOD = {1: 24, 7: 7, 365: 12}  # hours, weekdays and months


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins of a column's values or, given a `period`, of their places in that cycle."""

    column: int
    edges: np.ndarray  # the last is infinite, so that gaps have a bin of their own behind it
    period: float | None = None

    def __len__(self) -> int:
        return len(self.edges) + 1

    def of(self, block: np.ndarray) -> np.ndarray:
        """Return the bin of each row that was read."""
        values = block[:, self.column]
        return self.edges.searchsorted(values % self.period if self.period else values, "right")


def learn_bins(cells: np.ndarray, preprocessor: Preprocessor) -> list[Bins]:
    """Return the bins of each column, and of each cycle that a date has come round."""
    types = preprocessor.columns.types
    found = [Bins(j, _edges(cells[:, j], types[j])) for j in range(len(types))]
    for cycles in preprocessor.encoders:
        if isinstance(cycles, Cycles):
            for period in np.unique((2 * np.pi / cycles.frequency).round(6)).tolist():
                edges = np.linspace(0, period, _BINS_BY_PERIOD[round(period)] + 1)
                # Rounding must not move a whole hour into the one before.
                found.append(Bins(int(cycles.source[0]), np.r_[edges[1:-1] - 1e-8, np.inf], period))
    return found


def _edges(values: np.ndarray, column_type: ColumnType) -> np.ndarray:
    """Return the edges of a bin for each level, or of bins of equally many rows or values."""
    if isinstance(column_type, Category):
        return np.r_[np.arange(len(column_type.levels)), np.inf]  # a new level lies below them all
    distinct, counts = np.unique(values[~np.isnan(values)].astype(np.float64), return_counts=True)
    shares = np.arange(1, _N_BINS) / _N_BINS
    # A cut comes after so many distinct values.
    by_rows = 1 + counts.cumsum().searchsorted(shares * counts.sum())
    by_values = np.ceil(shares * len(distinct)).astype(np.intp)
    common = np.flatnonzero(counts - 1 > _OWN_BIN * counts.sum())
    after = np.unique(np.r_[by_rows, by_values, common, common + 1])
    after = after[(after > 0) & (after < len(distinct))]
    return np.r_[distinct[after - 1] / 2 + distinct[after] / 2, np.inf]
