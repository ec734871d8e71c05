"""The ways to make one network of a finished search. The settings choose one."""

from collections.abc import Callable

from ..._rbf.network import rescale
from ..search import Search
from ..settings import Settings
from .best import best_network
from .blend import blend
from .readable import readable_network
from .result import Result

__all__ = ["Result", "finish"]


def finish(search: Search) -> Result:
    """Return the one network that stands for the run so far, with equally weighted outputs."""
    network, held_out, errors_by_terms = _way_of_finishing(search.plan.settings)(search)
    _, scales = search.plan.loss.unweighted()
    held_out = held_out._replace(outputs=held_out.outputs / scales)
    return Result(rescale(network, 1 / scales, 0.0), held_out, errors_by_terms)


def _way_of_finishing(settings: Settings) -> Callable[[Search], Result]:
    if settings.max_terms:
        return readable_network
    return blend if settings.refit else best_network
