"""Penalised Adam steps on whole networks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._rbf.genes import Networks
from .base import Training
from .optimisers import Adam

# In typical steps. On a wide table, the few features that matter would take all of its length.
_MOST_STRETCH = 3.0


@dataclass(frozen=True)
class StepSizes:
    """Adam's step sizes in the first generation."""

    centers: float
    widths: float
    tilts: float
    weights: float
    relevance: float  # the step that widens or narrows all neurons along one feature
    decays: tuple[float, float]
    halved_after: float  # generations; the run's length plays no part, so that it can be continued


class Penalties(NamedTuple):
    """Penalties on the summed log likelihood."""

    narrowness: float  # on 1 / width: it switches unneeded features off
    tilts: float
    weights: float


class PenalisedAdam:
    """Moves networks against their gradient, in place."""

    def __init__(
        self, networks: Networks, sizes: StepSizes, penalties: Penalties, training: Training
    ) -> None:
        layout = networks.layout
        speed = 1 / (1 + training.age / sizes.halved_after)
        of_shapes = speed * training.moves_neurons
        rates = np.empty((layout.n_genes, 1, 1), dtype=np.float32)
        rates[layout.centers] = of_shapes * sizes.centers
        rates[layout.widths] = of_shapes * sizes.widths
        rates[layout.tilts] = of_shapes * sizes.tilts / max(1, layout.n_features) ** 0.5
        rates[layout.weights] = speed * sizes.weights
        self._networks, self._training = networks, training
        self._penalties = Penalties(*(p / training.rows.n_effective for p in penalties))
        self._moves_weights = bool(sizes.weights)
        # Neurons on a few columns have nothing to pool.
        is_dense = np.isfinite(networks.values[layout.widths]).all(axis=0)
        self._relevance_rates = np.float32(of_shapes * sizes.relevance) * is_dense
        self._pools = layout.n_features and self._relevance_rates.any()
        self._for_values = Adam(networks.values, rates, sizes.decays)
        self._for_bias = Adam(networks.bias, speed * sizes.weights, sizes.decays)
        self._shared: np.ndarray | float = 0.0

    def step(self, gradient: Networks) -> None:
        """Take one step, given the gradient of the mean loss. This overwrites `gradient`."""
        layout, values, penalties = self._networks.layout, self._networks.values, self._penalties
        by_values = gradient.values
        if penalties.narrowness:
            by_values[layout.widths] -= penalties.narrowness * np.exp(-values[layout.widths])
        by_values[layout.tilts] += penalties.tilts * values[layout.tilts]
        if self._moves_weights:
            by_values[layout.weights] += penalties.weights * values[layout.weights]
            self._for_bias.step(gradient.bias)
        if self._pools:
            self._stretch_features(by_values)
        self._for_values.step(by_values)
        self._networks.bound_widths()
        self._training.constrain(self._networks)

    def _stretch_features(self, by_values: np.ndarray) -> None:
        """Pool all neurons' evidence on which features matter: one neuron sees too little."""
        layout, values = self._networks.layout, self._networks.values
        self._shared = 0.7 * self._shared + by_values[layout.widths].sum(axis=2, keepdims=True)
        size = np.sqrt(np.square(self._shared).sum(axis=0) / layout.n_features) + 1e-20
        stretch = (self._shared / size).clip(-_MOST_STRETCH, _MOST_STRETCH)
        values[layout.widths] -= stretch * self._relevance_rates


class LateMean:
    """The mean of the later half of the steps, which is free of most of the minibatches' noise."""

    def __init__(self, networks: Networks, n_steps: int) -> None:
        self._arrays = (networks.values, networks.bias, networks.coef)
        self._sums = [np.zeros(array.shape) for array in self._arrays]
        self._count = -(n_steps // 2)

    def add(self) -> None:
        """Take note of a step."""
        self._count += 1
        if self._count > 0:
            for total, array in zip(self._sums, self._arrays, strict=True):
                total += array

    def apply(self) -> None:
        """Move the networks to the mean."""
        if self._count > 0:
            for total, array in zip(self._sums, self._arrays, strict=True):
                array[:] = total / self._count
