"""A graph under construction, in plain records that either way of export can copy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._estimators.access import require

TEXT = np.dtype(object)
DOUBLE = np.dtype(np.float64)
OPSET = 17
ML_DOMAIN = "ai.onnx.ml"
ML_OPSET = 2


class Tensor(NamedTuple):
    """An input or output. None in the shape stands for the number of rows."""

    name: str
    dtype: np.dtype
    shape: tuple[int | None, ...]


class Node(NamedTuple):
    """One use of an operator."""

    operator: str
    inputs: list[str]
    outputs: list[str]
    domain: str
    attributes: dict[str, Any]


@dataclass
class Graph:
    """Nodes in running order, and their constants."""

    unique_name: Callable[[str], str]
    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def opset(self) -> int:
        """Return the lowest version of the standard operators that these nodes can run on."""
        return 20 if any(node.operator == "StringSplit" for node in self.nodes) else 13

    def add(
        self, operator: str, *inputs: Any, domain: str = "", n_outputs: int = 1, **attributes: Any
    ) -> str:
        """Add a node and return its first output. Inputs are names, or constant values."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [self.unique_name(operator) for _ in range(n_outputs)]
        self.nodes.append(Node(operator, names, outputs, domain, attributes))
        return outputs[0]

    def cast(self, name: str, dtype: Any) -> str:
        """Convert a tensor to another type."""
        return self.add("Cast", name, to=element_type(dtype))

    def columns(self, name: str, places: Any) -> str:
        """Pick columns of a matrix."""
        return self.add("Gather", name, np.asarray(places, dtype=np.int64), axis=1)

    def by_column(self, operator: str, name: str, constants: np.ndarray) -> str:
        """Apply a binary operator to a matrix, with a constant for each of its columns."""
        constants = np.ravel(constants)
        if len(constants) > 1:
            return self.add(operator, name, constants)
        # onnxruntime's optimiser reads a lone constant as float32, and drops the node if it then
        # is 0 or 1. It leaves a pair alone.
        return self.columns(self.add(operator, name, constants.repeat(2)), [0])

    def clip(self, name: str, low: Any, high: Any) -> str:
        """Keep values within bounds, which may differ from column to column."""
        return self.add("Min", self.add("Max", name, low), high)

    def fill(self, name: str, value: Any) -> str:
        """Put a value in the place of NaN."""
        return self.add("Where", self.add("IsNaN", name), value, name)

    def side_by_side(self, parts: list[Any]) -> str:
        """Join matrices that have the same rows."""
        return parts[0] if len(parts) == 1 else self.add("Concat", *parts, axis=1)

    def expose(self, name: str, output: str) -> None:
        """Give a result the name of an output."""
        self.nodes.append(Node("Identity", [name], [output], "", {}))

    def constant(self, value: Any) -> str:
        """Store a value, and return its name."""
        name = self.unique_name("constant")
        self.constants[name] = np.asarray(value)
        return name


def element_type(dtype: Any) -> int:
    """Return ONNX's number for a NumPy type."""
    return require("onnx", "onnx").helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def describe(value_info: Any) -> Tensor:
    """Return an input or output of a finished ONNX graph as a record."""
    tensor = value_info.type.tensor_type
    dtype = require("onnx", "onnx").helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return Tensor(value_info.name, dtype, tuple(d.dim_value or None for d in tensor.shape.dim))
