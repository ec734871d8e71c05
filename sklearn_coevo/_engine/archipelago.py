"""Runs all the islands in step, within the time allowed, and merges their networks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from .._learning.mixing import mix
from .._rbf.network import RBFNetwork, add_up, rescale
from . import tuning
from .folds import Fold
from .island import Island
from .planning import Plan
from .race import Lineage, Race
from .runner import LINEAR, Entry, IslandRunner, Screen
from .simplifying import enough_terms
from .workers import Workers

# Runs a round, reports it, and says whether to stop
Watcher = Callable[[Callable[[], None]], bool]


@dataclass
class Run:
    """All that it takes to continue a fit."""

    race: Race
    islands: list[Island]
    output_noise: np.ndarray | None = None  # the fields of `OutputNoise`, if outputs are weighted

    @classmethod
    def start(cls, plan: Plan, seed: int) -> "Run":
        """Return a run that has not begun."""
        race = Race(seed, [Lineage(kind) for kind in plan.founders])
        return cls(race, [Island([seed, i + 1]) for i in range(plan.n_islands)])

    @property
    def generation(self) -> int:
        """Return the generations that the furthest island has run."""
        return max(island.generation for island in self.islands)

    def history(self) -> dict[str, np.ndarray]:
        """Return an entry for each generation of each island."""
        histories = [island.history for island in self.islands]
        found = {name: np.concatenate([own[name] for own in histories]) for name in histories[0]}
        found["island"] = np.repeat(
            np.arange(len(histories)), [len(own["generation"]) for own in histories]
        )
        places = np.minimum(found["generation"], len(self.race.history)) - 1
        for name in dict.fromkeys(name for figures in self.race.history for name in figures):
            absent = 0.0 if name.startswith("share_") else np.nan
            course = np.array([figures.get(name, absent) for figures in self.race.history])
            found[name] = course[places]
        return found


class HeldOut(NamedTuple):
    """Rows that did not train the model that gave their outputs. Each row is there once."""

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray  # (n_rows, n_outputs)
    positions: np.ndarray  # in the data's rows, or in its validation rows if the user gave some


class Result(NamedTuple):
    """A run's network, and how it did."""

    network: RBFNetwork
    held_out: HeldOut
    errors_by_terms: np.ndarray | None = None


class Archipelago:
    """The islands of one fit. `deadline` is for the whole fit, on the clock of `time.time`."""

    def __init__(
        self,
        plan: Plan,
        folds: list[Fold],
        run: Run,
        screen: Screen | None,
        n_jobs: int | None,
        deadline: float,
    ) -> None:
        self.plan, self.run, self._deadline = plan, run, deadline
        self._runners = [IslandRunner(plan, fold, screen) for fold in folds]
        self.workers = Workers(self._runners, n_jobs)
        self._everything = folds[0].everything
        self._is_given = folds[0].is_given
        held_out = [runner.held_out for runner in self._runners]
        self._targets = np.hstack([rows.coded_targets() for rows in held_out])
        weights = np.concatenate([rows.weights[rows.index] for rows in held_out])
        self._weights = weights / weights.sum()
        # The held-out outputs of each island's best network of each kind
        self._outputs = [
            runner.outputs(island, {k: run.race.lineages[k].kind for k in island.species})
            for runner, island in zip(self._runners, run.islands, strict=True)
        ]

    def evolve(self, watch: Watcher | None, every_generation: bool) -> None:
        """Run to the end, or until `watch`, which is given each round to run, returns True.

        A round is one generation if kinds are judged after it. Otherwise workers need not wait
        for each other, and run up to a twelfth of the generations while someone watches.
        """
        plan, start = self.plan, time.time()
        deadline = start + (1 - tuning.TIME_RESERVE) * (self._deadline - start)
        is_judged = plan.races or plan.stops_early or plan.blends_linear
        in_step = is_judged or every_generation or self.workers.n_workers == 1
        stride = 1 if in_step else 1 + plan.n_generations // (12 if watch else 1)
        while (done := min(island.generation for island in self.run.islands)) < plan.n_generations:
            if (done and time.time() > deadline) or not (entries := self.run.race.entries(plan)):
                break
            until = min(done + min(stride, done + 1 if watch else stride), plan.n_generations)
            if (watch or call)(partial(self._run_round, entries, until, deadline)):
                break

    def _run_round(self, entries: dict[int, Entry], until: int, deadline: float) -> None:
        run, jobs = self.run, [(island, entries, until) for island in self.run.islands]
        results = self.workers.map(IslandRunner.advance, jobs, deadline - time.time())
        run.islands = [island for island, _ in results]
        for known, (_, changed) in zip(self._outputs, results, strict=True):
            known.update(changed)
        # If time ran out, some islands may not have started every kind.
        ran = [k for k in entries if all(k in island.species for island in run.islands)]
        # The islands' errors at every age since the last round, however long that was
        while len(run.race.history) < min(island.generation for island in run.islands):
            errors = {k: self._mean_error(k, len(run.race.lineages[k].errors)) for k in ran}
            run.race.judge(self.plan, errors, self._mix)
        for island in run.islands:
            island.species = {k: own for k, own in island.species.items() if k in run.race.living()}

    def _mean_error(self, number: int, age: int) -> float:
        courses = (island.species[number].errors for island in self.run.islands)
        return float(np.mean([errors[min(age, len(errors) - 1)] for errors in courses])) + 1e-20

    def _pooled(self, numbers: list[int]) -> np.ndarray:
        return np.array([np.hstack([own[k] for own in self._outputs]) for k in numbers], np.float64)

    def _mix(self, numbers: list[int]) -> np.ndarray:
        if len(numbers) == 1:
            return np.ones(1)
        evenness = tuning.EVENNESS * np.square(self._weights).sum()
        outputs, constant = self._pooled(numbers), self._runners[0].constant
        shares = mix(outputs, self._targets, self._weights, constant, self.plan.loss, evenness)
        # Weak kinds help one island by averaging out its luck, which merging islands does anyway.
        shares **= 2 - 1 / self.plan.n_islands**2
        return shares / shares.sum()

    def result(self) -> Result:
        """Return the one network that stands for the run so far."""
        network, held_out, errors = self._simplest() if self.plan.max_terms else self._merged()
        _, scales = self.plan.loss.unweighted()
        held_out = held_out._replace(outputs=held_out.outputs / scales)
        return Result(rescale(network, 1 / scales, 0.0), held_out, errors)

    def _simplest(self) -> Result:
        """Let held-out rows choose the number of terms, and all the rows the island."""
        islands, loss, half = self.run.islands, self.plan.loss, (self._deadline - time.time()) / 2
        paths = self.workers.map(IslandRunner.simplify, [(own, None) for own in islands], half)
        held_out = [runner.held_out for runner in self._runners]
        outputs = np.concatenate(
            [
                [one.predict(rows.features[rows.index]).T for one in path]
                for path, rows in zip(paths, held_out, strict=True)
            ],
            axis=2,
        )
        losses = loss.loss(outputs, self._targets)
        n_terms = enough_terms(losses, self._weights, loss)
        jobs = [(island, n_terms) for island in islands]
        finalists = [
            path[0]
            for path in self.workers.map(IslandRunner.simplify, jobs, self._deadline - time.time())
        ]
        rows = self._everything.select(self._everything.index[: tuning.VALIDATION_ROWS])
        found = np.array([one.predict(rows.features[rows.index]).T for one in finalists])
        best = (loss.loss(found, rows.coded_targets()) @ rows.weights[rows.index]).argmin()
        pooled = self._held_out(list(range(len(islands))), outputs[n_terms])
        return Result(finalists[best], pooled, losses @ self._weights)

    def _merged(self) -> Result:
        """Average the islands' networks of each kind, and blend the kinds."""
        plan, race, islands = self.plan, self.run.race, self.run.islands
        chosen = list(range(len(islands)))
        if not plan.refit:
            (winner,) = race.shares
            chosen = [int(np.argmin([own.species[winner].best_error for own in islands]))]
        jobs: list[tuple] = [(island, {}, {}) for island in islands]
        for number in race.shares:
            kind = None if number == LINEAR else race.lineages[number].kind
            # One fit to all rows serves for all islands if it has no neurons, or none that learn.
            is_shared = kind is None or (kind.tied and plan.refit)
            for i in [chosen[0 if kind else -1]] if is_shared else chosen:
                jobs[i][1][number] = kind
            if kind and is_shared:
                # As many neurons as its share is worth, and at most one for each row.
                wanted = tuning.FINAL_TIED_NEURONS * race.shares[number] if plan.mixes else 0
                size = int(max(kind.n_neurons, min(wanted, len(self._everything))))
                widths = np.mean([own.species[number].log_widths() for own in islands], axis=0)
                jobs[chosen[0]][2][number] = size, widths
        found = self.workers.map(IslandRunner.finish, jobs, self._deadline - time.time())
        parts = []
        for number, share in race.shares.items():
            networks = [own[number] for own in found if number in own]
            parts += [rescale(network, share / len(networks), 0.0) for network in networks]
        blends = [sum(s * self._outputs[i][k] for k, s in race.shares.items()) for i in chosen]
        return Result(add_up(parts), self._held_out(chosen, np.hstack(blends)))

    def _held_out(self, chosen: list[int], outputs: np.ndarray) -> HeldOut:
        """Pool some islands' held-out rows, given their outputs side by side."""
        index = np.concatenate([self._runners[i].held_out.index for i in chosen])
        index, places, counts = np.unique(index, return_inverse=True, return_counts=True)
        means = np.array([np.bincount(places, output) / counts for output in outputs]).T
        rows = self._runners[0].held_out if self._is_given else self._everything
        return HeldOut(rows.features[index], rows.targets[index], rows.weights[index], means, index)
