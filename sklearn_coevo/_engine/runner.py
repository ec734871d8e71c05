"""Moves one island on by a generation, and finishes its networks."""

import time
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._evolution.gaussians import Gaussians, SparseGaussians
from .._evolution.generation import Outcome, run_generation
from .._evolution.guided import breed_guided
from .._evolution.populations import Populations
from .._evolution.sane import breed_sane
from .._learning.base import Training
from .._rbf.genes import Networks
from .._rbf.kernels import predict
from .._rbf.kind import Kind
from .._rbf.network import RBFNetwork, linear_network, network_of
from .._rbf.rows import Rows, block_rows
from . import tuning
from .evaluation import Evaluation, ResidualGuide
from .folds import Fold
from .island import Island, Species
from .planning import Plan
from .simplifying import simplified

LINEAR = -1  # the linear model's number among the kinds
# A worker hands its island back after this many seconds and a whole generation. That bounds what
# is lost if it dies, and how long it goes on after Ctrl-C if it cannot be killed, as on Dask.
_SHIFT_SECONDS = 5.0


class Screen(Protocol):
    """Stands in for the evaluation of every network."""

    def name(self, plan: Plan) -> str:
        """Return what a warm start must find unchanged."""

    def n_bred(self, plan: Plan, n_networks: int, is_first: bool) -> int:
        """Return how many of a species' networks are worth breeding."""

    def __call__(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Evaluate some of a species' networks, and estimate the others."""

    def figures(self, running: list[Species], n_true: int) -> dict[str, Any]:
        """Return what the history gains in this generation."""


class Entry(NamedTuple):
    """A kind that runs in a generation."""

    kind: Kind
    n_networks: int


class IslandRunner:
    """The plan and the rows with which one island lives."""

    def __init__(self, plan: Plan, fold: Fold, screen: Screen | None) -> None:
        self.plan, self._fold, self._screen = plan, fold, screen
        self.held_out = fold.validation.select(fold.validation.index[: tuning.MIXING_ROWS])
        self.constant = plan.loss.constant(fold.training).astype(np.float32)

    @cached_property
    def _constant_error(self) -> float:
        targets, weights = self.held_out.coded_targets(), self.held_out.weights[self.held_out.index]
        found = np.broadcast_to(self.constant[:, None], targets.shape)
        return float(np.average(self.plan.loss.loss(found, targets), weights=weights)) + 1e-12

    def advance(
        self, island: Island, entries: dict[int, Entry], until: int, deadline: float
    ) -> tuple[Island, dict[int, np.ndarray]]:
        """Run up to generation `until`; the first runs even if the deadline has passed.

        Also return the held-out outputs of the kinds whose best network has changed.
        """
        pause, before = min(time.time() + _SHIFT_SECONDS, deadline), island.generation
        if not island.generation and self.plan.has_trend:
            rng = np.random.default_rng([*island.seed, 0, 4])
            fold = self._fold
            island.linear = tuning.LINEAR.fit(
                fold.training, fold.linear, self.plan.loss, deadline, rng
            )
        while island.generation < until:
            self._run_generation(island, entries, deadline)
            if time.time() >= pause:
                break
        n_run = island.generation - before
        species = island.species
        changed = [
            k for k in entries if k in species and species[k].best_age > species[k].age - n_run
        ]
        return island, self.outputs(island, {number: entries[number].kind for number in changed})

    def outputs(self, island: Island, kinds: dict[int, Kind]) -> dict[int, np.ndarray]:
        """Return the held-out outputs of the kinds' best networks, and of the linear model."""
        found = {} if island.linear is None else {LINEAR: island.linear.predict(self.held_out)}
        for number, kind in kinds.items():
            best = island.species[number].best
            assert best is not None  # the first generation is always evaluated
            blocks = self._seen_by(island, kind, self.held_out).blocks(block_rows(best.n_neurons))
            found[number] = np.hstack([predict(best, block)[0] for block in blocks])
        return found

    def finish(
        self,
        island: Island,
        kinds: dict[int, Kind | None],
        anew: dict[int, tuple[int, np.ndarray]],
        deadline: float,
    ) -> dict[int, RBFNetwork]:
        """Return the best network of each kind, refitted if the plan says so.

        None stands for the linear model. A kind in `anew` stands for all islands: its
        neurons are born from all rows, in the given number and with the given log widths.
        """
        found, fold = {}, self._fold
        for number, kind in kinds.items():
            rng = np.random.default_rng([*island.seed, island.generation, 1, number + 1])
            rows = fold.everything.sample(tuning.REFIT_ROWS, rng)
            if kind is None:
                loss = self.plan.loss.sharpened()
                linear = tuning.LINEAR.fit(rows, fold.linear, loss, deadline, rng)
                coef = np.zeros((rows.features.shape[1], rows.n_outputs))
                coef[linear.features] = linear.coef.T
                found[number] = linear_network(coef, linear.bias, rows.n_features)
                continue
            own = island
            if self.plan.starts_over and number not in anew:
                own = self._lived_again(island, number, kind, rows, deadline)
            species, rows = own.species[number], self._seen_by(own, kind, rows)
            assert species.best is not None
            network = species.best.copy()
            if number in anew:
                size, log_widths = anew[number]
                genes = self._gaussians(kind).create(rows.sites(size, rng), rng)
                network = Networks.from_genes(
                    network.layout, genes[:, None], len(rows.trend), rows.dtype
                )
                network.values[network.layout.widths] = log_widths[:, None, None]
            if self.plan.refit:
                training = self._training(species, kind, species.best_age - 1, rows, deadline, rng)
                unseen = (own is island) * (1 - len(fold.training) / len(fold.everything))
                self.plan.readout_of(kind).refit(network, training, unseen)
            found[number] = network_of(network, rows)
        return found

    def _lived_again(
        self, island: Island, number: int, kind: Kind, rows: Rows, deadline: float
    ) -> Island:
        """Return an island on which a kind has run on all rows, for as long as it gained here."""
        fold = Fold(rows, rows.select(rows.index[: tuning.MIXING_ROWS]), rows, self._fold.linear)
        runner, again = IslandRunner(self.plan, fold, None), Island([*island.seed, 5])
        while again.generation <= island.species[number].best_age:
            runner.advance(again, {number: Entry(kind, 1)}, again.generation + 1, deadline)
            if time.time() > deadline:
                break
        return again

    def simplify(self, island: Island, n_terms: int | None, deadline: float) -> list[RBFNetwork]:
        """Return the best network with 0, 1, 2, ... terms; or from `n_terms` on, on all rows."""
        (species,), kind = island.species.values(), self.plan.founders[0]
        assert species.best is not None
        rng = np.random.default_rng([*island.seed, island.generation, 2])
        rows = (
            self._fold.training if n_terms is None or not self.plan.refit else self._fold.everything
        )
        training = self._training(
            species, kind, 0, self._seen_by(island, kind, rows), deadline, rng
        )
        training = replace(training, loss=training.loss.sharpened())
        return simplified(species.best, island.linear, training, self.plan, n_terms or 0)

    def _seen_by(self, island: Island, kind: Kind, rows: Rows) -> Rows:
        """Return the rows with the island's trend, in the precision that the kind needs."""
        rows = replace(
            rows,
            dtype=np.float64
            if kind.tied or (kind.second_order and not kind.max_features)
            else np.float32,
        )
        # In a readable model each line counts as a term, so lines only compete at the end.
        if island.linear is None or self.plan.max_terms or not kind.has_trend:
            return rows
        return replace(rows, trend=island.linear.trend(tuning.TREND_FEATURES))

    def _gaussians(self, kind: Kind) -> Gaussians:
        plan, operators = self.plan, SparseGaussians if kind.max_features else Gaussians
        hides = plan.readout != "drawn"  # the paper's first centres are rows
        return operators(plan.layout, kind, tuning.BIRTHS, plan.mutation_rate, plan.source, hides)

    def _training(
        self,
        species: Species,
        kind: Kind,
        age: int,
        rows: Rows,
        deadline: float,
        rng: np.random.Generator,
    ) -> Training:
        plan, noise = self.plan, species.best_error
        if species.best is None:
            noise = tuning.FIRST_UNEXPLAINED[plan.readout] * self._constant_error
        return Training(
            rows=rows,
            loss=plan.loss,
            kind=kind,
            constant=self.constant,
            n_epochs=round(plan.n_epochs * min(1, (age + 1) / (plan.warm_up + 1))),
            moves_neurons=plan.learning_mode != "none",
            generation=age if plan.learning_mode == "lamarckian" else 0,
            noise=noise,
            unexplained=min(1, noise / self._constant_error),
            leader=species.leader,
            deadline=deadline,
            rng=rng,
        )

    def _run_generation(self, island: Island, entries: dict[int, Entry], deadline: float) -> None:
        running: list[Species] = []
        n_true = 0
        for number, entry in entries.items():
            if running and time.time() > deadline:
                break
            n_true += len(self._run_species(island, number, entry, deadline).evaluated)
            running.append(island.species[number])
        island.record(
            running, n_true, **self._screen.figures(running, n_true) if self._screen else {}
        )

    def _run_species(self, island: Island, number: int, entry: Entry, deadline: float) -> Outcome:
        plan, (kind, n_networks) = self.plan, entry
        if self._screen:
            n_networks = self._screen.n_bred(plan, n_networks, number not in island.species)
        rng = np.random.default_rng([*island.seed, island.generation, 0, number])
        readout, gaussians = plan.readout_of(kind), self._gaussians(kind)
        rows = self._seen_by(island, kind, self._fold.training)
        if number not in island.species:
            genes = gaussians.create(rows.sites(plan.pool_size(kind, n_networks), rng), rng)
            populations = Populations.start(genes, n_networks, int(kind.n_neurons), rng)
            island.species[number] = Species(populations)
        species = island.species[number]
        training = self._training(species, kind, species.age, rows, deadline, rng)
        breed = None
        if species.age and plan.breeding == "sane":
            breed = partial(breed_sane, species.populations, gaussians, rng)
        elif species.age and plan.breeding == "guided" and kind.renewal:
            guide = ResidualGuide(plan.layout, readout, training)
            shape = n_networks, int(kind.n_neurons), plan.pool_size(kind, n_networks)
            breed = partial(breed_guided, species.populations, gaussians, guide, shape, rng)

        validation = self._seen_by(island, kind, self._fold.validation)
        writes_back = plan.learning_mode == "lamarckian"
        evaluation = Evaluation(
            plan.layout, readout, plan.credit, training, validation, writes_back
        )
        evaluate = (
            partial(self._screen, plan, island, species, evaluation) if self._screen else evaluation
        )
        outcome = run_generation(species.populations, breed, evaluate, plan.credit)

        species.leader = evaluation.leader or species.leader
        if evaluation.leader_error < species.best_error:
            species.best = evaluation.leader
        species.errors.append(min(species.best_error, float(evaluation.leader_error)))
        return outcome
