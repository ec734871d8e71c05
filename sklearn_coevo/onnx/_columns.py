"""The ONNX form of each column type: what the graph takes, and how it reads that.

Numbers, dates, times and durations enter as the floats that `Columns.read` gives.
"""

from dataclasses import dataclass

import numpy as np

from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.reading.cells import GAP_TEXTS
from .._inputs.reading.columns import UNKNOWN, Category, ColumnType, Level
from .._inputs.reading.table import Columns, label
from ._graph import DOUBLE, ML_DOMAIN, TEXT, Graph, Tensor
from ._search import pick, search

GAP = -2  # the code of a gap, where it cannot be NaN


class Floats:
    """A column that enters as it was read."""

    def feed(self, read: np.ndarray) -> np.ndarray:
        """Return the input from which the graph will read these floats."""
        return read

    def read(self, graph: Graph, column: str, name: str) -> str:
        """Add the nodes that read the input; `name` names the column in errors."""
        return column


@dataclass(frozen=True)
class NumberLevels(Floats):
    """Categories that enter as numbers."""

    levels: list[Level]

    def feed(self, read: np.ndarray) -> np.ndarray:
        """Return each code's level. No level is infinite."""
        return _by_code(np.array([*self.levels, np.nan, np.inf], dtype=DOUBLE), read)

    def read(self, graph: Graph, column: str, name: str) -> str:
        """Look the numbers up."""
        self.check(DOUBLE, name)
        codes: str | float = float(UNKNOWN)
        code_of = {float(level): code for code, level in enumerate(self.levels)}
        # As in `Category`, a fraction still finds its level after either was stored as float32.
        rounded = {float(np.float32(level)): code for level, code in code_of.items() if level % 1}
        if rounded:
            single = graph.cast(graph.cast(column, np.float32), DOUBLE)
            codes = _look_up(graph, single, rounded, codes)
        if code_of:
            codes = _look_up(graph, column, code_of, codes)
        return graph.add("Where", graph.add("IsNaN", column), column, codes)

    def check(self, dtype: np.dtype, name: str) -> None:
        """Refuse levels that numbers of this type would confuse."""
        codes = Category(self.levels).read(np.array(self.levels, dtype=dtype), name)
        if (codes != np.arange(len(codes))).any():
            raise ValueError(
                f"{name} cannot be exported: its categories have too many digits for {dtype}. "
                "Convert them to text, or renumber them."
            )


@dataclass(frozen=True)
class TextLevels(Floats):
    """Categories that enter as text."""

    levels: list[Level]

    def feed(self, read: np.ndarray) -> np.ndarray:
        """Return each code's level, as it was spelt in training."""
        texts = [*self.levels, self._spare("", "<gap>"), self._spare("<unseen>", "_")]
        return _by_code(np.array(texts, dtype=TEXT), read)

    def read(self, graph: Graph, column: str, name: str) -> str:
        """Look the texts up: as they are, and then without the spaces around them."""
        code_of = {str(level): code for code, level in enumerate(self.levels)}
        gaps = dict.fromkeys([*sorted(GAP_TEXTS), self._spare("", "<gap>")], GAP)
        codes = _look_up_text(graph, _strip(graph, column), gaps | code_of)
        if padded := {text: code for text, code in code_of.items() if text != text.strip()}:
            exact = _look_up_text(graph, column, padded)
            codes = graph.add("Where", graph.add("Less", exact, 0.0), codes, exact)
        return graph.add("Where", graph.add("Equal", codes, float(GAP)), np.nan, codes)

    def _spare(self, text: str, tail: str) -> str:
        """Return the text, made longer for as long as it is a level."""
        while text in self.levels:
            text += tail
        return text


def form_of(column_type: ColumnType, is_text: bool, name: str) -> Floats:
    """Return the form of a column whose input is text, or is numbers."""
    levels = column_type.levels if isinstance(column_type, Category) else None
    if levels != [] and _are_texts(levels) != is_text:
        held, given = ("numbers", "text") if is_text else ("text", "numbers")
        raise ValueError(f"{name} holds {held}, but the graph would give it {given}.")
    return Floats() if levels is None else (TextLevels if is_text else NumberLevels)(levels)


def text_columns(preprocessor: Preprocessor) -> list[bool]:
    """Tell for each of the user's columns whether the graph should take it as text."""
    # A column of names keeps no level. Its typical value tells it from an empty column.
    pairs = zip(preprocessor.columns.types, preprocessor.typical, strict=True)
    is_text = [
        isinstance(column_type, Category)
        and bool(_are_texts(column_type.levels) if column_type.levels else code < 0)
        for column_type, code in pairs
    ]
    if reduction := preprocessor.reduction:
        texts = reduction.kept[is_text[: len(reduction.kept)]]
        return np.isin(np.arange(reduction.n_columns), texts).tolist()
    return is_text


def read_columns(graph: Graph, columns: Columns, inputs: list[Tensor]) -> str:
    """Return the inputs, which hold the user's columns in order, as `Columns.read` would."""
    n_columns = len(columns.types)
    widths = [tensor.shape[1] or n_columns for tensor in inputs]
    if sum(widths) != n_columns:
        raise ValueError(f"The model takes {n_columns} columns, but its inputs have {widths}.")

    parts, start = [], 0
    for tensor, width in zip(inputs, widths, strict=True):
        is_text = tensor.dtype == TEXT
        values = tensor.name if is_text else graph.cast(tensor.name, DOUBLE)
        names = [label(columns.names, start + place) for place in range(width)]
        forms = [form_of(columns.types[start + i], is_text, name) for i, name in enumerate(names)]
        if all(type(form) is Floats for form in forms):
            parts.append(values)
        else:
            for place, form in enumerate(forms):
                column = graph.columns(values, [place]) if width > 1 else values
                parts.append(form.read(graph, column, names[place]))
        start += width
    return graph.side_by_side(parts)


def _are_texts(levels: list[Level] | None) -> bool:
    return any(isinstance(level, str) for level in levels or [])


def _by_code(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return table[np.fmax(codes, GAP).astype(np.intp)]


def _strip(graph: Graph, column: str) -> str:
    # Splitting at no place strips the spaces around a text. It leaves no column at all if every
    # text is blank, so a blank column stands behind it.
    flat = graph.add("Reshape", column, np.array([-1], dtype=np.int64))
    stripped = graph.add("StringSplit", flat, n_outputs=2, maxsplit=0)
    blank = graph.add("Expand", np.array([[""]], dtype=TEXT), graph.add("Shape", column))
    return graph.columns(graph.side_by_side([stripped, blank]), [0])


def _look_up_text(graph: Graph, texts: str, code_of: dict[str, int]) -> str:
    codes = graph.add(
        "LabelEncoder",
        texts,
        domain=ML_DOMAIN,
        keys_strings=list(code_of),
        values_int64s=list(code_of.values()),
        default_int64=UNKNOWN,
    )
    return graph.cast(codes, DOUBLE)


def _look_up(graph: Graph, column: str, code_of: dict[float, int], otherwise: str | float) -> str:
    keys, codes = np.array(sorted(code_of.items())).T
    places = search(graph, [keys], column)
    is_found = graph.add("Equal", pick(graph, [keys], places), column)
    return graph.add("Where", is_found, pick(graph, [codes], places), otherwise)
