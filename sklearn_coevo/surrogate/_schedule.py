"""How many individuals of a generation are truly evaluated: the paper's phi."""

import math
from collections.abc import Callable
from numbers import Integral, Real

from .._checks import check_option

type Phi = Callable[[int], float]


def _in_generations(name: str, q: float, n_generations: int | None) -> int:
    if isinstance(q, Integral) and q >= 0:
        return int(q)
    if not (isinstance(q, Real) and 0 <= q <= 1):
        raise ValueError(
            f"{name} must be a generation (an int >= 0) or a fraction of the run "
            f"(a float in [0, 1]); got {q!r}."
        )
    if n_generations is None:
        raise ValueError(
            f"{name}={q} is a fraction of the run, whose length is unknown: "
            f"give n_generations, or give {name} as an int."
        )
    return round(q * n_generations)


class Schedule:
    """Turn a schedule into whole counts, carrying fractions over between generations."""

    def __init__(self, kind: str | Phi, q1: float, q2: float, n_generations: int | None) -> None:
        if not callable(kind):
            check_option("schedule", kind, ("adaptive", "linear"), " or a callable phi(generation)")
        self.kind = kind
        self.q1 = _in_generations("q1", q1, n_generations)
        last = _in_generations("q2", q2, n_generations)
        both_fractions = not isinstance(q1, Integral) and not isinstance(q2, Integral)
        if kind == "linear" and (q1 >= q2 if both_fractions else self.q1 >= last):
            raise ValueError(f"q1 must come before q2; got q1={q1}, q2={q2}.")
        # In a short run two fractions can round to one generation.
        self.q2 = max(last, self.q1 + 1)

    def phi(self, generation: int, size: int) -> float:
        """Return the true evaluations due in a generation, counted from 1."""
        if callable(self.kind):
            due = self.kind(generation)
            if not (isinstance(due, Real) and due >= 0):
                raise ValueError(
                    "schedule must return a number of true evaluations >= 0; "
                    f"got {due!r} for generation {generation}."
                )
            return min(float(due), size)
        if generation <= self.q1:
            return size
        if self.kind == "adaptive":
            return 0  # the trust check decides
        return size * max(self.q2 - generation, 0) / (self.q2 - self.q1)  # equation 2

    def count(self, generation: int, size: int, carry: float) -> tuple[int, float]:
        """Return phi rounded cumulatively, and the fraction to carry to the next generation."""
        due = self.phi(generation, size) + carry
        count = math.floor(due + 0.5 + 1e-9)  # a half rounds up, whatever the float error
        return count, due - count
