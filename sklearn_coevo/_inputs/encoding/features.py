"""Learns the preprocessor, and with it the training rows' features."""

import hashlib
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from ..reading.columns import Category, Date
from ..reading.table import Columns
from .categories import Tally, indicator_limit
from .dates import cycles_of, month_days_of, monthly_height
from .effects import FAINTEST, Effects, learn_effects, signals_of
from .encoders import Encoder, Gaps, Levels, Numbers
from .numbers import Map, numbers_of, robust_map, standard_map, straight_map
from .preprocessor import Preprocessor
from .stand_ins import NO_STAND_INS, ordinary_dates, stand_in_limits, stand_in_map
from .steps import step_maps

_MAX_FEATURE_BYTES = 2**31


@dataclass(frozen=True)
class Features:
    """The training rows' features, and how new rows get theirs."""

    preprocessor: Preprocessor
    table: np.ndarray  # (n_rows, n_features), float32
    n_straight: int  # the last features, which neurons do not see
    linear: np.ndarray  # the features that the trend may use
    effects: Effects | None
    effect_places: list[int]
    increasing: list[Numbers]  # the encoders whose features rise with their columns

    def without(self, training: np.ndarray) -> np.ndarray:
        """Return the table as it would be if only the `training` rows' targets were known."""
        if self.effects is None or not self.effect_places:
            return self.table
        table, found = self.table.copy(), self.effects.tables(training)
        table[:, self.effect_places] = np.hstack(self.effects.features(found, training))
        return table


class FeatureLearner:
    """Adds encoders one kind at a time. Neurons' features come first, and the trend's last."""

    def __init__(
        self,
        columns: Columns,
        matrix: np.ndarray,
        indices: np.ndarray,
        weights: np.ndarray,
        robust: bool,
        monotone: Container[int] = (),
    ) -> None:
        """Learn the features of numbers, gaps and cycles from the rows ``matrix[indices]``.

        The `monotone` columns will also get steps.
        """
        self._columns, self._matrix, self._indices = columns, matrix, indices
        self._original, self._typical = np.arange(matrix.shape[1]), np.full(matrix.shape[1], np.nan)
        self._had_gaps = np.zeros(matrix.shape[1], dtype=bool)
        self._straight: dict[int, Map] = {}
        self._monotone = monotone
        seen: dict[bytes, int] = {}
        maps, gaps, days, stand_in_maps = {}, {}, {}, {}
        is_first_copy = np.diff(indices, prepend=-1) != 0
        for j, column_type in enumerate(columns.types):
            values = matrix[:, j][indices].astype(np.float64) + 0.0  # the sum turns -0.0 into 0.0
            missing = np.isnan(values)
            self._had_gaps[j] = missing.any()
            self._original[j] = seen.setdefault(_digest(values, type(column_type).__name__), j)
            if self._original[j] != j or isinstance(column_type, Category) or missing.all():
                continue
            if missing.sum() > 1 and seen.setdefault(_digest(missing, ""), j) == j:
                gaps[j] = missing.sum()
            distinct, counts = np.unique(values[~missing & is_first_copy], return_counts=True)
            self._typical[j] = distinct[0]
            if len(distinct) == 1:
                continue
            as_gaps: Map = {}
            ordinary = ordinary_dates(distinct) if isinstance(column_type, Date) else slice(None)
            if robust and len(distinct[ordinary]) < len(distinct):
                stand_in_maps[j] = stand_in_map(distinct, ordinary)
                as_gaps = {"stand_ins": stand_in_limits(distinct, ordinary)}
                distinct, counts = distinct[ordinary], counts[ordinary]
            if robust:
                maps[j] = robust_map(distinct, counts) | as_gaps
            else:
                maps[j] = standard_map(values[~missing], weights[~missing])
            self._typical[j] = maps[j]["fill"]
            if robust and len(distinct) > 2:
                self._straight[j] = straight_map(distinct, counts) | as_gaps
            if column_type.periods:
                days[j] = distinct
        self._numbers = numbers_of(maps, 0)
        self._encoders: list[Encoder] = [self._numbers]
        self._n_features = len(maps)
        self._add_gaps(gaps)
        self._add(numbers_of(stand_in_maps, self._n_features))
        # By column, the limits between which its dates or times are no stand-ins.
        self._calendars = {j: maps[j].get("stand_ins", NO_STAND_INS)[1:3] for j in days}
        for j, limits in self._calendars.items():
            periods, is_monotone = columns.types[j].periods, j in monotone
            self._add(cycles_of(j, days[j], periods, limits, self._n_features, is_monotone))

    def features(self) -> np.ndarray:
        """Return the rows' features so far; refuse if they and the trend's would be too many."""
        n_features = self._n_features + len(self._straight)
        n_bytes = 4 * len(self._indices) * n_features
        if n_bytes > max(_MAX_FEATURE_BYTES, 2 * self._matrix.nbytes):
            raise ValueError(
                f"X would become {len(self._indices):,} rows of {n_features:,} features, which "
                f"need {n_bytes / 2**30:.1f} GiB; the limit is 2 GiB. Use fewer rows or columns."
            )
        return self._preprocessor().training_features(self._matrix, self._indices)

    def finish(
        self,
        shares: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        split_groups: np.ndarray,
        is_quantile: bool,
    ) -> Features:
        """Add the steps, the months, the categories and the trend.

        `shares` are the rows' parts of their observations.
        """
        steps = self._add_steps(targets, weights)
        self._add_months(targets)
        tallies = {
            j: Tally.of(self._matrix[self._indices, j], len(column_type.levels), shares)
            for j, column_type in enumerate(self._columns.types)
            if isinstance(column_type, Category) and column_type.levels and self._original[j] == j
        }
        effects, crossed = self._add_categories(
            tallies, targets, weights, split_groups, is_quantile
        )
        is_regression = targets.ndim == 2
        self._forget_unused(tallies, _recurring(tallies, split_groups) if is_regression else set())
        straight, self._straight = numbers_of(self._straight, self._n_features), {}
        self._add(straight)
        table = self.features()
        for place, values in crossed.items():
            table[:, place] = values
        # The trend takes a number as it is, and also as the neurons see it if that differs.
        numbers = self._numbers
        is_curved = np.isin(numbers.places, [*numbers.bent, *numbers.knots])
        twins = numbers.places[~is_curved & np.isin(numbers.source, straight.source)]
        # Steps are left to the neurons, whose penalty is stronger.
        unused = np.concatenate([twins, *(one.places for one in steps)])
        linear = np.delete(np.arange(table.shape[1]), unused)
        return Features(
            self._preprocessor(),
            table,
            len(straight.places),
            linear,
            effects,
            list(crossed),
            [numbers, *steps, straight],
        )

    def _add_gaps(self, counts: dict[int, int]) -> None:
        n_gaps = np.array(list(counts.values()))[:, None]
        heights, shares = 2 * n_gaps / (n_gaps + 2), n_gaps / len(self._indices)  # few say little
        source, places = np.array(list(counts), dtype=np.intp), self._next_places(len(counts))
        self._add(Gaps(source, places, -heights * shares, heights * (1 - shares)))

    def _add_steps(self, targets: np.ndarray, weights: np.ndarray) -> list[Numbers]:
        """Return the new encoders. One has the first step of each column, one the second, etc."""
        by_number: defaultdict[int, dict[int, Map]] = defaultdict(dict)
        for row, j in enumerate(self._numbers.source.tolist()):
            if j in self._monotone and j in self._straight:  # a flag is a step already
                values = self._matrix[self._indices, j].astype(np.float64)
                rows = (self._numbers.low[row] <= values) & (values <= self._numbers.high[row])
                signals = signals_of(targets[rows], np.random.default_rng(0))
                for number, step in enumerate(step_maps(values[rows], signals, weights[rows])):
                    by_number[number][j] = self._straight[j] | step  # it reads gaps the same way
        encoders = []
        for by_column in by_number.values():
            encoders.append(numbers_of(by_column, self._n_features))
            self._add(encoders[-1])
        return encoders

    def _add_months(self, targets: np.ndarray) -> None:
        if not self._calendars:
            return
        features, signals = self.features(), signals_of(targets, np.random.default_rng(0))
        for j, ordinary in self._calendars.items():
            days = self._matrix[self._indices, j]
            rows = (ordinary[0] < days) & (days < ordinary[1])
            height = monthly_height(days[rows], signals[rows], features[rows])
            self._add(month_days_of(j, height, ordinary, self._n_features))

    def _add_categories(
        self,
        tallies: dict[int, Tally],
        targets: np.ndarray,
        weights: np.ndarray,
        split_groups: np.ndarray,
        is_quantile: bool,
    ) -> tuple[Effects | None, dict[int, np.ndarray]]:
        """Return the effects, and by place the training rows' own, cross-fitted values of them."""
        limit = indicator_limit(len(tallies))
        needs = {j: need for j, tally in tallies.items() if (need := tally.need_of_effects(limit))}
        # Columns that indicators describe in full come first: they are controls for the others.
        for j in sorted(tallies.keys() - needs.keys()):
            self._add_levels(j, tallies[j].indicators(limit))
        if not needs:
            return None, {}
        codes, sizes = [tallies[j].codes for j in needs], [len(tallies[j].counts) for j in needs]
        rows = self.features(), targets, weights, split_groups
        effects, tables = learn_effects(codes, sizes, list(needs.values()), *rows, is_quantile)
        crossed: dict[int, np.ndarray] = {}
        for j, table in zip(needs, tables, strict=True):
            self._add_levels(j, np.vstack([tallies[j].indicators(limit), table[:, -1].T]))
            own = table[tallies[j].codes, effects.parts].T
            crossed.update(enumerate(own, self._n_features - len(own)))
        return effects, crossed

    def _forget_unused(self, tallies: dict[int, Tally], for_noise: set[int]) -> None:
        """Keep the levels, and a typical one, only of categories that can change an answer."""
        used = for_noise | {one.source[0] for one in self._encoders if isinstance(one, Levels)}
        for j in used:
            self._typical[j] = tallies[j].counts[:-2].argmax()
        types = [
            Category([])
            if isinstance(column_type, Category) and original not in used
            else column_type
            for column_type, original in zip(self._columns.types, self._original, strict=True)
        ]
        self._columns = replace(self._columns, types=types)

    def _preprocessor(self) -> Preprocessor:
        return Preprocessor(
            self._columns, list(self._encoders), self._original, self._typical, self._had_gaps
        )

    def _next_places(self, count: int) -> np.ndarray:
        return self._n_features + np.arange(count)

    def _add(self, encoder: Encoder) -> None:
        if len(encoder.places):
            self._encoders.append(encoder)
            self._n_features += len(encoder.places)

    def _add_levels(self, j: int, table: np.ndarray) -> None:
        self._add(Levels(np.full(len(table), j), self._next_places(len(table)), table))


def _recurring(tallies: dict[int, Tally], split_groups: np.ndarray) -> set[int]:
    """Return the columns whose levels can show their noise: they are neither names nor groups."""
    limit = indicator_limit(len(tallies))
    return {
        j
        for j, tally in tallies.items()
        if tally.need_of_effects(limit) > FAINTEST and tally.spans(split_groups)
    }


def _digest(values: np.ndarray, type_name: str) -> bytes:
    return hashlib.sha256(values.tobytes()).digest() + type_name.encode()
