"""A fitted model in words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from .._checks import check_count
from .._explain.columns import column_names
from .._explain.text import network_text
from .._explain.wording import loose, number, quoted
from .access import coevo_model, unwrap

_WARP_STEPS = 10


def export_text(model: Any, *, max_levels: int | None = 4) -> str:
    """Describe a small model in the user's columns, units and category names.

    The text is the model itself, with its numbers rounded: a constant and a sum of terms, the
    strongest first. Every value in it lies within the range of the training rows.

    Parameters
    ----------
    model : estimator
        A fitted `CoevoRBFClassifier`, `CoevoRBFRegressor` or `SurrogateFitness`, or a pipeline or
        search that holds one. Its neurons must be few and not tilted; see `readable_params`.
    max_levels : int or None, default=4
        How many levels of a category a term names before it gives a range for the others. None
        names them all.

    Returns
    -------
    str
        The model, followed by a short legend.
    """
    steps, last = unwrap(model)
    fitted: Any = coevo_model(last, "cannot be exported as text")
    if max_levels is not None:
        check_count("max_levels", max_levels)
    if fitted._summary is None:
        raise ValueError(
            "This model was saved by a release that did not keep the ranges of its columns. Fit "
            "it again to export it as text."
        )
    subject, notes = describe_output(fitted, range(len(fitted.network_.bias)))
    if not is_classifier(fitted):
        notes += [_warp_note(fitted, k) for k in fitted._target.warps]
    preprocessor = fitted._preprocessor
    if steps:
        notes.append("The columns and units are those that leave the pipeline's earlier steps.")
        is_named = all(hasattr(step, "get_feature_names_out") for _, step in steps)
        if is_named and preprocessor.given.names is None:
            names = Pipeline(steps).get_feature_names_out().tolist()
            if reduction := preprocessor.reduction:
                projections = column_names(preprocessor.columns)[len(reduction.kept) :]
                names = [names[j] for j in reduction.kept] + projections
            preprocessor = replace(preprocessor, columns=replace(preprocessor.columns, names=names))
    return network_text(fitted.network_, preprocessor, fitted._summary, subject, notes, max_levels)


def _warp_note(model: Any, output: int) -> str:
    """Say at even steps which predictions the sums of a quantile loss stand for."""
    warp = model._target.warps[output]
    sums = np.linspace(warp.images[0], warp.images[-1], _WARP_STEPS + 1)
    pairs = ", ".join(
        f"{number(total, sums[1] - sums[0])} for {number(value, sums[1] - sums[0])}"
        for total, value in zip(sums, warp.undo(sums), strict=True)
    )
    which = "" if model._target.is_flat else f" of output {output}"
    return f"The targets{which} are unevenly spread, so the sum is on a scale of its own: {pairs}."


def describe_output(model: Any, outputs: Sequence[int]) -> tuple[str, list[str]]:
    """Return what some of the network's outputs are, and how they lead to a prediction."""
    plural = "s" * (len(outputs) > 1)
    if is_classifier(model):
        classes = [loose(quoted(label)) for label in model.classes_.tolist()]
        if len(classes) == 2:
            note = "The probability is 1 / (1 + exp(-log odds))."
            return f"Log odds of {classes[1]} against {classes[0]}", [note]
        note = "A class's probability is proportional to exp(score)."
        return f"Score{plural} of {' / '.join(classes[k] for k in outputs)}", [note]
    numbers = " / ".join(map(str, outputs))
    which = f" of output{plural} {numbers}" if len(model.network_.bias) > 1 else ""
    if model._log_range is not None:
        note = "The logarithm is the natural one: an amount of +0.1 raises the prediction by 10.5%."
        return f"Logarithm of the prediction{which}", [note]
    return f"Prediction{which}", []
