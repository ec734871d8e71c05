"""How well the surrogate foresaw the true fitness."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._estimators.access import unwrap
from .._estimators.surrogate_fitness import SurrogateFitness
from ._canvas import fitness_scale, legend_above, one_axes, whole_ticks


class SurrogateDisplay:
    """The true fitness of networks against what the surrogate had estimated beforehand.

    Create it with `from_estimator`.

    Parameters
    ----------
    checks : dict of ndarray
        The ``checks_`` of a `SurrogateFitness`.
    reason : str, optional
        What to write if there are no checks.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    scatter_ : matplotlib PathCollection
        A point for each check, coloured by generation.
    line_ : matplotlib Line2D
        The diagonal, on which estimates are exact.
    colorbar_ : matplotlib Colorbar or None
        The generations; None if nothing was checked.
    concordance_ : float
        The share of pairs, among networks of one island and generation, that the estimates put
        in the right order. Chance gives 0.5, as does a tie. NaN if there is no pair. Pairs across
        generations are left out, since the rise in fitness alone would order them.
    """

    def __init__(self, checks: Mapping[str, Any], *, reason: str = "") -> None:
        self.checks = checks
        self.reason = reason

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, ax: Any = None, scatter_kw: dict[str, Any] | None = None
    ) -> Self:
        """Plot the estimates that a fit went on to check.

        Parameters
        ----------
        estimator : estimator
            A fitted `SurrogateFitness`, or a pipeline or search that holds one.
        ax, scatter_kw
            See `plot`.

        Returns
        -------
        SurrogateDisplay
            The display, with its artists.
        """
        model = unwrap(estimator)[1]
        if not isinstance(model, SurrogateFitness):
            raise TypeError(f"{type(model).__name__} has no surrogate: pass a SurrogateFitness.")
        check_is_fitted(model)
        return cls(model.checks_, reason=_why_unchecked(model)).plot(ax, scatter_kw=scatter_kw)

    def plot(self, ax: Any = None, *, scatter_kw: dict[str, Any] | None = None) -> Self:
        """Draw the checks and the diagonal.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.
        scatter_kw : dict, optional
            Properties of the markers, such as ``alpha`` or ``cmap``.

        Returns
        -------
        SurrogateDisplay
            This display, with its artists.
        """
        island, generation, true, estimated = (
            np.asarray(self.checks[name], dtype=float)
            for name in ("island", "generation", "true_fitness", "estimated_fitness")
        )
        self.concordance_ = _concordance(np.column_stack([island, generation]), true, estimated)
        self.ax_ = ax = one_axes(ax, size=(5.8, 4.8))
        self.figure_ = ax.figure
        self.scatter_ = ax.scatter(estimated, true, c=generation, s=16, alpha=0.75, linewidths=0)
        self.scatter_.set(**scatter_kw or {})
        ax.set(xlabel="Estimated fitness", ylabel="True fitness")

        both = np.concatenate([true, estimated])
        both = both[np.isfinite(both)]
        ends = [both.min(), both.max()] if len(both) else []
        # The diagonal also gives both axes the same limits.
        (self.line_,) = ax.plot(ends, ends, color="0.35", linestyle="--", linewidth=1, zorder=0)
        self.colorbar_ = None
        if not ends:
            note = f"No estimate was checked in this fit.\n\n{fill(self.reason, 48)}".rstrip()
            ax.text(0.5, 0.5, note, ha="center", va="center", transform=ax.transAxes)
            ax.set(xticks=[], yticks=[])
            return self
        ax.set(xscale=fitness_scale(*ends), yscale=fitness_scale(*ends))
        self.colorbar_ = self.figure_.colorbar(
            self.scatter_, ax=ax, label="Generation", ticks=whole_ticks()
        )
        legend = legend_above(ax, [self.line_], ["exact estimate"], n_columns=1)
        if not np.isnan(self.concordance_):
            title = f"{self.concordance_:.0%} of pairs within a generation are in the right order"
            legend.set_title(title, {"size": "small"})
        return self


def _why_unchecked(model: SurrogateFitness) -> str:
    """Return why a fit has no checks, supposing that it has none."""
    if n_estimated := model.history_["n_estimated"].sum():
        return (
            f"{n_estimated:,} networks were estimated, but none was truly evaluated once the "
            "surrogate had been trained. Set min_true to 1 or more."
        )
    everyone = f"All {model.n_evaluations_:,} networks were truly evaluated"
    if model.n_generations_ == 1:
        return f"{everyone}: the fit had one generation, and the surrogate starts in the second."
    if model.schedule == "adaptive":
        return (
            f"{everyone}: with so few networks or rows, the adaptive schedule found that estimates "
            'would cost more than they save. Raise network_population, or set schedule="linear".'
        )
    return f"{everyone} before the surrogate had enough to learn from. Run more generations."


def _concordance(groups: np.ndarray, true: np.ndarray, estimated: np.ndarray) -> float:
    agreement, n_pairs = 0.0, 0
    is_finite = np.isfinite(true) & np.isfinite(estimated)
    for group in np.unique(groups, axis=0):
        rows = (groups == group).all(axis=1) & is_finite
        is_better = true[rows, None] > true[rows]
        agreement += np.sign(estimated[rows, None] - estimated[rows])[is_better].sum()
        n_pairs += int(is_better.sum())
    return (1 + agreement / n_pairs) / 2 if n_pairs else np.nan
