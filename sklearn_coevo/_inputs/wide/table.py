"""Learns the narrow table of a wide one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ..grouping import Grouping, Split
from ..reading.columns import ColumnType, Number
from ..reading.containers import Matrix, dense
from ..reading.table import Columns
from .components import cross_fit_components
from .controls import explained_by
from .copies import hash_rows
from .reduction import Reduction
from .ridge import N_PARTS, CrossRidge
from .scaling import learn_scaling, moments
from .singles import choose_singles
from .views import Choice

# In numeric columns. Between the two, the wideness rises from 0 to 1 on a logarithmic scale.
_NARROW_UP_TO, _FULLY_WIDE_FROM = 64, 160
_SKETCH_AXES = 16
_SPARSE_SHARE = 0.2  # below this share of values that are not 0, sparse products are faster
_MAX_SCORE_BYTES = 2**31


class _Budget(NamedTuple):
    """The least numbers of features that an island's neurons see."""

    singles: int
    components: int
    total: int

    @classmethod
    def at(cls, wideness: float, n_rows: int) -> Self:
        """Return the budget that lies so far from a narrow table's towards a fully wide one's."""
        narrow = cls(singles=_NARROW_UP_TO, components=0, total=_NARROW_UP_TO)
        # A small table bears fewer features.
        wide = cls(singles=4, components=8, total=np.sqrt(n_rows).clip(16, 28))
        return cls(*(round(a + wideness * (b - a)) for a, b in zip(narrow, wide, strict=True)))


@dataclass(frozen=True)
class WideOptions:
    """What the fit has to say about a wide table."""

    deal: Callable[[Grouping], list[Split]]  # gives the splits, unless the user has given some
    has_projections: bool  # a model that is put into words has none
    has_log_link: bool
    deadline: float


class TrainingSet(NamedTuple):
    """The rows of one island, or all rows."""

    rows: np.ndarray  # among the distinct training rows
    controls: np.ndarray  # (len(rows), n): the features of the columns that are apart


class WideRows(NamedTuple):
    """The distinct training rows. Each array has an entry for each of them."""

    positions: np.ndarray  # among the user's rows
    targets: np.ndarray  # (n_rows, n_scores): what singles and scores are fitted to
    weights: np.ndarray
    split_groups: np.ndarray


class Reduced(NamedTuple):
    """Some of the user's columns, followed by projections."""

    columns: Columns
    matrix: np.ndarray  # with all the user's rows
    directions: np.ndarray  # of the monotone constraints


class NarrowTable(NamedTuple):
    """A wide table made narrow."""

    reduction: Reduction
    table: Reduced  # only the training rows have projections, which are cross-fitted
    choices: list[Choice]  # one for each training set
    wideness: float


def is_wide(columns: Columns) -> bool:
    """Say whether there are more numbers than neurons see."""
    return len(columns.types) - len(columns.others) > _NARROW_UP_TO


class WideTable:
    """The user's rows, with their numbers scaled. Rows of no weight have no say."""

    def __init__(
        self, columns: Columns, matrix: Matrix, weights: np.ndarray, directions: np.ndarray
    ) -> None:
        self._columns, self._matrix = columns, _stored_by_density(matrix)
        self._directions = directions
        # These keep their own features and join no projection, in which no direction would hold.
        self.apart = np.union1d(columns.others, np.flatnonzero(directions))
        # Copies count once, and the order of the rows does not count.
        hashes, used = hash_rows(self._matrix), np.flatnonzero(weights)
        distinct, first = np.unique(hashes[used], return_index=True)
        numbers = np.delete(np.arange(len(columns.types)), self.apart)
        self._scaling, self._scaled = learn_scaling(self._matrix[used[first]], numbers)
        # Each row's place in `_scaled`. A row of no weight gets any place, and is never read.
        self._places = distinct.searchsorted(hashes).clip(max=len(distinct) - 1)

    def sketch(self) -> Reduced:
        """Return the columns that are `apart`, and a random projection of the rest.

        It keeps distances, so copies and near-copies can be found in it as in any table.
        """
        axes = np.random.default_rng(0).normal(size=(self._scaled.shape[1], _SKETCH_AXES))
        projected, titles = (self._scaled @ axes)[self._places], _titles("sketch", _SKETCH_AXES)
        return self._table_of(self.apart, projected, titles)

    def narrow(self, rows: WideRows, sets: list[TrainingSet], options: WideOptions) -> NarrowTable:
        """Let each set choose singles and fit scores. The last set has all rows."""
        scaled = self._scaled[self._places[rows.positions]]
        means, variances = moments(scaled, rows.weights)
        n_varying = len(np.unique(self._scaling.source[variances > 0]))
        has_projections = options.has_projections and n_varying > _NARROW_UP_TO
        widths = np.log([_NARROW_UP_TO, _FULLY_WIDE_FROM])
        wideness = np.interp(np.log(n_varying), widths, (0, 1)) if has_projections else 0.0
        budget = _Budget.at(wideness, len(rows.weights))
        _refuse_absurd_scores(rows, len(sets), scaled.shape[1])

        singles, targets = self._singles(scaled, rows, sets, budget.singles)
        n_singles = [len(own) for own in singles]
        n_seen = max(budget.total, max(n_singles) + budget.components)
        n_components = n_seen - min(n_singles) if has_projections else 0
        shuffled = np.random.default_rng(0).permutation(rows.split_groups.max() + 1)
        parts = shuffled[rows.split_groups] % N_PARTS
        components = cross_fit_components(scaled, means, parts, n_components)
        ridge = CrossRidge(scaled, variances, _weights_by_set(rows.weights, sets), parts)
        fits = [ridge.fit(own, options.deadline) for own in targets] if has_projections else []

        loadings = np.column_stack([components.axes, *(fit.coef for fit in fits)])
        reduction = Reduction(
            names=self._columns.names,
            n_columns=len(self._columns.types),
            kept=self._kept(singles),
            scaling=self._scaling,
            means=means,
            variances=variances,
            stored_loadings=loadings.astype(np.float32),
            n_components=components.axes.shape[1],
        )
        by_score = np.reshape([fit.values for fit in fits], (len(fits), len(parts), len(sets)))
        choices = [
            self._choice(reduction, own, n_seen, by_score[:, :, k].T)
            for k, own in enumerate(singles)
        ]
        projections = np.zeros((len(self._places), loadings.shape[1]))
        projections[rows.positions] = np.hstack([components.values, choices[-1].scores])
        titles = _titles("component", reduction.n_components) + _titles("linear score", len(fits))
        table = self._table_of(reduction.kept, projections, titles)
        return NarrowTable(reduction, table, choices, wideness)

    def _singles(
        self, scaled: Matrix, rows: WideRows, sets: list[TrainingSet], fewest: int
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the user's columns that each set chooses, and the targets for its scores.

        The targets have the shape (n_scores, n_rows, n_sets).
        """
        singles, left = [], np.zeros((*rows.targets.T.shape, len(sets)))
        for k, (own, controls) in enumerate(sets):
            targets, weights = rows.targets[own], rows.weights[own] / rows.weights[own].sum()
            targets = targets - explained_by(controls, targets, weights)
            found = choose_singles(scaled, own, targets, weights, fewest, _NARROW_UP_TO)
            columns = self._scaling.source[found.places]  # a number and its indicator share one
            singles.append(np.array(list(dict.fromkeys(columns)), np.intp))
            left[:, own, k] = found.targets.T
        return singles, left

    def _kept(self, singles: list[np.ndarray]) -> np.ndarray:
        """Return the user's columns that the narrow table has. It needs one even if none varies."""
        kept = np.unique(np.concatenate([self.apart, *singles]))
        return kept if len(kept) else np.zeros(1, np.intp)

    def _choice(
        self, reduction: Reduction, singles: np.ndarray, n_seen: int, scores: np.ndarray
    ) -> Choice:
        """Fill a set's singles up to `n_seen` with components. It sees all that is `apart`."""
        kept = reduction.kept
        components = len(kept) + np.arange(reduction.n_components)
        of_scores = len(kept) + len(components) + np.arange(scores.shape[1])
        own = kept.searchsorted(singles), components[: n_seen - len(singles)]
        return Choice(np.concatenate([kept.searchsorted(self.apart), of_scores, *own]), scores)

    def _table_of(self, kept: np.ndarray, added: np.ndarray, titles: list[str]) -> Reduced:
        """Return a table of some of the user's columns, and of further numbers."""
        names = [self._columns.names[j] if self._columns.names else f"x{j}" for j in kept]
        types: list[ColumnType] = [self._columns.types[j] for j in kept]
        columns = Columns(names + titles, types + [Number()] * len(titles))
        directions = np.pad(self._directions[kept], (0, len(titles)))
        return Reduced(columns, np.hstack([dense(self._matrix[:, kept]), added]), directions)


def _refuse_absurd_scores(rows: WideRows, n_sets: int, n_columns: int) -> None:
    n_rows, n_scores = rows.targets.shape
    n_bytes = 8 * n_scores * (n_rows * n_sets + n_columns)
    if n_bytes > _MAX_SCORE_BYTES:
        raise ValueError(
            f"A linear model of {n_scores:,} classes or outputs on {n_rows:,} rows and "
            f"{n_columns:,} columns needs {n_bytes / 2**30:.1f} GiB; the limit is 2 GiB. Use fewer."
        )


def _weights_by_set(weights: np.ndarray, sets: list[TrainingSet]) -> np.ndarray:
    found = np.zeros((len(weights), len(sets)))
    for k, (rows, _) in enumerate(sets):
        found[rows, k] = weights[rows]
    return found


def _titles(stem: str, count: int) -> list[str]:
    return [f"{stem} {number}" for number in range(count)]


def _stored_by_density(matrix: Matrix) -> Matrix:
    """Return the faster form of a matrix. So the user's container has no effect on the fit."""
    n_stored = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    is_sparse = n_stored < _SPARSE_SHARE * np.prod(matrix.shape, dtype=float)
    return sparse.csr_array(matrix, dtype=np.float64) if is_sparse else dense(matrix)
