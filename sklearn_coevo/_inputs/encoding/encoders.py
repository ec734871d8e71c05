"""Encoders: each turns some columns of the read matrix into features, with a row for each feature.

`places` says where an encoder's features stand among all, and `source` gives their columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Encoder:
    """A map from columns to features."""

    source: np.ndarray
    places: np.ndarray

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return the features, given a float64 copy of ``matrix.T[source]`` to write over."""
        raise NotImplementedError

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return the features of rows that were read."""
        return self.encode(block.T[self.source].astype(np.float64, order="C", copy=False))

    def derivatives(self, block: np.ndarray) -> np.ndarray:
        """Return the features' derivatives in their columns."""
        return np.zeros((len(self.source), len(block)))


@dataclass(frozen=True, eq=False)
class Numbers(Encoder):
    """An increasing map for each feature. The arrays are columns, with a row for each feature.

    A value goes through the broken line of its `knots` if it has any, becomes
    ``(value - origin) / unit``, and if `bent` ``gain * asinh(value) + shift``. Beyond the images
    of `low` and `high`, the result levels off within `reach`.
    """

    fill: np.ndarray  # stands in for a gap
    low: np.ndarray
    high: np.ndarray
    slack: float  # values stop this many ranges beyond `low` and `high`
    knots: dict[int, np.ndarray]  # the corners' values and their images
    origin: np.ndarray
    unit: np.ndarray
    bent: np.ndarray  # the rows that `gain` and `shift` are for
    gain: np.ndarray
    shift: np.ndarray
    reach: np.ndarray
    # Four ascending limits. Values up to the second and from the third on count as gaps, and those
    # beyond the first and the last overshoot all the same.
    stand_ins: dict[int, np.ndarray]

    @cached_property
    def limits(self) -> np.ndarray:
        """Return where values stop."""
        return limits_of(self.low, self.high, self.slack)

    @cached_property
    def edges(self) -> np.ndarray:
        """Return the images of `low` and `high`."""
        return np.array([self._bend(self._straighten(end.copy())) for end in (self.low, self.high)])

    def _is_gap(self, values: np.ndarray) -> np.ndarray:
        is_gap = np.isnan(values)
        for row, (_, early, late, _) in self.stand_ins.items():
            is_gap[row] |= (values[row] <= early) | (late <= values[row])
        return is_gap

    def _straighten(self, values: np.ndarray) -> np.ndarray:
        np.copyto(values, self.fill, where=self._is_gap(values))
        np.minimum(np.maximum(values, self.limits[0], out=values), self.limits[1], out=values)
        for row, (corners, images) in self.knots.items():
            values[row] = np.interp(values[row], corners, images)
        values -= self.origin
        values /= self.unit
        return values

    def _bend(self, values: np.ndarray) -> np.ndarray:
        if len(self.bent):
            values[self.bent] = np.arcsinh(values[self.bent]) * self.gain + self.shift
        return values

    def encode(self, values: np.ndarray) -> np.ndarray:
        values = self._bend(self._straighten(values))
        within = np.minimum(np.maximum(values, self.edges[0]), self.edges[1])
        # On two dimensions, np.nonzero would take as long as all the rest.
        rows, places = np.unravel_index(np.flatnonzero(values != within), values.shape)
        if len(rows):
            reach, beyond = self.reach[rows, 0], values[rows, places] - within[rows, places]
            within[rows, places] += reach * np.tanh(beyond / reach)
        return within

    def derivatives(self, block: np.ndarray) -> np.ndarray:
        given = block.T[self.source].astype(np.float64)
        derivatives = ((self.limits[0] <= given) & (given <= self.limits[1])) / self.unit
        derivatives[self._is_gap(given)] = 0
        for row, (corners, images) in self.knots.items():
            stretch = corners[1:-1].searchsorted(given[row], "right")
            derivatives[row] *= (np.diff(images) / np.diff(corners))[stretch]
        values = self._straighten(given)
        derivatives[self.bent] *= self.gain / np.hypot(1, values[self.bent])
        values = self._bend(values)
        return derivatives * (1 - np.tanh((values - values.clip(*self.edges)) / self.reach) ** 2)

    def decode(self, features: np.ndarray) -> np.ndarray:
        """Return the values that would map here if nothing levelled off."""
        values = features.astype(np.float64)
        values[self.bent] = np.sinh(((values[self.bent] - self.shift) / self.gain).clip(-50, 50))
        values = values * self.unit + self.origin
        for row, (corners, images) in self.knots.items():
            values[row] = np.interp(values[row], images, corners)
        return values

    def overshoot(self, block: np.ndarray) -> np.ndarray:
        """Return by how many widths of their range the values lie above it; negative below it."""
        given, span = block.T[self.source], self.high / 2 - self.low / 2
        beyond = given / 2 - given.clip(self.low, self.high) / 2
        is_known = self._is_gap(given)
        for row, (first, _, _, last) in self.stand_ins.items():
            is_known[row, (given[row] < first) | (last < given[row])] = False
        return np.where(is_known, 0, (beyond / 1e4).clip(-span, span) / span * 1e4)


def limits_of(low: np.ndarray, high: np.ndarray, slack: float) -> np.ndarray:
    """Return the finite values that lie `slack` ranges beyond a range."""
    with np.errstate(over="ignore"):
        margin = 2 * slack * (high / 2 - low / 2)
        return np.nan_to_num(np.array([low - margin, high + margin]))


@dataclass(frozen=True, eq=False)
class Gaps(Encoder):
    """Tells whether a value is missing."""

    present: np.ndarray
    missing: np.ndarray

    def encode(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.missing, self.present)


@dataclass(frozen=True, eq=False)
class Calendar(Encoder):
    """Features of a date's place in the calendar. A stand-in has none, and counts as a gap."""

    ordinary: np.ndarray  # (2,): dates lie between these, and stand-ins do not

    def is_gap(self, values: np.ndarray) -> np.ndarray:
        """Mark gaps and stand-ins."""
        return ~((self.ordinary[0] < values) & (values < self.ordinary[1]))


@dataclass(frozen=True, eq=False)
class Cycles(Calendar):
    """Waves ``amplitude * sin(frequency * days + phase)``. A gap gives 0."""

    frequency: np.ndarray
    phase: np.ndarray
    amplitude: np.ndarray
    whole_days: np.ndarray  # the wave moves at midnight only, so that a weekend has sharp ends

    def _angles(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.whole_days, np.floor(values), values) * self.frequency + self.phase

    def encode(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.is_gap(values), 0, self.amplitude * np.sin(self._angles(values)))

    def derivatives(self, block: np.ndarray) -> np.ndarray:
        heights = self.amplitude * self.frequency * ~self.whole_days
        values = block.T[self.source]
        return np.where(self.is_gap(values), 0, heights * np.cos(self._angles(values)))


@dataclass(frozen=True, eq=False)
class MonthDays(Calendar):
    """Looks up the day of the month that it is `offsets` days after a date."""

    offsets: np.ndarray
    table: np.ndarray  # (n_features, 32): a gap comes first, and then the days 1 to 31

    def encode(self, values: np.ndarray) -> np.ndarray:
        days = day_of_month(np.nan_to_num(values) + self.offsets)
        return np.take_along_axis(self.table, np.where(self.is_gap(values), 0, days), axis=1)


def day_of_month(days: np.ndarray) -> np.ndarray:
    """Return numbers from 1 to 31, for days since 1970."""
    dates = np.floor(days).astype(np.int64).astype("M8[D]")
    return (dates - dates.astype("M8[M]")).astype(np.intp) + 1


@dataclass(frozen=True, eq=False)
class Levels(Encoder):
    """Looks up one column's features. The table ends with those of a gap and of a new level."""

    table: np.ndarray  # (n_features, n_levels + 2)

    def transform(self, block: np.ndarray) -> np.ndarray:
        # A new level has the code -1, and fmax turns NaN into -2.
        return self.table.take(np.fmax(block[:, self.source[0]], -2).astype(np.intp), axis=1)
