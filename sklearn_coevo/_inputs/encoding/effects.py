"""What each level of a category says about the target, measured without the row that it is for."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from .interactions import Partners, find_partners, indicator_matrix

_N_PARTS = 5  # a training row's effects come from the other parts
_N_SWEEPS = 4
_MAX_SIGNALS = 4  # more classes or outputs are projected to this many
MAX_CONTROLS = 96
_FULL_EFFECT = 0.15  # in deviations of the target; a weaker effect gets a lower feature
FAINTEST = 0.1  # a feature of less height is left out
# Deviations of the log counts at which they get no feature, and a full one. A count that hardly
# differs between levels would only tell the parts apart.
_COUNT_FADE = (0.3, 1.8)


@dataclass(frozen=True)
class Effects:
    """All that it takes to measure the effects of some columns on any selection of the rows.

    A column's features are its main effects, its interactions and the logarithm of its count.
    For a quantile they include the size of each level's residuals, since noise moves a quantile.
    """

    controls: np.ndarray  # (n_rows, n_controls): features whose linear part is not the levels'
    signals: np.ndarray  # (n_rows, n_signals): the target, robustly scaled
    weights: np.ndarray  # 1 for an independent row of ordinary weight
    parts: np.ndarray
    is_quantile: bool
    # One entry for each column:
    codes: list[np.ndarray]  # the rows' places in its table
    sizes: list[int]
    partners: list[Partners]
    factors: list[np.ndarray]  # of its features; 0 leaves one out

    def tables(self, training: np.ndarray) -> list[np.ndarray]:
        """Return tables (n_levels, n_parts + 1, n_features): without each part, then with all."""
        is_outside = self.parts[training, None] != np.arange(_N_PARTS + 1)
        weights = self.weights[training, None] * is_outside
        columns = self.level_sums(training, weights)
        mains, residuals = self.backfit(training, weights, columns)
        tables = []
        for j, (signals, partners) in enumerate(self.partners):
            products = residuals[:, :, signals] * partners[training, None]
            if self.is_quantile:
                products = np.dstack([products, np.abs(residuals)])
            slopes = columns[j].random_slopes(products)
            table = np.dstack([mains[j], slopes, columns[j].log_counts()]) * self.factors[j]
            tables.append(table[:, :, self.factors[j] > 0])
        return tables

    def features(self, tables: list[np.ndarray], training: np.ndarray) -> list[np.ndarray]:
        """Return each column's features for all rows, given the `tables` of the `training` rows."""
        parts = np.full(len(self.parts), _N_PARTS)
        parts[training] = self.parts[training]
        return [table[codes, parts] for table, codes in zip(tables, self.codes, strict=True)]

    def level_sums(self, rows: np.ndarray, weights: np.ndarray) -> list[_LevelSums]:
        """Return what sums these rows by level, for each column."""
        columns = zip(self.codes, self.sizes, strict=True)
        return [_LevelSums(codes[rows], size, weights) for codes, size in columns]

    def backfit(
        self, rows: np.ndarray, weights: np.ndarray, columns: list[_LevelSums]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the main effects and the residuals of one fit for each column of `weights`.

        All columns and the controls are fitted jointly, so that none takes another's credit.
        """
        controls, n_controls = self.controls[rows], self.controls.shape[1]
        residuals = np.repeat(self.signals[rows, None], weights.shape[1], axis=1)
        grams = np.array([(controls.T * own) @ controls for own in weights.T], dtype=np.float64)
        inverses = np.linalg.inv(grams + n_controls / 4 * np.eye(n_controls))
        mains = [np.zeros((size, *residuals.shape[1:]), np.float32) for size in self.sizes]
        variances = [np.full(residuals.shape[1:], 0.1, np.float32)] * len(columns)
        for _ in range(_N_SWEEPS):
            cross = np.tensordot(controls.T, residuals * weights[:, :, None], 1)
            steps = np.einsum("fpq,qfk->pfk", inverses, cross).astype(np.float32)
            residuals -= np.tensordot(controls, steps, 1)
            residuals -= _mean(residuals, weights)
            for j, levels in enumerate(columns):
                residuals += mains[j].take(levels.codes, axis=0)
                mains[j], variances[j] = levels.shrunk_means(residuals, variances[j])
                residuals -= mains[j].take(levels.codes, axis=0)
        return mains, residuals


def learn_effects(
    codes: list[np.ndarray],
    sizes: list[int],
    needs: list[float],
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    split_groups: np.ndarray,
    is_quantile: bool,
) -> tuple[Effects, list[np.ndarray]]:
    """Return the effects of the columns that prove worth a feature, and every column's table.

    `features` are those that do not depend on the target. Rows of one unit share their part.
    """
    rng, everything = np.random.default_rng(0), np.arange(len(features))
    shuffled = rng.permutation(split_groups.max() + 1)[split_groups]
    controls = features[:, :MAX_CONTROLS] - features[:, :MAX_CONTROLS].mean(axis=0)
    signals, parts = signals_of(targets, rng), shuffled % _N_PARTS
    shared = controls, signals, weights.astype(np.float32), parts, is_quantile
    effects = Effects(*shared, codes, sizes, [], [])
    one_fit = everything, effects.weights[:, None]
    residuals = effects.backfit(*one_fit, effects.level_sums(*one_fit))[1][:, 0]
    partners = find_partners(codes, controls, residuals, shuffled % 2)
    n_by_signal = signals.shape[1] * (2 if is_quantile else 1)
    factors = [np.ones(n_by_signal + len(own) + 1, np.float32) for own, _ in partners]
    effects = replace(effects, partners=partners, factors=factors)
    tables = effects.tables(everything)
    for j, found in enumerate(effects.features(tables, everything)):
        deviations = found.std(axis=0) + 1e-12
        heights = np.minimum(deviations / _FULL_EFFECT, 1)
        heights[-1] = np.interp(deviations[-1], _COUNT_FADE, (0, 1))
        heights *= needs[j]
        factors[j] = heights * (heights > FAINTEST) / deviations
        tables[j] = (tables[j] * factors[j])[:, :, factors[j] > 0]
    is_used = [own.any() for own in factors]
    used = (list(compress(part, is_used)) for part in (codes, sizes, partners, factors))
    return Effects(*shared, *used), tables  # type: ignore[arg-type]


class _LevelSums:
    """Sums the rows of one column by level, once for each column of `weights`."""

    def __init__(self, codes: np.ndarray, size: int, weights: np.ndarray) -> None:
        self.codes, self._weights = codes, weights[:, :, None]
        self._indicators = indicator_matrix(codes, size)
        self._counts = (self._indicators @ weights)[:, :, None]
        self._total = _sum(self._counts) + 1e-30

    def shrunk_means(self, values: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the levels' means, shrunk for a given variance among them, and a better one."""
        weighted, counts = values * self._weights, self._counts
        totals = self._indicators @ weighted.reshape(len(values), -1)
        squares = np.einsum("nfk,nfk->fk", weighted, values) / self._total
        noise = np.maximum(squares - variance, 0.02 * squares) + 1e-12
        trust = variance / (variance * counts + noise)
        means = totals.reshape(trust.shape) * trust
        return means, _sum(np.square(means)) / (_sum(counts * trust) + 1)

    def random_slopes(self, products: np.ndarray) -> np.ndarray:
        """Return the levels' shrunk slopes, given the residuals times what the slopes are in."""
        if not products.size:
            return np.empty((*self._counts.shape[:2], 0), np.float32)
        products = products - _mean(products, self._weights[:, :, 0])
        slopes = variance = _mean(np.square(products), self._weights[:, :, 0])
        for _ in range(_N_SWEEPS):
            slopes, variance = self.shrunk_means(products, variance)
        return slopes

    def log_counts(self) -> np.ndarray:
        """Return the centred logarithms of the counts; an absent level gets the others' mean."""
        logs, is_present = np.log1p(self._counts), self._counts > 0
        logs = np.where(is_present, logs, logs.sum(axis=0) / is_present.sum(axis=0).clip(1))
        return (logs - (self._counts * logs).sum(axis=0) / self._total).astype(np.float32)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("nf,nfk->fk", weights, values) / (_sum(weights)[:, None] + 1e-30)


def _sum(values: np.ndarray) -> np.ndarray:
    """Sum over the first axis. Where the others are short, `np.sum` is several times as slow."""
    return np.einsum("n...->...", values)


def signals_of(targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a few standardised columns that stand for class numbers or scaled values."""
    signals = targets
    if targets.ndim == 1:
        n_classes = max(targets.max() + 1, 2)
        corners = np.c_[np.ones(n_classes), rng.normal(size=(n_classes, _MAX_SIGNALS))]
        signals = np.linalg.qr(corners)[0][targets, 1:]
    elif targets.shape[1] > _MAX_SIGNALS:
        signals = targets @ np.linalg.qr(rng.normal(size=(targets.shape[1], _MAX_SIGNALS)))[0]
    signals = signals - signals.mean(axis=0)
    return (signals / (signals.std() + 1e-30)).astype(np.float32)
