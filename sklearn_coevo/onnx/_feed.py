"""A table -> the inputs of an exported model."""

import json
from typing import Any

import numpy as np

from .._inputs.cells import factorize, holds_plain_numbers, to_numbers
from .._inputs.containers import Cells, as_floats, as_table, column_names, iter_columns
from .._inputs.table import _label
from ._graph import TEXT, describe

NAMES_KEY = "feature_names"


def onnx_inputs(model_proto: Any, X: Any) -> dict[str, np.ndarray]:
    """Cut a table into the arrays that a model from `to_onnx` takes.

    Parameters
    ----------
    model_proto : onnx.ModelProto
        The exported model.
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows, with the columns that the estimator was fitted on, in the same order.

    Returns
    -------
    dict of ndarray
        The second argument of ``onnxruntime.InferenceSession.run``.
    """
    inputs = [describe(value) for value in model_proto.graph.input]
    table = as_table(X)
    names, n_columns = column_names(table), sum(tensor.shape[1] or 0 for tensor in inputs)
    if table.shape[1] != n_columns:
        raise ValueError(f"X has {table.shape[1]} columns, but the model takes {n_columns}.")
    metadata = {entry.key: entry.value for entry in model_proto.metadata_props}
    expected = json.loads(metadata.get(NAMES_KEY, "null"))
    if names and expected and names != expected:
        raise ValueError(f"X has the columns {names}, but the model takes {expected}, in order.")

    is_matrix = len(inputs) == 1 and inputs[0].dtype != TEXT
    if is_matrix and (matrix := as_floats(table)) is not None:
        return {inputs[0].name: matrix.astype(inputs[0].dtype, copy=False)}
    columns = [
        _convert(cells, inputs[0 if is_matrix else j].dtype, _label(names, j))
        for j, cells in enumerate(iter_columns(table))
    ]
    if is_matrix:
        return {inputs[0].name: np.column_stack(columns)}
    return {tensor.name: column[:, None] for tensor, column in zip(inputs, columns, strict=True)}


def _convert(cells: Cells, dtype: np.dtype, label: str) -> np.ndarray:
    if dtype == TEXT:
        return np.array([str(cell) for cell in cells], dtype=TEXT)
    if holds_plain_numbers(cells):
        return np.asarray(cells, dtype=dtype)
    values, places = factorize(cells, label)
    return to_numbers(values, label)[0][places].astype(dtype)
