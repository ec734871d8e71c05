"""Turn individuals of numbers and named choices into features, and features back."""

import math
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._screening import check_individuals

_NUMERIC_KINDS = "biuf"


def as_individuals(population: ArrayLike) -> np.ndarray:
    """Return a numeric array, or else one of objects, in which numbers have not become text."""
    objects = np.array(population, dtype=object)
    if objects.ndim != 2 or not objects.size:
        raise ValueError(f"Individuals must form a non-empty (n, d) array; got {objects.shape}.")
    for kind in set(map(type, objects.flat)):
        if not issubclass(kind, Hashable):
            raise TypeError(
                "An individual's entries must be numbers or hashable choices, such as strings; "
                f"got one of type {kind.__name__}."
            )
    with suppress(ValueError):  # a tuple beside a number
        numbers = np.array(population)
        if numbers.dtype.kind in _NUMERIC_KINDS and numbers.ndim == 2:
            return numbers
    for column in objects.T:  # among text, pandas writes None as NaN
        gaps = np.array([isinstance(entry, float) and math.isnan(entry) for entry in column])
        if set(map(type, column[~gaps])) == {str}:
            column[gaps] = None
    return objects


def _number(entry: Any) -> float | None:
    """Return the number that an entry stands for, or None for a choice.

    NumPy turns a mixed row into text, so "0.5" is a number. But "inf" is a name.
    """
    try:
        number = float(entry)
    except TypeError, ValueError:
        return None
    return None if isinstance(entry, str) and not math.isfinite(number) else number


class Choices:
    """A feature for each entry, 0 where it is a choice, then an indicator for each choice seen."""

    def __init__(self) -> None:
        self.places: dict[tuple[int, Hashable], int] = {}  # (entry, choice): its indicator
        self.n_entries = 0

    @property
    def free(self) -> np.ndarray:
        """Mark the features that can take any value: the entries that were never a choice."""
        free = np.arange(self.n_entries + len(self.places)) < self.n_entries
        free[[column for column, _ in self.places]] = False
        return free

    def encode(self, individuals: np.ndarray) -> np.ndarray:
        """Return the features, with a new column for each new choice."""
        n, d = individuals.shape
        if self.n_entries not in (0, d):
            raise ValueError(
                f"Individuals have {d} entries, but earlier ones had {self.n_entries}."
            )
        self.n_entries = d
        if individuals.dtype.kind in _NUMERIC_KINDS:
            return np.hstack([check_individuals(individuals), np.zeros((n, len(self.places)))])
        numbers, chosen = np.zeros((n, d)), []
        for (row, column), entry in np.ndenumerate(individuals):
            number = _number(entry)
            if number is None:
                chosen.append((row, (column, entry)))
            else:
                numbers[row, column] = number
        check_individuals(numbers)
        for _, choice in chosen:
            self.places.setdefault(choice, len(self.places))
        indicators = np.zeros((n, len(self.places)))
        for row, choice in chosen:
            indicators[row, self.places[choice]] = 1
        return np.hstack([numbers, indicators])

    def decode(self, features: np.ndarray) -> np.ndarray:
        """Return the individual for one row of features, with each entry's strongest choice."""
        numbers, indicators = np.split(features, [self.n_entries])
        individual = numbers.astype(object if self.places else float)
        for (column, choice), place in sorted(self.places.items(), key=lambda p: indicators[p[1]]):
            if indicators[place] > 0:
                individual[column] = choice
        return individual
