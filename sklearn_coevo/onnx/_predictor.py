"""A fitted estimator's `predict` and `predict_proba`, as nodes of a graph.

All arithmetic is in doubles: the lifted form of the exponents cancels large terms, and float32
would lose narrow neurons.
"""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._inputs.cells import UNKNOWN
from .._inputs.encoding import Encoding
from .._inputs.scaling import Scaling
from .._rbf.kernels import EXPONENT_FLOOR
from .._rbf.network import RBFNetwork
from ._columns import read_columns
from ._graph import DOUBLE, TEXT, Graph, Tensor


def add_predictor(
    graph: Graph, model: Any, inputs: list[Tensor], dtype: np.dtype, raw_scores: bool = False
) -> list[Tensor]:
    """Add the model. Return labels and probabilities (or raw scores), or a prediction matrix."""
    preprocessor = model._preprocessor
    matrix = read_columns(graph, preprocessor, inputs)
    if preprocessor.encoding.n_features:
        features = _encode(graph, preprocessor.encoding, matrix)
        outputs = _run_network(graph, model.network_, _scale(graph, preprocessor.scaling, features))
    else:
        outputs = _repeat_constant(graph, model.network_, matrix)
    n_outputs = len(model.network_.bias)
    if not is_classifier(model):
        return [Tensor(graph.cast(outputs, dtype), dtype, (None, n_outputs))]

    # Two classes share one output, the log odds of the second. The first's logit is 0, but
    # skl2onnx wants its raw score to be the negative.
    both = [[-1.0 if raw_scores else 0.0, 1.0]]
    logits = graph.add("MatMul", outputs, both) if n_outputs == 1 else outputs
    labels = exported_labels(model.classes_)
    label = graph.add("Gather", labels, graph.add("ArgMax", logits, axis=1, keepdims=0))
    scores = graph.cast(logits if raw_scores else graph.add("Softmax", logits, axis=1), dtype)
    return [Tensor(label, labels.dtype, (None,)), Tensor(scores, dtype, (None, len(labels)))]


def exported_labels(classes: np.ndarray) -> np.ndarray:
    """Return class labels as text or as int64, the two types that ONNX classifiers have."""
    labels = classes.tolist()
    if all(isinstance(label, str) for label in labels):
        return np.array(labels, dtype=TEXT)
    if classes.dtype.kind in "biuf" and all(abs(label) < 2**63 for label in labels):
        return classes.astype(np.int64)
    raise ValueError(
        f"Class labels such as {classes[-1]!r} cannot be exported: ONNX has text and int64."
    )


def _encode(graph: Graph, encoding: Encoding, matrix: str) -> str:
    """Mirror `Encoding.transform`."""
    values = matrix if encoding.is_identity else graph.columns(matrix, encoding.source)
    features = values
    if encoding.is_indicator.any():
        indicators = graph.cast(graph.add("Equal", values, encoding.level), DOUBLE)
        is_unknown = graph.add("Equal", values, float(UNKNOWN))
        indicators = graph.add("Where", is_unknown, encoding.if_unknown, indicators)
        features = graph.add("Where", encoding.is_indicator, indicators, values)
    return graph.add("Where", graph.add("IsNaN", values), encoding.if_missing, features)


def _scale(graph: Graph, scaling: Scaling, features: str) -> str:
    """Mirror `Scaling.transform`."""
    clipped = graph.add("Min", graph.add("Max", features, scaling.low), scaling.high)
    scaled = graph.add("Div", graph.add("Sub", clipped, scaling.origin), scaling.unit)
    if not len(scaling.bent):
        return scaled
    bent = _asinh(graph, graph.columns(scaled, scaling.bent))
    bent = graph.add("Add", graph.add("Mul", bent, scaling.gain), scaling.shift)
    places = np.arange(len(scaling.unit))
    places[scaling.bent] = len(places) + np.arange(len(scaling.bent))
    return graph.columns(graph.side_by_side([scaled, bent]), places)


def _asinh(graph: Graph, values: str) -> str:
    # onnxruntime's Asinh takes only float32. Working on |x| avoids cancellation below zero.
    root = graph.add("Sqrt", graph.add("Add", graph.add("Mul", values, values), 1.0))
    size = graph.add("Log", graph.add("Add", graph.add("Abs", values), root))
    return graph.add("Mul", graph.add("Sign", values), size)


def _run_network(graph: Graph, network: RBFNetwork, features: str) -> str:
    """Mirror `RBFNetwork.predict`. The coefficients' last row belongs to the constant 1."""
    quadratic, linear = network._kernel.quadratic, network._kernel.linear
    lifted = graph.side_by_side([graph.add("Mul", features, features), features])
    exponents = graph.add("Gemm", lifted, quadratic[:-1], quadratic[-1])
    if linear is not None:
        projections = graph.add("Gemm", features, linear[:-1], linear[-1])
        exponents = graph.add("Sub", exponents, graph.add("Mul", projections, projections))
    exponents = graph.add("Min", graph.add("Max", exponents, EXPONENT_FLOOR), 0.0)
    return graph.add("Gemm", graph.add("Exp", exponents), network.weights, network.bias)


def _repeat_constant(graph: Graph, network: RBFNetwork, matrix: str) -> str:
    """Stand in for a network without features, whose empty products older runtimes reject."""
    constant = network.predict(np.empty((1, 0)))
    finite_column = graph.cast(graph.add("IsNaN", graph.columns(matrix, [0])), DOUBLE)
    return graph.add("Gemm", finite_column, np.zeros_like(constant), constant)
