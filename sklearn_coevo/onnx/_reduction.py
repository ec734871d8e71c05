"""The ONNX form of the way from a wide table to the narrow one."""

from .._inputs.wide.reduction import Reduction
from .._inputs.wide.scaling import FARTHEST, STRAIGHT, Scaling
from ._graph import DOUBLE, Graph


def reduce(graph: Graph, reduction: Reduction, matrix: str) -> str:
    """Mirror `Reduction.reduce`."""
    parts = [graph.columns(matrix, reduction.kept)]
    if reduction.loadings.size:
        mixed = graph.add("MatMul", _scaled(graph, reduction.scaling, matrix), reduction.loadings)
        parts.append(graph.by_column("Sub", mixed, reduction.offsets))
    return graph.side_by_side(parts)


def _scaled(graph: Graph, scaling: Scaling, matrix: str) -> str:
    """Mirror `Scaling.transform`."""
    values = graph.by_column("Sub", graph.columns(matrix, scaling.numbers), scaling.medians)
    distances = graph.fill(graph.by_column("Div", values, scaling.units), 0.0)
    sizes = graph.clip(graph.add("Abs", distances), STRAIGHT, FARTHEST)
    factors = graph.add("Add", graph.add("Log", graph.add("Div", sizes, STRAIGHT)), 1.0)
    squashed = graph.add("Mul", graph.clip(distances, -STRAIGHT, STRAIGHT), factors)
    parts = [graph.by_column("Sub", graph.by_column("Mul", squashed, scaling.gains), scaling.zeros)]
    if len(scaling.with_gaps):
        is_gap = graph.add("IsNaN", graph.columns(matrix, scaling.with_gaps))
        parts.append(graph.cast(is_gap, DOUBLE))
    return graph.side_by_side(parts)
