"""Prunes a merged network: a few of its neurons, with new weights, imitate all of them.

The islands learn much the same function, so most of their neurons are redundant. The imitation
follows the network's outputs and not the targets, so it cannot overfit the noise.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from .._rbf.least_squares import ForwardStep, forward_steps
from .._rbf.network import RBFNetwork, with_neurons
from .._rbf.rows import Rows
from .losses import Loss

_RIDGE = 1e-7  # relative to a neuron's variance; it keeps weights from growing to cancel
_LEAST_HESSIAN = 0.1  # of the mean, so that the imitation also follows where a class is certain
_HELD_OUT_SHARE = 0.25  # of the points
_MOST_KEPT = 0.75  # of the neurons; a network that needs more stays as it is
_N_CHECKS = 32  # on the way from no neurons to all


class _Points(NamedTuple):
    """Places at which the imitation must agree with the network."""

    activations: np.ndarray  # (n_neurons, n_points)
    costs: np.ndarray  # (n_outputs, n_points): the loss for each unit of squared disagreement

    def pick(self, places: slice) -> _Points:
        return _Points(self.activations[:, places], self.costs[:, places])


class _Imitation(NamedTuple):
    """Some of a network's neurons, in their order there, with new weights."""

    neurons: np.ndarray
    weights: np.ndarray  # (len(neurons), n_outputs)
    shift: np.ndarray  # of the bias


@dataclass(frozen=True)
class Pruning:
    """Forward selection, until the imitation adds next to no loss on points held out from it."""

    points_per_neuron: int
    most_points: int
    most_loss: float  # that may be added, as a share of the validation error
    most_loss_in_rows: float  # the same, in rows' worth: large tables resolve small differences

    def prune(
        self,
        network: RBFNetwork,
        rows: Rows,
        loss: Loss,
        error: float,
        deadline: float,
        rng: np.random.Generator,
    ) -> RBFNetwork:
        """Return the smallest imitation that is close enough, or else the network itself.

        `rows` trained the network, and `error` is its mean loss on held-out rows.
        """
        if time.time() > deadline:
            return network
        n_points = min(self.most_points, self.points_per_neuron * len(network.centers))
        points = _points_among(rows, n_points, network, loss, error, rng)
        n_held_out = round(_HELD_OUT_SHARE * n_points)
        held_out, fitted = points.pick(slice(n_held_out)), points.pick(slice(n_held_out, None))
        fitted = _with_centers(fitted, network)

        allowed = error / (1 / self.most_loss + rows.n_effective / self.most_loss_in_rows)
        for imitation in _imitations(network, fitted):
            if all(_added_loss(imitation, network, own) < allowed for own in (held_out, fitted)):
                pruned = with_neurons(network, imitation.neurons)
                return replace(
                    pruned, weights=imitation.weights, bias=network.bias + imitation.shift
                )
        return network


def _points_among(
    rows: Rows, count: int, network: RBFNetwork, loss: Loss, error: float, rng: np.random.Generator
) -> _Points:
    """Return random rows. Once all are taken, each further one is moved towards another row."""
    order = rng.permutation(count)
    drawn = np.resize(rows.sample(count, rng).index, count)[order]
    moves = np.where(order < len(rows), 0, rng.uniform(0, 0.5, count))[:, None]
    others = rng.choice(rows.index, count)
    features = (1 - moves) * rows.features[drawn] + moves * rows.features[others]

    activations = network.activations(features).T
    outputs = network.weights.T @ activations + (features @ network.slopes + network.bias).T
    hessian = loss.hessian(outputs, rows.select(drawn).coded_targets(), error)
    hessian = hessian + _LEAST_HESSIAN * hessian.mean(axis=1, keepdims=True)
    return _Points(activations, hessian * rows.weights[drawn] / rows.weights[drawn].mean())


def _with_centers(points: _Points, network: RBFNetwork) -> _Points:
    """Add the neurons' centres. A sample of rows can miss the rare segment that one serves."""
    at_centers = network.activations(network.centers).T
    costs = points.costs.mean(axis=1, keepdims=True).repeat(len(at_centers), axis=1)
    return _Points(np.hstack([points.activations, at_centers]), np.hstack([points.costs, costs]))


def _imitations(network: RBFNetwork, points: _Points) -> Iterator[_Imitation]:
    """Yield least-squares imitations with ever more neurons."""
    weights = points.costs.max(axis=0)  # shared by the outputs, and so is the Gram matrix
    weights = weights / weights.sum()
    means = points.activations @ weights
    centred = (points.activations - means[:, None]) * np.sqrt(weights)
    gram = centred @ centred.T
    cross = gram @ network.weights
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal() + 1e-12

    steps: list[ForwardStep] = []
    for step in forward_steps(gram, cross, gram.diagonal(), int(_MOST_KEPT * len(gram))):
        steps.append(step)
        if len(steps) % max(4, len(gram) // _N_CHECKS):
            continue
        neurons, overlaps, explained = map(np.array, zip(*steps, strict=True))
        new_weights = solve_triangular(overlaps[:, neurons], explained, check_finite=False)
        shift = means @ network.weights - means[neurons] @ new_weights
        order = np.argsort(neurons)
        yield _Imitation(neurons[order], new_weights[order], shift)


def _added_loss(imitation: _Imitation, network: RBFNetwork, points: _Points) -> float:
    """Return the mean loss of the disagreement, to second order."""
    changes = -network.weights
    changes[imitation.neurons] += imitation.weights
    gaps = changes.T @ points.activations + imitation.shift[:, None]
    return float(np.mean(points.costs * np.square(gaps)))
