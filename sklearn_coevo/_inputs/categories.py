"""Learns how categories become features: indicators for few levels, and effects for many."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .effects import N_PARTS, Effects, interactions

_MAX_INDICATORS = 16  # of one column
_ALL_INDICATORS = 1024
_FULL_HEIGHT_LEVELS = 10  # beyond this many, indicators fade: they would swamp the distances
_FAINTEST = 0.1  # a feature of less height is left out
_MAX_SIGNALS = 4  # more classes or outputs are projected to this many
_MAX_CONTROLS, _MAX_PARTNERS, _PARTNER_LEVELS = 96, 64, 24
_INTERACTION_ROWS = 20_000
_FULL_EFFECT = 0.15  # in deviations of the target; a weaker effect gets a lower feature


class Tally(NamedTuple):
    """A categorical column. Its last two levels are the gap, and a level that is new."""

    codes: np.ndarray
    counts: np.ndarray  # of independent observations

    @classmethod
    def of(cls, values: np.ndarray, n_levels: int, shares: np.ndarray) -> "Tally":
        """Count the levels, given each row's share of its observation."""
        codes = np.fmax(values, -2).astype(np.int32) % (n_levels + 2)
        return cls(codes, np.bincount(codes, shares, n_levels + 2).round(6))

    def commonest(self, count: int) -> np.ndarray:
        """Return the most frequent of the levels that repeat."""
        order = np.argsort(-self.counts, kind="stable")[:count]
        return np.sort(order[self.counts[order] > 1])


def indicator_limit(n_columns: int) -> int:
    """Return how many indicators each of so many columns may have."""
    return int(np.clip(_ALL_INDICATORS // max(1, n_columns), 2, _MAX_INDICATORS))


def indicators(tally: Tally, limit: int) -> np.ndarray:
    """Return a table of centred indicators. A level that does not repeat is a typical one."""
    shares, n_levels = tally.counts / tally.counts.sum(), np.count_nonzero(tally.counts)
    common = tally.commonest(limit)[: 0 if n_levels == 1 else None]
    if n_levels == len(common) == 2:
        common = common[1:]
    crowding = np.maximum(_FULL_HEIGHT_LEVELS / n_levels, _FULL_HEIGHT_LEVELS * shares[common])
    heights = 2 * np.minimum(crowding, 1) ** 2
    common, heights = common[heights > 3 * _FAINTEST], heights[heights > 3 * _FAINTEST]
    table = (common[:, None] == np.arange(len(shares))) - shares[common, None]
    return heights[:, None] * table * (tally.counts > 1)


def need_of_effects(tally: Tally, limit: int) -> float:
    """Return 0 for a column that indicators describe in full, rising to 1 with its levels."""
    return float(np.clip(2 * np.count_nonzero(tally.counts) / limit - 1, 0, 1))


@dataclass(frozen=True)
class EffectFeatures:
    """The effects that proved worth a feature, and the heights that they get."""

    effects: Effects
    factors: list[np.ndarray]  # for each column and effect; 0 leaves it out

    def features(self, tables: list[np.ndarray], rows: np.ndarray, is_training: bool) -> np.ndarray:
        """Return the features of all columns, side by side."""
        found = self.effects.features(tables, rows, is_training)
        return np.hstack(
            [(f * own)[:, own > 0] for f, own in zip(found, self.factors, strict=True)]
        )

    def tables(self, tables: list[np.ndarray]) -> list[np.ndarray]:
        """Return the tables in which new rows look up their features."""
        return [(t[:, -1] * own).T[own > 0] for t, own in zip(tables, self.factors, strict=True)]


def learn_effects(
    tallies: dict[int, Tally],
    needs: dict[int, float],
    features: np.ndarray,
    is_number: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
) -> tuple[EffectFeatures, list[np.ndarray]]:
    """Return the effects of the columns in `needs`, and their tables on all the rows.

    `features` are those that do not depend on the target. Rows of one unit share their part.
    """
    rng, everything = np.random.default_rng(0), np.arange(len(features))
    parts = (rng.permutation(units.max() + 1) % N_PARTS)[units]
    signals, weights = _signals(targets, rng), weights.astype(np.float32)
    controls = features[:, :_MAX_CONTROLS] - features[:, :_MAX_CONTROLS].mean(axis=0)
    partners = _partners(list(tallies.values()), features[:, is_number][:, :_MAX_PARTNERS], rng)
    sample = rng.permutation(len(features))[:_INTERACTION_ROWS]
    residuals = signals[sample, 0] - controls[sample] @ _ridge(controls[sample], signals[sample, 0])
    directions = []
    for j in needs:
        codes = np.unique(tallies[j].codes[sample], return_inverse=True)[1]
        own = residuals - (np.bincount(codes, residuals) / (np.bincount(codes) + 1))[codes]
        products = partners[sample] * own[:, None].astype(np.float32)
        directions.append(partners @ interactions(codes, parts[sample] % 2, products, rng))

    codes, sizes = zip(*((tallies[j].codes, len(tallies[j].counts)) for j in needs), strict=True)
    effects = Effects(list(codes), list(sizes), directions, controls, signals, weights, parts)
    tables, factors = effects.measure(everything), []
    for found, need in zip(effects.features(tables, everything, True), needs.values(), strict=True):
        deviations = found.std(axis=0) + 1e-12
        # A count that hardly differs between levels would only tell the parts apart.
        strengths = np.append(deviations[:-1] / _FULL_EFFECT, (deviations[-1] - 0.3).clip(0) / 1.5)
        heights = need * np.minimum(strengths, 1)
        factors.append(heights * (heights > _FAINTEST) / deviations)
    return EffectFeatures(effects, factors), tables


def _signals(targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a few standardised columns that stand for class numbers or for tamed values."""
    if targets.ndim == 1:
        n_classes = targets.max() + 1
        corners = np.linalg.qr(
            np.c_[np.ones(n_classes), rng.normal(size=(n_classes, _MAX_SIGNALS))]
        )
        signals = corners[0][targets, 1:] if n_classes > 1 else np.zeros((len(targets), 1))
    elif targets.shape[1] > _MAX_SIGNALS:
        signals = targets @ np.linalg.qr(rng.normal(size=(targets.shape[1], _MAX_SIGNALS)))[0]
    else:
        signals = targets
    signals = signals - signals.mean(axis=0)
    return (signals / (signals.std() + 1e-30)).astype(np.float32)


def _partners(tallies: list[Tally], numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return standardised features that a level may interact with: numbers and other levels."""
    found = [numbers]
    for i in rng.permutation(len(tallies)):
        room = min(_PARTNER_LEVELS, 2 * _MAX_PARTNERS - sum(part.shape[1] for part in found))
        found.append(tallies[i].codes[:, None] == tallies[i].commonest(room))
    partners = np.hstack(found, dtype=np.float32)
    partners -= partners.mean(axis=0)
    return partners / (partners.std(axis=0) + 0.05)


def _ridge(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    gram = (inputs.T @ inputs).astype(np.float64)
    return np.linalg.solve(gram + (1 + len(gram) / 4) * np.eye(len(gram)), inputs.T @ target)
