"""One of the user's columns at a time: its name, and the way to its features and back."""

from dataclasses import replace

import numpy as np

from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.reading.table import Columns


def column_names(columns: Columns) -> list[str]:
    """Return the columns' names, or scikit-learn's stand-ins for them."""
    return columns.names or [f"x{j}" for j in range(len(columns.types))]


def varying_numbers(preprocessor: Preprocessor) -> np.ndarray:
    """Return the user's columns that are no categories, and varied in the training rows."""
    own, reduction = np.array(list(number_features(preprocessor)), np.intp), preprocessor.reduction
    if reduction is None:
        return own
    projected = reduction.scaling.numbers[reduction.scaling.gains > 0]
    return np.union1d(reduction.kept[own[own < len(reduction.kept)]], projected)


def number_features(preprocessor: Preprocessor) -> dict[int, int]:
    """Return, for each numeric column that varies, the feature in which neurons see its size."""
    numbers = preprocessor.numbers
    own = dict(zip(numbers.source.tolist(), numbers.places.tolist(), strict=True))
    return {j: own[first] for j, first in enumerate(preprocessor.original.tolist()) if first in own}


def decode_feature(preprocessor: Preprocessor, feature: int, values: np.ndarray) -> np.ndarray:
    """Return the values of one of `number_features` in the units of its column."""
    numbers = preprocessor.numbers
    row = numbers.places.tolist().index(feature)
    is_own = numbers.bent == row
    alone = replace(
        numbers,
        knots={0: numbers.knots[row]} if row in numbers.knots else {},
        origin=numbers.origin[[row]],
        unit=numbers.unit[[row]],
        bent=np.flatnonzero([is_own.any()]),
        gain=numbers.gain[is_own],
        shift=numbers.shift[is_own],
    )
    return alone.decode(values.reshape(1, -1)).reshape(values.shape)
