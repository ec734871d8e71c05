"""The steps of a pipeline before our estimator, converted by skl2onnx."""

from copy import copy
from numbers import Real
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder

from .._estimators.access import require
from ._graph import DOUBLE, OPSET, Graph, Tensor
from ._skl2onnx import copy_graph, inputs_of, tensor_type

type Steps = list[tuple[str, Any]]


def picks_columns(steps: Steps) -> bool:
    """Tell whether a step may ask for columns by name."""
    parts = Pipeline(steps).get_params(deep=True).values()
    return any(isinstance(part, ColumnTransformer) for part in parts)


def convert_steps(steps: Steps, inputs: list[Tensor], dtype: np.dtype) -> Any:
    """Return the steps as an ONNX model that onnxruntime loads, or name the one that fails."""
    require("skl2onnx", "onnx")
    require("onnxruntime", "onnx")
    failure = _attempt(steps, inputs)
    if not isinstance(failure, Exception):
        return failure

    length = next(
        n for n in range(1, len(steps) + 1) if isinstance(_attempt(steps[:n], inputs), Exception)
    )
    name, step = steps[length - 1]
    singles = [t._replace(dtype=np.dtype(np.float32)) if t.dtype == DOUBLE else t for t in inputs]
    advice = ""
    if dtype == DOUBLE and not isinstance(_attempt(steps, singles), Exception):
        advice = " in double precision, but it can with dtype=np.float32"
    reason = str(failure).strip().partition("\n")[0]
    raise ValueError(
        f"The pipeline's step {name!r} ({type(step).__name__}) cannot be exported{advice}. {reason}"
    ) from failure


def open_session(model_proto: Any) -> Any:
    """Load a model into onnxruntime, for a brief check."""
    onnxruntime = require("onnxruntime", "onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # its errors also arrive as exceptions
    return onnxruntime.InferenceSession(
        model_proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def _attempt(steps: Steps, inputs: list[Tensor]) -> Any:
    """Return the converted steps, or the exception that stopped them."""
    from skl2onnx import convert_sklearn

    try:
        model_proto = convert_sklearn(
            Pipeline(steps),
            name="steps",
            initial_types=[(_unbracketed(t.name), tensor_type(t.dtype, t.shape)) for t in inputs],
            custom_parsers={ColumnTransformer: _parse_columns},
            target_opset=OPSET,
            custom_conversion_functions={
                SimpleImputer: _convert_imputer,
                OrdinalEncoder: _convert_ordinal_encoder,
            },
        )
        open_session(model_proto)
    except Exception as error:  # neither library has a base class for its errors
        return error
    return model_proto


def _unbracketed(columns: Any) -> Any:
    """Replace the round brackets in a column's name or in several, since skl2onnx refuses them."""
    if isinstance(columns, str):
        return columns.replace("(", "\N{LEFT WHITE PARENTHESIS}")
    return list(map(_unbracketed, columns)) if np.ndim(columns) else columns


def _parse_columns(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Let a ColumnTransformer ask for its columns by the names that skl2onnx was given."""
    from skl2onnx._parse import _parse_sklearn_column_transformer  # it has no public way

    renamed = copy(model)
    renamed.transformers_ = [
        (*step, _unbracketed(columns)) for *step, columns in model.transformers_
    ]
    return _parse_sklearn_column_transformer(scope, renamed, inputs, custom_parsers)


def _convert_imputer(scope: Any, operator: Any, container: Any) -> None:
    """Fill gaps in doubles too, which onnxruntime's Imputer operator cannot."""
    from skl2onnx.operator_converters.imputer_op import convert_sklearn_imputer

    imputer, inputs = operator.raw_operator, inputs_of(operator)
    if imputer.add_indicator:  # skl2onnx would leave the indicators out in silence
        raise ValueError("SimpleImputer(add_indicator=True) has no converter.")
    if len(imputer.get_feature_names_out()) != imputer.n_features_in_:
        raise ValueError("It drops an empty column: set keep_empty_features=True.")
    if any(tensor.dtype != DOUBLE for tensor in inputs):
        return convert_sklearn_imputer(scope, operator, container)
    graph = Graph(scope.get_unique_variable_name)
    values, gap = graph.side_by_side([tensor.name for tensor in inputs]), imputer.missing_values
    is_nan = not isinstance(gap, Real) or gap != gap
    gaps = graph.add("IsNaN", values) if is_nan else graph.add("Equal", values, float(gap))
    filled = graph.add("Where", gaps, imputer.statistics_.astype(float), values)
    graph.expose(filled, operator.outputs[0].full_name)
    return copy_graph(graph, scope, container)


def _convert_ordinal_encoder(scope: Any, operator: Any, container: Any) -> None:
    """Refuse an encoder that passes gaps on, since skl2onnx would give them a code in silence."""
    from skl2onnx.operator_converters.ordinal_encoder import convert_sklearn_ordinal_encoder

    encoder = operator.raw_operator
    has_nan = any(levels[-1] != levels[-1] for levels in encoder.categories_)  # it comes last
    if has_nan and np.isnan(encoder.encoded_missing_value):
        raise ValueError("Its OrdinalEncoder passes gaps on as NaN: set encoded_missing_value=-1.")
    return convert_sklearn_ordinal_encoder(scope, operator, container)
