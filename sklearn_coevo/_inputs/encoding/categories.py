"""How far a categorical column is described by indicators, and how far by its levels' effects."""

from typing import NamedTuple

import numpy as np

_MAX_INDICATORS, _ALL_INDICATORS = 16, 1024  # of one column, and of all together
_FULL_HEIGHT_LEVELS = 10  # beyond this many, indicators fade: they would swamp the distances
_FAINTEST = 0.3  # an indicator of less height is left out
_ENOUGH_KNOWN = 0.25  # effects fade if a smaller share of new rows would have a known level


class Tally(NamedTuple):
    """A categorical column. Its last two levels are the gap, and a level that is new."""

    codes: np.ndarray
    counts: np.ndarray  # of independent observations

    @classmethod
    def of(cls, values: np.ndarray, n_levels: int, shares: np.ndarray) -> Tally:
        """Count the levels, given each row's share of its observation."""
        codes = np.fmax(values, -2).astype(np.int32) % (n_levels + 2)
        return cls(codes, np.bincount(codes, shares, n_levels + 2).round(6))

    def indicators(self, limit: int) -> np.ndarray:
        """Return a table of centred indicators. A level that does not repeat is a typical one."""
        shares, n_levels = self.counts / self.counts.sum(), np.count_nonzero(self.counts)
        common = np.argsort(-self.counts, kind="stable")[: limit if n_levels > 1 else 0]
        common = np.sort(common[self.counts[common] > 1])
        if n_levels == len(common) == 2:
            common = common[1:]
        heights = 2 * (_FULL_HEIGHT_LEVELS * shares[common].clip(1 / n_levels)).clip(max=1) ** 2
        common, heights = common[heights > _FAINTEST], heights[heights > _FAINTEST]
        # Among many levels each has one vote on what is typical: a new one is not the commonest.
        votes = shares ** (1 - self.need_of_effects(limit)) * (shares > 0)
        is_level = common[:, None] == np.arange(len(shares))
        table = np.where(self.counts > 1, is_level, votes[common, None] / votes.sum())
        return heights[:, None] * (table - shares[common, None])

    def need_of_effects(self, limit: int) -> float:
        """Return 0 if indicators describe the column or its levels are names, else up to 1."""
        crowding = np.clip(2 * np.count_nonzero(self.counts) / limit - 1, 0, 1)
        # Good and Turing: new rows have a known level as often as old rows share theirs.
        known = self.counts[:-2][self.counts[:-2] > 1].sum() / (self.counts[:-2].sum() + 1e-30)
        return float(crowding * min(known / _ENOUGH_KNOWN, 1) ** 2)

    def spans(self, split_groups: np.ndarray) -> bool:
        """Say whether some level occurs in more than one split group."""
        one_group = np.zeros(len(self.counts), split_groups.dtype)
        one_group[self.codes] = split_groups
        return bool((one_group[self.codes] != split_groups).any())


def indicator_limit(n_columns: int) -> int:
    """Return how many indicators each of so many columns may have."""
    return int(np.clip(_ALL_INDICATORS // max(1, n_columns), 2, _MAX_INDICATORS))
