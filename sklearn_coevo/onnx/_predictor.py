"""A fitted estimator's `predict` and `predict_proba`, as nodes of a graph.

All arithmetic is in doubles: the lifted form of the exponents cancels large terms, and float32
would lose narrow neurons.
"""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.encoding.warp import Warp
from .._rbf.kernels import EXPONENT_FLOOR, Kernel
from .._rbf.network import RBFNetwork
from ._columns import read_columns
from ._encoders import encode
from ._graph import TEXT, Graph, Tensor
from ._reduction import reduce
from ._search import pick, search


def add_predictor(
    graph: Graph, model: Any, inputs: list[Tensor], dtype: np.dtype, raw_scores: bool = False
) -> list[Tensor]:
    """Add the model. Return labels and probabilities (or raw scores), or a prediction matrix."""
    matrix = read_columns(graph, model._preprocessor.given, inputs)
    if reduction := model._preprocessor.reduction:
        matrix = reduce(graph, reduction, matrix)
    outputs = _run_network(graph, model.network_, _features(graph, model._preprocessor, matrix))
    n_outputs = len(model.network_.bias)
    if not is_classifier(model):
        if model._log_range is not None:
            low, high = model._log_range
            outputs = graph.add("Exp", graph.add("Min", graph.add("Max", outputs, low), high))
        if warps := model._target.warps:
            columns = [graph.columns(outputs, [k]) for k in range(n_outputs)]
            for k, warp in warps.items():
                columns[k] = _undo_warp(graph, warp, columns[k])
            outputs = graph.side_by_side(columns)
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


def _undo_warp(graph: Graph, warp: Warp, column: str) -> str:
    """Mirror `Warp.undo`."""
    piece = search(graph, [warp.images[:-1]], column)
    run = graph.add("Sub", column, pick(graph, [warp.images[:-1]], piece))
    rise = graph.add("Mul", run, pick(graph, [warp.stretches], piece))
    return graph.add("Add", pick(graph, [warp.values[:-1]], piece), rise)


def _features(graph: Graph, preprocessor: Preprocessor, matrix: str) -> str:
    """Mirror `Preprocessor.transform`, and add a last column of ones.

    With it no matrix is empty, even without features: older runtimes reject empty products.
    """
    encoders = [encoder for encoder in preprocessor.encoders if len(encoder.places)]
    ones = graph.add("Where", graph.add("IsNaN", graph.columns(matrix, [0])), 1.0, 1.0)
    parts = graph.side_by_side([*(encode(encoder, graph, matrix) for encoder in encoders), ones])
    places = np.hstack([*(encoder.places for encoder in encoders), len(preprocessor.source)])
    return graph.columns(parts, places.argsort())


def _run_network(graph: Graph, network: RBFNetwork, features: str) -> str:
    """Mirror `RBFNetwork.predict`. An infinite width gives coefficients of zero."""
    kernel = Kernel(network.centers.T, np.log(network.widths.T), network.tilts.T)
    n_seen = network.centers.shape[1]
    seen = graph.columns(features, [*range(n_seen), len(network.slopes)])
    lifted = graph.side_by_side([graph.add("Mul", seen, seen), seen])
    exponents = graph.add("MatMul", lifted, np.insert(kernel.quadratic, n_seen, 0, axis=0))
    if network.tilts.any():
        projections = graph.add("MatMul", seen, kernel.linear)
        exponents = graph.add("Sub", exponents, graph.add("Mul", projections, projections))
    activations = graph.add("Exp", graph.clip(exponents, EXPONENT_FLOOR, 0.0))
    trend = graph.add("MatMul", features, np.vstack([network.slopes, network.bias]))
    return graph.add("Gemm", activations, network.weights, trend)
