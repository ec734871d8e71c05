"""The current format: the keys of a saved model, and the classes and fields that they stand for.

Keys are the format. A ``key`` alone fills the field of that name, and ``key:field`` another one, so
code may be renamed by editing the right-hand names. To add, drop or reinterpret a key after a
release, raise the version and convert older states, as `format_2` does.
"""

from typing import Any

from .._calibration.intervals.remoteness import Anchors
from .._calibration.intervals.spread import Spread
from .._engine.archipelago import Run
from .._engine.island import Island, Species
from .._engine.race import Lineage, Race
from .._evolution.populations import Populations
from .._explain.summary import Summary
from .._inputs.encoding.encoders import Cycles, Gaps, Levels, Numbers
from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.encoding.targets import Classes, Values
from .._inputs.encoding.warp import Warp
from .._inputs.reading.columns import Category, Date, Duration, Number, Time
from .._inputs.reading.table import Columns
from .._learning.linear import Linear
from .._rbf.genes import Layout, Networks
from .._rbf.kind import Kind
from .._rbf.network import RBFNetwork

TAG = "__record__"

# The estimators' fitted attributes. Nothing in the predictor refers to the run.
SECTIONS = {
    "predictor": """
        preprocessor:_preprocessor target:_target network:network_ spread:_spread
        log_range:_log_range n_features:n_features_in_ feature_names:feature_names_in_
        importances:feature_importances_ history:history_ n_generations:n_generations_
        n_evaluations:n_evaluations_ converted:_converted estimator:estimator_ checks:checks_
        hidden_weights:hidden_weights_ hidden_bias:hidden_bias_ output_weights:output_weights_
        training_errors:training_errors_ summary:_summary errors_by_terms:errors_by_terms_
    """,
    "run": "state:_run signature:_signature",
}

RECORDS: dict[str, tuple[type, str]] = {
    # The predictor
    "preprocessor": (Preprocessor, "columns encoders original typical had_gaps"),
    "columns": (Columns, "names kinds:types"),
    "number": (Number, ""),
    "duration": (Duration, ""),
    "time": (Time, ""),
    "date": (Date, "zone"),
    "category": (Category, "levels"),
    "numbers": (
        Numbers,
        "source places fill low high slack knots origin unit bent gain shift reach",
    ),
    "gaps": (Gaps, "source places present missing"),
    "cycles": (Cycles, "source places frequency phase amplitude whole_days"),
    "levels": (Levels, "source places table"),
    "classes": (Classes, "labels"),
    "values": (Values, "mean deviation is_flat limits warps"),
    "warp": (Warp, "values images"),
    "network": (RBFNetwork, "centers widths tilts weights bias slopes"),
    "spread": (
        Spread,
        "readout knots heights bounds quantiles anchors overshoot_weights far_variance "
        "unknown_variances",
    ),
    "anchors": (Anchors, "scales centers reaches"),
    "summary": (Summary, "background low high step"),
    # The run
    "run": (Run, "race islands output_noise"),
    "race": (Race, "seed lineages shares history"),
    "lineage": (Lineage, "kind errors last_gain is_running is_dropped"),
    "kind": (
        Kind,
        "name n_neurons growth width tilted_share max_features tied second_order penalty step "
        "jitter renewal has_trend",
    ),
    "island": (Island, "seed generation species linear history checks"),
    "species": (Species, "populations errors leader best surrogate"),
    "populations": (Populations, "genes members neuron_fitness network_fitness contributions"),
    "networks": (Networks, "layout values bias slopes:coef"),
    "layout": (Layout, "n_features n_outputs tilted"),
    "linear": (Linear, "features slopes:coef bias variances"),
}
_TAGS = {cls: tag for tag, (cls, _) in RECORDS.items()}


def fields_by_key(keys: str) -> dict[str, str]:
    """Read an entry of the tables above."""
    return {word.split(":")[0]: word.split(":")[-1] for word in keys.split()}


def pack(value: Any) -> Any:
    """Return the value with a tagged dict in the place of each of our objects."""
    if tag := _TAGS.get(type(value)):
        fields = fields_by_key(RECORDS[tag][1]).items()
        return {TAG: tag} | {key: pack(getattr(value, field)) for key, field in fields}
    if type(value) is dict:
        return {key: pack(item) for key, item in value.items()}
    return [pack(item) for item in value] if type(value) is list else value


def unpack(value: Any) -> Any:
    """Undo `pack`."""
    if type(value) is dict and TAG in value:
        cls, keys = RECORDS[value[TAG]]
        return cls(**{field: unpack(value[key]) for key, field in fields_by_key(keys).items()})
    if type(value) is dict:
        return {key: unpack(item) for key, item in value.items()}
    return [unpack(item) for item in value] if type(value) is list else value
