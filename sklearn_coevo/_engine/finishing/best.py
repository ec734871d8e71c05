"""The paper's way of finishing."""

import numpy as np

from ..search import Search
from .result import Result


def best_network(search: Search) -> Result:
    """Return the best network of any island, as it was trained."""
    (winner,) = search.shares()  # see `Plan.keeps_one_kind`
    islands = search.run.islands
    best = int(np.argmin([winner.errors_on(island)[-1] for island in islands]))
    pool = search.pool_of(best)
    held_out = pool.distinct(pool.outputs({winner: 1.0}))
    return Result(winner.best_model(islands[best], search.folds[best]), held_out)
