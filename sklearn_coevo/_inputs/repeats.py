"""Tables whose inputs repeat, where distinct rows are a poor measure of the evidence."""

import numpy as np

from .rows import DistinctRows

_FEW_INPUTS = 64
_MANY_REPEATS = 8
_STAND_IN_ROWS = 1000


def unfold_cells(rows: DistinctRows, n_given: int) -> DistinctRows:
    """If the table has many observations of each input, make it look so to the training.

    New rows will fall on the same inputs, and a held-out input would only measure how well an
    unseen one can be guessed. So all rows form one group, from which none can be held out, and
    they are copied until sizes and penalties suit a table of this much evidence.
    """
    sizes = np.bincount(rows.groups)
    is_few = len(sizes) <= _FEW_INPUTS
    # Mere copies of rows agree on their targets; further observations mostly do not.
    disagree = rows.weights[sizes[rows.groups] > 1].sum() > 0.5
    # Counts may have come as weights.
    n_observed = max(n_given, 1 / rows.weights.min()) if is_few and disagree else n_given
    if n_observed < _MANY_REPEATS * len(sizes) or not (is_few or disagree):
        return rows
    n_copies = max(1, _STAND_IN_ROWS // len(rows.indices))
    indices = rows.indices.repeat(n_copies)
    return DistinctRows(indices, rows.weights.repeat(n_copies) / n_copies, np.zeros_like(indices))


def temper_heaviest(rows: DistinctRows) -> DistinctRows:
    """Keep one or two inputs, such as a much-repeated row of zeros, from outweighing all others.

    They would set every scale and penalty. The best prediction at an input does not depend on
    its total weight, and what they keep is enough to fit them closely.
    """
    totals = np.bincount(rows.groups, rows.weights)
    if len(totals) <= _FEW_INPUTS:
        return rows
    most = np.partition(totals, -3)[-3] * max(30, len(totals) / 20)
    if totals.max() <= most:
        return rows
    weights = rows.weights * (np.minimum(totals, most) / totals)[rows.groups]
    return rows._replace(weights=weights / weights.sum())
