"""Export to ONNX. Importing this module also teaches skl2onnx, if installed, our estimators."""

from contextlib import suppress

from ._export import to_onnx
from ._feed import onnx_inputs
from ._skl2onnx import register_converters

__all__ = ["onnx_inputs", "to_onnx"]

with suppress(ImportError):  # `to_onnx` names a missing package when it needs one
    register_converters()
