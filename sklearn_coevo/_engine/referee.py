"""Decides from a generation's rehearsals how many true evaluations it is worth."""

import math
from typing import Any

import numpy as np

from ..surrogate import Screening
from ..surrogate._screening import kendall_tau
from . import tuning

_FIRST_STATE: dict[str, Any] = {
    "screening": None,
    "n_lessons": 0,
    "checks": np.empty((0, 3)),  # the species' age, a true value and its estimate
    "contenders": [],  # the least rehearsed value of each of the best generations
    "doublings": 0,  # of the rehearsals' training rows
    "has_failed": False,
}


class Referee:
    """One generation of one species. Values are logarithms of errors, and `state` is plain data.

    `screening` holds the surrogate, and must have a schedule that evaluates nothing.
    """

    def __init__(
        self,
        screening: Screening,
        state: dict[str, Any],
        features: np.ndarray,
        rehearsed: np.ndarray,
    ) -> None:
        self._screening, self._features, self._rehearsed = screening, features, rehearsed
        self.state = state = _FIRST_STATE | state | {"n_features": features.shape[1]}
        if state["screening"]:
            screening.set_state(state["screening"])
        self._is_taught = state["n_lessons"] >= tuning.LESSONS
        self.estimates = rehearsed
        if self._is_taught:
            self.estimates = screening(features, None, rehearsed.take).values
        contenders = sorted([*state["contenders"], float(rehearsed.min())])
        state["contenders"] = contenders[: tuning.CONTENDERS]

    def n_worth(self) -> int:
        """Return how many networks to evaluate: the best if it has a chance, and more in doubt."""
        rehearsed = self._rehearsed
        if self.state["has_failed"]:
            return len(rehearsed)
        # Rehearsals check the surrogate on every pair of every generation, at no cost. A tie
        # counts against it, and so following the run's progress earns nothing.
        said, seen = (np.sign(values[:, None] - values) for values in (self.estimates, rehearsed))
        tau = (said * seen).sum() / max(1, np.abs(seen).sum())
        doubt = np.clip(1 - tau / tuning.SURROGATE_TRUST, 0, 1)
        has_chance = rehearsed.min() <= self.state["contenders"][-1]
        return max(math.ceil(doubt * len(rehearsed)), int(has_chance))

    def learn(self, chosen: np.ndarray, true: np.ndarray, age: int) -> np.ndarray:
        """Take in the true values of some networks, and return estimates for all."""
        if not len(chosen):
            return self.estimates
        state, ages, rehearsed = self.state, np.full(len(true), age), self._rehearsed[chosen]
        self._screening.learn(self._features[chosen], true)
        state["screening"] = self._screening.get_state()
        state["n_lessons"] += len(true)
        checks = np.vstack([state["checks"], np.column_stack([ages, true, self.estimates[chosen]])])
        state["checks"] = checks[-tuning.CHECK_WINDOW :]
        state["tau"] = kendall_tau(state["checks"])
        # A generation that is wholly evaluated checks the rehearsals in their turn. If they fail,
        # the next has twice the rows and is checked as well.
        tau = kendall_tau(np.column_stack([ages, true, rehearsed]))
        state["has_failed"] = len(true) == len(self._rehearsed) and tau < tuning.REHEARSAL_TRUST
        state["doublings"] += state["has_failed"]
        # Without a surrogate, rehearsals only need bringing to the level of true values.
        return self.estimates + (0 if self._is_taught else np.mean(true - rehearsed))
