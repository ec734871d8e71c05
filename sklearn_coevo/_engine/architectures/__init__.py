"""The kinds of model that can compete for a share of the result.

To add one, write a subclass of `Architecture`, most easily of `Evolved`, and list it in `RIVALS`.
"""

from ..planning import Plan
from .base import Architecture, Refit
from .evolved import Evolved
from .linear import LinearModel
from .networks import Exact, Free, Readable, Tied

__all__ = ["Architecture", "Evolved", "Refit", "architectures_for", "main_architecture"]

MAIN: list[type[Evolved]] = [Readable, Free]  # the first that suits a plan runs
RIVALS: list[type[Architecture]] = [Tied, Exact, LinearModel]  # all that suit it are tried


def main_architecture(plan: Plan) -> Evolved:
    """Return the kind of network that is never dropped."""
    return next(one for one in MAIN if one.suits(plan))(plan, 0)


def architectures_for(plan: Plan) -> list[Architecture]:
    """Return the architectures that suit the plan, the main one first."""
    rivals = [one for one in RIVALS if one.suits(plan)]
    return [main_architecture(plan), *(one(plan, number) for number, one in enumerate(rivals, 1))]
