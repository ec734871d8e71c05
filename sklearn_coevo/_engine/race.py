"""The evolution of kinds: which run, which rest, which are dropped, and how much each counts.

All islands run the same kinds, and their held-out rows judge them together.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .._rbf.kind import Kind
from . import tuning
from .planning import Plan
from .runner import LINEAR, Entry

# The numbers of some kinds -> their shares in the best blend
Mixer = Callable[[list[int]], np.ndarray]


@dataclass
class Lineage:
    """A kind's course. Its errors are the islands' mean of their best so far, by its age."""

    kind: Kind
    errors: list[float] = field(default_factory=list)
    last_gain: int = 0
    is_running: bool = True
    is_dropped: bool = False

    def note(self, error: float) -> None:
        """Add a generation's error."""
        if not self.errors or error < self.errors[self.last_gain - 1] * (
            1 - tuning.NOTICEABLE_GAIN
        ):
            self.last_gain = len(self.errors) + 1
        self.errors.append(error)

    def has_stalled(self, rival: float) -> bool:
        """Say whether more generations are unlikely to help, given the other kinds' least error."""
        if self.kind.tied:
            # Its generations double in their rows, which only pays while it leads by far.
            return (
                len(self.errors) >= tuning.TIED_GENERATIONS
                or self.errors[-1] > tuning.TIED_LEAD * rival
            )
        factor, extra = tuning.SECOND_ORDER_PATIENCE if self.kind.second_order else tuning.PATIENCE
        return len(self.errors) > factor * self.last_gain + extra

    def grow(self, most: int) -> None:
        """Give the kind more neurons, if its last generation gained."""
        if self.last_gain == len(self.errors) and self.kind.n_neurons < most:
            size = min(round(self.kind.n_neurons * self.kind.growth), most)
            self.kind = replace(self.kind, n_neurons=size)

    def outlook(self) -> float:
        """Return the error to which its recent progress may yet lead."""
        is_sparse = bool(self.kind.max_features)
        if not self.is_running:
            return self.errors[-1]
        if len(self.errors) < tuning.TRIAL_GENERATIONS[is_sparse]:
            return 0.0
        earlier = self.errors[-3:][0]
        return self.errors[-1] * (self.errors[-1] / earlier) ** tuning.HOPE[is_sparse]


@dataclass
class Race:
    """The population of kinds."""

    seed: int
    lineages: list[Lineage]
    shares: dict[int, float] = field(default_factory=dict)  # by number, the linear model's included
    history: list[dict[str, float]] = field(default_factory=list)

    def living(self) -> dict[int, Lineage]:
        """Return the lineages that have not been dropped, by their numbers."""
        return {number: own for number, own in enumerate(self.lineages) if not own.is_dropped}

    def entries(self, plan: Plan) -> dict[int, Entry]:
        """Return the kinds that run next. A network population of fixed size is shared out."""
        if not plan.stops_early:
            self._keep_running(plan)
        running = {number: own.kind for number, own in self.living().items() if own.is_running}
        counts = dict.fromkeys(running, 1)
        breeders = [number for number, kind in running.items() if not kind.tied]
        for turn in range((plan.network_population or 0) - len(running) if breeders else 0):
            counts[breeders[turn % len(breeders)]] += 1
        return {number: Entry(kind, counts[number]) for number, kind in running.items()}

    def judge(self, plan: Plan, errors: dict[int, float], mix: Mixer) -> None:
        """Take the errors of the kinds that ran; rest the stalled ones and drop the needless."""
        for number, error in errors.items():
            self.lineages[number].note(error)
        tried = {number: own for number, own in self.living().items() if own.errors}
        least = min(own.errors[-1] for own in tried.values())
        if plan.stops_early or plan.races:
            for number in errors:
                others = [
                    own.errors[-1]
                    for own in self.lineages
                    if own.errors and own is not tried[number]
                ]
                tried[number].is_running = not tried[number].has_stalled(
                    min(others, default=np.inf)
                )
        self.shares = self.blend(plan, list(tried), mix)
        for number, lineage in tried.items():
            if lineage.outlook() >= least:
                lineage.is_dropped = number not in self.shares
                is_minor = (
                    self.shares.get(number, 0) < tuning.RUNNING_SHARE[plan.readout]
                    and lineage.errors[-1] > least
                )
                lineage.is_running &= not (is_minor or lineage.is_dropped)
        for number in errors if plan.mixes else ():
            if self.shares.get(number, 0) >= tuning.GROWING_SHARE:
                tried[number].grow(plan.most_neurons)
        self.history.append(
            {f"error_{self.name(number)}": error for number, error in errors.items()}
            | {f"share_{self.name(number)}": share for number, share in self.shares.items()}
        )

    def blend(self, plan: Plan, numbers: list[int], mix: Mixer) -> dict[int, float]:
        """Return the shares of the kinds that are worth their neurons."""
        linear = [LINEAR] if plan.blends_linear else []
        shares = mix(numbers + linear)
        is_kept = shares >= [tuning.LEAST_SHARE[plan.readout]] * len(numbers) + [0.01] * len(linear)
        is_kept[: len(numbers)] &= plan.mixes
        is_kept[shares[: len(numbers)].argmax()] = True
        kept = np.array(numbers + linear)[is_kept].tolist()
        return dict(zip(kept, (shares if is_kept.all() else mix(kept)).tolist(), strict=True))

    def name(self, number: int) -> str:
        """Return what the history calls a kind."""
        return "linear" if number == LINEAR else self.lineages[number].kind.name

    def _keep_running(self, plan: Plan) -> None:
        """Spend a fixed number of generations on children of the kinds that count, if any breed."""
        if not plan.races:
            self.lineages[0].is_running = True
            return
        room = min(tuning.RUNNING_KINDS, plan.network_population or tuning.RUNNING_KINDS)
        while sum(own.is_running for own in self.lineages) < room:
            rng = np.random.default_rng([self.seed, 0, 2, len(self.lineages)])
            # Every founder keeps a chance: it may have lost only by its constants.
            kinds = [*plan.founders, *(own.kind for own in self.lineages)]
            chances = [0.05] * len(plan.founders) + [
                self.shares.get(k, 0) for k in range(len(self.lineages))
            ]
            chances = np.array(chances) * [not kind.tied for kind in kinds]
            parent = kinds[rng.choice(len(kinds), p=chances / chances.sum())]
            self.lineages.append(Lineage(_mutated(parent, len(self.lineages), plan, rng)))


def _mutated(kind: Kind, number: int, plan: Plan, rng: np.random.Generator) -> Kind:
    size, width, penalty, step = np.exp(rng.normal(*tuning.KIND_MUTATION)).tolist()
    n_neurons = np.clip(round(kind.n_neurons * size), 1, plan.most_neurons)
    child = replace(
        kind,
        name=f"{kind.name.partition(' ')[0]} {number}",
        n_neurons=int(n_neurons) if plan.mixes else kind.n_neurons,
        width=kind.width * width,
        penalty=kind.penalty * penalty,
        step=kind.step * step,
    )
    if kind.max_features:
        return replace(
            child,
            max_features=plan.max_features or max(1, kind.max_features + int(rng.integers(-1, 3))),
        )
    return replace(
        child,
        tilted_share=plan.layout.tilted
        * float(np.clip(kind.tilted_share + rng.normal(0, 0.3), 0, 1)),
    )
