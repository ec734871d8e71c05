"""A search's results -> the scores of each credit strategy in each learning mode."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

type ScoresByCell = dict[tuple[str, str], np.ndarray]

_UNSET = "as set"
_MODES = ("none", "baldwinian", "lamarckian")


def read_cells(cv_results: Any, metric: str, defaults: Mapping[str, Any]) -> ScoresByCell:
    """Return the scores on each split, by strategy and mode, of each pair's best candidate.

    `defaults` are the searched estimator's parameters, for whatever a candidate leaves out.
    """
    if "params" not in cv_results:
        raise ValueError("cv_results must be the cv_results_ of a search: it has no 'params'.")
    candidates, scores = list(cv_results["params"]), _split_scores(cv_results, metric)
    searched = {part for params in candidates for key in params for part in key.split("__")}
    if not searched & {"credit_strategy", "credit_beta", "learning_mode"}:
        raise ValueError(
            "The search varied none of credit_strategy, credit_beta and learning_mode."
        )
    # Only the first round of successive halving gives every candidate the same resources.
    rounds = np.asarray(cv_results["iter"]) if "iter" in cv_results else np.zeros(len(scores))
    cells: ScoresByCell = {}
    for params, row, round_ in zip(candidates, scores, rounds, strict=True):
        if round_ == 0:
            settings = _settings(params, defaults)
            cell = (_strategy_label(settings, params), str(settings.get("learning_mode", _UNSET)))
            if cell not in cells or np.isnan(cells[cell]).any() or row.mean() > cells[cell].mean():
                cells[cell] = row
    return cells


def order_modes(modes: list[str]) -> list[str]:
    """Put learning modes in the paper's order."""
    return sorted(set(modes), key=lambda m: (_MODES.index(m) if m in _MODES else len(_MODES), m))


def mode_color(mode: str) -> str:
    """Give a learning mode the same colour in every plot."""
    return f"C{_MODES.index(mode) if mode in _MODES else len(_MODES)}"


def _split_scores(cv_results: Any, metric: str) -> np.ndarray:
    names = [str(key) for key in cv_results]
    splits = [name for name in names if re.fullmatch(rf"split\d+_test_{re.escape(metric)}", name)]
    if not splits:
        known = [name.removeprefix("split0_test_") for name in names if "split0_test_" in name]
        raise ValueError(f"metric must be one of the search's scores, {known}; got {metric!r}.")
    return np.column_stack([np.asarray(cv_results[name], dtype=float) for name in splits])


def _settings(params: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return a candidate's values of the three parameters, whatever their prefix."""
    everything = dict(defaults)
    for key, value in sorted(params.items()):
        if hasattr(value, "get_params"):  # a grid may swap whole estimators
            everything = {k: v for k, v in everything.items() if not k.startswith(f"{key}__")}
            everything |= {f"{key}__{k}": v for k, v in value.get_params().items()}
        everything[key] = value
    settings = {}
    for name in ("credit_strategy", "credit_beta", "learning_mode"):
        keys = [key for key in params if key.rpartition("__")[2] == name]
        if len(keys) > 1:
            raise ValueError(f"The search sets {name} of several estimators at once: {keys}.")
        keys = keys or [key for key in everything if key.rpartition("__")[2] == name]
        if len(keys) == 1:
            settings[name] = everything[keys[0]]
    return settings


def _strategy_label(settings: Mapping[str, Any], params: Mapping[str, Any]) -> str:
    strategy = settings.get("credit_strategy", _UNSET)
    marker = "credit_strategy__"
    own = {key.partition(marker)[2]: value for key, value in params.items() if marker in key}
    if hasattr(strategy, "get_params"):
        own = strategy.get_params(deep=False) | own
        strategy = type(strategy).__name__
    if own:
        return f"{strategy}({', '.join(f'{name}={value}' for name, value in own.items())})"
    if strategy in ("weights", _UNSET) and "credit_beta" in settings:
        return f"{strategy}, \N{GREEK SMALL LETTER BETA} = {settings['credit_beta']:g}"
    return str(strategy)
