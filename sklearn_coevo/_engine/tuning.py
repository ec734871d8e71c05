"""The engine's tuned constants. Each field is explained where its class is defined."""

from dataclasses import replace

from .._evolution.gaussians import Births
from .._learning.base import Readout
from .._learning.drawn import Drawn
from .._learning.linear import LinearLearner
from .._learning.losses import Gamma, Loss, Poisson, Quantile, SquaredError
from .._learning.marquardt import Marquardt
from .._learning.softmax import Softmax
from .._learning.solved import Solved
from .._learning.steps import Penalties, StepSizes
from .._learning.tied import Tied
from .._rbf.kind import Kind

READOUTS: dict[str, Readout] = {
    # The paper takes equation 2 on all rows, and trains on all of them at once.
    "drawn": Drawn(moment_rows=2**62, batch_rows=2**62, ridge_scale=7.2, ridge_power=0.9),
    "solved": Solved(
        moment_rows=2560,
        batch_rows=1024,
        ridge_scale=7.2,
        ridge_power=0.9,
        sizes=StepSizes(
            centers=0.085,
            widths=0.28,
            tilts=0.11,
            weights=0.0,
            relevance=0.08,
            decays=(0.6, 0.93),
            coef=0.0,
            halved_after=10,
        ),
        penalties=Penalties(narrowness=0.3, tilts=8.0, weights=0.0),
        coef_ridge=0.005,
        catching_up=0.8,
    ),
    "softmax": Softmax(
        moment_rows=2048,
        batch_rows=192,
        sizes=StepSizes(
            centers=0.045,
            widths=0.06,
            tilts=0.06,
            weights=0.05,
            relevance=0.035,
            decays=(0.9, 0.98),
            coef=0.5,
            halved_after=10,
        ),
        smoothing=0.08,
        smoothing_halved_at=2000,
        weight_penalty=(0.03, 1.0),
        start_penalty=(0.1, 1.5),
        tilt_penalty=40.0,
        penalty_power=2.4,
    ),
}
TIED = Tied(
    moment_rows=3072, batch_rows=512, first_rows=128, n_steps=20, least_noise=1e-10, tying=1.0
)
_MARQUARDT = Marquardt(
    moment_rows=8192,
    batch_rows=1536,
    penalty=(1.0, 0),
    n_steps=8,
    first_damping=0.03,
    priors=(0.2, 0.5, 4.0),
)
# Logits grow large where classes can be told apart, and must stay small where they cannot.
MARQUARDT = dict.fromkeys(READOUTS, _MARQUARDT) | {
    "softmax": replace(_MARQUARDT, penalty=(1.5, 2.5))
}
LINEAR = LinearLearner(max_features=512, sample_rows=8192, n_steps=8, pooling=0.5)
BIRTHS = Births(
    blur=0.05, narrowing=(-1, 0), bump_widths=(-2.8, 0.5), moves=(0.7, 0.125, 0.125, 0.05)
)

# The kinds that a run starts with. The first is the only one where kinds do not evolve.
FOUNDERS: dict[str, tuple[Kind, ...]] = {
    "drawn": (Kind("free", tilted_share=0.5),),
    "solved": (
        Kind("free", width=0.7, tilted_share=0.4),
        Kind("narrow", 1.5, growth=1.1, width=0.45, tilted_share=0.3, penalty=0.5, renewal=0.25),
        Kind("tied", tied=True, renewal=0),
        Kind("additive", 1.2, max_features=3, step=0.6),
        Kind("slow", 0.7, width=1.3, tilted_share=0.2, penalty=4, step=0.3, renewal=0.15),
        Kind("tilted", 1.5, width=0.9, tilted_share=1),
    ),
    "softmax": (
        Kind("free", width=0.6, tilted_share=0.7, has_trend=False, renewal=0.15),
        Kind(
            "narrow",
            1.8,
            growth=1.05,
            width=0.37,
            tilted_share=0.2,
            has_trend=False,
            penalty=0.45,
            step=0.6,
            renewal=0.15,
        ),
        Kind("tied", width=0.7, tied=True, renewal=0),
        Kind("additive", 0.8, max_features=2, renewal=0.15),
        Kind("shaken", width=0.55, tilted_share=0.6, jitter=0.12, renewal=0.15),
        Kind("slow", 0.5, width=1.1, tilted_share=0.3, penalty=2, step=0.3, renewal=0.1),
        Kind("tilted", 1.5, width=0.6, tilted_share=1, renewal=0.15),
    ),
}
# For a user's own small `n_neurons`, if a network then has at most so many genes that learn
EXACT, EXACT_GENES = Kind("exact", width=0.7, tilted_share=0.5, second_order=True, renewal=0.1), 400
# The one kind of a readable model, and the least neuron population that its columns are found in
SPARSE, SPARSE_POOL = Kind("sparse", second_order=True, renewal=0.2), 128
READABLE_EFFORT = 2  # times the usual most generations
# More terms must gain so many standard errors, plus a share of the error, plus rows for each term.
TERM_TOLERANCE = (0.2, 0.002, 1.0)
# More islands hold out more rows, which can judge more founders.
FOUNDERS_PER_ISLAND = {"drawn": 1, "solved": 1, "softmax": 1.25}


def regression_losses(quantile: float) -> dict[str, Loss]:
    """Return the regressor's losses by name."""
    return {
        "squared_error": SquaredError(),
        "absolute_error": Quantile(0.5, rounding=0.5),
        "poisson": Poisson(),
        "gamma": Gamma(),
        "quantile": Quantile(quantile, rounding=0.5),
    }


TREND_FEATURES = 10  # the linear model's steepest, which each network fits beside its neurons
MOST_NEURONS = 320  # in one network: a step costs their square
POOL = 2  # neurons in the population for each in a network, under guided breeding
GROWING_SHARE = 0.45  # of the blend, from which a kind that gains may grow
TIED_NEURONS, FINAL_TIED_NEURONS = 320, 1000  # on an island, and in the refit at a share of 1
TIED_GENERATIONS, TIED_LEAD = 3, 0.7  # a tied kind goes on below this ratio to the others' error
FIRST_UNEXPLAINED = {"drawn": 0.2, "solved": 0.2, "softmax": 0.4}  # until a network is validated
GUIDE_ROWS = 1024  # that guided breeding looks at
MIXING_ROWS = 2500  # of each island's validation rows, for mixing and calibration
VALIDATION_ROWS = 10_000  # more would cost time in every generation, and tell little more
PILOT_FRACTION, PILOT_SHARE = 0.25, 0.05  # of the rows, and of the generations of a long run
# Short pilots choose the warps and measure the outputs' noise, each within a share of `max_time`.
SHORT_PILOT_GENERATIONS, SHORT_PILOT_TIME = 2, 0.15
NOISE_PILOTS = 3
WARP_STANDARD_ERRORS = 1.0  # by which a pilot must do better without a warp
REFIT_ROWS = 250_000
CELLS_A_SECOND = 1e7  # that preprocessing gets through
ROWS_A_COLUMN_COSTS = 5000  # the fixed part of preparing a column, in cells
TIME_RESERVE = 0.15  # the share of `max_time` that is left for the refit and the calibration

NOTICEABLE_GAIN = 5e-3  # as a share of the error
PATIENCE = (1.2, 1)  # a kind rests at the age of its last gain, times and plus these
SECOND_ORDER_PATIENCE = (1.4, 3)  # such kinds converge at once, and then gain by breeding alone
EVENNESS = 6.0  # the mix's prior, in rows
# A kind with less than the first share is not worth its neurons, and with less than the second not
# worth more generations. Blending pays more for classes than for values.
LEAST_SHARE = {"drawn": 0.15, "solved": 0.15, "softmax": 0.06}
RUNNING_SHARE = {"drawn": 0.45, "solved": 0.45, "softmax": 0.1}
HOPE = (1.0, 2.0)  # but a (dense, sparse) kind stays if so many times its last gain would win
TRIAL_GENERATIONS = (2, 3)  # before it is judged at all: columns take time to find
LEAST_LINEAR_SHARE = 0.01  # the linear model costs no neurons
FOUNDER_CHANCE = 0.05  # to be a parent, beside the living kinds' shares
TILT_MUTATION = 0.3  # the deviation of a child's share of tilted neurons
RUNNING_KINDS = 2  # while a fixed number of generations is spent
# Means and deviations of the log ratios of a child's size, width, penalty and step to its parent's
KIND_MUTATION = ((0.2, 0, 0, -0.1), (0.4, 0.3, 0.7, 0.4))


def auto_neurons(n_rows: float, n_outputs: int, readout: str) -> float:
    """Return the usual size of a network."""
    if readout == "softmax":
        return 72 * max(1, n_rows / 2000) ** 0.25 * n_outputs**0.15
    return 48 * max(1, n_rows / 5000) ** 0.2


def auto_effort(n_rows: float, n_outputs: int, readout: str, mode: str) -> tuple[float, float]:
    """Return the most generations, and the learning steps in each."""
    if readout == "softmax":
        growth = min(max(1, n_rows / 2000) ** 0.5, (n_rows / 200) ** 0.25)
        n_generations, n_epochs = 12.0, 45 * max(1, growth) * n_outputs**0.2
    else:
        n_generations = 12 * max(1, n_rows / 3000) ** 0.25
        n_epochs = (8 if readout == "solved" else 24) * max(1, n_rows / 2000) ** 0.2
    if mode == "baldwinian":
        # Every generation starts to learn anew, so each needs longer.
        return n_generations / 3, n_epochs * 4
    return n_generations * (3 if mode == "none" and readout != "softmax" else 1), n_epochs


def warm_up(n_rows: float) -> float:
    """Return the generations over which a classifier's epochs rise: few rows overfit soon."""
    return max(0, 3.5 - n_rows / 500)
