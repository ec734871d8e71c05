"""What every way of finishing returns."""

from typing import NamedTuple

import numpy as np

from ..._rbf.network import RBFNetwork
from ..held_out import HeldOut


class Result(NamedTuple):
    """A run's network, and how it did."""

    network: RBFNetwork
    held_out: HeldOut
    errors_by_terms: np.ndarray | None = None
