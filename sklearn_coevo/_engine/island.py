"""One island: its state between generations, and how it moves on."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._evolution.gaussians import Gaussians
from .._evolution.generation import Outcome, run_generation
from .._evolution.guided import breed_guided
from .._evolution.populations import Populations, fitness_of
from .._evolution.sane import breed_sane
from .._learning import READOUTS
from .._learning.base import Lesson
from .._rbf.genes import Layout, Networks
from .._rbf.kernels import predict
from .._rbf.rows import Rows, block_rows
from ..credit import CreditStrategy
from .evaluation import Evaluation, ResidualGuide
from .folds import Fold

# The guess at the standardised target's noise, until a first network has been validated.
_FIRST_NOISE = 0.2
_NOTICEABLE_GAIN = 1e-3
_EXACT = 1e-6  # a thousandth of the target's deviation
_CALIBRATION_ROWS = 2048
_REFIT_ROWS = 250_000


class Screen(Protocol):
    """Stands in for the evaluation of every network."""

    @property
    def name(self) -> str:
        """Return what a warm start must find unchanged."""

    def __call__(self, island: "Island", evaluation: Evaluation, genes: np.ndarray) -> Outcome:
        """Evaluate some of the networks, and estimate the others."""


@dataclass(frozen=True)
class Plan:
    """The estimator's parameters, checked, with every automatic one worked out."""

    layout: Layout
    credit: CreditStrategy
    learning_mode: str
    readout: str
    breeding: str
    refit: bool
    mutation_rate: float
    n_neurons: int
    neuron_population: int
    network_population: int
    n_generations: int
    stops_early: bool
    n_epochs: int
    warm_up: int  # the first generations learn for fewer epochs, as few rows are soon overfitted
    n_islands: int
    screen: Screen | None = None


@dataclass
class Island:
    """All that a run needs to go on. Random streams follow from the seed and the generation."""

    seed: list[int]
    populations: Populations | None = None
    generation: int = 0
    leader: Networks | None = None  # the best of the last generation, as trained
    best: Networks | None = None  # the best ever, as trained
    best_error: float = np.inf
    last_gain: int = 0  # the generation that last improved on it noticeably
    history: dict[str, list[Any]] = field(default_factory=dict)
    surrogate: dict[str, Any] = field(default_factory=dict)

    def is_done(self, plan: Plan) -> bool:
        """Say whether the generations are used up, or more of them are unlikely to help."""
        stalled = self.generation > 1.3 * self.last_gain + 2
        stalled |= self.best_error < _EXACT
        return self.generation >= plan.n_generations or (plan.stops_early and stalled)

    def describe_populations(self) -> dict[str, np.ndarray]:
        """Return copies of both populations, with a row for each individual."""
        assert self.populations is not None
        assert self.best is not None
        populations, layout = self.populations, self.best.layout
        genes = populations.genes.T.astype(np.float64)
        centers = genes[:, layout.centers]
        return {
            "centers": centers,
            "widths": genes[:, layout.widths],
            "tilts": genes[:, layout.tilts] if layout.tilted else np.zeros_like(centers),
            "weights": genes[:, layout.weights],
            "neuron_fitness": populations.neuron_fitness.copy(),
            "networks": populations.members.copy(),
            "network_fitness": populations.network_fitness.copy(),
        }

    def record(self, **figures: Any) -> None:
        """Add figures of the current generation to the history."""
        for name, value in figures.items():
            self.history.setdefault(name, []).append(value)


class Result(NamedTuple):
    """An island's network, and how it did on its validation rows."""

    network: Networks
    held_out: Rows
    outputs: np.ndarray  # (len(held_out), n_outputs), from before the refit


class Habitat:
    """The plan and the rows with which one island lives."""

    def __init__(self, plan: Plan, fold: Fold) -> None:
        self.plan = plan
        self._fold = fold
        self._training, self._validation = fold.split()
        self._mean_targets = self._training.mean_targets()
        self._readout = READOUTS[plan.readout]
        self._gaussians = Gaussians(
            plan.layout, plan.mutation_rate, self._readout.first_width, self._readout.tilted_share
        )

    def advance(self, island: Island, until: int, pause: float, deadline: float) -> Island:
        """Run up to generation `until`, but start no second one after the time `pause`.

        The island's first generation runs even if the deadline has passed.
        """
        while island.generation < until and not island.is_done(self.plan):
            if island.generation and time.time() > deadline:
                break
            self._run_generation(island, deadline)
            if time.time() >= pause:
                break
        return island

    def finish(self, island: Island, deadline: float) -> Result:
        """Return the island's best network, refitted if the plan says so."""
        assert island.best is not None
        network = island.best.pick(0)
        rng = np.random.default_rng([*island.seed, island.generation, 1])
        held_out = self._validation.sample(_CALIBRATION_ROWS, rng)
        blocks = held_out.blocks(block_rows(network.n_neurons))
        outputs = np.hstack([predict(network, block)[0] for block in blocks]).T
        if self.plan.refit:
            rows = self._fold.everything.sample(_REFIT_ROWS, rng)
            self._readout.refit(
                network, self._lesson(island, island.last_gain, rows, deadline, rng)
            )
        return Result(network, held_out, outputs.astype(np.float64))

    def _lesson(
        self, island: Island, generation: int, rows: Rows, deadline: float, rng: np.random.Generator
    ) -> Lesson:
        return Lesson(
            rows=rows,
            mean_targets=self._mean_targets,
            n_epochs=round(self.plan.n_epochs * min(1, (generation + 1) / (self.plan.warm_up + 1))),
            moves_neurons=self.plan.learning_mode != "none",
            generation=generation if self.plan.learning_mode == "lamarckian" else 0,
            noise=_FIRST_NOISE if island.best is None else island.best_error,
            leader=island.leader,
            deadline=deadline,
            rng=rng,
        )

    def _run_generation(self, island: Island, deadline: float) -> None:
        plan = self.plan
        rng = np.random.default_rng([*island.seed, island.generation, 0])
        lesson = self._lesson(island, island.generation, self._training, deadline, rng)
        breed = None
        if island.populations is None:
            genes = self._gaussians.create(self._training.sites(plan.neuron_population, rng), rng)
            island.populations = Populations.start(
                genes, plan.network_population, plan.n_neurons, rng
            )
        elif plan.breeding == "sane":
            breed = partial(breed_sane, island.populations, self._gaussians, rng)
        elif plan.breeding == "guided":
            guide = ResidualGuide(plan.layout, self._readout, lesson)
            renewal = self._readout.renewal
            breed = partial(breed_guided, island.populations, self._gaussians, guide, renewal, rng)

        writes_back = plan.learning_mode == "lamarckian"
        evaluation = Evaluation(
            plan.layout, self._readout, plan.credit, lesson, self._validation, writes_back
        )
        evaluate = partial(plan.screen, island, evaluation) if plan.screen else evaluation
        outcome = run_generation(island.populations, breed, evaluate, plan.credit)

        island.generation += 1
        island.leader = evaluation.leader or island.leader
        if evaluation.leader_error < island.best_error * (1 - _NOTICEABLE_GAIN):
            island.last_gain = island.generation
        if evaluation.leader_error < island.best_error:
            island.best, island.best_error = evaluation.leader, float(evaluation.leader_error)
        n_before = island.history.get("n_evaluations", [0])[-1]
        island.record(
            generation=island.generation,
            best_fitness_ever=float(fitness_of(np.array(island.best_error))),
            n_evaluations=n_before + len(outcome.evaluated),
            **island.populations.summary(),
        )
