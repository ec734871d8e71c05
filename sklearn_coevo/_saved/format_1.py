"""Converts what release 0.1.0 saved to format 2: plain data in, and plain data out.

In format 1, each feature has a rule (`encoding`) and then a map (`scaling`). Its engine is gone, so
the run is left out.
"""

import warnings
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._calibration.intervals.shape import LEVELS
from .format_2 import populations_of
from .records import TAG, Record

_UNCHANGED = {
    "n_features_in_": "n_features",
    "feature_names_in_": "feature_names",
    "feature_importances_": "importances",
    "history_": "history",
    "n_generations_": "n_generations",
    "n_evaluations_": "n_evaluations",
    "estimator_": "estimator",
    "checks_": "checks",
    "hidden_weights_": "hidden_weights",
    "hidden_bias_": "hidden_bias",
    "output_weights_": "output_weights",
    "training_errors_": "training_errors",
}


def convert(state: Record) -> tuple[Record, Record]:
    """Return the predictor in format 2, and the attributes that do not come from fitting."""
    rest = dict(state)
    predictor = {key: rest.pop(name) for name, key in _UNCHANGED.items() if name in rest}
    if "_preprocessor" not in rest:
        return predictor, rest
    old, target = rest.pop("_preprocessor"), rest.pop("_target")
    predictor |= {"preprocessor": _preprocessor(old), "target": target}
    if target[TAG] == "values":
        limits = np.outer([-np.inf, np.inf], np.ones_like(target["mean"]))
        predictor["target"] = target | {"limits": limits}
    if network := rest.pop("network_", None):
        slopes = np.zeros((network["centers"].shape[1], len(network["bias"])))
        predictor["network"] = network | {"slopes": slopes}
    if spread := rest.pop("_spread", None):
        predictor["spread"] = _spread(spread, old["encoding"], predictor["network"])
        predictor["log_range"] = None
    if islands := rest.pop("_islands", None):
        del rest["_run"]
        predictor["summary"] = None
        predictor["converted"] = {
            "centers": _centers(network["centers"], old["encoding"], old["scaling"]),
            "populations": [populations_of([island]) for island in islands],
        }
    return predictor, rest


def _preprocessor(old: Record) -> Record:
    columns, encoding, scaling = old["columns"], old["encoding"], old["scaling"]
    source, is_indicator = encoding["source"], encoding["is_indicator"]
    _warn_of_decimal_commas(columns)

    def encoder(tag: str, chosen: np.ndarray, **fields: Any) -> Record:
        return {TAG: tag, "source": source[chosen], "places": np.flatnonzero(chosen), **fields}

    plain, are_bent = ~is_indicator, ~is_indicator[scaling["bent"]]
    numbers = encoder(
        "numbers",
        plain,
        fill=encoding["if_missing"][plain, None],
        slack=0.0,  # values stop at `low` and `high`, so `reach` has no effect
        reach=np.ones((plain.sum(), 1)),
        knots={},
        bent=np.flatnonzero(plain).searchsorted(scaling["bent"][are_bent]),
        **{key: scaling[key][plain, None] for key in ("low", "high", "origin", "unit")},
        **{key: scaling[key][are_bent, None] for key in ("gain", "shift")},
    )

    # An indicator has one of four values: off, on, that of a gap and that of a new level.
    raw = np.array(np.broadcast_arrays(0.0, 1.0, encoding["if_missing"], encoding["if_unknown"]))
    raw = (raw.clip(scaling["low"], scaling["high"]) - scaling["origin"]) / scaling["unit"]
    bent = scaling["bent"]
    raw[:, bent] = np.arcsinh(raw[:, bent]) * scaling["gain"] + scaling["shift"]
    off, on, missing, unknown = raw[:, :, None]
    gaps = is_indicator & ~encoding["is_categorical"][source]
    encoders = [encoder("gaps", gaps, present=off[gaps], missing=missing[gaps])]
    for j in np.flatnonzero(encoding["is_categorical"]):
        own = source == j
        is_on = encoding["level"][own, None] == np.arange(len(columns["levels"][j]))
        table = np.hstack([np.where(is_on, on[own], off[own]), missing[own], unknown[own]])
        encoders.append(encoder("levels", own, table=table))

    types = [
        {TAG: "number"} if levels is None else {TAG: "category", "levels": levels}
        for levels in columns["levels"]
    ]
    return {
        TAG: "preprocessor",
        "columns": {TAG: "columns", "names": columns["names"], "kinds": types},
        "encoders": [numbers, *(each for each in encoders if len(each["places"]))],
        "original": np.arange(len(types)),
        "typical": encoding["baseline"],
        "had_gaps": np.ones(len(types), dtype=bool),  # no gap widened the spread
    }


def _warn_of_decimal_commas(columns: Record) -> None:
    # Text with a comma is refused when it is read, but "1.250" for 1250 would pass in silence.
    names = columns["names"] or range(len(columns["levels"]))
    marks = zip(names, columns["decimal_marks"], strict=True)
    if affected := [name for name, mark in marks if mark == ","]:
        warnings.warn(
            f"This model was fitted on text with decimal commas in the columns {affected}. Text is "
            "now read with a decimal point: convert these columns to numbers before predicting, "
            "for example with pandas.read_csv(..., decimal=',', thousands='.').",
            stacklevel=2,
        )


def _spread(old: Record, encoding: Record, network: Record) -> Record:
    """Return a normal error whose size does not follow the prediction."""
    n_outputs, anchors = len(old["bias"]), old["anchors"]
    knots = np.tile([0.0, 1.0], (n_outputs, 1))
    return {
        TAG: "spread",
        "readout": network | {"weights": old["weights"], "bias": np.zeros(n_outputs)},
        "knots": knots,
        "heights": old["bias"][:, None] + 0 * knots,
        "bounds": old["bounds"],
        "quantiles": np.tile(ndtri(LEVELS), (*knots.shape, 1)),
        "anchors": {
            TAG: "anchors",
            "scales": np.full(anchors.shape[1], 1 / old["reach"]),
            "centers": anchors / old["reach"],
            "reaches": np.ones(len(anchors)),
        },
        "overshoot_weights": np.ones(np.count_nonzero(~encoding["is_indicator"])),
        "far_variance": 1.0,
        "unknown_variances": np.zeros((len(encoding["baseline"]), n_outputs)),
    }


def _centers(points: np.ndarray, encoding: Record, scaling: Record) -> np.ndarray:
    """Return the centres as numbers and codes.

    They cannot be derived later: format 1 shares single features between columns, and names the
    level of the highest indicator, which need not be the nearest.
    """
    values, bent = np.array(points), scaling["bent"]
    values[:, bent] = np.sinh(
        ((points[:, bent] - scaling["shift"]) / scaling["gain"]).clip(-50, 50)
    )
    values = values * scaling["unit"] + scaling["origin"]
    matrix, readings = np.tile(encoding["baseline"], (len(points), 1)), encoding["readings"]
    for j in np.unique(readings[:, 0]).astype(int):
        _, codes, features = readings[readings[:, 0] == j].T
        scores, baseline = values[:, features.astype(int)], encoding["baseline"][j]
        if encoding["is_categorical"][j]:
            # The baseline is the level without an indicator, or NaN if all have one.
            remainder = np.where(np.isnan(baseline), -np.inf, 1 - scores.sum(axis=1))
            matrix[:, j] = np.append(codes, baseline)[np.c_[scores, remainder].argmax(axis=1)]
        else:
            matrix[:, j] = scores[:, 0]
    return matrix
