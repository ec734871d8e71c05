"""Converts what release 0.2.0 saved to format 3: plain data in, and plain data out."""

import re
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
        # The loss's name no longer holds a log link's range, nor the constants of a quantile.
        loss = re.sub(r"log_range=\(.*?\)|, reach=[^)]*", "", run["signature"]["loss"])
        run["signature"] = run["signature"] | {"loss": loss}
    return state | {"predictor": predictor, "run": run}
