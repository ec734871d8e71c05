"""Puts the whole ONNX model together."""

import warnings
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from .._estimators.access import coevo_model, require, unwrap
from .._inputs.reading.containers import Table
from .._inputs.reading.series import as_list
from .._inputs.reading.table import Columns, label
from ._columns import NumberLevels, form_of, text_columns
from ._feed import describe_columns, onnx_inputs
from ._graph import DOUBLE, ML_DOMAIN, ML_OPSET, OPSET, TEXT, Graph, Tensor, describe, element_type
from ._predictor import add_predictor
from ._steps import Steps, convert_steps, open_session, picks_columns

# By the inputs' type, as shares of the outputs' scale
_TOLERANCES = {"float64": 1e-8, "float32": 1e-5}
_STEPS_TOLERANCE = 1e-5  # skl2onnx keeps some constants in float32
_CHECKED_ROWS = 500
_OUTPUTS = ("label", "probabilities", "prediction")
_INNER = "coevo/"  # starts every name that the user does not see


def to_onnx(estimator: Any, X: Any = None, *, dtype: DTypeLike | None = None) -> Any:
    """Export a fitted estimator, with its preprocessing, as a graph of standard operators.

    Parameters
    ----------
    estimator : estimator
        A fitted `CoevoRBFClassifier`, `CoevoRBFRegressor` or `SurrogateFitness`, a `Pipeline`
        that ends in one, or a search over any of these. skl2onnx converts the earlier steps.
    X : array-like or data frame of shape (n_samples, n_features), optional
        Sample rows. The graph is run on up to 500 of them and compared with the estimator. A
        pipeline needs them if it reads text, or picks the columns of a data frame.
    dtype : {np.float64, np.float32}, optional
        The type of the numbers that go in and come out. By default float32 if `X` is, and
        float64 otherwise. Our estimators compute in float64 either way.

    Returns
    -------
    onnx.ModelProto
        Its input is the matrix ``X``. With text columns, or a `ColumnTransformer` on a data
        frame, it has an input of shape (n_samples, 1) for each column; `onnx_inputs` prepares
        either form, and turns dates, times and durations into days. A classifier has the outputs
        ``label`` and ``probabilities``, and a regressor has ``prediction``,
        shaped as by ``predict`` and ``predict_proba``.

    Raises
    ------
    TypeError
        If the estimator is of another kind.
    ValueError
        If a step or a column cannot be exported, or the graph disagrees on `X`. With float32, a
        disagreement is only a warning, since rounding can cause it.
    """
    require("onnx", "onnx")
    steps, last = unwrap(estimator)
    model: Any = coevo_model(last, "cannot be exported")
    table = None if X is None else _first_rows(X)
    dtype = _choose_dtype(dtype, X, table)

    if steps:
        types, (names, inputs) = None, _pipeline_inputs(steps, table, dtype)
    else:
        columns, is_text = model._preprocessor.given, text_columns(model._preprocessor)
        _check_levels(columns, is_text, dtype)
        names, types = columns.names, columns.types
        inputs = _declare_inputs(names, is_text, dtype, by_column=any(is_text))
    earlier = convert_steps(steps, inputs, dtype) if steps else None
    model_proto = _assemble(model, earlier, inputs, dtype)
    describe_columns(model_proto, names, types)
    if table is not None:
        _check_agreement(model_proto, steps, model, table, dtype)
    return model_proto


def _first_rows(X: Any) -> Any:
    table = Table(X, keep_sparse=True)
    if isinstance(table.data, list):  # the columns of a dict
        return {name: cells[:_CHECKED_ROWS] for name, cells in zip(X, table.data, strict=True)}
    return table.data[:_CHECKED_ROWS]


def _check_levels(columns: Columns, is_text: list[bool], dtype: np.dtype) -> None:
    for j, column_type in enumerate(columns.types):
        name = label(columns.names, j)
        if isinstance(form := form_of(column_type, is_text[j], name), NumberLevels):
            form.check(dtype, name)


def _choose_dtype(dtype: Any, X: Any, table: Any) -> np.dtype:
    if dtype is None:
        matrix = None if table is None else Table(table).floats()
        # Reading narrows small integers and sparse counts to float32, which X did not ask for.
        if matrix is None or matrix.dtype != getattr(X, "dtype", matrix.dtype):
            return DOUBLE
        return matrix.dtype
    if not any(dtype == allowed for allowed in (DOUBLE, np.dtype(np.float32))):
        raise ValueError(f"dtype must be np.float64, np.float32 or None; got {dtype!r}.")
    return np.dtype(dtype)


def _pipeline_inputs(
    steps: Steps, table: Any, dtype: np.dtype
) -> tuple[list[str] | None, list[Tensor]]:
    first = steps[0][1]
    names = [str(name) for name in getattr(first, "feature_names_in_", [])] or None
    by_name = names is not None and picks_columns(steps)
    if table is not None:
        is_text = [_holds_text(cells) for cells, _ in Table(table).columns()]
    elif by_name or hasattr(first, "categories_") or not hasattr(first, "n_features_in_"):
        raise ValueError(
            f"The types of this pipeline's columns are not known from its {type(first).__name__}. "
            "Pass some rows: to_onnx(pipeline, X)."
        )
    else:
        is_text = [False] * first.n_features_in_
    if len(is_text) != getattr(first, "n_features_in_", len(is_text)):
        raise ValueError(
            f"X has {len(is_text)} columns, but the pipeline takes {first.n_features_in_}."
        )
    return names, _declare_inputs(names, is_text, dtype, by_column=by_name or any(is_text))


def _holds_text(cells: Any) -> bool:
    return any(isinstance(cell, str) for cell in as_list(cells))


def _declare_inputs(
    names: list[str] | None, is_text: list[bool], dtype: np.dtype, by_column: bool
) -> list[Tensor]:
    if not by_column:
        return [Tensor("X", dtype, (None, len(is_text)))]
    names = names or [f"x{j}" for j in range(len(is_text))]
    return [
        Tensor(name, TEXT if text else dtype, (None, 1))
        for name, text in zip(names, is_text, strict=True)
    ]


def _free_names(inputs: list[Tensor]) -> list[Tensor]:
    """Keep inputs from having no name, or that of an output or of another input."""
    taken, renamed = {"", *_OUTPUTS}, []
    for tensor in inputs:
        name = tensor.name.replace(_INNER, "_" + _INNER, 1)
        while name in taken:
            name += "_"
        taken.add(name)
        renamed.append(tensor._replace(name=name))
    return renamed


def _assemble(model: Any, earlier: Any, inputs: list[Tensor], dtype: np.dtype) -> Any:
    """Join the inputs, the ONNX model of the `earlier` steps, if any, and our estimator."""
    from onnx import compose, helper, numpy_helper

    numbers = count()
    graph = Graph(lambda stem: f"{_INNER}{stem}_{next(numbers)}")
    sources = inputs = _free_names(inputs)
    nodes, constants, functions, versions = [], [], [], {}
    if earlier is not None:
        earlier = compose.add_prefix(earlier, f"{_INNER}steps/", rename_functions=False)
        # skl2onnx has rewritten the names of the inputs.
        pairs = zip(inputs, earlier.graph.input, strict=True)
        nodes = [helper.make_node("Identity", [ours.name], [its.name]) for ours, its in pairs]
        nodes += earlier.graph.node
        constants, functions = list(earlier.graph.initializer), list(earlier.functions)
        versions = {opset.domain: opset.version for opset in earlier.opset_import}
        sources = [describe(value) for value in earlier.graph.output]
    outputs = _add_outputs(graph, model, sources, dtype)

    nodes += [
        helper.make_node(n.operator, n.inputs, n.outputs, domain=n.domain, **n.attributes)
        for n in graph.nodes
    ]
    constants += [numpy_helper.from_array(value, name) for name, value in graph.constants.items()]
    versions[""] = max(OPSET, graph.opset)
    if any(node.domain == ML_DOMAIN for node in graph.nodes):
        versions[ML_DOMAIN] = max(ML_OPSET, versions.get(ML_DOMAIN, 0))
    opsets = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    ends = [
        [
            helper.make_tensor_value_info(t.name, element_type(t.dtype), ["n_rows", *t.shape[1:]])
            for t in tensors
        ]
        for tensors in (inputs, outputs)
    ]
    return helper.make_model(
        helper.make_graph(nodes, type(model).__name__, ends[0], ends[1], constants),
        opset_imports=opsets,
        functions=functions,
        # The onnx package's own version is often newer than runtimes accept.
        ir_version=helper.find_min_ir_version_for(opsets, ignore_unknown=True),
        producer_name="sklearn_coevo",
    )


def _add_outputs(graph: Graph, model: Any, sources: list[Tensor], dtype: np.dtype) -> list[Tensor]:
    results = add_predictor(graph, model, sources, dtype)
    if not is_classifier(model) and model._is_flat():
        results = [Tensor(graph.columns(results[0].name, 0), dtype, (None,))]
    names = _OUTPUTS[:2] if is_classifier(model) else _OUTPUTS[2:]
    for result, name in zip(results, names, strict=True):
        graph.expose(result.name, name)
    return [result._replace(name=name) for result, name in zip(results, names, strict=True)]


def _check_agreement(
    model_proto: Any, steps: Steps, model: Any, table: Any, dtype: np.dtype
) -> None:
    feed = onnx_inputs(model_proto, table)
    estimator = Pipeline([*steps, ("the estimator", model)]) if steps else model
    if is_classifier(model):
        expected, scale = estimator.predict_proba(table), 1.0
    else:
        expected = estimator.predict(table)
        scale = np.maximum(np.abs(expected).max(axis=0), model._target.deviation) + 1e-300
    causes = ", ".join(f"{name!r} ({type(step).__name__})" for name, step in steps)
    cause = f" skl2onnx does not reproduce one of the steps {causes}." if steps else ""
    try:
        found = open_session(model_proto).run(None, feed)[-1]
    except ImportError:
        raise
    except Exception as error:  # onnxruntime has no base class for its errors
        raise ValueError(f"The exported graph fails on X.{cause} {error}") from error
    difference = np.max(np.abs(found - expected) / scale)
    if difference <= (_STEPS_TOLERANCE if steps else _TOLERANCES[dtype.name]):
        return
    message = f"On X, the exported graph is off by {difference:.1e} of the outputs' scale"
    if dtype == DOUBLE:
        raise ValueError(f"{message}.{cause}")
    warnings.warn(f"{message}. Export with dtype=np.float64 to avoid rounding.", stacklevel=3)
