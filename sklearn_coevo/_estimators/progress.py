"""The one hook through which the progress bar and callbacks follow a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from .._engine.search import Search
from .callbacks import Callbacks


@contextmanager
def watching(
    search: Search, verbose: bool, callbacks: Callbacks | None
) -> Iterator[Callable[[Callable[[], None]], bool] | None]:
    """Yield a function that runs a round, reports it and says whether to stop; None if silent."""
    if not verbose and callbacks is None:
        yield None
        return
    from tqdm.auto import tqdm  # looks for a notebook, which a silent fit need not wait for

    def generation() -> int:
        return search.run.generation

    def watch(run_round: Callable[[], None]) -> bool:
        if callbacks is not None:
            callbacks.begin_generation()
        run_round()
        ever = [island.history["best_fitness_ever"][-1] for island in search.run.islands]
        error = np.mean(np.reciprocal(ever))
        bar.set_postfix_str(f"validation error {error:.4g}", refresh=False)
        bar.total = max(bar.total, generation())  # a run that gains steeply goes into overtime
        bar.update(generation() - bar.n)
        return callbacks is not None and callbacks.end_generation()

    total = search.plan.effort.n_generations
    with tqdm(
        desc="generation", total=total, initial=generation(), unit="gen", disable=not verbose
    ) as bar:
        yield watch
        bar.total = generation()  # a run that stops early is complete too
