"""Learns the narrow table of a wide one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..encoding.effects import signals_of
from ..grouping import Grouping, Split
from ..reading.columns import ColumnType, Number
from ..reading.containers import Matrix, dense
from ..reading.table import Columns
from .components import principal_axes
from .copies import hash_rows
from .reduction import Reduction
from .ridge import CrossRidge, Scores
from .scaling import learn_scaling, moments
from .singles import choose_singles
from .views import Choice

# Up to the first number of numeric columns, neurons see them all. Towards the second, on a
# logarithmic scale, the wideness rises from 0 to 1, and the pairs below move from left to right.
_WIDTHS = (64, 160)
_MOST_SINGLES = _WIDTHS[0]
_FEWEST_SINGLES = (_MOST_SINGLES, 4)
_FEWEST_COMPONENTS = (0, 8)
_FEWEST_SEEN = (_MOST_SINGLES, 28)  # singles and components together
_SINGLES_ROWS = 8192  # that choose the singles
_SKETCH_AXES = 16
_SPARSE_SHARE = 0.2  # below this share of values that are not 0, sparse products are faster
_MAX_SCORE_BYTES = 2**31


@dataclass(frozen=True)
class WideOptions:
    """What the fit has to say about a wide table."""

    deal: Callable[[Grouping], list[Split]]  # gives the splits, unless the user has given some
    has_mixtures: bool  # a model that is put into words has none
    deadline: float


class WideRows(NamedTuple):
    """The distinct training rows. Each array has an entry for each of them."""

    positions: np.ndarray  # among the user's rows
    targets: np.ndarray  # class numbers, or values of shape (n_rows, n_outputs)
    signals: np.ndarray  # the same, with the values robustly scaled
    weights: np.ndarray
    split_groups: np.ndarray


class NarrowTable(NamedTuple):
    """A wide table made narrow."""

    reduction: Reduction
    columns: Columns
    matrix: np.ndarray  # all the user's rows; the training rows have the last choice's scores
    choices: list[Choice]
    wideness: float  # from 0 for a table that neurons could see whole, to 1


def is_wide(columns: Columns) -> bool:
    """Say whether there are more numbers than neurons see."""
    return len(columns.types) - len(columns.others) > _WIDTHS[0]


class WideTable:
    """The user's rows, with their numbers scaled. Rows of no weight have no say."""

    def __init__(self, columns: Columns, matrix: Matrix, weights: np.ndarray) -> None:
        self._columns, self._matrix = columns, _stored_by_density(matrix)
        # Copies count once, and the order of the rows does not count.
        hashes, used = hash_rows(self._matrix), np.flatnonzero(weights)
        distinct, first = np.unique(hashes[used], return_index=True)
        numbers = np.delete(np.arange(len(columns.types)), columns.others)
        self._scaling, self._scaled = learn_scaling(self._matrix[used[first]], numbers)
        self._places = distinct.searchsorted(hashes).clip(max=len(distinct) - 1)  # in `_scaled`

    def sketch(self) -> tuple[Columns, np.ndarray]:
        """Return the other columns, and a random projection of the numbers.

        It keeps distances, so copies and near-copies can be found in it as in any table.
        """
        axes = np.random.default_rng(0).normal(size=(self._scaled.shape[1], _SKETCH_AXES))
        projected, titles = (self._scaled @ axes)[self._places], _titles("sketch", _SKETCH_AXES)
        return self._table_of(self._columns.others, projected, titles)

    def narrow(self, rows: WideRows, sets: list[np.ndarray], options: WideOptions) -> NarrowTable:
        """Let each of the `sets` of rows choose singles and fit scores. The last has all rows."""
        scaled, others = self._scaled[self._places[rows.positions]], self._columns.others
        means, variances = moments(scaled, rows.weights)
        n_varying = len(np.unique(self._scaling.source[variances > 0]))
        has_mixtures = options.has_mixtures and n_varying > _WIDTHS[0]

        wideness = np.interp(np.log(n_varying), np.log(_WIDTHS), (0, 1)) if has_mixtures else 0.0

        def count(ends: tuple[int, int]) -> int:
            return round(np.interp(wideness, (0, 1), ends))

        singles = self._singles(scaled, rows, sets, count(_FEWEST_SINGLES))
        n_singles = [len(own) for own in singles]
        n_seen = max(count(_FEWEST_SEEN), max(n_singles) + count(_FEWEST_COMPONENTS))
        axes = principal_axes(scaled, rows.weights, n_seen - min(n_singles) if has_mixtures else 0)
        fits = _fit_scores(scaled, variances, rows, sets, options.deadline) if has_mixtures else []

        kept, n_axes = np.unique(np.concatenate([others, *singles])), axes.shape[1]
        if not len(kept):  # no column varies, but a table needs one
            kept = np.zeros(1, np.intp)
        reduction = Reduction(
            names=self._columns.names,
            n_columns=len(self._columns.types),
            kept=kept,
            scaling=self._scaling,
            means=means,
            variances=variances,
            stored_loadings=np.column_stack([axes, *(fit.coef for fit in fits)]).astype(np.float32),
            n_components=n_axes,
        )
        scores = np.reshape([fit.values for fit in fits], (-1, len(rows.positions), len(sets))).T
        mixtures = reduction.mix(self._scaled)[self._places]
        mixtures[rows.positions, n_axes:] = scores[-1]
        titles = _titles("component", n_axes) + _titles("linear score", len(fits))

        components, of_scores = np.split(len(kept) + np.arange(len(titles)), [n_axes])
        always = np.concatenate([kept.searchsorted(others), of_scores])
        choices = [
            Choice(np.r_[always, kept.searchsorted(own), components[: n_seen - len(own)]], values)
            for own, values in zip(singles, scores, strict=True)
        ]
        return NarrowTable(reduction, *self._table_of(kept, mixtures, titles), choices, wideness)

    def _singles(
        self, scaled: Matrix, rows: WideRows, sets: list[np.ndarray], fewest: int
    ) -> list[np.ndarray]:
        """Return the user's columns that each set chooses, the best first."""
        rng, found = np.random.default_rng(0), []
        signals = signals_of(rows.signals, rng).astype(np.float64)
        for own in sets:
            some = rng.permutation(own)[:_SINGLES_ROWS]
            sample = scaled[some], signals[some], rows.weights[some]
            columns = self._scaling.source[choose_singles(*sample, fewest, _MOST_SINGLES)]
            found.append(np.array(list(dict.fromkeys(columns)), np.intp))
        return found

    def _table_of(
        self, kept: np.ndarray, added: np.ndarray, titles: list[str]
    ) -> tuple[Columns, np.ndarray]:
        """Return a table of some of the user's columns, and of further numbers."""
        names = [self._columns.names[j] if self._columns.names else f"x{j}" for j in kept]
        types: list[ColumnType] = [self._columns.types[j] for j in kept]
        columns = Columns(names + titles, types + [Number()] * len(titles))
        return columns, np.hstack([dense(self._matrix[:, kept]), added])


def _fit_scores(
    scaled: Matrix, variances: np.ndarray, rows: WideRows, sets: list[np.ndarray], deadline: float
) -> list[Scores]:
    """Fit each output with its far tails squashed, or each class. Two classes share a score."""
    n_rows, n_columns = scaled.shape
    if rows.targets.ndim == 2:
        _, targets = learn_scaling(rows.targets, np.arange(rows.targets.shape[1]))
    else:
        classes = np.arange(rows.targets.max() + 1)
        targets = rows.targets[:, None] == (classes[1:] if len(classes) == 2 else classes)
    n_bytes = 8 * targets.shape[1] * (n_rows * len(sets) + n_columns)
    if n_bytes > _MAX_SCORE_BYTES:
        raise ValueError(
            f"A linear model of {targets.shape[1]:,} classes or outputs on {n_rows:,} rows and "
            f"{n_columns:,} columns needs {n_bytes / 2**30:.1f} GiB; the limit is 2 GiB. Use fewer."
        )
    weights = np.zeros((n_rows, len(sets)))
    for place, own in enumerate(sets):
        weights[own, place] = rows.weights[own]
    ridge = CrossRidge(scaled, variances, weights, rows.split_groups)
    return [ridge.fit(y.astype(np.float64), deadline) for y in targets.T]


def _titles(stem: str, count: int) -> list[str]:
    return [f"{stem} {number}" for number in range(count)]


def _stored_by_density(matrix: Matrix) -> Matrix:
    """Return the faster form of a matrix. So the user's container has no effect on the fit."""
    n_stored = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    is_sparse = n_stored < _SPARSE_SHARE * np.prod(matrix.shape, dtype=float)
    return sparse.csr_array(matrix, dtype=np.float64) if is_sparse else dense(matrix)
