"""The scale on which one row's error can stand for another's.

Errors do not simply move with the prediction. A target of exactly 0 stays 0 for a row that is
predicted a little higher, and one just above a bound shrinks in proportion.
"""

from dataclasses import dataclass

import numpy as np

from .sample import tie_shares

_MOST_TIES = 8
# A tie's room and margin are these, in units of the noise, times its share of the rows.
_ROOM, _MARGIN = 3.0, 20.0
_BEND = 5.0  # so large that the square root decides within several times the noise of the bound


@dataclass(frozen=True, eq=False)
class Spacing:
    """An increasing map from targets to units of the noise.

    A target at ``d`` noises from the bound maps to ``d + bend * sqrt(d)``. The map also jumps at
    each tie, which is a value that several rows have. The jump is the tie's room: all of it maps
    back to the tie. So does a margin beyond the least and the greatest target, if these are ties.
    """

    bound: float
    bend: float  # positive above a lower bound, negative below an upper one, and 0 without either
    ties: np.ndarray  # ascending
    rooms: np.ndarray  # for each tie; in units of the noise, like `margins`
    extremes: np.ndarray  # (2,): the least and the greatest target; infinite unless it is a tie
    margins: np.ndarray  # (2,): below the least, and above the greatest

    def errors(self, y: np.ndarray, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the mapped targets less their predictions, which are bent but do not jump."""
        jumps = np.heaviside(y[:, None] - self.ties, 0.5) @ self.rooms  # a tie lies mid-room
        return self._bent(y, noise) + jumps - self._bent(predicted, noise)

    def targets(self, errors: np.ndarray, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Undo `errors`. The result is exactly a tie if it lies in that tie's room."""
        mapped = self._bent(predicted, noise) + errors
        found = self._unbent(mapped, noise)
        for tie, jumps in zip(self.ties, self.rooms.cumsum(), strict=True):
            # A result past this tie loses the jumps so far, but falls no lower than the tie.
            found = np.minimum(found, np.maximum(tie, self._unbent(mapped - jumps, noise)))
        # Move back towards the extremes, but by no more than their margins.
        below, above = self.margins[:, None] * noise
        return found.clip(*self.extremes).clip(found - above, found + below)

    def _bent(self, values: np.ndarray, noise: np.ndarray) -> np.ndarray:
        distances = (values - self.bound) / noise
        return distances + self.bend * np.sqrt((np.sign(self.bend) * distances).clip(0))

    def _unbent(self, mapped: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Undo `_bent`, which is a quadratic in the root of the distance."""
        half = abs(self.bend) / 2
        roots = np.sqrt(half**2 + (np.sign(self.bend) * mapped).clip(0)) - half
        return self.bound + noise * (mapped - self.bend * roots)


def learn_spacing(
    y: np.ndarray, weights: np.ndarray, limits: np.ndarray, strength: float
) -> Spacing:
    """Return the spacing of targets within these limits. A `strength` of 0 makes it linear."""
    values, shares = tie_shares(y, weights)
    commonest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_TIES])
    tied = commonest[shares[commonest] > 0]
    has_floor, has_ceiling = np.isfinite(limits)
    if has_floor == has_ceiling:
        bound, bend = 0.0, 0.0
    else:
        bound, bend = (limits[0], _BEND) if has_floor else (limits[1], -_BEND)
    # An extreme that no two rows share has no margin, and need not be saved.
    extremes = np.where(shares[[0, -1]] > 0, values[[0, -1]], [-np.inf, np.inf])
    return Spacing(
        bound=float(bound),
        bend=strength * bend,
        ties=values[tied],
        rooms=strength * _ROOM * shares[tied],
        extremes=extremes,
        margins=strength * _MARGIN * shares[[0, -1]],
    )
