"""What a model remembers of its training columns, in order to explain itself."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import euclidean_distances

from .._inputs.data import Data
from .._inputs.reading.columns import Category

_SAMPLE_ROWS = 2048  # enough for a few dozen quantiles of each column
_N_ROWS = 64  # the time of `predict_contributions` is proportional to this
_FEWEST_IN_A_SLICE = 3  # values that are averaged, so that none is kept as it was
_N_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class Summary:
    """Made-up rows that are spread like the training rows, and the values that can occur.

    All are floats as `Columns.read` gives them, and NaN for a column that has only gaps.
    """

    background: np.ndarray  # (n_rows, n_columns)
    low: np.ndarray  # (n_columns,)
    high: np.ndarray
    step: np.ndarray  # the least distance between two values; 0 if there was only one

    def possible(self, column: int, values: np.ndarray) -> np.ndarray:
        """Return the nearest numbers that lie within a column's range and on its steps."""
        low, high, step = self.low[column], self.high[column], self.step[column]
        values, step = values.clip(low, high), max(step, np.spacing(max(-low, high)))
        stepped = low + np.rint((values - low) / step) * step
        return np.where(values < high, np.minimum(stepped, high), high)


def summarise(data: Data, rng: np.random.Generator) -> Summary:
    """Return the summary of a fit's rows.

    Each column of the background holds the means of equally heavy slices of the sorted column, so
    its distribution is right. They are dealt out in the order of cells from neighbouring rows, each
    cell from another neighbour, so columns vary together as they did without any row being copied.
    """
    matrix, index = data.as_read.matrix, data.as_read.index
    some = np.random.default_rng(0).permutation(len(index))[:_SAMPLE_ROWS]
    rows, weights = matrix[index[some]].astype(np.float64), data.rows.weights[some]
    weights = weights / weights.sum()
    n_rows = int(np.clip(len(rows) // _FEWEST_IN_A_SLICE, 1, _N_ROWS))
    features = data.preprocessor.transform(rows)[:, : data.rows.n_features]
    features = np.column_stack([features, np.zeros(len(rows))])  # there may be none
    seeds = rng.choice(len(rows), n_rows, p=weights)
    count = min(_N_NEIGHBOURS, len(rows))
    nearest = euclidean_distances(features[seeds], features).argpartition(count - 1, axis=1)
    neighbours = np.sort(nearest[:, :count], axis=1)
    background, steps = np.empty((n_rows, rows.shape[1])), np.zeros(rows.shape[1])
    for j, column_type in enumerate(data.preprocessor.columns.types):
        donors = neighbours[np.arange(n_rows), rng.integers(count, size=n_rows)]
        slices = _slices(rows[:, j], weights, n_rows, not isinstance(column_type, Category))
        background[rows[donors, j].argsort(kind="stable"), j] = slices
        distances = np.diff(np.unique(rows[~np.isnan(rows[:, j]), j]))
        steps[j] = distances.min() if len(distances) else 0
    is_used = np.bincount(index, minlength=len(matrix))[:, None] > 0
    ends = [end.reduce(matrix, axis=0, where=is_used, initial=np.nan) for end in (np.fmin, np.fmax)]
    low, high = np.array(ends, np.float64)
    return Summary(background, low, high, steps)


def _slices(values: np.ndarray, weights: np.ndarray, count: int, averages: bool) -> np.ndarray:
    """Return a value for each of `count` equally heavy slices of a column. Gaps come last."""
    order = values.argsort(kind="stable")
    values, weights = values[order], weights[order]
    ends = count * weights.cumsum()
    middles = values[ends.searchsorted(np.arange(count) + 0.5)]
    if not averages:
        return middles
    # Averaging the differences from the middle keeps a slice of equal values exact.
    slices = np.minimum(ends - count * weights / 2, count - 1).astype(np.intp)
    differences = np.nan_to_num(values - middles[slices])
    return middles + np.bincount(slices, differences * weights, count) * count
