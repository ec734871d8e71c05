"""The engine's tuned constants. Each field is explained where its class is defined."""

from dataclasses import replace
from typing import NamedTuple

from .._evolution.gaussians import Births
from .._learning.base import Readout
from .._learning.drawn import Drawn
from .._learning.imitation import Pruning
from .._learning.linear import LinearLearner
from .._learning.losses import Gamma, Loss, Poisson, Quantile, SquaredError, Tweedie
from .._learning.marquardt import Marquardt
from .._learning.softmax import Softmax
from .._learning.solved import Solved
from .._learning.steps import Penalties, StepSizes
from .._learning.tied import TiedReadout


class Effort(NamedTuple):
    """How long a run is."""

    n_generations: int
    n_epochs: int  # learning steps in each
    warm_up: float  # the generations over which the epochs rise: few rows overfit soon
    overtime: int = 0  # further generations, for as long as the error falls steeply


class Patience(NamedTuple):
    """An architecture rests at the age of its last gain times `factor`, plus `generations`."""

    factor: float
    generations: int


READOUTS: dict[str, Readout] = {
    # The paper takes equation 2 on all rows, and trains on all of them at once.
    "drawn": Drawn(moment_rows=2**62, batch_rows=2**62, ridge_scale=7.2, ridge_power=0.9),
    "solved": Solved(
        moment_rows=2560,
        batch_rows=1280,
        ridge_scale=5.0,
        ridge_power=0.9,
        sizes=StepSizes(
            centers=0.068,
            widths=0.28,
            tilts=0.11,
            weights=0.0,
            relevance=0.08,
            decays=(0.6, 0.93),
            halved_after=8,
        ),
        penalties=Penalties(narrowness=0.15, tilts=5.6, weights=0.0),
        coef_ridge=0.005,
        catching_up=0.7,
    ),
    "softmax": Softmax(
        moment_rows=2048,
        batch_rows=144,
        sizes=StepSizes(
            centers=0.042,
            widths=0.052,
            tilts=0.075,
            weights=0.05,
            relevance=0.05,
            decays=(0.9, 0.98),
            halved_after=8,
        ),
        smoothing=0.08,
        smoothing_halved_at=2000,
        weight_penalty=(0.018, 1.0),
        start_penalty=(0.16, 1.5),
        tilt_penalty=32.0,
        penalty_power=2.4,
    ),
}
TIED = TiedReadout(
    moment_rows=3072, batch_rows=512, first_rows=128, n_steps=20, least_noise=1e-10, tying=1.0
)
_MARQUARDT = Marquardt(
    moment_rows=8192,
    batch_rows=1536,
    penalty=(1.0, 0),
    n_steps=8,
    most_genes=400,
    first_damping=0.03,
    priors=(0.2, 0.5, 4.0),
)
# Logits grow large where classes can be told apart, and must stay small where they cannot.
MARQUARDT = dict.fromkeys(READOUTS, _MARQUARDT) | {
    "softmax": replace(_MARQUARDT, penalty=(1.5, 2.5))
}
LINEAR = LinearLearner(max_features=512, sample_rows=8192, n_steps=8, pooling=0.5)
PRUNING = Pruning(points_per_neuron=8, most_points=4096, most_loss=0.001, most_loss_in_rows=10.0)

BIRTHS = {
    # The paper's first centres are rows.
    "drawn": Births(width=1.0, tilted_share=0.5, renewal=0.3, hides_discrete_rows=False),
    "solved": Births(width=0.6, tilted_share=0.4, renewal=0.28, sparse_share=0.26, max_features=3),
    "softmax": Births(
        width=0.45, tilted_share=0.9, renewal=0.15, sparse_share=0.15, max_features=2
    ),
}
_TIED_BIRTHS = Births(width=1.0, tilted_share=0.0, renewal=0.0, width_spread=0.0)
TIED_BIRTHS = {"solved": _TIED_BIRTHS, "softmax": replace(_TIED_BIRTHS, width=0.7)}
EXACT_BIRTHS = Births(width=0.7, tilted_share=0.5, renewal=0.1)
READABLE_BIRTHS = Births(width=1.0, tilted_share=0.0, renewal=0.2)

NETWORKS = {"guided": 1, "sane": 8, "none": 1}  # of each architecture on an island, by breeding
POOL = 2  # neurons in the population for each in a network, under guided breeding
SPARSE_POOL = 128  # the least population in which sparse neurons find their columns
MOST_NEURONS = 320  # in one network: a step costs their square
GROWTH = {"drawn": 1.0, "solved": 1.09, "softmax": 1.22}  # of a network, after each gain
GAINS_TO_USUAL_SIZE = 3  # a network that can grow starts so far below the usual size
TREND_FEATURES = 10  # the linear model's steepest, which each network fits beside its neurons
FIRST_TIED_NEURONS = 128
TIED_NEURONS = 320  # the most on an island
FINAL_TIED_NEURONS = 1000  # in the refit, at a share of 1
TIED_GENERATIONS = 3
TIED_LEAD = 0.7  # tied networks run on below this ratio to the others' error
# The scout passes them below this ratio to the others' error, on a table without noise. On a noisy
# one all kinds are level and they add little, so the ratio falls with the unexplained share.
TIED_SCOUT_RATIO = 1.06
TIED_SCOUT_SLOPE = 0.3
EXACT_SCOUT_RATIO = 2.0
FIRST_UNEXPLAINED = {"drawn": 0.2, "solved": 0.2, "softmax": 0.4}  # until a network is validated

NOTICEABLE_GAIN = 0.008  # as a share of the error
USUAL_ISLANDS = 4  # with fewer, a gain must be larger to be noticed, and the run is shorter
HASTE_POWER = 0.66  # of that ratio, which divides the usual generations
STEEP_GAIN = 0.1  # over `LOOK_BACK` generations
OVERTIME = 2  # times the usual generations
PATIENCE = {
    "drawn": Patience(factor=1.2, generations=2),
    "solved": Patience(factor=1.1, generations=1),
    "softmax": Patience(factor=1.1, generations=2),
}
# A generation learns from samples, so beside the rest of a large fit it is cheap.
ROWS_PER_PATIENCE = 40_000  # one more generation without a gain for so many rows
MOST_ADDED_PATIENCE = 6
SECOND_ORDER_PATIENCE = Patience(factor=1.4, generations=3)  # they converge at once, then breed
LOOK_BACK = 2  # the latest generations, whose gains a kind is trusted to repeat
PRIOR_ROWS = 6.0  # imagined held-out rows that speak for each kind in the blend
LINEAR_ODDS = 0.25
CAPPED_ROWS = 2  # of greatest loss, which count in the blend only as much as the next
LEAST_SHARE = 0.15
LEAST_LINEAR_SHARE = 0.01  # the linear model costs no neurons

# Times the usual most generations
EFFORT_WITHOUT_LEARNING = {"drawn": 3, "solved": 3, "softmax": 1}  # a softmax still learns weights
READABLE_EFFORT = 3
WIDE_EPOCHS = 0.6  # times the usual epochs: a wide table's linear scores have done part of the work
# One more term of a readable model must gain the sum of these three.
TERM_STANDARD_ERRORS = 0.2
NEGLIGIBLE_TERM_GAIN = 0.002  # as a share of the error
ROWS_PER_TERM = 1.0  # times what one free parameter gains by chance

GUIDE_ROWS = 1024  # that guided breeding looks at
MIXING_ROWS = 2500  # of each island's validation rows, for blending and calibration
VALIDATION_ROWS = 10_000  # more would cost time in every generation, and tell little more
REFIT_ROWS = 250_000
TIME_RESERVE = 0.15  # the share of `max_time` that is left for the refit and the calibration
LINEAR_SCORE_TIME = 0.3  # the share that a wide table's linear model may take

# A fit without validation rows calibrates on a pilot, which holds out this share of the rows.
PILOT_FRACTION = 0.25
PILOT_SHARE = 0.05  # of the generations of a long run
# Short pilots choose the warps and measure the outputs' noise.
SHORT_PILOT_GENERATIONS = 2
SHORT_PILOT_TIME = 0.15  # each one's share of `max_time`
NOISE_PILOTS = 3
WARP_STANDARD_ERRORS = 1.0  # by which a pilot must do better without a warp


def regression_losses(quantile: float = 0.5, power: float = 1.5) -> dict[str, Loss]:
    """Return the regressor's losses by name."""
    return {
        "squared_error": SquaredError(),
        "absolute_error": Quantile(0.5, rounding=0.5),
        "poisson": Poisson(),
        "gamma": Gamma(),
        "tweedie": Tweedie(power=power),
        "quantile": Quantile(quantile, rounding=0.5),
    }


def usual_neurons(n_rows: float, n_outputs: int, readout: str) -> float:
    """Return the size of a network that does not grow."""
    if readout == "softmax":
        return 86 * max(1, n_rows / 2000) ** 0.25 * n_outputs**0.15
    return 45 * max(1, n_rows / 5000) ** 0.2


def usual_effort(n_rows: float, n_outputs: int, readout: str) -> Effort:
    """Return the effort of Lamarckian learning."""
    if readout == "softmax":
        growth = min(max(1, n_rows / 2000) ** 0.5, (n_rows / 200) ** 0.25)
        n_epochs = 46 * max(1, growth) * n_outputs**0.2
        return Effort(12, round(n_epochs), warm_up=max(0, 2.5 - n_rows / 700))
    n_generations = 10 * max(1, n_rows / 3000) ** 0.25
    n_epochs = (8 if readout == "solved" else 24) * max(1, n_rows / 2000) ** 0.2
    return Effort(round(n_generations), round(n_epochs), warm_up=0)
