"""The ONNX form of each encoder: the matrix that `Columns.read` gives -> features."""

from functools import singledispatch

import numpy as np

from .._inputs.encoding.encoders import Cycles, Encoder, Gaps, Levels, MonthDays, Numbers
from ._columns import GAP
from ._graph import DOUBLE, Graph
from ._search import pick, search

_DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0: a leap day then ends its year
# A day's place in its century, then in its year, then in its month (Neri and Schneider, 2023).
# Each is ``(factor * day + offset) % length // factor``.
_CALENDAR = ((4, 3, 146_097), (4, 3, 1461), (5, 2, 153))


@singledispatch
def encode(encoder: Encoder, graph: Graph, matrix: str) -> str:
    """Mirror the encoder's `transform`, with a column for each feature."""
    raise NotImplementedError(f"{type(encoder).__name__} has no ONNX form.")


@encode.register
def _numbers(numbers: Numbers, graph: Graph, matrix: str) -> str:
    values = graph.columns(matrix, numbers.source)
    for row, (_, early, late, _) in numbers.stand_ins.items():
        own = _without_stand_ins(graph, graph.columns(values, [row]), early, late)
        values = _replace(graph, values, len(numbers.source), [row], own)
    values = graph.clip(graph.fill(values, numbers.fill.T), *numbers.limits[..., 0])
    if numbers.knots:
        rows = list(numbers.knots)
        lines = _interpolate(graph, graph.columns(values, rows), list(numbers.knots.values()))
        values = _replace(graph, values, len(numbers.source), rows, lines)
    values = graph.by_column("Div", graph.by_column("Sub", values, numbers.origin), numbers.unit)
    if len(numbers.bent):
        bent = _asinh(graph, graph.columns(values, numbers.bent))
        bent = graph.by_column("Add", graph.by_column("Mul", bent, numbers.gain), numbers.shift)
        values = _replace(graph, values, len(numbers.source), numbers.bent, bent)
    within = graph.clip(values, *numbers.edges[..., 0])
    beyond = graph.by_column("Div", graph.add("Sub", values, within), numbers.reach)
    beyond = graph.by_column("Mul", graph.add("Tanh", beyond), numbers.reach)
    return graph.add("Add", within, beyond)


@encode.register
def _gaps(gaps: Gaps, graph: Graph, matrix: str) -> str:
    is_missing = graph.add("IsNaN", graph.columns(matrix, gaps.source))
    return graph.add("Where", is_missing, gaps.missing.T, gaps.present.T)


@encode.register
def _cycles(cycles: Cycles, graph: Graph, matrix: str) -> str:
    given = _without_stand_ins(graph, graph.columns(matrix, cycles.source), *cycles.ordinary)
    days = graph.fill(given, 0.0)
    days = graph.add("Where", cycles.whole_days.T, graph.add("Floor", days), days)
    angles = graph.by_column("Add", graph.by_column("Mul", days, cycles.frequency), cycles.phase)
    waves = graph.by_column("Mul", graph.add("Sin", angles), cycles.amplitude)
    return graph.add("Where", graph.add("IsNaN", given), 0.0, waves)


@encode.register
def _month_days(month_days: MonthDays, graph: Graph, matrix: str) -> str:
    given = _without_stand_ins(
        graph, graph.columns(matrix, month_days.source), *month_days.ordinary
    )
    days = graph.cast(graph.add("Floor", graph.fill(given, 0.0)), np.int64)
    days = graph.add("Add", days, month_days.offsets.T.astype(np.int64) + _DAYS_BEFORE_1970)
    for factor, offset, length in np.array(_CALENDAR, np.int64):
        scaled = graph.add("Add", graph.add("Mul", days, factor), offset)
        days = graph.add("Div", graph.add("Mod", scaled, length), factor)
    gaps, table = month_days.table[:, 0], month_days.table[:, 1:]
    places = graph.add("Add", days, table.shape[1] * np.arange(len(table), dtype=np.int64))
    found = graph.add("Gather", table.ravel(), places)
    return graph.add("Where", graph.add("IsNaN", given), gaps, found)


@encode.register
def _levels(levels: Levels, graph: Graph, matrix: str) -> str:
    # The codes of a gap and of a new level count from the table's end.
    codes = graph.fill(graph.columns(matrix, levels.source[0]), float(GAP))
    return graph.add("Gather", levels.table.T.astype(DOUBLE), graph.cast(codes, np.int64))


def _without_stand_ins(graph: Graph, values: str, early: float, late: float) -> str:
    """Put NaN in the place of the values up to `early` and from `late` on."""
    sides = graph.add("LessOrEqual", values, early), graph.add("LessOrEqual", late, values)
    return graph.add("Where", graph.add("Or", *sides), np.nan, values)


def _interpolate(graph: Graph, values: str, lines: list[np.ndarray]) -> str:
    """Mirror `np.interp`, with a broken line for each column."""
    corners, images = zip(*lines, strict=True)
    slopes = [np.r_[np.diff(image) / np.diff(corner), 0] for corner, image in lines]
    values = graph.clip(values, *np.transpose([corner[[0, -1]] for corner in corners]))
    places = search(graph, corners, values)
    run = graph.add("Sub", values, pick(graph, corners, places))
    rise = graph.add("Mul", run, pick(graph, slopes, places))
    return graph.add("Add", pick(graph, images, places), rise)


def _replace(
    graph: Graph, matrix: str, width: int, chosen: list[int] | np.ndarray, new: str
) -> str:
    places = np.arange(width)
    places[chosen] = width + np.arange(len(chosen))
    return graph.columns(graph.side_by_side([matrix, new]), places)


def _asinh(graph: Graph, values: str) -> str:
    # onnxruntime's Asinh takes only float32. Working on |x| avoids cancellation below zero.
    root = graph.add("Sqrt", graph.add("Add", graph.add("Mul", values, values), 1.0))
    size = graph.add("Log", graph.add("Add", graph.add("Abs", values), root))
    return graph.add("Mul", graph.add("Sign", values), size)
