"""The graph's inputs -> the matrix of numbers, codes and gaps that `Columns.read` gives."""

import numpy as np

from .._inputs.cells import _GAP_TEXTS, UNKNOWN, Level
from .._inputs.preprocessor import Preprocessor
from .._inputs.table import _label
from ._graph import DOUBLE, ML_DOMAIN, TEXT, Graph, Tensor

_GAP = -2  # the code of a gap, until it can be NaN


def text_columns(preprocessor: Preprocessor) -> list[bool]:
    """Tell for each of the user's columns whether the graph should take it as text."""
    # A column of names or identifiers keeps no level; its baseline tells it from an empty one.
    pairs = zip(preprocessor.columns.levels, preprocessor.encoding.baseline, strict=True)
    return [
        levels is not None and (isinstance(levels[0], str) if levels else baseline == UNKNOWN)
        for levels, baseline in pairs
    ]


def read_columns(graph: Graph, preprocessor: Preprocessor, inputs: list[Tensor]) -> str:
    """Return the inputs, which hold the user's columns in order, as one matrix of doubles."""
    columns = preprocessor.columns
    n_columns = len(columns.levels)
    widths = [tensor.shape[1] or n_columns for tensor in inputs]
    if sum(widths) != n_columns:
        raise ValueError(f"The model takes {n_columns} columns, but its inputs have {widths}.")

    parts, start = [], 0
    for tensor, width in zip(inputs, widths, strict=True):
        is_text = tensor.dtype == TEXT
        values = tensor.name if is_text else graph.cast(tensor.name, DOUBLE)
        own_levels = columns.levels[start : start + width]
        if not is_text and all(levels is None for levels in own_levels):
            parts.append(values)
        else:
            for place, levels in enumerate(own_levels):
                column = graph.columns(values, [place]) if width > 1 else values
                label = _label(columns.names, start + place)
                parts.append(_read_column(graph, column, is_text, levels, label))
        start += width
    return graph.side_by_side(parts)


def _read_column(
    graph: Graph, column: str, is_text: bool, levels: list[Level] | None, label: str
) -> str:
    holds_text = any(isinstance(level, str) for level in levels or [])
    if levels != [] and holds_text != is_text:
        held, given = ("text", "numbers") if holds_text else ("numbers", "text")
        raise ValueError(f"{label} holds {held}, but the graph would give it {given}.")
    if levels is None:
        return column
    if is_text:
        return _text_codes(graph, column, levels)
    if any(float(level) != level for level in levels):
        raise ValueError(
            f"{label} cannot be exported: its categories are integers too large for a double. "
            "Convert them to text, or renumber them."
        )
    return _number_codes(graph, column, np.array(levels, dtype=float))


def _text_codes(graph: Graph, column: str, levels: list[Level]) -> str:
    # Splitting at no place strips the spaces around a text. It leaves no column at all if every
    # text is blank, so a blank column stands behind it.
    flat = graph.add("Reshape", column, np.array([-1], dtype=np.int64))
    stripped = graph.add("StringSplit", flat, n_outputs=2, maxsplit=0)
    shape = graph.add("Shape", column)
    blank = graph.add("Expand", np.array([[""]], dtype=TEXT), shape)
    texts = graph.columns(graph.side_by_side([stripped, blank]), [0])

    code_of = dict.fromkeys(sorted(_GAP_TEXTS), _GAP) | {str(v): i for i, v in enumerate(levels)}
    codes = graph.add(
        "LabelEncoder",
        texts,
        domain=ML_DOMAIN,
        keys_strings=list(code_of),
        values_int64s=list(code_of.values()),
        default_int64=UNKNOWN,
    )
    codes = graph.cast(codes, DOUBLE)
    return graph.add("Where", graph.add("Equal", codes, float(_GAP)), np.nan, codes)


def _number_codes(graph: Graph, column: str, levels: np.ndarray) -> str:
    codes: str | float = float(UNKNOWN)
    # As in `to_codes`, a fraction still finds its level after either was stored as float32.
    rounded = {float(np.float32(level)): code for code, level in enumerate(levels) if level % 1}
    if rounded:
        single = graph.cast(graph.cast(column, np.float32), DOUBLE)
        codes = _look_up(graph, single, rounded, codes)
    if len(levels):
        codes = _look_up(graph, column, {level: code for code, level in enumerate(levels)}, codes)
    return graph.add("Where", graph.add("IsNaN", column), column, codes)


def _look_up(graph: Graph, column: str, code_of: dict[float, int], otherwise: str | float) -> str:
    matches = graph.cast(graph.add("Equal", column, list(code_of)), DOUBLE)
    found = graph.add("Gemm", matches, [[code + 1.0] for code in code_of.values()], [-1.0])
    return graph.add("Where", graph.add("Less", found, 0.0), otherwise, found)
