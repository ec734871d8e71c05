"""A table -> the inputs of an exported model."""

import json
from typing import Any

import numpy as np

from .._inputs.reading.columns import Category, Number
from .._inputs.reading.containers import Table
from .._inputs.reading.series import as_list
from .._inputs.reading.table import Columns, label
from .._saved.predictor import PREDICTOR
from ._columns import form_of
from ._graph import TEXT, describe

_NAMES_KEY, _TYPES_KEY = "feature_names", "column_kinds"


def describe_columns(model_proto: Any, names: list[str] | None, types: list[Any] | None) -> None:
    """Put in the model's metadata what `onnx_inputs` needs. A pipeline's columns have no types."""
    for key, value in ((_NAMES_KEY, names), (_TYPES_KEY, types)):
        if value:
            model_proto.metadata_props.add(key=key, value=json.dumps(PREDICTOR.pack(value)))


def onnx_inputs(model_proto: Any, X: Any) -> dict[str, np.ndarray]:
    """Read a table as ``predict`` does, and return the arrays that a model from `to_onnx` takes.

    Parameters
    ----------
    model_proto : onnx.ModelProto
        The exported model.
    X : array-like, data frame, sparse matrix or dict
        The rows, with the columns that the estimator was fitted on. A dict from names to values
        is one row.

    Returns
    -------
    dict of ndarray
        The second argument of ``onnxruntime.InferenceSession.run``.
    """
    inputs = [describe(value) for value in model_proto.graph.input]
    is_text = [tensor.dtype == TEXT for tensor in inputs for _ in range(tensor.shape[1] or 0)]
    metadata = {entry.key: entry.value for entry in model_proto.metadata_props}
    names, types = PREDICTOR.unpack(
        [json.loads(metadata.get(key, "null")) for key in (_NAMES_KEY, _TYPES_KEY)]
    )
    if types:
        read = Columns(names, types).read(X)
        columns = [
            form_of(column_type, is_text[j], label(names, j)).feed(read[:, j])
            for j, column_type in enumerate(types)
        ]
    else:
        columns = _for_steps(X, names, is_text)
    ends = np.cumsum([tensor.shape[1] or 0 for tensor in inputs])
    return {
        tensor.name: np.array(columns[start:end], dtype=tensor.dtype).T
        for tensor, start, end in zip(inputs, [0, *ends], ends, strict=False)
    }


def _for_steps(X: Any, names: list[str] | None, is_text: list[bool]) -> list[np.ndarray]:
    """Read the numbers. Text goes to a pipeline's first step as it is.

    scikit-learn's encoders tell NaN from None, and skl2onnx knows them as "nan" and "None". So a
    gap is spelt as the object that its container hands out, which is what the pipeline would see.
    """
    read = Columns(names, [Category([]) if text else Number() for text in is_text]).read(X)
    columns = list(read.T)
    table = Table({name: X[name] for name in names} if names and isinstance(X, dict) else X)
    for j, (cells, places) in enumerate(table.columns()):
        if is_text[j]:
            texts = np.array([str(cell) for cell in as_list(cells)], dtype=TEXT)
            columns[j] = texts if places is None else texts[places]
    return columns
