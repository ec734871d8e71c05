"""Runs all the islands, in this process or on joblib's workers, within the time allowed."""

import time
from collections.abc import Callable
from functools import partial
from operator import call

from .folds import Fold
from .island import Habitat, Island, Plan, Result
from .workers import Workers

# The share of the time limit that evolution leaves for the refit and for calibration.
_RESERVE = 0.12
# A worker hands its island back after this many seconds and a whole generation. That bounds what
# is lost if it dies, and how long it goes on after Ctrl-C if it cannot be killed, as on Dask.
_SHIFT_SECONDS = 5.0


def _advance(habitat: Habitat, island: Island, until: int, deadline: float) -> Island:
    return habitat.advance(island, until, time.time() + _SHIFT_SECONDS, deadline)


class Archipelago:
    """The islands of one fit. `deadline` is for the whole fit, on the clock of `time.time`."""

    def __init__(
        self,
        plan: Plan,
        folds: list[Fold],
        islands: list[Island],
        n_jobs: int | None,
        deadline: float,
    ) -> None:
        self.plan = plan
        self.islands = islands
        self._workers = Workers([Habitat(plan, fold) for fold in folds], n_jobs)
        self._deadline = deadline

    def evolve(
        self, watch: Callable[[Callable[[], None]], bool] | None, every_generation: bool
    ) -> None:
        """Run to the end, or until `watch`, which is given each round to run, returns True.

        Workers wait for each other after each round, so their rounds are long if nobody watches,
        and up to a twelfth of the run unless the watcher needs `every_generation`.
        """
        start = time.time()
        deadline = start + (1 - _RESERVE) * (self._deadline - start)
        until, last = min(island.generation for island in self.islands), self.plan.n_generations
        while not all(island.is_done(self.plan) for island in self.islands):
            if until and time.time() > deadline:
                break
            if self._workers.n_workers == 1 or every_generation:
                until += 1
            elif watch:
                until = min(until + 1 + min(until, last // 12), last)
            else:
                # Islands that stop early free their workers for the others in the next round.
                until = min(until + 1 + last // 3, last) if self.plan.stops_early else last
            run_round = partial(self._run_round, until, deadline)
            if (watch or call)(run_round):
                break

    def _run_round(self, until: int, deadline: float) -> None:
        arguments = [(island, until) for island in self.islands]
        self.islands = self._workers.map(_advance, arguments, deadline - time.time())

    def results(self) -> list[Result]:
        """Return each island's network as it stands."""
        arguments = [(island,) for island in self.islands]
        return self._workers.map(Habitat.finish, arguments, self._deadline - time.time())
