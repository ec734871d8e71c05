"""A network's derivatives in the columns that its features come from."""

import numpy as np

from .._inputs.encoding.preprocessor import Preprocessor
from .._rbf.network import RBFNetwork
from .factors import sum_by_column


def column_gradient(
    network: RBFNetwork, preprocessor: Preprocessor, block: np.ndarray
) -> np.ndarray:
    """Return (n_rows, n_columns, n_outputs) by the chain rule; 0 for a category and at a gap."""
    by_feature = network.gradient(preprocessor.transform(block))
    by_feature *= preprocessor.derivatives(block)[:, None]
    by_column = sum_by_column(by_feature.transpose(2, 0, 1), preprocessor.source, block.shape[1])
    return by_column.swapaxes(0, 1)
