"""How many independent observations the copies of a row are, and how much one may weigh.

This decides how far the rows are trusted, and which are held out together. It never changes the
weighted mean of the targets at an input.
"""

import numpy as np
from scipy import ndimage

from .rows import DistinctRows

_MOST_COUNTED = 100_000  # a table of counts is unfolded into at most so many rows
_LOOKUP_INPUTS = 30  # beyond so many, inputs that fill their grid are less and less a lookup table
_UNUSUAL = 10  # times the median: of a row's copies, or of an observation's weight
_FEWEST_SHARES = 20  # an unusually heavy observation holds at most one of so many equal shares


def count_observations(
    rows: DistinctRows, matrix: np.ndarray, y: np.ndarray, classes: np.ndarray, n_levels: int
) -> np.ndarray:
    """Return for each distinct row how many of its copies chance explains, rounded down.

    The other copies are taken to come from a join or from resampling. `y` and `classes` are those
    of the distinct rows, and `n_levels` is the most that any category has.
    """
    targets = np.unique(y, axis=0, return_inverse=True)[1].ravel()
    pairs = np.unique(np.column_stack([rows.inputs, targets]), axis=0)
    input_recurs = (np.bincount(pairs[:, 0]) > 1)[rows.inputs]  # with another target
    target_recurs = (np.bincount(pairs[:, 1]) > 1)[targets]  # with another input

    # Where inputs and targets both recur, rows coincide by chance. An input that has shown a
    # single target, as most do if events are rare, is judged by the other inputs.
    copies = _copies_or_counts(rows, input_recurs & target_recurs)
    chance = np.where(input_recurs, 1, _independence(rows.inputs, targets, copies, input_recurs))
    by_chance = chance * target_recurs * copies
    looked_up = ~input_recurs * _lookup_chance(rows, matrix, n_levels) * rows.copies
    # Resampling copies all rows of a class about as often. It does not single out one row, such as
    # that of all the idle accounts.
    beyond_usual = rows.copies - (_UNUSUAL + np.sqrt(len(y))) * _usual(rows.copies, classes)
    return np.max([by_chance, looked_up, beyond_usual], axis=0).clip(0).astype(np.intp)


def _copies_or_counts(rows: DistinctRows, is_cell: np.ndarray) -> np.ndarray:
    """Return how often each row was given, or else how often it was counted.

    A table of counts has whole weights, gives no row twice, and is mostly cells of a cross-table.
    The weights of any other table have no unit of their own, so the typical one counts as 1.
    """
    if rows.copies.max() > 1:
        return rows.copies
    weights = rows.given_weights
    is_whole = (weights % 1 == 0).all()
    unit = np.quantile(np.where(is_cell & is_whole, 1, weights), 0.5, method="lower")
    return np.rint(weights / max(unit, (weights / _MOST_COUNTED).sum())).clip(1)


def _independence(
    inputs: np.ndarray, targets: np.ndarray, copies: np.ndarray, input_recurs: np.ndarray
) -> float:
    """Return 1 if repeated inputs show several targets as often as random rows do; 0 if never."""
    commonest = np.bincount(targets, copies).max() / copies.sum()
    expected = (1 - commonest ** (np.bincount(inputs, copies) - 1)).sum()
    found = len(np.unique(inputs[input_recurs]))
    # Squared, so that a few such inputs do not vouch for rows that were copied many times.
    return (found / max(expected, found, 1)) ** 2


def _lookup_chance(rows: DistinctRows, matrix: np.ndarray, n_levels: int) -> float:
    """Return how surely the table looks its target up: its inputs are few and fill their grid."""
    inputs = rows.indices[np.unique(rows.inputs, return_index=True)[1]]
    # The chance of drawing each input, if every column were drawn on its own
    chances = np.full(len(inputs), min(1.0, max(_LOOKUP_INPUTS, n_levels) / len(inputs)) ** 4)
    for column in matrix.T:
        if chances.sum() * rows.copies.max() < 0.5:  # it can only fall, and explains no copy
            return 0.0
        _, places, counts = np.unique(column[inputs], return_inverse=True, return_counts=True)
        chances *= counts[places] / len(inputs)
    return round(chances.sum(), 9)


def cap_weights(weights: np.ndarray, inputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Truncate the weights of the few rows that would drown all others. Shapes are (n_rows,).

    What such a row keeps is enough to fit it closely. All rows of its input are lowered with it,
    which leaves their weighted mean as it was.
    """
    # With the k heaviest at the cap, the others' total must fill the remaining shares.
    without_heaviest = np.sort(weights).cumsum()[::-1][:_FEWEST_SHARES]
    share = np.min(without_heaviest / (_FEWEST_SHARES - np.arange(len(without_heaviest))))
    caps = np.maximum(share, _UNUSUAL * _usual(weights, classes))
    starts = np.unique(inputs, return_index=True)[1]
    weights = weights * np.minimum.reduceat(np.minimum(caps, weights) / weights, starts)[inputs]
    return np.maximum(weights / weights.sum(), np.finfo(float).tiny)


def _usual(sizes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return for each row the median size: of all rows, or of its class if that is more."""
    by_class = ndimage.median(sizes, classes, np.arange(classes.max() + 1))
    return np.maximum(by_class[classes], np.median(sizes))
