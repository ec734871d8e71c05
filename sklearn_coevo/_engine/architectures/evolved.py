"""What all architectures with neurons share: a generation of co-evolution, and the refit."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ..._evolution.gaussians import Births, Gaussians
from ..._evolution.generation import evaluate_populations
from ..._evolution.guided import Sizes, breed_guided
from ..._evolution.populations import Populations
from ..._evolution.sane import breed_sane
from ..._evolution.sparse import MixedGaussians
from ..._learning.base import Readout, Training
from ..._rbf.genes import Networks
from ..._rbf.kernels import predict
from ..._rbf.network import RBFNetwork, network_of
from ..._rbf.rows import Rows, block_rows
from .. import tuning
from ..evaluation import Evaluation, ResidualGuide
from ..folds import Fold
from ..island import Island, Species
from ..planning import Plan
from ..streams import Stream
from .base import Architecture, Refit


class Evolved(Architecture):
    """Networks that co-evolve with their neurons. A subclass says how they are born and trained."""

    births: Births
    readout: Readout
    dtype: DTypeLike = np.float32
    has_trend = True  # they fit the linear model's steepest features beside their neurons

    def __init__(self, plan: Plan, number: int) -> None:
        super().__init__(plan, number)
        settings = plan.settings
        self.n_neurons = settings.n_neurons or self._auto_size(n_gains=0)
        self.n_networks = settings.network_population or tuning.NETWORKS[settings.breeding]
        self.patience = tuning.PATIENCE[settings.readout]
        # No share reaches infinity, so then only the leader stays.
        self.least_share = np.inf if plan.keeps_one_kind else tuning.LEAST_SHARE

    def largest_size(self) -> int:
        """Return the networks' size if every generation gains."""
        return self.plan.settings.n_neurons or self._auto_size(self.plan.most_generations)

    def population_size(self, n_neurons: int, n_networks: int) -> int:
        """Return the size of the neuron population, for so many networks of so many neurons."""
        settings = self.plan.settings
        if settings.neuron_population or settings.breeding != "guided":
            return settings.neuron_population or n_neurons * n_networks
        size = n_neurons * (tuning.POOL + n_networks // 4)
        return max(size, tuning.SPARSE_POOL if settings.max_features else 0)

    def run_generation(self, island: Island, fold: Fold, deadline: float) -> None:
        plan, rng = self.plan, island.rng(Stream.GENERATION, self.number)
        rows = self.as_seen(island, fold.training)
        if self.name not in island.species:
            island.species[self.name] = Species(self._first_populations(rows, rng))
        species = island.species[self.name]
        training = self.training(island, rows, species.age, deadline, rng)
        evaluation = self._evaluation(training, self.as_seen(island, fold.validation))
        # Breeding comes first, so that between generations every individual has its fitness.
        if species.age:
            self._breed(species, training)
        outcome = evaluate_populations(
            species.populations,
            partial(plan.screen, plan, island, species, evaluation) if plan.screen else evaluation,
            evaluation.credit,
        )
        species.note(evaluation.leader, float(evaluation.leader_error), len(outcome.evaluated))
        if plan.settings.breeding == "guided" and not plan.settings.neuron_population:
            species.populations.drop_unused()  # the next breeding would write over them

    def errors_on(self, island: Island) -> list[float]:
        return island.species[self.name].errors if self.name in island.species else []

    def predict(self, island: Island, rows: Rows) -> np.ndarray:
        best = island.species[self.name].best_network()
        blocks = self.as_seen(island, rows).blocks(block_rows(best.n_neurons))
        return np.hstack([predict(best, block)[0] for block in blocks])

    def has_stalled(self, errors: list[float], rival_error: float) -> bool:
        effort = self.plan.effort
        if effort.overtime and len(errors) >= effort.n_generations:
            return _latest_ratio(errors) > 1 - tuning.STEEP_GAIN
        last_gain = _ages_of_gains(errors, self.plan.noticeable_gain)[-1]
        added = min(self.plan.n_rows / tuning.ROWS_PER_PATIENCE, tuning.MOST_ADDED_PATIENCE)
        return len(errors) > self.patience.factor * last_gain + self.patience.generations + added

    def may_catch_up(self, errors: list[float], rival_error: float) -> bool:
        """Say whether it is too young to judge, or would lead if its latest gains came again."""
        if self.has_stalled(errors, rival_error):
            return False
        return len(errors) == 1 or errors[-1] * _latest_ratio(errors) < rival_error

    def refits(self, islands: list[Island], share: float) -> list[Refit]:
        return [Refit(i, share / len(islands), self._refit) for i in range(len(islands))]

    def best_model(self, island: Island, fold: Fold) -> RBFNetwork:
        best = island.species[self.name].best_network()
        return network_of(best, self.as_seen(island, fold.training))

    def as_seen(self, island: Island, rows: Rows) -> Rows:
        """Return the rows with the island's trend, in the precision that these networks need."""
        if island.linear is None or not self.has_trend:
            return replace(rows, dtype=self.dtype)
        return replace(rows, dtype=self.dtype, trend=island.linear.trend(tuning.TREND_FEATURES))

    def training(
        self,
        island: Island,
        rows: Rows,
        age: int,
        deadline: float,
        rng: np.random.Generator,
    ) -> Training:
        """Return what its networks on the island learn from at this age."""
        plan, settings, effort = self.plan, self.plan.settings, self.plan.effort
        species, constant_error = island.species[self.name], island.constant_error
        first_noise = tuning.FIRST_UNEXPLAINED[settings.readout] * constant_error
        noise = first_noise if species.best is None else species.best_error
        return Training(
            rows=rows,
            loss=plan.loss,
            constant=island.constant,
            n_epochs=round(effort.n_epochs * min(1, (age + 1) / (effort.warm_up + 1))),
            moves_neurons=settings.learning_mode != "none",
            age=age if settings.learning_mode == "lamarckian" else 0,
            noise=noise,
            unexplained=min(1, noise / constant_error),
            leader=species.leader,
            deadline=deadline,
            rng=rng,
        )

    def _auto_size(self, n_gains: int) -> int:
        """Return the networks' size after so many generations that gained."""
        plan, settings = self.plan, self.plan.settings
        size = tuning.usual_neurons(plan.n_rows, plan.layout.n_outputs, settings.readout)
        if plan.validates and settings.breeding == "guided":
            size *= tuning.GROWTH[settings.readout] ** min(
                n_gains - tuning.GAINS_TO_USUAL_SIZE, 100
            )
        return min(round(size), self._most_neurons())

    def _most_neurons(self) -> int:
        """Leave two rows for each neuron, and as many neurons again to choose from."""
        population = self.plan.settings.neuron_population or np.inf
        return int(min(tuning.MOST_NEURONS, max(2, self.plan.n_rows / 2), max(1, population / 2)))

    def _size_for(self, species: Species) -> int:
        """Return the networks' next size."""
        n_gains = len(_ages_of_gains(species.errors, self.plan.noticeable_gain))
        return self.plan.settings.n_neurons or self._auto_size(n_gains)

    def _n_bred(self, is_first: bool) -> int:
        screen = self.plan.screen
        return screen.n_bred(self.plan, self.n_networks, is_first) if screen else self.n_networks

    def _gaussians(self) -> Gaussians:
        plan, settings, births = self.plan, self.plan.settings, self.births
        if settings.max_features:
            births = replace(births, sparse_share=1, max_features=settings.max_features)
        operators = MixedGaussians if births.sparse_share else Gaussians
        return operators(plan.layout, births, settings.mutation_rate, plan.source)

    def _first_populations(self, rows: Rows, rng: np.random.Generator) -> Populations:
        n_networks = self._n_bred(is_first=True)
        sites = rows.sites(self.population_size(self.n_neurons, n_networks), rng)
        genes = self._gaussians().create(sites, rng)
        return Populations.start(genes, n_networks, self.n_neurons, rng)

    def _evaluation(self, training: Training, validation: Rows) -> Evaluation:
        layout, settings = self.plan.layout, self.plan.settings
        credit, writes_back = settings.credit_strategy, settings.learning_mode == "lamarckian"
        return Evaluation(layout, self.readout, credit, training, validation, writes_back)

    def _breed(self, species: Species, training: Training) -> None:
        breeding = self.plan.settings.breeding
        if breeding == "sane":
            breed_sane(species.populations, self._gaussians(), training.rng)
        elif breeding == "guided":
            n_neurons, n_networks = self._size_for(species), self._n_bred(is_first=False)
            self._breed_guided(species.populations, training, n_neurons, n_networks, strength=1.0)

    def _breed_guided(
        self,
        populations: Populations,
        training: Training,
        n_neurons: int,
        n_networks: int,
        strength: float,
    ) -> None:
        sizes = Sizes(n_networks, n_neurons, self.population_size(n_neurons, n_networks))
        guide = ResidualGuide(self.plan.layout, self.readout, training)
        renewal = strength * self.births.renewal
        breed_guided(populations, self._gaussians(), guide, sizes, renewal, training.rng)

    def _refit(self, island: Island, fold: Fold, deadline: float) -> RBFNetwork:
        """Train the island's best network on with all rows: the longer, the more are new to it."""
        species, rng = island.species[self.name], island.rng(Stream.REFIT, self.number)
        rows = self.as_seen(island, fold.everything.sample(tuning.REFIT_ROWS, rng))
        network, unseen = species.best_network().copy(), fold.unseen_share
        training = self.training(island, rows, species.best_age - 1, deadline, rng)
        if self.plan.settings.breeding == "guided":
            network = self._renewed(network, replace(training, leader=network), unseen)
        self.readout.refit(network, training, unseen)
        return network_of(network, rows)

    def _renewed(self, network: Networks, training: Training, unseen: float) -> Networks:
        """Breed the network once more. The new rows may lie where it has no neuron to move."""
        evaluation = self._evaluation(training, training.rows)
        contributions = evaluation.contributions(network, np.array([training.noise]), None)
        populations = Populations.of_one_network(network.to_genes()[:, 0])
        populations.assign_credit(evaluation.credit, np.arange(1), contributions)
        self._breed_guided(populations, training, network.n_neurons, 1, unseen)
        renewed = evaluation.start(populations.genes[:, populations.members])
        self.readout.moments(renewed, training).solve_into(renewed)
        return renewed


def _latest_ratio(errors: list[float]) -> float:
    """Return the factor by which the latest generations have lowered the error."""
    return errors[-1] / errors[max(0, len(errors) - 1 - tuning.LOOK_BACK)]


def _ages_of_gains(errors: list[float], noticeable_gain: float) -> list[int]:
    """Return the ages, from 1, at which the error was noticeably below that of the last gain."""
    ages: list[int] = []
    to_beat = np.inf
    for age, error in enumerate(errors, 1):
        if error < to_beat or not ages:
            ages.append(age)
            to_beat = error * (1 - noticeable_gain)
    return ages
