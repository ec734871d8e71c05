"""Which rows each island trains on, and which it validates on."""

from dataclasses import dataclass

import numpy as np

from .._rbf.rows import Rows

# With fewer distinct inputs than this, none can be spared and fitness uses the training rows.
MIN_GROUPS = 10
# More validation rows than this would cost time in every generation, and tell little more.
MAX_VALIDATION_GROUPS = 10_000


@dataclass(frozen=True)
class Fold:
    """The rows of one island."""

    everything: Rows  # all that may be trained on, in random order
    held_out: np.ndarray  # positions in `everything` that this island validates on
    given: Rows | None  # the user's own validation rows

    def split(self) -> tuple[Rows, Rows]:
        """Return the training rows, and the rows that fitness is measured on."""
        rows = self.everything
        if not len(self.held_out):
            return rows, self.given or rows
        kept = np.delete(rows.index, self.held_out)
        return rows.select(kept), rows.select(rows.index[self.held_out])


def make_folds(
    rows: Rows,
    groups: np.ndarray,
    given: Rows | None,
    fraction: float | None,
    n_folds: int,
    rng: np.random.Generator,
) -> list[Fold]:
    """Give each island the next `fraction` of the rows to validate on.

    Rows that share a number in the ascending `groups`, as equal inputs do, stay together.
    """
    rows = rows.select(rng.permutation(len(rows)))
    n_groups = int(groups[-1]) + 1
    if given is not None or not fraction or n_groups < MIN_GROUPS:
        return [Fold(rows, np.empty(0, dtype=np.intp), given)] * n_folds

    order = rng.permutation(n_groups)
    if rows.targets.ndim == 1:
        # Dealing class after class at the golden ratio puts each one evenly into any window.
        classes = rows.targets[np.searchsorted(groups, order)]
        by_class = order[np.argsort(classes, kind="stable")]
        order = by_class[np.argsort((rng.random() + np.arange(n_groups) * (5**0.5 - 1) / 2) % 1)]
    places = np.empty(n_groups, dtype=np.intp)
    places[order] = np.arange(n_groups)
    places = places[groups[rows.index]]
    size = min(max(1, round(fraction * n_groups)), n_groups - 1, MAX_VALIDATION_GROUPS)
    return [
        Fold(rows, np.flatnonzero((places - fold * size) % n_groups < size), None)
        for fold in range(n_folds)
    ]
