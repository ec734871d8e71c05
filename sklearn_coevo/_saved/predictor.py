"""The saved predictor: all that a fitted model needs to answer. It knows nothing of the engine.

To add, drop or reinterpret a key after a release, raise the format's version and convert older
states, as `format_2` does.
"""

from .._calibration.intervals.bins import Bins
from .._calibration.intervals.drift import Drift
from .._calibration.intervals.errors import Errors
from .._calibration.intervals.noise import Noise
from .._calibration.intervals.remoteness import Anchors
from .._calibration.intervals.shape import Shape
from .._calibration.intervals.spacing import Spacing
from .._calibration.intervals.spread import Spread
from .._explain.summary import Summary
from .._inputs.encoding.encoders import Cycles, Gaps, Levels, MonthDays, Numbers
from .._inputs.encoding.preprocessor import Preprocessor
from .._inputs.encoding.targets import Classes, Values
from .._inputs.encoding.warp import Warp
from .._inputs.reading.columns import Category, Date, Duration, Number, Time
from .._inputs.reading.table import Columns
from .._inputs.wide.reduction import Reduction
from .._inputs.wide.scaling import Scaling
from .._rbf.network import RBFNetwork
from .records import Section

_ATTRIBUTES = """
    preprocessor:_preprocessor target:_target network:network_ spread:_spread log_range:_log_range
    n_features:n_features_in_ feature_names:feature_names_in_ importances:feature_importances_
    history:history_ n_generations:n_generations_ n_evaluations:n_evaluations_ converted:_converted
    estimator:estimator_ checks:checks_ hidden_weights:hidden_weights_ hidden_bias:hidden_bias_
    output_weights:output_weights_ training_errors:training_errors_ summary:_summary
    errors_by_terms:errors_by_terms_
"""
_RECORDS: dict[str, tuple[type, str]] = {
    "preprocessor": (Preprocessor, "columns encoders original typical had_gaps reduction"),
    "reduction": (
        Reduction,
        "names n_columns kept scaling means variances loadings:stored_loadings n_components",
    ),
    "scaling": (Scaling, "numbers medians units gains limits stand_ins with_gaps"),
    "columns": (Columns, "names kinds:types"),
    "number": (Number, ""),
    "duration": (Duration, ""),
    "time": (Time, ""),
    "date": (Date, "zone"),
    "category": (Category, "levels"),
    "numbers": (
        Numbers,
        "source places fill low high slack knots origin unit bent gain shift reach stand_ins",
    ),
    "gaps": (Gaps, "source places present missing"),
    "cycles": (Cycles, "source places ordinary frequency phase amplitude whole_days"),
    "month_days": (MonthDays, "source places ordinary offsets table"),
    "levels": (Levels, "source places table"),
    "classes": (Classes, "labels"),
    "values": (Values, "mean deviation is_flat limits is_whole warps"),
    "warp": (Warp, "values images"),
    "network": (RBFNetwork, "centers widths tilts weights bias slopes"),
    "spread": (Spread, "errors drift anchors overshoot_weights far_variance unknown_variances"),
    "errors": (Errors, "readout noises shapes ties"),
    "noise": (Noise, "knots heights bins steps bounds"),
    "bins": (Bins, "column edges period"),
    "shape": (Shape, "knots noise_knots quantiles deviations spacing"),
    "spacing": (Spacing, "bound bend ties rooms extremes margins"),
    "drift": (Drift, "numbers variances"),
    "anchors": (Anchors, "scales centers reaches box"),
    "summary": (Summary, "background low high step"),
}
PREDICTOR = Section(_ATTRIBUTES, _RECORDS)
