"""The readable model: one network with as few terms as held-out rows ask for."""

import time
from dataclasses import replace

import numpy as np

from ..._learning.linear import Linear
from ..._learning.losses import Loss
from ..._learning.term_path import term_path
from ..._rbf.network import RBFNetwork, network_of
from ..._rbf.rows import Rows, Trend
from .. import tuning
from ..architectures import Evolved
from ..folds import Fold
from ..island import Island
from ..planning import Plan
from ..search import Search
from ..streams import Stream
from .result import Result


def readable_network(search: Search) -> Result:
    """Let held-out rows choose the number of terms, and all the rows the island."""
    loss, pool, folds = search.plan.loss, search.pool, search.folds
    jobs = [(island, search.architectures[0]) for island in search.run.islands]
    paths = search.workers.map(_path_on_training_rows, jobs, (search.deadline - time.time()) / 2)
    by_island = [_outputs(path, fold.held_out) for path, fold in zip(paths, folds, strict=True)]
    outputs = np.concatenate(by_island, axis=2)
    losses = loss.loss(outputs, pool.targets)
    n_terms = enough_terms(pool.by_row(losses), pool.row_weights, loss)

    seconds = search.deadline - time.time()
    finalists = search.workers.map(_finalist, [(*job, n_terms) for job in jobs], seconds)
    rows = folds[0].everything.select(folds[0].everything.index[: tuning.VALIDATION_ROWS])
    errors = loss.loss(_outputs(finalists, rows), rows.coded_targets()) @ rows.weights[rows.index]
    return Result(
        finalists[errors.argmin()], pool.distinct(outputs[n_terms]), losses @ pool.weights
    )


def _outputs(networks: list[RBFNetwork], rows: Rows) -> np.ndarray:
    return np.array([network.predict(rows.features[rows.index]).T for network in networks])


def _path_on_training_rows(
    fold: Fold, island: Island, architecture: Evolved, deadline: float
) -> list[RBFNetwork]:
    return _path(fold, island, architecture, fold.training, 0, deadline)


def _finalist(
    fold: Fold, island: Island, architecture: Evolved, n_terms: int, deadline: float
) -> RBFNetwork:
    rows = fold.everything if architecture.plan.settings.refit else fold.training
    return _path(fold, island, architecture, rows, n_terms, deadline)[0]


def _path(
    fold: Fold, island: Island, architecture: Evolved, rows: Rows, fewest: int, deadline: float
) -> list[RBFNetwork]:
    """Return the island's best network with each number of terms from `fewest` to `max_terms`."""
    plan, species = architecture.plan, island.species[architecture.name]
    most = plan.settings.max_terms or 0
    trend = Trend() if island.linear is None else _lines(island.linear, plan)
    rows = replace(architecture.as_seen(island, rows), trend=trend)
    training = architecture.training(island, rows, 0, deadline, island.rng(Stream.SIMPLIFYING))
    training = replace(training, loss=training.loss.sharpened())
    network = species.best_network().copy()
    network.coef = np.zeros((1, network.layout.n_outputs, len(trend)), network.values.dtype)
    found = []
    for pruned, seen in term_path(network, training, tuning.MARQUARDT[plan.settings.readout], most):
        found.append(network_of(pruned, seen))
        if pruned.n_neurons + len(seen.trend) <= fewest:
            break
    n_missing = most + 1 - fewest - len(found)  # the network may have had fewer terms than allowed
    return found[::-1] + found[:1] * n_missing


def _lines(linear: Linear, plan: Plan) -> Trend:
    """Return the linear model's steepest lines. One in a bent feature would not be straight."""
    is_line = np.isin(linear.features, plan.lines)
    own = Linear(
        linear.features[is_line], linear.coef[:, is_line], linear.bias, linear.variances[is_line]
    )
    return own.trend(plan.settings.max_terms or 0)


def enough_terms(losses: np.ndarray, weights: np.ndarray, loss: Loss) -> int:
    """Return the fewest terms whose loss is not clearly above the least.

    `losses` has a row for each number of terms, and a column for each held-out row.
    """
    # Evolution chose its networks on these very rows, and more terms gave it more to choose from.
    per_term = (
        tuning.ROWS_PER_TERM * loss.dispersion((losses @ weights).min()) * (weights @ weights)
    )
    losses = losses + per_term * np.arange(len(losses))[:, None]
    excess = losses - losses[(losses @ weights).argmin()]
    means = excess @ weights
    standard_errors = np.sqrt(np.square(excess - means[:, None]) @ np.square(weights))
    negligible = tuning.NEGLIGIBLE_TERM_GAIN * (losses @ weights).min()
    return int(np.argmax(means <= tuning.TERM_STANDARD_ERRORS * standard_errors + negligible))
