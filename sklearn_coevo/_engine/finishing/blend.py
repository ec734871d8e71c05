"""The default way of finishing: refit on all rows, merge, and prune."""

import time

from ..._rbf.network import RBFNetwork, add_up, rescale, with_neurons
from .. import tuning
from ..architectures import Refit
from ..folds import Fold
from ..island import Island
from ..search import Search
from ..streams import Stream
from .result import Result


def blend(search: Search) -> Result:
    """Return the sum of every architecture's refits, each times its share."""
    plan, pool, islands, shares = search.plan, search.pool, search.run.islands, search.shares()
    refits = [refit for one, share in shares.items() for refit in one.refits(islands, share)]
    jobs = [
        (own, [refit for refit in refits if refit.island == i]) for i, own in enumerate(islands)
    ]
    parts = search.workers.map(_run_refits, jobs, search.deadline - time.time())
    network = add_up([part for own in parts for part in own])

    outputs = pool.outputs(shares)
    if plan.is_monotone:  # pruning would refit the weights without their signs
        network = with_neurons(network, network.weights.any(axis=1))
    elif not plan.settings.n_neurons:  # the user's own size stays as it is
        error = float(plan.loss.loss(outputs, pool.targets) @ pool.weights)
        rows, rng = search.folds[0].everything, search.run.rng(Stream.PRUNING)
        network = tuning.PRUNING.prune(network, rows, plan.loss, error, search.deadline, rng)
    return Result(network, pool.distinct(outputs))


def _run_refits(
    fold: Fold, island: Island, refits: list[Refit], deadline: float
) -> list[RBFNetwork]:
    return [rescale(refit.fit(island, fold, deadline), refit.share, 0.0) for refit in refits]
