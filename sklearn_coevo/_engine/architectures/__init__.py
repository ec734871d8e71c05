"""The kinds of model that can compete for a share of the result.

To add one, write a subclass of `Architecture`, most easily of `Evolved`, and list it here.
"""

from ..planning import Plan
from .base import Architecture, Refit
from .evolved import Evolved
from .linear import LinearModel
from .networks import Exact, Free, Readable, Tied

__all__ = ["Architecture", "Evolved", "Refit", "architectures_for"]

# The first that suits a plan is its main one, which is always a network and always runs.
ARCHITECTURES: list[type[Architecture]] = [Readable, Free, Tied, Exact, LinearModel]


def architectures_for(plan: Plan) -> list[Architecture]:
    """Return the architectures that suit the plan, the main one first."""
    suited = [architecture for architecture in ARCHITECTURES if architecture.suits(plan)]
    return [architecture(plan, number) for number, architecture in enumerate(suited)]
