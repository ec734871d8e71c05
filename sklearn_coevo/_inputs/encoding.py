"""The matrix of numbers, codes and gaps -> dense, finite features, and back."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .cells import UNKNOWN
from .levels import ENOUGH_ROWS, tally
from .rows import BLOCK_CELLS

# Gaps, or rare levels taken together, are a state of their own from this share of the
# weight on, even if they are on few distinct rows.
_ENOUGH_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Encoding:
    """A rule for each feature, applied to the value ``v`` of its ``source`` column.

    The feature is ``if_missing`` where ``v`` is NaN. Elsewhere a plain feature is ``v``, and an
    indicator is ``if_unknown`` where ``v`` is UNKNOWN and ``v == level`` otherwise.
    """

    # One entry for each feature.
    source: np.ndarray
    is_indicator: np.ndarray
    level: np.ndarray  # NaN, which equals nothing, for plain features and indicators of gaps
    if_missing: np.ndarray
    if_unknown: np.ndarray
    is_identity: bool  # the features are the columns, once gaps are filled

    # For the way back, one entry for each column. The baseline is a numeric column's median,
    # or the code of the category that has no indicator (NaN if all have one).
    is_categorical: np.ndarray
    baseline: np.ndarray
    # Rows of (column, level, feature) that tell where each number and category can be read.
    # Duplicates point to the feature that stands for them.
    readings: np.ndarray

    @property
    def n_features(self) -> int:
        """The number of features, which may be 0."""
        return len(self.source)

    def transform(self, block: np.ndarray) -> np.ndarray:
        """Return float64 features, which may be ``block`` itself: never write to them."""
        if not self.is_identity:
            rules = (self.source, self.is_indicator, self.level, self.if_missing, self.if_unknown)
            return _apply(block, *rules)
        values = np.asarray(block, dtype=np.float64)
        gaps = np.isnan(values)
        return np.where(gaps, self.if_missing, values) if np.count_nonzero(gaps) else values

    def inverse_transform(self, points: np.ndarray) -> np.ndarray:
        """Return points of feature space as numbers and the codes of the likeliest categories.

        ``Columns.restore`` turns the codes into the user's categories.
        """
        matrix = np.tile(self.baseline, (len(points), 1))
        for j in np.unique(self.readings[:, 0]).astype(int):
            _, codes, features = self.readings[self.readings[:, 0] == j].T
            scores = points[:, features.astype(int)]
            if not self.is_categorical[j]:
                matrix[:, j] = scores[:, 0]
                continue
            if not np.isnan(self.baseline[j]):
                scores = np.column_stack([scores, 1 - scores.sum(axis=1)])
                codes = np.append(codes, self.baseline[j])
            matrix[:, j] = codes[scores.argmax(axis=1)]
        return matrix


class _Rule(NamedTuple):
    source: int
    is_indicator: bool
    level: float
    if_missing: float
    if_unknown: float


def learn_encoding(
    X: np.ndarray, indices: np.ndarray, weights: np.ndarray, levels: Sequence[Sized | None]
) -> Encoding:
    """Learn the features from the distinct rows ``X[indices]`` and ``Columns.levels``."""
    weights = weights / weights.sum()
    is_categorical = np.array([column is not None for column in levels])
    baseline = np.empty(len(levels))
    rules: list[_Rule] = []
    for j, column in enumerate(levels):
        values = X[:, j][indices]
        if column is None:
            new_rules, baseline[j] = _numeric_rules(j, values, weights)
        else:
            new_rules, baseline[j] = _categorical_rules(j, values, weights, len(column))
        rules += new_rules

    fields = np.array(rules, dtype=float).reshape(-1, len(_Rule._fields)).T
    source, is_indicator, level = fields[0].astype(np.intp), fields[1].astype(bool), fields[2]
    arrays = [source, is_indicator, *fields[2:]]
    original = _first_equal_features(X, indices, arrays)
    kept = np.unique(original)
    readings = np.column_stack([source, level, np.searchsorted(kept, original)])
    return Encoding(
        source=source[kept],
        is_indicator=is_indicator[kept],
        level=level[kept],
        if_missing=fields[3, kept],
        if_unknown=fields[4, kept],
        is_identity=source[kept].tolist() == list(range(len(levels)))
        and not is_indicator[kept].any(),
        is_categorical=is_categorical,
        baseline=baseline,
        readings=readings[is_categorical[source] | ~is_indicator],
    )


def _apply(block: np.ndarray, *rules: np.ndarray) -> np.ndarray:
    source, is_indicator, level, if_missing, if_unknown = rules
    values = block[:, source].astype(np.float64, order="C", copy=False)
    gaps = np.isnan(values)
    if np.count_nonzero(is_indicator):
        unknown = (values == UNKNOWN) & is_indicator
        np.copyto(values, values == level, where=is_indicator)
        np.copyto(values, if_unknown, where=unknown)
    np.copyto(values, if_missing, where=gaps)
    return values


def _is_enough(count: int, share: float) -> bool:
    return count >= ENOUGH_ROWS or round(share, 9) >= _ENOUGH_SHARE


def _gap_rule(j: int) -> _Rule:
    return _Rule(j, True, np.nan, if_missing=1.0, if_unknown=0.0)


def _numeric_rules(j: int, values: np.ndarray, weights: np.ndarray) -> tuple[list[_Rule], float]:
    gaps = np.isnan(values)
    n_gaps = int(np.count_nonzero(gaps))
    if n_gaps == len(values):
        return [], np.nan
    rules = []
    if n_gaps:
        if _is_enough(n_gaps, weights[gaps].sum()):
            rules.append(_gap_rule(j))
        values, weights = values[~gaps], weights[~gaps]
    median = _weighted_median(values, weights)
    if values.min() < values.max():
        rules.insert(0, _Rule(j, False, np.nan, if_missing=median, if_unknown=0.0))
    return rules, median


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return what ``np.median`` gives on rows that are repeated by their weights."""
    if weights.min() == weights.max():
        low, high = np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].tolist()
    else:
        order = np.argsort(values)
        cumulative = np.cumsum(weights[order])
        # The margin finds an exact half in spite of rounding.
        middle = np.searchsorted(cumulative / cumulative[-1], [0.5 - 1e-9, 0.5 + 1e-9])
        low, high = values[order[middle]].tolist()
    return low / 2 + high / 2


def _categorical_rules(
    j: int, codes: np.ndarray, weights: np.ndarray, n_levels: int
) -> tuple[list[_Rule], float]:
    """One-hot encode a column; what training saw too little of gets the mean indicators.

    Where there were enough rare levels they form one more state, in which all indicators are
    0. Unseen levels then join it, since they are rare too.
    """
    counts, shares = tally(codes, weights, n_levels)
    seen = np.flatnonzero(counts[:n_levels]).tolist()
    has_rare, has_gaps = (_is_enough(counts[k], shares[k]) for k in (-2, -1))
    total = shares[seen].sum() + has_rare * shares[-2] + has_gaps * shares[-1]
    rules = []
    for code in seen:
        mean = shares[code] / total
        rules.append(_Rule(j, True, code, 0.0 if has_gaps else mean, 0.0 if has_rare else mean))
    if has_gaps:
        rules.append(_gap_rule(j))
    if has_rare:
        return rules, UNKNOWN
    if 0 < len(rules) <= 2:  # the first state is implied by the other, or is the only one
        return rules[1:], rules[0].level
    return rules, np.nan


def _first_equal_features(
    X: np.ndarray, indices: np.ndarray, rules: list[np.ndarray]
) -> np.ndarray:
    """Return for each feature the first one that equals it on all the rows.

    Features leave the comparison once they are unique, which mostly takes one block of rows.
    """
    original = np.zeros(len(rules[0]), dtype=np.intp)
    alike = np.arange(len(original))
    n_blocks = 1 + len(indices) * max(len(original), X.shape[1]) // BLOCK_CELLS
    for start in range(min(n_blocks, len(indices))):
        if len(alike) < 2:
            break
        features = _apply(X[indices[start::n_blocks]], *(field[alike] for field in rules))
        features += 0.0  # turns -0.0 into 0.0
        first: dict[tuple[int, bytes], int] = {}
        for feature, values in zip(alike.tolist(), features.T, strict=True):
            original[feature] = first.setdefault((original[feature], values.tobytes()), feature)
        alike = alike[np.bincount(original)[original[alike]] > 1]
    return original
