"""Binary search as nodes of a graph. Its work grows with the logarithm of a table's length."""

from collections.abc import Sequence

import numpy as np

from ._graph import Graph


def search(graph: Graph, tables: Sequence[np.ndarray], values: str) -> str:
    """Find the last entry that is at most each value, or else the first.

    There is an ascending table for each column of `values`. The result is for `pick`.
    """
    entries = _padded(tables)
    flat, size = graph.constant(entries.ravel()), entries.shape[1]
    places = graph.constant(size * np.arange(len(tables), dtype=np.int64))
    while size := size // 2:
        further = graph.add("Add", places, np.int64(size))
        is_within = graph.add("LessOrEqual", graph.add("Gather", flat, further), values)
        places = graph.add("Where", is_within, further, places)
    return places


def pick(graph: Graph, tables: Sequence[np.ndarray], places: str) -> str:
    """Return the entries at the places that `search` found in tables of the same lengths."""
    return graph.add("Gather", _padded(tables).ravel(), places)


def _padded(tables: Sequence[np.ndarray]) -> np.ndarray:
    # The padding is NaN, which is never at most a value.
    size = 2 ** max(1, (max(map(len, tables)) - 1).bit_length())
    return np.array([np.r_[table, np.full(size - len(table), np.nan)] for table in tables])
