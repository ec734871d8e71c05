"""Ways to watch a running fit and to disturb it. Worker processes import this too."""

import os
import sys
import time
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

from sklearn.callback import FitCallback

from sklearn_coevo.credit import MarginalCredit


def time_left(settled, deadline):
    return deadline - time.time()


def set_clock_ahead(seconds):
    """Shift the clock that our modules read in this process. Dask stalls if its own jumps."""
    true_time = sys.modules["time"]
    clock = SimpleNamespace(**vars(true_time) | {"time": lambda: true_time.time() + seconds})
    for name, module in list(sys.modules.items()):
        # Elsewhere `time` is the class from datetime.
        has_clock = name.startswith(("sklearn_coevo", __name__)) and "time" in vars(module)
        if has_clock and hasattr(module.time, "monotonic"):
            module.time = clock


class Hooked(MarginalCredit):
    """Calls a function in each generation."""

    def __init__(self, hook=None):
        self.hook = hook

    def contributions(self, networks):
        self.hook()
        return super().contributions(networks)


def failing(error, after):
    """Return a strategy that raises once, after so many calls."""
    calls = count()

    def hook():
        if next(calls) == after:
            raise error

    return Hooked(hook)


def sign_in(folder):
    """Add a mark to the file that is named after this process, and return their number."""
    with open(folder / str(os.getpid()), "a") as file:
        file.write(".")
        return file.tell()


def die_once(folder, spare, after):
    """End, without any clean-up, the first process that has come here so many times."""
    if os.getpid() != spare and sign_in(folder) == after:
        with suppress(FileExistsError), open(folder / "died", "x") as file:
            print(os.getpid(), end="", file=file, flush=True)
            os._exit(1)


class Recorder(FitCallback):
    """Keeps the model after each generation, and stops or fails after some."""

    def __init__(self, stop_after=None, error=None):
        self.stop_after, self.error = stop_after, error
        self.events, self.models = [], []

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"begin {context.task_name}")

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.events.append(f"end {context.task_name}")
        self.models.append(fitted_estimator)
        if self.error:
            raise self.error
        return len(self.models) == self.stop_after
