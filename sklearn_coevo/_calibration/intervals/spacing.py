"""The scale on which one row's error can stand for another's.

Errors do not simply move with the prediction. A target of exactly 0 stays 0 for a row that is
predicted a little higher, and one just above a bound shrinks in proportion.
"""

from dataclasses import dataclass

import numpy as np

from .sample import shares_of_values

_MOST_TIES = 8
_ROOM = 3.0  # in units of the noise, for a value that all rows have
_MARGIN = 20.0  # likewise: so far past the least or the greatest target, an end returns to it
_BEND = 5.0  # so large that the square root decides within several times the noise of the bound


@dataclass(frozen=True, eq=False)
class Spacing:
    """An increasing map from targets to units of the noise.

    At a distance ``d`` from the target's bound, it adds ``bend * sqrt(d)``. Each tie, which is a
    value that several rows have, opens into a stretch of its own; all of that maps back to it.
    So does a margin beyond the least and the greatest target, if these are ties.
    """

    bound: float
    bend: float  # positive above a lower bound, negative below an upper one, and 0 without either
    ties: np.ndarray  # ascending
    rooms: np.ndarray  # in units of the noise, like `margins`
    extremes: np.ndarray  # (2,)
    margins: np.ndarray  # (2,)

    def errors(self, y: np.ndarray, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the images of targets, less those of their predictions."""
        opened = (1 + np.sign(y[:, None] - self.ties)) @ self.rooms / 2
        return self._bent(y, noise) + opened - self._bent(predicted, noise)

    def targets(self, errors: np.ndarray, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Undo `errors`. The result is exactly a tie if it lies in that tie's room."""
        images = self._bent(predicted, noise) + errors
        found = self._unbent(images, noise)
        for tie, passed in zip(self.ties, self.rooms.cumsum(), strict=True):
            found = np.minimum(found, np.maximum(tie, self._unbent(images - passed, noise)))
        # Move back towards the extremes, but by no more than their margins.
        below, above = self.margins[:, None] * noise
        return found.clip(*self.extremes).clip(found - above, found + below)

    def _bent(self, values: np.ndarray, noise: np.ndarray) -> np.ndarray:
        distances = (values - self.bound) / noise
        return distances + self.bend * np.sqrt((np.sign(self.bend) * distances).clip(0))

    def _unbent(self, images: np.ndarray, noise: np.ndarray) -> np.ndarray:
        half = abs(self.bend) / 2
        roots = np.sqrt(half**2 + (np.sign(self.bend) * images).clip(0)) - half
        return self.bound + noise * (images - self.bend * roots)


def learn_spacing(
    y: np.ndarray, weights: np.ndarray, limits: np.ndarray, strength: float
) -> Spacing:
    """Return the spacing of targets within these limits. With a `strength` of 0 it is even."""
    values, shares = shares_of_values(y, weights)
    commonest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_TIES])
    tied = commonest[shares[commonest] > 0]
    has_floor, has_ceiling = np.isfinite(limits)
    side = int(has_floor) - int(has_ceiling)
    bound = {1: limits[0], -1: limits[1], 0: 0.0}[side]
    # An extreme that no two rows share has no margin, and need not be saved.
    extremes = np.where(shares[[0, -1]] > 0, values[[0, -1]], [-np.inf, np.inf])
    return Spacing(
        bound=float(bound),
        bend=strength * side * _BEND,
        ties=values[tied],
        rooms=strength * _ROOM * shares[tied],
        extremes=extremes,
        margins=strength * _MARGIN * shares[[0, -1]],
    )
