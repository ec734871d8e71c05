"""How many independent observations the copies of a row are, and how much one may weigh.

This decides how far the rows are trusted, and which are held out together. It never changes the
weighted mean of the targets at an input.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.special import comb

from .reading.columns import Category, ColumnType
from .reading.table import Columns
from .rows import DistinctRows, distinct_rows, target_numbers

_MOST_COUNTED = 100_000  # a table of counts is unfolded into at most so many rows
_MISSING_COPIES = 5  # where so many are expected, chance leaves none in under 1% of tables
_LOOKUP_INPUTS = 30  # beyond so many, inputs that fill their grid are less and less a lookup table
_MOST_LOOKED_UP = 100  # observations of a row are enough to learn it by heart
_UNUSUAL = 10  # times the median: of a row's copies, or of its weight
_FEWEST_SHARES = 20  # an unusually heavy row holds at most one of so many equal shares


@dataclass(frozen=True)
class Observations:
    """The rows to train on, in a canonical order. Each vector has an entry for each of them.

    Copies that chance explains are rows of their own, and other copies are merged into a weight.
    """

    columns: Columns  # a category in which no level repeats has lost its levels
    matrix: np.ndarray  # all the user's rows, with gaps for such a category
    index: np.ndarray  # into `matrix`
    weights: np.ndarray  # they add up to 1
    inputs: np.ndarray  # 0, 1, 2, ... ascending, shared by rows with equal X
    originals: np.ndarray  # the first row with the same X and y; -1 for an observation of its own
    can_validate: np.ndarray  # False if it only repeats a row that the model is sure to learn


def observe(
    columns: Columns,
    matrix: np.ndarray,
    y: np.ndarray,
    classes: np.ndarray,
    apart: np.ndarray,
    weights: np.ndarray,
) -> Observations:
    """Turn the user's rows into observations. Rows that differ in `apart` are never merged.

    `classes` are all 0 for a regressor. A category in which no level repeats would hide the copies,
    so it is blanked.
    """
    observed = _observe(columns, matrix, y, classes, apart, weights)
    # Blanking merges rows, and another category may have repeated only among those.
    while identifiers := _identifier_columns(observed):
        blanked = _blanked(observed.columns, observed.matrix, identifiers)
        observed = _observe(*blanked, y, classes, apart, weights)
    return observed


def _identifier_columns(observed: Observations) -> list[int]:
    """Return the categories in which no level repeats."""
    return [
        j
        for j, column_type in enumerate(observed.columns.types)
        if _n_levels(column_type) and not _has_repeats(observed.matrix[observed.index, j])
    ]


def _blanked(columns: Columns, matrix: np.ndarray, chosen: list[int]) -> tuple[Columns, np.ndarray]:
    """Return a table in which the chosen categories have no levels, and only gaps."""
    types, blanked = list(columns.types), matrix.copy(order="K")
    for j in chosen:
        types[j], blanked[:, j] = Category([]), np.nan
    return replace(columns, types=types), blanked


def _observe(
    columns: Columns,
    matrix: np.ndarray,
    y: np.ndarray,
    classes: np.ndarray,
    apart: np.ndarray,
    weights: np.ndarray,
) -> Observations:
    rows = distinct_rows(matrix, np.column_stack([y, apart]), weights)
    targets, classes = target_numbers(y[rows.indices]), classes[rows.indices]
    has_one_target, are_classes = ~_has_several(rows.inputs, targets), bool(classes.any())

    coinciding = _copies_that_coincide(rows, targets, has_one_target, are_classes)
    looked_up = _copies_in_lookup_table(rows, columns, matrix, are_classes)
    by_chance = np.where(
        has_one_target | are_classes, np.maximum(coinciding, looked_up), coinciding
    )
    beyond_usual = _copies_beyond_usual(rows, classes)
    n_separate = np.maximum(by_chance, beyond_usual)

    is_first = np.append(True, (np.diff(rows.inputs) != 0) | (np.diff(targets) != 0))
    n_parts = n_separate.clip(1)
    starts = n_parts.cumsum() - n_parts
    originals = np.where(n_separate > 0, -1, starts[is_first][is_first.cumsum() - 1])
    is_singled_out = has_one_target & (beyond_usual > by_chance)
    return Observations(
        columns=columns,
        matrix=matrix,
        index=rows.indices.repeat(n_parts),
        weights=rows.weights(n_parts),
        inputs=rows.inputs.repeat(n_parts),
        originals=originals.repeat(n_parts),
        can_validate=~is_singled_out.repeat(n_parts),
    )


def _n_levels(column_type: ColumnType) -> int:
    return len(column_type.levels) if isinstance(column_type, Category) else 0


def _has_repeats(codes: np.ndarray) -> bool:
    return np.bincount(codes[codes >= 0].astype(np.intp), minlength=1).max() > 1


def _copies_that_coincide(
    rows: DistinctRows, targets: np.ndarray, has_one_target: np.ndarray, are_classes: bool
) -> np.ndarray:
    """Return the copies that chance explains, because inputs and targets both come back."""
    copies = _copies_or_counts(rows, targets)
    # An input that has shown one target, as most do if events are rare, is judged by the others.
    independence = _independence(rows.inputs, targets, copies, has_one_target)
    explained = np.where(has_one_target, independence * copies, copies).astype(np.intp)
    # A value can coincide by chance if another input has it too, and a class always can.
    return np.where(_has_several(targets, rows.inputs) | are_classes, explained, 0)


def _copies_in_lookup_table(
    rows: DistinctRows, columns: Columns, matrix: np.ndarray, are_classes: bool
) -> np.ndarray:
    """Return the copies that count because new rows can only have the known inputs.

    In a summary by cell, which gives each row once, the weights stand for the copies.
    """
    has_one_column, weights = len(columns.types) == 1, rows.given_weights
    n_levels = _n_levels(columns.types[0]) if has_one_column else 0
    is_curve = has_one_column and not n_levels and not are_classes  # which is to be smoothed
    if rows.copies.max() > 1 or is_curve:
        copies = rows.copies
    elif (weights % 1).any():  # exposures have no unit, but unequal ones show a summary
        copies = np.full(len(weights), _MOST_LOOKED_UP if np.ptp(weights) else 1)
    else:
        copies = weights
    chance = _lookup_chance(rows, matrix, n_levels)
    # The limit falls with the chance too, or huge weights would make up for a small chance.
    limit = chance * min(_MOST_LOOKED_UP, _MOST_COUNTED / len(copies))
    return (chance * np.minimum(copies, limit)).astype(np.intp)


def _copies_beyond_usual(rows: DistinctRows, classes: np.ndarray) -> np.ndarray:
    """Return the copies that would let one row, such as that of all idle accounts, hide the rest.

    Resampling copies all rows of a class about as often, and singles none out.
    """
    allowed = (_UNUSUAL + np.sqrt(len(classes))) * _usual(rows.copies, classes)
    return (rows.copies - allowed).clip(0).astype(np.intp)


def _has_several(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Tell for each row whether its key also occurs with another value. Both are numbers from 0."""
    one_value = np.empty(keys.max() + 1, values.dtype)
    one_value[keys] = values  # any of a key's values will do
    return (np.bincount(keys, values != one_value[keys]) > 0)[keys]


def _copies_or_counts(rows: DistinctRows, targets: np.ndarray) -> np.ndarray:
    """Return how often each row was given, or in a table of counts how often it was counted.

    Such a table has whole weights and gives no row twice. Either most of its rows were seen once,
    or chance would have made some coincide if they were single observations.
    """
    weights, n_rows = rows.given_weights, len(targets)
    if rows.copies.max() > 1 or (weights % 1).any():
        return rows.copies
    same_input, same_target, any_two = (
        comb(sizes, 2).sum() for sizes in (np.bincount(rows.inputs), np.bincount(targets), n_rows)
    )
    # The smallest tables of counts, such as two by two, cannot show more than a tenth.
    lacks_copies = same_input * same_target > min(_MISSING_COPIES, n_rows / 10) * any_two
    if not lacks_copies and np.median(weights) > 1:
        return rows.copies
    return np.rint(weights / max(1, (weights / _MOST_COUNTED).sum())).clip(1)


def _independence(
    inputs: np.ndarray, targets: np.ndarray, copies: np.ndarray, has_one_target: np.ndarray
) -> float:
    """Return 1 if repeated inputs show several targets as often as random rows do; 0 if never."""
    commonest = np.bincount(targets, copies).max() / copies.sum()
    expected = (1 - commonest ** (np.bincount(inputs, copies) - 1)).sum()
    found = len(np.unique(inputs[~has_one_target]))
    # Squared, so that a few such inputs do not vouch for rows that were copied many times.
    return (found / max(expected, found, 1)) ** 2


def _lookup_chance(rows: DistinctRows, matrix: np.ndarray, n_levels: int) -> float:
    """Return how surely the table looks its target up: its inputs are few and fill their grid."""
    first_rows = rows.indices[np.unique(rows.inputs, return_index=True)[1]]
    # It falls steeply with more inputs: twice as many are more likely a series that was copied.
    fewness = min(1.0, max(_LOOKUP_INPUTS, n_levels) / len(first_rows)) ** 4
    # The chance of drawing each input, if every column were drawn on its own
    chances = np.full(len(first_rows), fewness)
    for column in matrix.T:
        if chances.sum() < 1 / _MOST_LOOKED_UP:  # it can only fall, and explains no copy
            return 0.0
        _, places, counts = np.unique(column[first_rows], return_inverse=True, return_counts=True)
        chances *= counts[places] / len(first_rows)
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
