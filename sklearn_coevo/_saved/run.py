"""The saved run: the engine's own state, which only a warm start and `populations_` read.

A release that changes it converts the populations of an older run, and leaves out the rest.
"""

from .._engine.island import Island, Species
from .._engine.search import Run
from .._engine.selection import Selection
from .._evolution.populations import Populations
from .._learning.linear import Linear
from .._rbf.genes import Layout, Networks
from .records import Section

_RECORDS: dict[str, tuple[type, str]] = {
    "run": (Run, "seed selection islands output_noise"),
    "selection": (Selection, "errors shares resting dropped history"),
    "island": (
        Island,
        "seed generation species constant constant_error linear linear_error history checks",
    ),
    "species": (Species, "populations errors leader best n_evaluated surrogate"),
    "populations": (Populations, "genes members neuron_fitness network_fitness contributions"),
    "networks": (Networks, "layout values bias coef"),
    "layout": (Layout, "n_features n_outputs tilted"),
    "linear": (Linear, "features coef bias variances"),
}
RUN = Section("state:_run signature:_signature", _RECORDS)
