"""What follows from the settings and the size of the data."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._evolution.generation import Outcome
from .._inputs.data import Data
from .._learning.losses import Loss
from .._rbf.genes import Layout
from .._rbf.rows import Rows
from . import tuning
from .evaluation import Evaluation
from .folds import n_groups_to_hold_out
from .island import Island, Species
from .settings import Settings


class Screen(Protocol):
    """Stands in for the evaluation of every network, as `SurrogateFitness` does."""

    def checked_signature(self, plan: Plan) -> str:
        """Check the options, and return what a warm start must find unchanged."""

    def n_bred(self, plan: Plan, n_networks: int, is_first: bool) -> int:
        """Return how many of a species' networks are worth breeding."""

    def __call__(
        self,
        plan: Plan,
        island: Island,
        species: Species,
        evaluation: Evaluation,
        genes: np.ndarray,
    ) -> Outcome:
        """Evaluate some of a species' networks, and estimate the others."""

    def figures(self, running: list[Species], n_true: int) -> dict[str, Any]:
        """Return what the history gains in this generation."""


@dataclass(frozen=True)
class Plan:
    """All that the architectures and islands of one fit have in common."""

    settings: Settings
    loss: Loss
    screen: Screen | None
    layout: Layout
    seen: np.ndarray  # the features that neurons see: a row for each island, or one for all
    source: np.ndarray  # numbers shared by those of them that come from one column
    lines: np.ndarray  # the features in which a straight line is one in the user's column
    n_rows: int
    validates: bool  # there are held-out rows
    is_monotone: bool  # some feature has a constraint
    allows_rivals: bool  # several kinds of network may compete
    n_islands: int
    effort: tuning.Effort

    @property
    def stops_early(self) -> bool:
        """Say whether the run ends when nothing gains, before `most_generations`."""
        return self.settings.n_generations is None

    @property
    def most_generations(self) -> int:
        """Return the generation at which the run ends at the latest."""
        return self.effort.n_generations + self.effort.overtime

    @property
    def noticeable_gain(self) -> float:
        """Return the share of the error that counts as a gain. Fewer islands measure it worse."""
        return tuning.NOTICEABLE_GAIN * _haste(self.settings)

    @property
    def keeps_one_kind(self) -> bool:
        """Say whether the result has room for only one kind of network."""
        return not self.settings.refit or self.settings.n_neurons is not None

    @property
    def fits_linear_model(self) -> bool:
        """Say whether each island fits a linear model."""
        return self.settings.readout != "drawn" and self.settings.preprocessing == "robust"


def make_plan(settings: Settings, loss: Loss, data: Data, screen: Screen | None = None) -> Plan:
    """Return the plan for these rows."""
    rows = data.rows
    if rows.constraints:
        _check_monotone_settings(settings, rows)
    n_held_out = n_groups_to_hold_out(data.grouping, settings.validation_fraction)
    validates = bool(data.validation or data.splits or n_held_out)
    seen = _seen_features(data, is_split=bool(data.splits or n_held_out) and not data.validation)
    return Plan(
        settings=settings,
        # Without a refit there is no last solve to sharpen a quantile's corner in.
        loss=(loss if settings.refit else loss.sharpened()).for_rows(rows),
        screen=screen,
        layout=Layout(seen.shape[1], rows.n_outputs, settings.tilt),
        seen=seen,
        source=_common_source(data.preprocessor.source[seen]),
        lines=_lines(data),
        n_rows=len(rows),
        validates=validates,
        is_monotone=rows.constraints is not None,
        allows_rivals=validates and not _describes_one_kind(settings),
        n_islands=len(data.splits) if data.splits else settings.n_islands,
        effort=_effort(settings, len(rows), rows.n_outputs, validates, data.narrowing.wideness),
    )


def _check_monotone_settings(settings: Settings, rows: Rows) -> None:
    """Refuse a fit that could not keep the guarantee of monotone constraints."""
    if rows.targets.ndim == 1 and rows.n_outputs > 1:
        raise ValueError(f"monotonic_cst needs two classes, but y has {rows.n_outputs}.")
    if settings.readout == "drawn":
        raise ValueError("monotonic_cst cannot be kept with readout='drawn'. Use 'auto'.")
    if settings.preprocessing == "standard":
        raise ValueError(
            "monotonic_cst cannot be kept with preprocessing='standard', whose features have no "
            "bounds. Use 'robust'."
        )


def _seen_features(data: Data, is_split: bool) -> np.ndarray:
    by_split, whole = data.narrowing.by_split, data.narrowing.whole
    if whole is None:
        return np.arange(data.rows.n_features)[None]
    return np.array([view.seen for view in (by_split if is_split else [whole])])


def _common_source(sources: np.ndarray) -> np.ndarray:
    """Return the features' columns. Where islands differ, a feature counts as a column itself."""
    own = sources.max(initial=0) + 1 + np.arange(sources.shape[1])
    return np.where((sources == sources[0]).all(axis=0), sources[0], own)


def _describes_one_kind(settings: Settings) -> bool:
    """Say whether the settings are the paper's, or fix what the neurons are."""
    is_papers = settings.readout == "drawn" or settings.breeding != "guided"
    fixed = (settings.neuron_population, settings.max_features, settings.max_terms)
    return is_papers or any(fixed)


def _haste(settings: Settings) -> float:
    """Return how many times fewer islands than usual the user asks for, which is for speed."""
    return max(1, tuning.USUAL_ISLANDS / settings.n_islands)


def _effort(
    settings: Settings, n_rows: int, n_outputs: int, validates: bool, wideness: float
) -> tuning.Effort:
    """Return the user's generations and epochs, or else the usual ones for the learning mode."""
    n_generations, n_epochs, warm_up, _ = tuning.usual_effort(n_rows, n_outputs, settings.readout)
    n_generations = round(n_generations / _haste(settings) ** tuning.HASTE_POWER)
    n_epochs = round(n_epochs * tuning.WIDE_EPOCHS**wideness)
    if settings.learning_mode == "baldwinian":
        # Every generation starts to learn anew, so each needs longer.
        n_generations, n_epochs, warm_up = n_generations // 2, n_epochs * 4, 0
    if settings.learning_mode == "none":
        n_generations, warm_up = n_generations * tuning.EFFORT_WITHOUT_LEARNING[settings.readout], 0
    if settings.max_terms:
        n_generations *= tuning.READABLE_EFFORT
    # Without validation rows, a steep fall of the error may be overfitting.
    has_overtime = validates and not settings.n_generations
    return tuning.Effort(
        n_generations=settings.n_generations or n_generations,
        n_epochs=settings.n_epochs or n_epochs,
        warm_up=0 if settings.n_epochs else warm_up,
        overtime=tuning.OVERTIME * n_generations if has_overtime else 0,
    )


def _lines(data: Data) -> np.ndarray:
    """Return the straight features, and those that alone stand for a column, as a flag's does."""
    source = data.preprocessor.source
    is_straight = np.arange(len(source)) >= data.rows.n_features
    return np.flatnonzero(is_straight | (np.bincount(source)[source] == 1))
