"""Runs all the islands, in this process or on joblib's workers, within the time allowed."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from operator import call
from threading import Lock
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from .folds import Fold
from .island import Habitat, Island, Plan, Result

# The share of the time limit that evolution leaves for the refit and for calibration.
_RESERVE = 0.12
# A worker hands its island back after this many seconds and a whole generation. That bounds what
# is lost if it dies, and how long it goes on after Ctrl-C if it cannot be killed, as on Dask.
_SHIFT_SECONDS = 5.0

_blas_lock = Lock()
_blas_limits: list[Any] = []


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run with one BLAS thread.

    The products are too small to gain from more, and the count would change their rounding.
    The count is the whole process's and fits may overlap, so limits are undone newest first,
    whichever fit ends: the last to end restores what the first found.
    """
    with _blas_lock:
        _blas_limits.append(_controller().limit(limits=1, user_api="blas").__enter__())
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().__exit__(None, None, None)


def _same(habitat: Habitat) -> Habitat:
    return habitat


def _station(habitats: list[Habitat]) -> list[Any]:
    """Send the habitats to the active Dask cluster, if there is one, and return their handles.

    They are the results of tasks and not scattered, so that Dask can restore a dead worker's.
    """
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return habitats
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # it advises scattering
        return [client.submit(_same, habitat, pure=False) for habitat in habitats]


def _work(handle: Any, island: Island, until: int | None, seconds: float, deadline: float) -> Any:
    # Dask resolves a handle, unless it is down to one thread and joblib runs the job at home.
    habitat = handle if isinstance(handle, Habitat) else handle.result()
    deadline = min(deadline, time.time() + seconds)
    with one_blas_thread():
        if until is None:
            return habitat.finish(island, deadline)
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
        self._n_jobs = n_jobs
        self._n_workers = min(effective_n_jobs(n_jobs), len(islands))
        habitats = [Habitat(plan, fold) for fold in folds]
        self._habitats = habitats if self._n_workers == 1 else _station(habitats)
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
            if self._n_workers == 1 or every_generation:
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
        self.islands = self._each(until, deadline)

    def results(self) -> list[Result]:
        """Return each island's network as it stands."""
        return self._each(None, self._deadline)

    def _each(self, until: int | None, deadline: float) -> list[Any]:
        n_waves = -(-len(self.islands) // self._n_workers)
        seconds = (deadline - time.time()) / n_waves
        jobs = [
            (habitat, island, until, seconds, deadline)
            for habitat, island in zip(self._habitats, self.islands, strict=True)
        ]
        if self._n_workers == 1:
            return [_work(*job) for job in jobs]
        return Parallel(self._n_jobs, batch_size=1)(delayed(_work)(*job) for job in jobs)
