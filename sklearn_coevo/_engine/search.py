"""Runs all the islands in step, within the time allowed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from . import tuning
from .architectures import Architecture, architectures_for
from .folds import Fold
from .held_out import HeldOutPool, Outputs
from .island import Island
from .planning import Plan
from .selection import Selection, Shares
from .streams import Stream
from .workers import Workers

# Runs a round, reports it, and says whether to stop
type Watcher = Callable[[Callable[[], None]], bool]

# A worker hands its island back after this many seconds and a whole generation. That bounds what
# is lost if it dies, and how long it goes on after Ctrl-C if it cannot be killed, as on Dask.
_SHIFT_SECONDS = 5.0
_N_REPORTS = 12  # of progress, in a run whose workers need not wait for each other


@dataclass
class Run:
    """All that it takes to continue a fit."""

    seed: int
    selection: Selection
    islands: list[Island]
    output_noise: np.ndarray | None = None  # the fields of `OutputNoise`, if outputs are weighted

    @classmethod
    def start(cls, plan: Plan, seed: int) -> Run:
        """Return a run that has not begun."""
        return cls(seed, Selection(), [Island([seed, i + 1]) for i in range(plan.n_islands)])

    @property
    def generation(self) -> int:
        """Return the generations that the furthest island has run."""
        return max(island.generation for island in self.islands)

    def rng(self, stream: Stream) -> np.random.Generator:
        """Return a stream that belongs to no island."""
        return np.random.default_rng([self.seed, 0, stream])

    def history(self) -> dict[str, np.ndarray]:
        """Return an entry for each generation of each island."""
        histories = [island.history for island in self.islands]
        found = {name: np.concatenate([own[name] for own in histories]) for name in histories[0]}
        found["island"] = np.repeat(
            np.arange(len(histories)), [len(own["generation"]) for own in histories]
        )
        judged = self.selection.history
        places = np.minimum(found["generation"], len(judged)) - 1
        for name in dict.fromkeys(name for figures in judged for name in figures):
            absent = 0.0 if name.startswith("share_") else np.nan
            found[name] = np.array([figures.get(name, absent) for figures in judged])[places]
        return found


class Search:
    """The islands of one fit. `deadline` is for the whole fit, on the clock of `time.time`."""

    def __init__(self, plan: Plan, folds: list[Fold], run: Run, deadline: float) -> None:
        self.plan, self.folds, self.run, self.deadline = plan, folds, run, deadline
        self.architectures = architectures_for(plan)
        self.workers = Workers(folds, plan.settings.n_jobs)
        self._outputs = [
            held_out_outputs(island, fold, [one for one in self.living() if one.errors_on(island)])
            for island, fold in zip(run.islands, folds, strict=True)
        ]
        self.pool = HeldOutPool(plan, folds, self._outputs)

    def living(self) -> list[Architecture]:
        """Return the architectures that have not been dropped."""
        return self.run.selection.living(self.architectures)

    def shares(self) -> Shares:
        """Return how much each architecture counts in the result."""
        shares = self.run.selection.shares
        return {one: shares[one.name] for one in self.architectures if one.name in shares}

    def pool_of(self, island: int) -> HeldOutPool:
        """Return the held-out rows of one island."""
        return HeldOutPool(self.plan, [self.folds[island]], [self._outputs[island]])

    def evolve(self, watch: Watcher | None = None, every_generation: bool = False) -> None:
        """Run to the end, or until `watch`, which is given each round to run, returns True."""
        start, total = time.time(), self.plan.most_generations
        deadline = start + (1 - tuning.TIME_RESERVE) * (self.deadline - start)
        while (done := min(island.generation for island in self.run.islands)) < total:
            if (done and time.time() > deadline) or not self._running():
                break
            length = 1 if every_generation else self._round_length(done, watch is not None)
            if (watch or call)(partial(self._run_round, min(done + length, total), deadline)):
                break

    def _round_length(self, n_done: int, is_watched: bool) -> int:
        """Return the generations that the islands run before they wait for each other."""
        total = self.plan.most_generations
        is_judged = self.plan.stops_early or len(self.architectures) > 1
        if is_judged or self.workers.n_workers == 1:
            return 1
        if is_watched:
            return 1 + min(n_done, total // _N_REPORTS)  # the first reports come soon
        return total

    def _running(self) -> list[Architecture]:
        return self.run.selection.running(self.architectures, self.plan.stops_early)

    def _run_round(self, until: int, deadline: float) -> None:
        if not self.run.generation and any(one.is_scouted for one in self.architectures):
            self._scout(deadline)
        running = self._running()
        self._advance(running, [until] * self.plan.n_islands, deadline)
        self._judge(running)

    def _scout(self, deadline: float) -> None:
        """Let one island try every architecture, before the others spend time on it.

        It is the last, which trains on the most rows if the user's splits follow time.
        """
        self._advance(self.architectures, [0] * (self.plan.n_islands - 1) + [1], deadline)
        scout = self.run.islands[-1]
        tried = [one for one in self.architectures if one.errors_on(scout)]
        errors = {one: one.errors_on(scout)[0] / scout.constant_error for one in tried}
        self.run.selection.scout(errors)

    def _advance(self, running: list[Architecture], until: list[int], deadline: float) -> None:
        jobs = [(island, running, end) for island, end in zip(self.run.islands, until, strict=True)]
        results = self.workers.map(advance, jobs, deadline - time.time())
        self.run.islands = [island for island, _ in results]
        for known, (_, changed) in zip(self._outputs, results, strict=True):
            known.update(changed)

    def _judge(self, running: list[Architecture]) -> None:
        """Judge every generation that all islands have run since the last round."""
        islands, selection = self.run.islands, self.run.selection
        # If time ran out, some islands may not have started every architecture.
        ran = [one for one in running if all(one.errors_on(island) for island in islands)]
        while len(selection.history) < min(island.generation for island in islands):
            errors = {one: self._next_error(one) for one in ran}
            selection.judge(self.architectures, errors, self.pool.mix)
        for island in islands:
            island.forget(selection.dropped)

    def _next_error(self, architecture: Architecture) -> float:
        """Return the islands' mean error at the first age that has not been judged."""
        age = len(self.run.selection.errors.get(architecture.name, []))
        by_island = [architecture.errors_on(island) for island in self.run.islands]
        return float(np.mean([errors[min(age, len(errors) - 1)] for errors in by_island])) + 1e-20


def advance(
    fold: Fold, island: Island, architectures: list[Architecture], until: int, deadline: float
) -> tuple[Island, Outputs]:
    """Run an island up to generation `until`. The first step runs even if the deadline has passed.

    Also return the held-out outputs of the architectures whose best model has changed.
    """
    plan, pause = architectures[0].plan, min(time.time() + _SHIFT_SECONDS, deadline)
    if not island.constant.size:
        _fit_baselines(plan, island, fold, deadline)
    before = {one: one.errors_on(island)[-1:] for one in architectures}
    while island.generation < until:
        _run_generation(plan, island, fold, architectures, deadline)
        if time.time() >= pause:
            break
    changed = [one for one in architectures if one.errors_on(island)[-1:] != before[one]]
    return island, held_out_outputs(island, fold, changed)


def _fit_baselines(plan: Plan, island: Island, fold: Fold, deadline: float) -> None:
    """Fit the constant, which errors are compared with, and the linear model."""
    island.constant = plan.loss.constant(fold.training).astype(np.float32)
    outputs = np.repeat(island.constant[:, None], len(fold.held_out), axis=1)
    island.constant_error = plan.loss.mean(outputs, fold.held_out) + 1e-12
    if plan.fits_linear_model:
        features, rng = fold.linear_features, island.rng(Stream.LINEAR_MODEL)
        island.linear = tuning.LINEAR.fit(fold.training, features, plan.loss, deadline, rng)


def _run_generation(
    plan: Plan, island: Island, fold: Fold, architectures: list[Architecture], deadline: float
) -> None:
    ages = {name: species.age for name, species in island.species.items()}
    for one in architectures:
        # Once time is up, only what has no neurons to train still runs.
        if one is architectures[0] or not one.n_neurons or time.time() <= deadline:
            one.run_generation(island, fold, deadline)
    ran = [own for name, own in island.species.items() if own.age > ages.get(name, 0)]
    n_true = sum(species.n_evaluated for species in ran)
    island.record(ran, n_true, **plan.screen.figures(ran, n_true) if plan.screen else {})


def held_out_outputs(island: Island, fold: Fold, architectures: list[Architecture]) -> Outputs:
    """Return the outputs of the architectures' best models."""
    return {one.name: one.predict(island, fold.held_out) for one in architectures}
