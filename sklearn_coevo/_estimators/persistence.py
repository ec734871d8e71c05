"""Saved models: arrays and built-in types under a format version, and no private class."""

from dataclasses import fields
from typing import Any

from .._engine.island import Island
from .._evolution.populations import Populations
from .._inputs.encoding import Encoding
from .._inputs.preprocessor import Preprocessor
from .._inputs.scaling import Scaling
from .._inputs.table import Columns
from .._inputs.targets import Classes, Values
from .._inspection.spread import Spread
from .._rbf.genes import Layout, Networks
from .._rbf.network import RBFNetwork

# The names below, their fields and the estimators' fitted attributes are the format. To change
# any of them, raise the version and convert older states in `__setstate__`.
FORMAT_VERSION = 1
_RECORDS: dict[str, type] = {
    "classes": Classes,
    "columns": Columns,
    "encoding": Encoding,
    "island": Island,
    "layout": Layout,
    "network": RBFNetwork,
    "networks": Networks,
    "populations": Populations,
    "preprocessor": Preprocessor,
    "scaling": Scaling,
    "spread": Spread,
    "values": Values,
}
_NAMES = {kind: name for name, kind in _RECORDS.items()}
_TAG = "__record__"


def _pack(value: Any) -> Any:
    if type(value) in _NAMES:
        content = {field.name: _pack(getattr(value, field.name)) for field in fields(value)}
        return {_TAG: _NAMES[type(value)], **content}
    return [_pack(item) for item in value] if type(value) is list else value


def _unpack(value: Any) -> Any:
    if type(value) is dict and _TAG in value:
        content = {name: _unpack(item) for name, item in value.items() if name != _TAG}
        return _RECORDS[value[_TAG]](**content)
    return [_unpack(item) for item in value] if type(value) is list else value


class PlainStateMixin:
    """Pickles an estimator in a form that later releases can open."""

    def __getstate__(self) -> dict[str, Any]:
        state = {name: _pack(value) for name, value in vars(self).items()}
        return state | {"_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, but this release of "
                f"sklearn_coevo reads formats up to {FORMAT_VERSION}. Upgrade sklearn_coevo."
            )
        vars(self).update({name: _unpack(value) for name, value in state.items()})
