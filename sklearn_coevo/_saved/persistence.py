"""Saved models: arrays and built-in types under a format version, and no private class.

A state has the version and these parts:

- ``parameters``: the constructor's arguments, as they were given;
- ``predictor``: all that a fitted model needs to answer;
- ``run``: what a warm start needs besides. A state works without it;
- ``requests``: what ``set_fit_request`` and its like have set;
- ``other``: attributes that are not ours, as they are.
"""

from copy import copy, deepcopy
from inspect import Parameter, signature
from typing import Any, Self

from sklearn import config_context

from . import format_1, format_2
from .predictor import PREDICTOR
from .run import RUN

FORMAT_VERSION = 3
# scikit-learn's callbacks, and their tasks. They differ from one of its releases to the next.
_CALLBACK_ATTRIBUTES = (
    "_skl_callbacks",
    "_skl_callbacks_to_teardown",
    "_callback_fit_ctx",
    "_parent_callback_ctx",
)


class PlainStateMixin:
    """Pickles an estimator in a form that later releases can open."""

    def __getstate__(self) -> dict[str, Any]:
        rest = dict(vars(self))
        fitted = {"predictor": PREDICTOR.take_from(rest), "run": RUN.take_from(rest)}
        # An unfitted estimator keeps its callbacks: this is how a search sends them to workers.
        if fitted["predictor"]:
            rest = _without_callbacks(rest)
        return {"_format_version": FORMAT_VERSION, **fitted, **_settings(type(self), rest)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, but this release of "
                f"sklearn_coevo reads formats up to {FORMAT_VERSION}. Upgrade sklearn_coevo."
            )
        if version == 1:
            predictor, rest = format_1.convert(state)
            state = {"predictor": predictor, **_settings(type(self), _without_callbacks(rest))}
        if version <= 2:
            state = format_2.convert(state)
        defaults = {name: p.default for name, p in _parameters(type(self)).items()}
        vars(self).update(defaults | state["parameters"] | state["other"])
        vars(self).update(PREDICTOR.restore(state["predictor"]) | RUN.restore(state.get("run", {})))
        with config_context(enable_metadata_routing=True):
            for method, aliases in state["requests"].items():
                getattr(self, f"set_{method}_request")(**aliases)

    # Copies stay in this process, so they need no format and keep their callbacks.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(deepcopy(vars(self), memo))
        return twin


def _parameters(cls: type) -> dict[str, Parameter]:
    found = signature(cls).parameters.items()
    return {name: p for name, p in found if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def _settings(cls: type, attributes: dict[str, Any]) -> dict[str, Any]:
    """Sort the attributes that do not come from fitting into their parts of the state."""
    other, requests = dict(attributes), {}
    parameters = {name: other.pop(name) for name in _parameters(cls) if name in other}
    if (held := other.pop("_metadata_request", None)) is not None:
        for method in (name for name in vars(held) if hasattr(cls, f"set_{name}_request")):
            aliases = getattr(held, method).requests.items()
            requests[method] = {name: alias for name, alias in aliases if alias is not None}
    return {"parameters": parameters, "requests": requests, "other": other}


def _without_callbacks(attributes: dict[str, Any]) -> dict[str, Any]:
    """Leave out the callbacks, and those of an estimator that is a parameter."""
    kept = {name: value for name, value in attributes.items() if name not in _CALLBACK_ATTRIBUTES}
    for name, value in kept.items():
        if isinstance(value, PlainStateMixin) and vars(value).keys() & _CALLBACK_ATTRIBUTES:
            kept[name] = copy(value)
            kept[name].__dict__ = _without_callbacks(vars(value))
    return kept
