"""Calls a function on several large objects, in this process or on joblib's workers."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from threading import Lock, Thread
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


class _ProcessLimit:
    """Holds the libraries whose thread count is the whole process's to one, while any fit runs.

    The count is set and restored from a short-lived thread. That leaves alone the libraries
    that keep a count for each thread, such as MKL, without having to know which they are.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._n_holders = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_holders:
                _in_another_thread(self._limit)
            self._n_holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_holders -= 1
            if not self._n_holders:
                _in_another_thread(self._limiter.restore_original_limits)

    def _limit(self) -> None:
        self._limiter = _controller().limit(limits=1, user_api="blas")


def _in_another_thread(action: Callable[[], None]) -> None:
    thread = Thread(target=action)
    thread.start()
    thread.join()


_process_limit = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run with one BLAS thread.

    The products are too small to gain from more, and the count would change their rounding.
    Fits may overlap in threads: each restores its own thread's count, and the last to end
    restores the process's.
    """
    with _process_limit, _controller().limit(limits=1, user_api="blas"):
        yield


@dataclass
class _Parcel:
    """Keeps Dask from searching a value for tasks, and joblib from scattering it."""

    content: Any


def _same(parcel: _Parcel) -> _Parcel:
    return parcel


def _call(function: Callable[..., Any], handle: Any, arguments: _Parcel, seconds: float) -> Any:
    deadline = time.time() + seconds
    # Dask resolves a handle, unless it is down to one thread and joblib runs the job at home.
    settled = handle if isinstance(handle, _Parcel) else handle.result()
    with one_blas_thread():
        return function(settled.content, *arguments.content, deadline)


class Workers:
    """The workers of one fit, and the large objects that every call of `map` needs.

    `n_workers` is the number of calls that run at once.
    """

    def __init__(self, settled: list[Any], n_jobs: int | None) -> None:
        self.n_workers = min(effective_n_jobs(n_jobs), len(settled))
        # joblib maps large arrays into its workers; "c" copies a page when it is written to.
        self._parallel = Parallel(n_jobs, batch_size=1, pre_dispatch="n_jobs", mmap_mode="c")
        self._handles: list[Any] = [_Parcel(item) for item in settled]
        self._at_home = self._started = self.n_workers == 1
        backend = get_active_backend()[0]
        if not self._at_home and hasattr(backend, "client"):
            self._settle_on_dask(backend.client, backend.submit_kwargs)

    def kept(self) -> AbstractContextManager[Any]:
        """Return a context in which the mapped arrays stay in place from call to call."""
        return nullcontext() if self._at_home else self._parallel

    def _settle_on_dask(self, client: Any, options: dict[str, Any]) -> None:
        """Send the objects as tasks. Dask could not restore a dead worker's if they were scattered.

        `options` are those of ``parallel_config("dask", ...)``, which may name the workers to use.
        """
        options = options | {"pure": False}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # it advises scattering
            self._handles = [client.submit(_same, parcel, **options) for parcel in self._handles]
        named = options.get("workers")
        threads = client.nthreads([named] if isinstance(named, str | int) else named)
        # Dask counts no threads for the name of a whole host.
        self.n_workers = min(self.n_workers, sum(threads.values()) or self.n_workers)

    def map(
        self, function: Callable[..., Any], arguments: list[tuple[Any, ...]], seconds: float
    ) -> list[Any]:
        """Return ``function(settled[i], *arguments[i], deadline)`` for each i, on one BLAS thread.

        The calls share `seconds`. Each gets its share as a `deadline` on the `time.time` of the
        machine that runs it. It may change its arguments, but only what it returns is sure to
        reach the caller.
        """
        end = time.time() + seconds
        if not self._started and seconds < float("inf"):
            # A new process spends a second on imports, which its own clock would not count.
            self._parallel(delayed(_same)(_Parcel(None)) for _ in range(self.n_workers))
        self._started = True
        n_waves = -(-len(self._handles) // self.n_workers)
        share = (end - time.time()) / n_waves
        # Jobs are made as workers fall free, so that one that overruns shortens the last ones.
        jobs = (
            (function, handle, _Parcel(given), min(share, end - time.time()))
            for handle, given in zip(self._handles, arguments, strict=True)
        )
        if self._at_home:
            return [_call(*job) for job in jobs]
        return self._parallel(delayed(_call)(*job) for job in jobs)
