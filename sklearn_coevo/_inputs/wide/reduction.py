"""The way from the user's columns to the narrow table, and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils import gen_batches

from ..reading.columns import ColumnType, Number
from ..reading.containers import Matrix, dense
from ..reading.table import BLOCK_CELLS, Columns
from .scaling import Scaling


@dataclass(frozen=True, eq=False)
class Reduction:
    """The narrow table has the `kept` columns, and then the projections of the scaled numbers."""

    names: list[str] | None  # of the user's columns
    n_columns: int
    kept: np.ndarray  # ascending
    scaling: Scaling
    means: np.ndarray  # of the scaled columns on the training rows, like `variances`
    variances: np.ndarray
    stored_loadings: np.ndarray  # `loadings` in float32, which halves a saved model
    n_components: int  # the first projections; the others are a linear model's scores

    @cached_property
    def loadings(self) -> np.ndarray:
        """Return each scaled column's factor in each projection: (n_scaled, n_projections)."""
        return np.ascontiguousarray(self.stored_loadings, np.float64)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Return what is subtracted from the projections, to centre them."""
        return self.means @ self.loadings

    def given_columns(self, narrow: Columns) -> Columns:
        """Return how to read the user's table, given the narrow table's columns."""
        types: list[ColumnType] = [Number()] * self.n_columns
        for j, column_type in zip(self.kept, narrow.types, strict=False):
            types[j] = column_type
        return Columns(self.names, types)

    def reduce(self, matrix: Matrix) -> np.ndarray:
        """Return the narrow rows of the user's rows, as they were read."""
        n_rows = matrix.shape[0]
        # The size of a sparse matrix counts only its stored values.
        blocks = gen_batches(n_rows, 1 + 4 * BLOCK_CELLS * n_rows // (1 + matrix.size))
        projections = [self.project(self.scaling.transform(matrix[rows])) for rows in blocks]
        return np.hstack([dense(matrix[:, self.kept]), np.vstack(projections)])

    def project(self, scaled: Matrix) -> np.ndarray:
        """Return the projections of scaled rows."""
        return scaled @ self.loadings - self.offsets

    def restore(self, narrow: np.ndarray) -> np.ndarray:
        """Return rows in the user's columns. A number that is not kept follows the components."""
        n_kept, axes = len(self.kept), self.loadings[:, : self.n_components]
        scaled = self.means + narrow[:, n_kept : n_kept + self.n_components] @ axes.T
        rows = np.zeros((len(narrow), self.n_columns))
        rows[:, self.scaling.numbers] = self.scaling.inverse_transform(scaled)
        rows[:, self.kept] = narrow[:, :n_kept]
        return rows

    def gradient(self, block: np.ndarray, narrow: np.ndarray) -> np.ndarray:
        """Carry derivatives (n_rows, n_narrow, n_outputs) over to the user's columns."""
        numbers, n_kept = self.scaling.numbers, len(self.kept)
        found = np.zeros((len(block), self.n_columns, narrow.shape[2]))
        by_scaled = self.loadings[: len(numbers)] @ narrow[:, n_kept:]
        found[:, numbers] = by_scaled * self.scaling.derivatives(block)[:, :, None]
        found[:, self.kept] += narrow[:, :n_kept]
        return found
