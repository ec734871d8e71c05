"""Penalised Adam steps on whole networks."""

from dataclasses import dataclass, replace

import numpy as np

from .._rbf.genes import Networks
from .optimisers import Adam


@dataclass(frozen=True)
class Pace:
    """Step sizes in the first generation, and penalties on the summed log likelihood."""

    centers: float
    widths: float
    tilts: float
    weights: float
    relevance: float  # the step that widens or narrows all neurons along one feature
    decays: tuple[float, float]
    sharpness_penalty: float = 0.0  # on 1 / width: it switches unneeded features off
    tilt_penalty: float = 0.0
    weight_penalty: float = 0.0

    def weights_only(self) -> "Pace":
        """Return the pace at which neurons keep their shapes."""
        return replace(self, centers=0.0, widths=0.0, tilts=0.0, relevance=0.0)


class Shaper:
    """Moves networks against their gradient, in place."""

    def __init__(self, networks: Networks, pace: Pace, generation: int, n_rows: int) -> None:
        layout = networks.layout
        # The schedule ignores the total number of generations, so that a run can be continued.
        speed = 1 / (1 + generation / 10)
        rates = np.empty((layout.n_genes, 1, 1), dtype=np.float32)
        rates[layout.centers] = pace.centers
        rates[layout.widths] = pace.widths
        rates[layout.tilts] = pace.tilts / max(1, layout.n_features) ** 0.5
        rates[layout.weights] = pace.weights
        self._networks = networks
        self._pace = pace
        self._n_rows = n_rows
        self._relevance_rate = pace.relevance * speed
        self._for_values = Adam(networks.values, rates * speed, pace.decays)
        self._for_bias = Adam(networks.bias, pace.weights * speed, pace.decays)
        self._shared: np.ndarray | float = 0.0

    def step(self, gradient: Networks) -> None:
        """Take one step, given the gradient of the mean loss. This overwrites `gradient`."""
        layout, values, pace = self._networks.layout, self._networks.values, self._pace
        slopes = gradient.values
        if pace.sharpness_penalty:
            sharpness = np.exp(-values[layout.widths])
            slopes[layout.widths] -= pace.sharpness_penalty / self._n_rows * sharpness
        if pace.tilt_penalty:
            slopes[layout.tilts] += pace.tilt_penalty / self._n_rows * values[layout.tilts]
        if pace.weights:
            slopes[layout.weights] += pace.weight_penalty / self._n_rows * values[layout.weights]
            self._for_bias.step(gradient.bias)
        if pace.relevance and layout.n_features:
            self._stretch_features(slopes)
        self._for_values.step(slopes)
        self._networks.bound_widths()

    def _stretch_features(self, slopes: np.ndarray) -> None:
        """Pool all neurons' evidence on which features matter: one neuron sees too little."""
        layout, values = self._networks.layout, self._networks.values
        self._shared = 0.7 * self._shared + slopes[layout.widths].sum(axis=2, keepdims=True)
        size = np.sqrt(np.square(self._shared).sum(axis=0) / layout.n_features) + 1e-20
        values[layout.widths] -= self._shared * (self._relevance_rate / size)
