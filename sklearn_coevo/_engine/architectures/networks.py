"""The kinds of network."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from scipy import ndimage

from ..._evolution.populations import Populations
from ..._learning.base import Training
from ..._rbf.genes import Networks
from ..._rbf.network import RBFNetwork, network_of
from ..._rbf.rows import Rows
from ...credit import CreditStrategy
from .. import tuning
from ..evaluation import Evaluation
from ..folds import Fold
from ..island import Island, Species
from ..planning import Plan
from ..streams import Stream
from .base import Refit
from .evolved import Evolved


class Free(Evolved):
    """Every neuron has a shape of its own, and learns as `readout` says."""

    def __init__(self, plan: Plan, number: int) -> None:
        super().__init__(plan, number)
        settings = plan.settings
        self.name = "sparse" if settings.max_features else "free"
        self.births = tuning.BIRTHS[settings.readout]
        self.readout = tuning.READOUTS[settings.readout]
        self.has_trend = self.readout.fits_trend

    @classmethod
    def suits(cls, plan: Plan) -> bool:
        return True


class SecondOrder(Evolved):
    """Networks that learn by Levenberg-Marquardt steps."""

    def __init__(self, plan: Plan, number: int) -> None:
        super().__init__(plan, number)
        self.readout = tuning.MARQUARDT[plan.settings.readout]
        self.patience = tuning.SECOND_ORDER_PATIENCE


class Exact(SecondOrder):
    """Learns by second-order steps, which get the most out of the user's own few neurons."""

    name = "exact"
    births = tuning.EXACT_BIRTHS
    dtype: DTypeLike = np.float64
    is_scouted = True

    @classmethod
    def suits(cls, plan: Plan) -> bool:
        return plan.allows_rivals and plan.settings.n_neurons is not None

    def shows_promise(self, error: float, rival_error: float) -> bool:
        return error <= tuning.EXACT_SCOUT_RATIO * rival_error


class Readable(SecondOrder):
    """The few neurons of a readable model. Lines count as terms, so they only join at the end."""

    name = "sparse"
    births = tuning.READABLE_BIRTHS
    has_trend = False

    @classmethod
    def suits(cls, plan: Plan) -> bool:
        return plan.settings.max_terms is not None and plan.settings.readout != "drawn"


class Tied(Evolved):
    """Many neurons stay at their rows and share their widths, as in a sparse Gaussian process."""

    name = "tied"
    readout = tuning.TIED
    dtype = np.float64
    is_scouted = True

    def __init__(self, plan: Plan, number: int) -> None:
        super().__init__(plan, number)
        self.n_networks = 1
        self.births = tuning.TIED_BIRTHS[plan.settings.readout]

    @classmethod
    def suits(cls, plan: Plan) -> bool:
        # It is a least-squares fit: right for a mean, and for logits once they are calibrated.
        is_least_squares = plan.loss.is_quadratic or plan.loss.is_calibrated_later
        # Neurons that stay at their rows cannot be monotone.
        return plan.allows_rivals and is_least_squares and not plan.is_monotone

    def population_size(self, n_neurons: int, n_networks: int) -> int:
        return n_neurons

    def shows_promise(self, error: float, rival_error: float) -> bool:
        ratio = tuning.TIED_SCOUT_RATIO - tuning.TIED_SCOUT_SLOPE * min(rival_error, 1)
        return error <= ratio * rival_error

    def has_stalled(self, errors: list[float], rival_error: float) -> bool:
        # Its generations double in their rows, which only pays while it is well ahead.
        is_ahead = errors[-1] < tuning.TIED_LEAD * rival_error
        return len(errors) >= tuning.TIED_GENERATIONS or not is_ahead

    def refits(self, islands: list[Island], share: float) -> list[Refit]:
        """Return one fit for all islands, with as many neurons as its share is worth."""
        best = [island.species[self.name].best_network() for island in islands]
        by_island = [one.values[one.layout.widths, 0, 0] for one in best]
        seen = self.plan.seen  # each feature gets the mean of the islands that see it
        log_widths = ndimage.mean(*np.broadcast_arrays(by_island, seen), seen[-1])
        worth = max(tuning.TIED_NEURONS, round(tuning.FINAL_TIED_NEURONS * share))
        n_neurons = self.plan.settings.n_neurons or min(worth, self.plan.n_rows)
        fit = partial(self._fit_anew, n_neurons, log_widths)
        return [Refit(len(islands) - 1, share, fit)]  # under splits in time, the last knows most

    def _auto_size(self, n_gains: int) -> int:
        doubled = tuning.FIRST_TIED_NEURONS * 2**n_gains
        return min(doubled, tuning.TIED_NEURONS, self.plan.n_rows)

    def _breed(self, species: Species, training: Training) -> None:
        """Replace the neurons by more of the same widths."""
        widths = species.populations.genes[self.plan.layout.widths, 0]
        count = self._size_for(species)
        genes = self._born_with(widths, count, training.rows, training.rng)
        species.populations = Populations.of_one_network(genes)

    def _born_with(
        self, widths: np.ndarray, count: int, rows: Rows, rng: np.random.Generator
    ) -> np.ndarray:
        genes = self._gaussians().create(rows.sites(count, rng), rng)
        genes[self.plan.layout.widths] = widths[:, None]
        return genes

    def _evaluation(self, training: Training, validation: Rows) -> Evaluation:
        # Its neurons do not compete, so all get the same credit.
        return replace(super()._evaluation(training, validation), credit=CreditStrategy())

    def _fit_anew(
        self, n_neurons: int, log_widths: np.ndarray, island: Island, fold: Fold, deadline: float
    ) -> RBFNetwork:
        species, rng = island.species[self.name], island.rng(Stream.REFIT, self.number)
        rows = self.as_seen(island, fold.everything.sample(tuning.REFIT_ROWS, rng))
        genes = self._born_with(np.exp(log_widths), n_neurons, rows, rng)
        network = Networks.from_genes(self.plan.layout, genes[:, None], len(rows.trend), self.dtype)
        training = self.training(island, rows, species.best_age - 1, deadline, rng)
        self.readout.refit(network, training, fold.unseen_share)
        return network_of(network, rows)
