"""Learns the preprocessor, and with it the training rows' features."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from .categories import (
    EffectFeatures,
    Tally,
    indicator_limit,
    indicators,
    learn_effects,
    need_of_effects,
)
from .columns import Category
from .encoders import Encoder, Gaps, Levels
from .numbers import cycles_of, numbers_of, robust_map, standard_map, straight_map
from .preprocessor import Preprocessor
from .table import Columns

_MAX_FEATURE_BYTES = 2**31


class FeatureLearner:
    """Adds encoders one kind at a time. Neurons' features come first, and the trend's last."""

    def __init__(
        self,
        columns: Columns,
        matrix: np.ndarray,
        indices: np.ndarray,
        weights: np.ndarray,
        robust: bool,
    ) -> None:
        """Learn the features of numbers, gaps and cycles from the rows ``matrix[indices]``."""
        self._matrix, self._indices = matrix, indices
        n_columns = matrix.shape[1]
        original, typical = np.arange(n_columns), np.full(n_columns, np.nan)
        had_gaps = np.zeros(n_columns, dtype=bool)
        seen: dict[bytes, int] = {}
        maps, gaps, days, self._straight = {}, {}, {}, {}
        for j, kind in enumerate(columns.kinds):
            values = matrix[:, j][indices].astype(np.float64) + 0.0  # the sum turns -0.0 into 0.0
            missing = np.isnan(values)
            had_gaps[j] = missing.any()
            original[j] = seen.setdefault(_digest(values, type(kind).__name__), j)
            if original[j] != j or isinstance(kind, Category) or missing.all():
                continue
            if had_gaps[j] and seen.setdefault(_digest(missing, ""), j) == j:
                gaps[j] = missing.sum()
            distinct, counts = np.unique(values[~missing], return_counts=True)
            typical[j] = distinct[0]
            if len(distinct) > 1:
                maps[j] = (
                    robust_map(distinct, counts)
                    if robust
                    else standard_map(values[~missing], weights[~missing])
                )
                typical[j] = maps[j]["fill"]
                if robust and len(distinct) > 2:
                    self._straight[j] = straight_map(distinct, counts)
                if kind.periods:
                    days[j] = distinct
        self._encoders: list[Encoder] = [numbers_of(list(maps.values()), list(maps), 0)]
        self._so_far = Preprocessor(columns, self._encoders, original, typical, had_gaps)
        # A single gap says nothing, and a few say little.
        n_gaps = np.array([count for count in gaps.values() if count > 1])[:, None]
        heights, shares = 2 * n_gaps / (n_gaps + 2), n_gaps / len(indices)
        source = np.array([j for j, count in gaps.items() if count > 1], dtype=np.intp)
        self._add(
            Gaps(source, self._places(len(source)), -heights * shares, heights * (1 - shares))
        )
        for j, distinct in days.items():
            self._add(cycles_of(j, distinct, columns.kinds[j].periods, self._n_features()))

    def features(self) -> np.ndarray:
        """Return the rows' features so far."""
        n_bytes = 4 * len(self._indices) * self._n_features()
        if n_bytes > max(_MAX_FEATURE_BYTES, 2 * self._matrix.nbytes):
            raise ValueError(
                f"X would become {len(self._indices):,} rows of {self._n_features():,} features, "
                f"which need {n_bytes / 2**30:.1f} GiB; the limit is 2 GiB. Use fewer rows or "
                "columns."
            )
        return replace(self._so_far).training_features(self._matrix, self._indices)

    def finish(
        self, shares: np.ndarray, targets: np.ndarray, weights: np.ndarray, units: np.ndarray
    ) -> "Features":
        """Add the categories and the trend. `shares` are the rows' parts of their observations."""
        columns, original, typical = (
            self._so_far.columns,
            self._so_far.original,
            self._so_far.typical,
        )
        tallies = {
            j: Tally.of(self._matrix[self._indices, j], len(kind.levels), shares)
            for j, kind in enumerate(columns.kinds)
            if isinstance(kind, Category) and kind.levels and original[j] == j
        }
        limit, n_numbers = indicator_limit(len(tallies)), self._n_features()
        tables = {j: indicators(tally, limit) for j, tally in tallies.items()}
        needs = {j: need for j in tallies if (need := need_of_effects(tallies[j], limit))}
        # Columns that indicators describe in full are controls for the effects of the others.
        for j in tallies.keys() - needs.keys():
            self._add_levels(j, tables[j])
        effects, places = None, [np.empty(0, dtype=np.intp)]
        if needs:
            found = self.features()
            is_number = np.arange(found.shape[1]) < n_numbers
            effects, measured = learn_effects(
                tallies, needs, found, is_number, targets, weights, units
            )
            for j, table in zip(needs, effects.tables(measured), strict=True):
                self._add_levels(j, np.vstack([tables[j], table]))
                places.append(self._places(len(table)) - len(table))
        for j, tally in tallies.items():
            typical[j] = tally.counts[:-2].argmax()

        n_curved, numbers = self._n_features(), self._so_far.numbers
        self._add(numbers_of(list(self._straight.values()), list(self._straight), n_curved))
        table, everything = self.features(), np.arange(len(self._indices))
        if effects is not None:
            table[:, np.concatenate(places)] = effects.features(measured, everything, True)
        # The trend takes a number as it is, and also as the neurons see it if that differs.
        is_curved = np.isin(numbers.places, [*numbers.bent, *numbers.knots])
        twins = numbers.places[~is_curved & np.isin(numbers.source, list(self._straight))]
        linear = np.delete(np.arange(table.shape[1]), twins)
        used = {encoder.source[0] for encoder in self._encoders if isinstance(encoder, Levels)}
        kinds = [
            Category([]) if isinstance(kind, Category) and original[j] not in used else kind
            for j, kind in enumerate(columns.kinds)
        ]
        typical[[j for j in tallies if j not in used]] = np.nan
        preprocessor = replace(self._so_far, columns=replace(columns, kinds=kinds))
        return Features(
            preprocessor, table, len(self._straight), linear, effects, np.concatenate(places)
        )

    def _n_features(self) -> int:
        return sum(len(encoder.places) for encoder in self._encoders)

    def _places(self, count: int) -> np.ndarray:
        return self._n_features() + np.arange(count)

    def _add(self, encoder: Encoder) -> None:
        if len(encoder.places):
            self._encoders.append(encoder)

    def _add_levels(self, j: int, table: np.ndarray) -> None:
        self._add(Levels(np.full(len(table), j), self._places(len(table)), table))


@dataclass(frozen=True)
class Features:
    """The training rows' features, and how new rows get theirs."""

    preprocessor: Preprocessor
    table: np.ndarray  # (n_rows, n_features), float32
    n_straight: int  # the last features, which neurons do not see
    linear: np.ndarray  # the features that the trend may use
    effects: EffectFeatures | None
    effect_places: np.ndarray

    def without(self, training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Return the table as it would be if only the `training` rows' targets were known."""
        if self.effects is None or not len(self.effect_places):
            return self.table
        table, measured = self.table.copy(), self.effects.effects.measure(training)
        for rows, is_training in ((training, True), (held_out, False)):
            table[np.ix_(rows, self.effect_places)] = self.effects.features(
                measured, rows, is_training
            )
        return table


def _digest(values: np.ndarray, kind: str) -> bytes:
    return hashlib.sha256(values.tobytes()).digest() + kind.encode()
