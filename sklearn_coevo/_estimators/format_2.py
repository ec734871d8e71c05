"""Converts what release 0.2.0 saved to format 3: plain data in, and plain data out."""

from typing import Any

from .records import TAG

Record = dict[str, Any]


def convert(state: Record) -> Record:
    """Return the state of a model whose targets have no warps, and whose outputs weigh the same."""
    predictor, run = dict(state["predictor"]), dict(state.get("run", {}))
    if "target" in predictor and predictor["target"][TAG] == "values":
        predictor["target"] = predictor["target"] | {"warps": {}}
    if run:
        run["state"] = run["state"] | {"output_noise": None}
        # A log link's range follows from the data, and is no longer a part of the loss's name.
        name, _, settings = run["signature"]["loss"].partition("(")
        if settings.startswith("log_range"):
            run["signature"] = run["signature"] | {"loss": f"{name}()"}
    return state | {"predictor": predictor, "run": run}
