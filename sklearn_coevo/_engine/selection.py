"""Which architectures run, which rest, which are dropped, and how much each counts.

All islands run the same architectures, and their held-out rows judge them together.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from .architectures import Architecture

type Shares = dict[Architecture, float]
# Some architectures -> their shares in the best blend of them
type Mixer = Callable[[list[Architecture]], Shares]


@dataclass
class Selection:
    """How the architectures have done so far, by their names."""

    errors: dict[str, list[float]] = field(default_factory=dict)  # see `Architecture`
    shares: dict[str, float] = field(default_factory=dict)
    resting: list[str] = field(default_factory=list)  # they keep their share, but no longer run
    dropped: list[str] = field(default_factory=list)
    history: list[dict[str, float]] = field(default_factory=list)  # by generation

    def living(self, architectures: list[Architecture]) -> list[Architecture]:
        """Return those that have not been dropped."""
        return [one for one in architectures if one.name not in self.dropped]

    def running(self, architectures: list[Architecture], stops_early: bool) -> list[Architecture]:
        """Return those that run next. The main one spends a fixed number of generations."""
        return [
            one
            for one in self.living(architectures)
            if one.name not in self.resting or (one.is_main and not stops_early)
        ]

    def scout(self, errors: dict[Architecture, float]) -> None:
        """Drop those that show no promise in a first generation on one island.

        The errors are relative to the constant's.
        """
        self.dropped = [
            one.name
            for one, error in errors.items()
            if one.is_scouted and not one.shows_promise(error, _least_other(errors, one))
        ]

    def judge(
        self, architectures: list[Architecture], errors: dict[Architecture, float], mix: Mixer
    ) -> None:
        """Take the errors of those that ran in a generation, and decide on the next."""
        for one, error in errors.items():
            self.errors.setdefault(one.name, []).append(error)
        tried = [one for one in self.living(architectures) if one.name in self.errors]
        self.shares = {one.name: share for one, share in choose_shares(tried, mix).items()}
        self._rest_or_drop(tried)
        self.history.append(
            {f"error_{one.name}": error for one, error in errors.items()}
            | {f"share_{name}": share for name, share in self.shares.items()}
        )

    def _rest_or_drop(self, tried: list[Architecture]) -> None:
        latest = {one: self.errors[one.name][-1] for one in tried}
        for one in tried:
            errors, rival_error = self.errors[one.name], _least_other(latest, one)
            is_needed = one.name in self.shares or one.may_catch_up(errors, rival_error)
            if not is_needed and not one.is_main:
                self.dropped.append(one.name)
            if one.name not in self.resting and (
                not is_needed or one.has_stalled(errors, rival_error)
            ):
                self.resting.append(one.name)


def _least_other(errors: dict[Architecture, float], one: Architecture) -> float:
    return min((error for other, error in errors.items() if other is not one), default=inf)


def choose_shares(candidates: list[Architecture], mix: Mixer) -> Shares:
    """Return the shares of the leading network, and of all others that are worth their size."""
    shares = mix(candidates)
    leader = max((one for one in candidates if one.n_neurons), key=shares.__getitem__)
    kept = [one for one in candidates if one is leader or shares[one] >= one.least_share]
    return shares if kept == candidates else mix(kept)
