"""Converts what release 0.2.0 saved to format 3: plain data in, and plain data out.

Its engine is gone, so only the populations are kept of the run.
"""

import numpy as np

from .records import TAG, Record


def convert(state: Record) -> Record:
    """Return the state in format 3."""
    predictor = dict(state["predictor"])
    if "target" in predictor and predictor["target"][TAG] == "values":
        is_whole = np.zeros(len(predictor["target"]["mean"]), dtype=bool)
        predictor["target"] = predictor["target"] | {"warps": {}, "is_whole": is_whole}
    if spread := predictor.get("spread"):
        predictor["spread"] = _spread(spread)
    if preprocessor := predictor.get("preprocessor"):
        added = {"numbers": {"stand_ins": {}}, "cycles": {"ordinary": np.array([-np.inf, np.inf])}}
        encoders = [one | added.get(one[TAG], {}) for one in preprocessor["encoders"]]
        predictor["preprocessor"] = preprocessor | {"encoders": encoders, "reduction": None}
    if run := state.get("run"):
        islands = run["state"]["islands"]
        by_island = [populations_of(list(island["species"].values())) for island in islands]
        predictor["converted"] = {"populations": by_island}
    return state | {"predictor": predictor, "run": {}}


def _spread(old: Record) -> Record:
    """Return the same errors: on an even scale, with no steps in the noise, and with no drift."""
    none, unbounded = np.empty(0), np.array([-np.inf, np.inf])
    spacing = {TAG: "spacing", "bound": 0.0, "bend": 0.0, "ties": none, "rooms": none}
    spacing |= {"extremes": unbounded, "margins": np.zeros(2)}
    noises, shapes = [], []
    for k, knots in enumerate(old["knots"]):
        line = {"knots": knots, "heights": old["heights"][k], "bounds": old["bounds"][:, k]}
        noises.append({TAG: "noise", "bins": [], "steps": []} | line)
        grid = {"knots": knots, "noise_knots": np.zeros(1), "deviations": np.ones((len(knots), 1))}
        quantiles = old["quantiles"][k][:, None]
        shapes.append({TAG: "shape", "quantiles": quantiles, "spacing": spacing} | grid)
    errors = {"readout": old["readout"], "noises": noises, "shapes": shapes}
    return old | {
        "errors": {TAG: "errors", "ties": np.empty((0, len(noises)))} | errors,
        "anchors": old["anchors"] | {"box": unbounded[:, None]},
        "drift": {TAG: "drift", "numbers": none, "variances": np.empty((0, len(noises), 0))},
    }


def populations_of(species: list[Record]) -> dict[str, np.ndarray]:
    """Return an island's entry of ``populations_``. Smaller networks are padded with -1."""
    parts = [own["populations"] for own in species]
    layout = next(own["best"]["layout"] for own in species if own["best"])
    genes = np.hstack([part["genes"] for part in parts]).T.astype(float)
    ends = layout["n_features"] * np.array([1, 2, 2 + layout["tilted"]])
    centers, widths, tilts, weights = np.hsplit(genes, ends)

    size, n_before, networks = max(part["members"].shape[1] for part in parts), 0, []
    for part in parts:
        padding = (0, 0), (0, size - part["members"].shape[1])
        networks.append(np.pad(part["members"] + n_before, padding, constant_values=-1))
        n_before += part["genes"].shape[1]
    return {
        "centers": centers,
        "widths": widths,
        "tilts": tilts if layout["tilted"] else np.zeros_like(centers),
        "weights": weights,
        "neuron_fitness": np.hstack([part["neuron_fitness"] for part in parts]),
        "networks": np.vstack(networks),
        "network_fitness": np.hstack([part["network_fitness"] for part in parts]),
    }
