"""The further features of a column with a monotone constraint.

A monotone neuron has its centre at the end of a feature, so on the column alone it could not level
off within the data. A step rises between two values, and levels off beyond them.
"""

from itertools import pairwise

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .numbers import Map

_N_EVEN_STEPS = 8
_N_SHARP_STEPS, _LEAST_LEAF_ROWS = 3, 10
_SHARP_SHARE = 0.003  # of the distinct values: so far to each side a sharp step reaches
_REACH = 0.4  # a step is straight from -0.5 to 0.5, and then levels off within this


def step_maps(values: np.ndarray, signals: np.ndarray, weights: np.ndarray) -> list[Map]:
    """Return even steps between quantiles, and sharp ones where a small tree splits the column.

    `signals` stand for the target, in the shape (n_rows, n_signals). The maps lack their `fill`.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    shares = np.linspace(0, 1, _N_EVEN_STEPS + 1)
    spans = set(pairwise(np.unique(np.quantile(ranks, shares, method="nearest")).tolist()))
    tree = DecisionTreeRegressor(
        max_leaf_nodes=_N_SHARP_STEPS + 1, min_samples_leaf=_LEAST_LEAF_ROWS, random_state=0
    )
    nodes = tree.fit(ranks[:, None], signals, weights).tree_
    reach, last = int(_SHARP_SHARE * len(distinct)), len(distinct) - 1
    for below in nodes.threshold[nodes.children_left >= 0].astype(int).tolist():
        spans.add((max(below - reach, 0), min(below + 1 + reach, last)))
    return [_step(distinct[first], distinct[last]) for first, last in sorted(spans)]


def _step(start: float, stop: float) -> Map:
    origin, half = start / 2 + stop / 2, stop / 2 - start / 2
    straight = {"low": origin - half / 2, "high": origin + half / 2}
    return straight | {"origin": origin, "unit": half, "reach": _REACH}
