"""Converts what release 0.2.0 saved to format 3: plain data in, and plain data out.

Its engine is gone, so only the populations are kept of the run.
"""

import numpy as np

from .records import TAG, Record


def convert(state: Record) -> Record:
    """Return the state in format 3, where targets can have warps."""
    predictor = dict(state["predictor"])
    if "target" in predictor and predictor["target"][TAG] == "values":
        predictor["target"] = predictor["target"] | {"warps": {}}
    if preprocessor := predictor.get("preprocessor"):
        encoders = [
            one | {"stand_ins": {}} if one[TAG] == "numbers" else one
            for one in preprocessor["encoders"]
        ]
        predictor["preprocessor"] = preprocessor | {"encoders": encoders}
    if run := state.get("run"):
        islands = run["state"]["islands"]
        by_island = [populations_of(list(island["species"].values())) for island in islands]
        predictor["converted"] = {"populations": by_island}
    return state | {"predictor": predictor, "run": {}}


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
