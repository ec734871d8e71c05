"""Our estimators as converters of skl2onnx, for use inside whatever it can convert."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._estimators.access import coevo_model
from .._estimators.classifier import CoevoRBFClassifier
from .._estimators.regressor import CoevoRBFRegressor
from .._estimators.surrogate_fitness import SurrogateFitness
from ._graph import DOUBLE, ML_DOMAIN, ML_OPSET, TEXT, Graph, Tensor, element_type
from ._predictor import add_predictor, exported_labels

_CLASSIFIER_OPTIONS = {"zipmap": [True, False, "columns"], "nocl": [False]}
_CLASSIFIER_OPTIONS |= {"output_class_labels": [True, False], "raw_scores": [True, False]}


def register_converters() -> None:
    """Tell skl2onnx how to convert our estimators."""
    from skl2onnx import update_registered_converter

    for kind, options in [(CoevoRBFClassifier, _CLASSIFIER_OPTIONS), (CoevoRBFRegressor, None)]:
        update_registered_converter(kind, kind.__name__, _set_shapes, _convert, options=options)
    update_registered_converter(
        SurrogateFitness,
        SurrogateFitness.__name__,
        _set_shapes,
        _convert,
        parser=_parse_inner,
        options=_CLASSIFIER_OPTIONS,
    )


def _parse_inner(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Put the fitted estimator, with its wrapper's options, in the place of a SurrogateFitness."""
    from skl2onnx._parse import _parse_sklearn  # it has no public way to do this

    inner = coevo_model(model, "cannot be exported")
    if is_classifier(inner):
        scope.add_options(id(inner), scope.get_options(model))
    return _parse_sklearn(scope, inner, inputs, custom_parsers=custom_parsers)


def tensor_type(dtype: np.dtype, shape: tuple[int | None, ...]) -> Any:
    """Return skl2onnx's description of a tensor."""
    from skl2onnx.common import data_types

    name = {"object": "String", "int64": "Int64", "float32": "Float", "float64": "Double"}
    return getattr(data_types, f"{name[dtype.name]}TensorType")(list(shape))


def inputs_of(operator: Any) -> list[Tensor]:
    """Return the inputs of one of skl2onnx's operators. Integers count as float32."""
    kinds = {"StringTensorType": TEXT, "DoubleTensorType": DOUBLE}
    return [
        Tensor(
            variable.full_name,
            kinds.get(type(variable.type).__name__, np.dtype(np.float32)),
            (None, variable.get_second_dimension()),
        )
        for variable in operator.inputs
    ]


def _float_type(operator: Any) -> np.dtype:
    # skl2onnx has declared the outputs, and whatever reads them, by the first input's type.
    return DOUBLE if inputs_of(operator)[0].dtype == DOUBLE else np.dtype(np.float32)


def _set_shapes(operator: Any) -> None:
    model: Any = coevo_model(operator.raw_operator, "cannot be exported")
    if is_classifier(model):
        operator.outputs[0].type = tensor_type(exported_labels(model.classes_).dtype, (None,))
    width = len(model.classes_ if is_classifier(model) else model.network_.bias)
    operator.outputs[-1].type = tensor_type(_float_type(operator), (None, width))


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = coevo_model(operator.raw_operator, "cannot be exported")
    graph = Graph(scope.get_unique_variable_name)
    # Meta-estimators put their options on the object that they hold, which may be the wrapper.
    raw = container.get_options(operator.raw_operator).get("raw_scores", False)
    results = add_predictor(graph, model, inputs_of(operator), _float_type(operator), raw)
    for result, output in zip(results, operator.outputs, strict=True):
        graph.expose(result.name, output.full_name)
    if container.target_opset < graph.opset:
        raise ValueError(
            f"This {type(model).__name__} needs target_opset={graph.opset} or higher; "
            f"got {container.target_opset}."
        )
    copy_graph(graph, scope, container)


def copy_graph(graph: Graph, scope: Any, container: Any) -> None:
    """Add a graph to the model that skl2onnx is building."""
    for name, value in graph.constants.items():
        container.add_initializer(name, element_type(value.dtype), value.shape, value.ravel())
    for node in graph.nodes:
        container.add_node(
            node.operator,
            node.inputs,
            node.outputs,
            op_domain=node.domain,
            op_version=ML_OPSET if node.domain == ML_DOMAIN else None,
            name=scope.get_unique_operator_name(node.operator),
            **node.attributes,
        )
