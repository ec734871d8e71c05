"""What it takes to hold out some of the training rows."""

from typing import NamedTuple

import numpy as np

type Split = tuple[np.ndarray, np.ndarray]  # the rows to train on, and the held-out ones


class Grouping(NamedTuple):
    """Which rows may be held out, and which only together. Arrays have an entry for each row."""

    split_groups: np.ndarray  # numbers from 0
    can_validate: np.ndarray
    is_grouped: bool  # the split groups are the user's groups
    targets: np.ndarray  # class numbers, or values with a second axis
