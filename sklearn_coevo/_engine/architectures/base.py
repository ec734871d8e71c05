"""What the engine may ask of an architecture."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._rbf.network import RBFNetwork
from ..._rbf.rows import Rows
from ..folds import Fold
from ..island import Island
from ..planning import Plan


class Refit(NamedTuple):
    """One part of the blend, and the work that an island has yet to do for it."""

    island: int
    share: float
    fit: Callable[[Island, Fold, float], RBFNetwork]  # the last argument is the deadline


class Architecture(ABC):
    """A kind of model, as it suits one plan. Its state lies with the islands.

    Where a method takes `errors`, they are the islands' mean validation error of its best model
    so far, after each generation that it has run.
    """

    name: str
    n_neurons: int
    least_share: float  # of the blend; with less, it is not worth its size
    odds = 1.0  # multiply the share that the held-out rows give it
    is_scouted = False  # all islands run it only if it `shows_promise` on one

    def __init__(self, plan: Plan, number: int) -> None:
        self.plan = plan
        self.number = number  # its place among the plan's architectures, which keys its streams

    @property
    def is_main(self) -> bool:
        """Say whether it is the plan's first. That is never dropped, so any run can go on."""
        return self.number == 0

    @classmethod
    @abstractmethod
    def suits(cls, plan: Plan) -> bool:
        """Say whether it can follow the plan."""

    @abstractmethod
    def run_generation(self, island: Island, fold: Fold, deadline: float) -> None:
        """Move its state on the island on by one generation."""

    @abstractmethod
    def errors_on(self, island: Island) -> list[float]:
        """Return the island's own errors, one for each generation that it has run there."""

    @abstractmethod
    def predict(self, island: Island, rows: Rows) -> np.ndarray:
        """Return the outputs of its best model on the island, of shape (n_outputs, n_rows)."""

    def shows_promise(self, error: float, rival_error: float) -> bool:
        """Judge its error in the scout by the others' least, both relative to the constant's."""
        return True

    @abstractmethod
    def has_stalled(self, errors: list[float], rival_error: float) -> bool:
        """Say whether more generations are unlikely to pay, given the others' least error."""

    @abstractmethod
    def may_catch_up(self, errors: list[float], rival_error: float) -> bool:
        """Say whether to keep it although it has no share in the blend."""

    @abstractmethod
    def best_model(self, island: Island, fold: Fold) -> RBFNetwork:
        """Return its best model on the island, as it was trained."""

    @abstractmethod
    def refits(self, islands: list[Island], share: float) -> list[Refit]:
        """Return the fits to all rows that make up its share of the blend."""
