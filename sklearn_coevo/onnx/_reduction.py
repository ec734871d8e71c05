"""The ONNX form of the way from a wide table to the narrow one."""

from .._inputs.wide.reduction import Reduction
from .._inputs.wide.scaling import FARTHEST, LINEAR_RANGE, Scaling
from ._graph import DOUBLE, Graph


def reduce(graph: Graph, reduction: Reduction, matrix: str) -> str:
    """Mirror `Reduction.reduce`."""
    parts = [graph.columns(matrix, reduction.kept)]
    if reduction.loadings.size:
        projected = graph.add(
            "MatMul", _scaled(graph, reduction.scaling, matrix), reduction.loadings
        )
        parts.append(graph.by_column("Sub", projected, reduction.offsets))
    return graph.side_by_side(parts)


def _scaled(graph: Graph, scaling: Scaling, matrix: str) -> str:
    """Mirror `Scaling.transform`."""
    values, (low, high) = graph.columns(matrix, scaling.numbers), scaling.stand_ins
    within = graph.by_column("Greater", values, low), graph.by_column("Less", values, high)
    is_number = graph.add("And", *within)
    clipped = graph.clip(values, *scaling.limits)
    distances = graph.by_column(
        "Div", graph.by_column("Sub", clipped, scaling.medians), scaling.units
    )
    distances = graph.add("Where", is_number, distances, 0.0)
    sizes = graph.clip(graph.add("Abs", distances), LINEAR_RANGE, FARTHEST)
    factors = graph.add("Add", graph.add("Log", graph.add("Div", sizes, LINEAR_RANGE)), 1.0)
    squashed = graph.add("Mul", graph.clip(distances, -LINEAR_RANGE, LINEAR_RANGE), factors)
    parts = [graph.by_column("Mul", squashed, scaling.gains)]
    if len(scaling.with_gaps):
        is_gap = graph.cast(graph.add("Not", is_number), DOUBLE)
        parts.append(graph.columns(is_gap, scaling.with_gaps))
    return graph.by_column("Sub", graph.side_by_side(parts), scaling.zero_offsets)
