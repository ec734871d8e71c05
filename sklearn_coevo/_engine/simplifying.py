"""The readable model: one network with as few terms as held-out rows ask for."""

from dataclasses import replace

import numpy as np

from .._learning.base import Training
from .._learning.linear import Linear
from .._learning.losses import Loss
from .._learning.pruning import pruning_path
from .._rbf.genes import Networks
from .._rbf.network import RBFNetwork, network_of
from .._rbf.rows import Trend
from . import tuning
from .planning import Plan


def simplified(
    network: Networks, linear: Linear | None, training: Training, plan: Plan, fewest: int
) -> list[RBFNetwork]:
    """Return the network with each number of terms from `fewest` up to the plan's most."""
    assert plan.max_terms is not None
    trend = Trend() if linear is None else _lines(linear, plan)
    training = replace(training, rows=replace(training.rows, trend=trend))
    coef = np.zeros((1, network.layout.n_outputs, len(trend)), network.values.dtype)
    path = pruning_path(
        replace(network.copy(), coef=coef),
        training,
        tuning.MARQUARDT[plan.readout],
        plan.max_terms,
    )
    found = []
    for pruned, rows in path:
        found.append(network_of(pruned, rows))
        if pruned.n_neurons + len(rows.trend) <= fewest:
            break
    n_missing = plan.max_terms + 1 - fewest - len(found)
    return found[::-1] + found[:1] * n_missing


def _lines(linear: Linear, plan: Plan) -> Trend:
    """Return the linear model's steepest lines. One in a bent feature would not be straight."""
    is_line = np.isin(linear.features, plan.lines)
    own = Linear(
        linear.features[is_line], linear.coef[:, is_line], linear.bias, linear.variances[is_line]
    )
    return own.trend(plan.max_terms or 0)


def enough_terms(losses: np.ndarray, weights: np.ndarray, loss: Loss) -> int:
    """Return the fewest terms whose loss is not clearly above the least.

    `losses` has a row for each number of terms, and a column for each held-out row.
    """
    doubt, negligible, charge = tuning.TERM_TOLERANCE
    # Evolution chose its networks on these very rows, and more terms gave it more to choose from.
    per_term = charge * loss.dispersion((losses @ weights).min()) * (weights @ weights)
    losses = losses + per_term * np.arange(len(losses))[:, None]
    excess = losses - losses[(losses @ weights).argmin()]
    means = excess @ weights
    standard_errors = np.sqrt(np.square(excess - means[:, None]) @ np.square(weights))
    return int(np.argmax(means <= doubt * standard_errors + negligible * (losses @ weights).min()))
