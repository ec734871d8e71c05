"""The linear model, as a rival of the networks."""

import numpy as np

from ..._rbf.network import RBFNetwork
from ..._rbf.rows import Rows
from .. import tuning
from ..folds import Fold
from ..island import Island
from ..planning import Plan
from ..streams import Stream
from .base import Architecture, Refit


class LinearModel(Architecture):
    """The generalised linear model that each island fits first, for the networks' trend."""

    name = "linear"
    n_neurons = 0
    least_share = tuning.LEAST_LINEAR_SHARE
    # Where held-out rows hardly tell it from a network, the network errs by noise, which merging
    # and the refit lessen. A line errs in the same way on a whole segment.
    odds = tuning.LINEAR_ODDS

    @classmethod
    def suits(cls, plan: Plan) -> bool:
        is_blended = plan.settings.refit and not plan.settings.max_terms
        return plan.fits_linear_model and plan.validates and is_blended

    def run_generation(self, island: Island, fold: Fold, deadline: float) -> None:
        outputs = self.predict(island, fold.validation)
        island.linear_error = self.plan.loss.mean(outputs, fold.validation)

    def errors_on(self, island: Island) -> list[float]:
        return [] if island.linear_error is None else [island.linear_error]

    def predict(self, island: Island, rows: Rows) -> np.ndarray:
        assert island.linear is not None
        return island.linear.predict(rows)

    def has_stalled(self, errors: list[float], rival_error: float) -> bool:
        return True  # one fit reaches its optimum

    def may_catch_up(self, errors: list[float], rival_error: float) -> bool:
        return True  # it costs nothing to keep, and can earn a share as the networks change

    def best_model(self, island: Island, fold: Fold) -> RBFNetwork:
        assert island.linear is not None
        return island.linear.as_network(fold.training)

    def refits(self, islands: list[Island], share: float) -> list[Refit]:
        return [Refit(len(islands) - 1, share, self._refit)]  # every island would find the same

    def _refit(self, island: Island, fold: Fold, deadline: float) -> RBFNetwork:
        rng = island.rng(Stream.REFIT, self.number)
        rows = fold.everything.sample(tuning.REFIT_ROWS, rng)
        loss = self.plan.loss.sharpened()
        linear = tuning.LINEAR.fit(rows, fold.linear_features, loss, deadline, rng)
        return linear.as_network(rows)
