"""What no gradient can choose about a network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """The genes that a whole network has, as against those of its neurons."""

    name: str
    n_neurons: float = 1.0  # until the plan fixes it, a multiple of the usual number
    growth: float = (
        1.0  # its size grows by this factor after a generation in which it led and gained
    )
    width: float = 1.0  # of new neurons, relative to the distance between rows
    tilted_share: float = 0.0  # of new neurons
    max_features: int | None = None  # the columns that one neuron may use
    has_trend: bool = True  # it fits a linear part beside its neurons
    tied: bool = False  # all neurons share their widths, and stay where they were born
    second_order: bool = False  # it learns by Levenberg-Marquardt steps
    penalty: float = 1.0  # multiplies the readout's penalties
    step: float = 1.0  # multiplies its step sizes
    jitter: float = 0.0  # a classifier's noise on the features, and its share of silenced neurons
    renewal: float = 0.3  # the share of a network that guided breeding replaces
