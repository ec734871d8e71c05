"""What each column adds to the output, for one row or for many."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import is_classifier

from .._checks import check_count
from .._estimators.text import describe_output
from .._explain.columns import column_names
from .._explain.wording import amount, number
from .._inputs.reading.columns import Category
from .._inputs.reading.containers import dense
from ._canvas import COLORMAP, LOWER, PLAIN, RAISE, one_axes, shortened
from ._features import own_model

_MAX_ROWS = 200  # more points add time, and hardly any shape
_N_BINS = 60  # along the axis; points that share one are spread out
_GREY = "0.55"


class ContributionDisplay:
    """The values of ``predict_contributions``: a waterfall for one row, and a swarm for many.

    Create it with `from_estimator`.

    Parameters
    ----------
    contributions : ndarray of shape (n_rows, n_features + 1)
        The values for one output, with the base value last.
    feature_names : list of str
        The columns' names.
    cells : ndarray of shape (n_rows, n_features)
        The rows, in the user's values; a single row's are written beside the names.
    sizes : ndarray of shape (n_rows, n_features)
        The rows as numbers, whose ranks colour a swarm. NaN for a category or a gap.
    output_name : str, default="Prediction"
        What the values add up to.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    columns_ : ndarray of shape (n_top,)
        The positions of the columns that are shown, strongest first.
    bars_ : matplotlib BarContainer or None
        One row's bars. The last is for all other columns, if there are any.
    scatter_ : matplotlib PathCollection or None
        The points of many rows.
    """

    def __init__(
        self,
        contributions: np.ndarray,
        *,
        feature_names: Sequence[str],
        cells: np.ndarray,
        sizes: np.ndarray,
        output_name: str = "Prediction",
    ) -> None:
        self.contributions = contributions
        self.feature_names = feature_names
        self.cells = cells
        self.sizes = sizes
        self.output_name = output_name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        *,
        background: ArrayLike | None = None,
        output: int | None = None,
        ax: Any = None,
        n_top: int | None = 12,
    ) -> Self:
        """Explain some rows, and plot the result.

        Parameters
        ----------
        estimator : estimator
            A fitted `CoevoRBFClassifier`, `CoevoRBFRegressor` or `SurrogateFitness`, or a search
            over one.
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            One row, or many. At most 200 are used.
        background : array-like, data frame or sparse matrix, optional
            As in ``predict_contributions``.
        output : int, optional
            Which output to show, or with more than two classes which place in ``classes_``. By
            default the first output, or the class with the highest mean score on the rows.
        ax, n_top
            See `plot`.

        Returns
        -------
        ContributionDisplay
            The display, with its artists.
        """
        model = own_model(estimator, "has no contributions to plot")
        columns, n_outputs = model._preprocessor.given, len(model.network_.bias)
        if output is not None and check_count("output", output, minimum=0) >= n_outputs:
            raise ValueError(f"output must be below {n_outputs} for this model; got {output}.")
        matrix = model._preprocessor.read_given(X, model)
        rows = np.random.default_rng(0).permutation(matrix.shape[0])[:_MAX_ROWS]
        matrix = dense(matrix[np.sort(rows)])
        values = model._contributions(matrix, model._background(background))
        if output is None:
            output = int(values.sum(axis=(0, 1)).argmax()) if is_classifier(model) else 0
        is_category = [isinstance(column_type, Category) for column_type in columns.types]
        display = cls(
            values[:, :, output],
            feature_names=column_names(columns),
            cells=columns.restore(matrix),
            sizes=np.where(is_category, np.nan, matrix),
            output_name=describe_output(model, [output])[0],
        )
        return display.plot(ax, n_top=n_top)

    def plot(self, ax: Any = None, *, n_top: int | None = 12) -> Self:
        """Draw a line for each of the strongest columns, and one for the sum of the others.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.
        n_top : int or None, default=12
            How many columns to name; None for all.

        Returns
        -------
        ContributionDisplay
            This display, with its artists.
        """
        count = len(self.feature_names) if n_top is None else check_count("n_top", n_top)
        order = np.argsort(-np.abs(self.contributions[:, :-1]).mean(axis=0), kind="stable")
        self.columns_, others = order[:count], order[count:]
        values, is_single = self.contributions[:, self.columns_], len(self.contributions) == 1
        labels = [shortened(self.feature_names[j]) for j in self.columns_]
        if is_single:
            cells = map(_cell, self.cells[0, self.columns_])
            labels = [f"{name} = {cell}" for name, cell in zip(labels, cells, strict=True)]
        if len(others):
            values = np.column_stack([values, self.contributions[:, others].sum(axis=1)])
            labels.append(f"{len(others)} other column{'s' * (len(others) > 1)}")
        self.ax_ = ax = one_axes(ax, size=(7.5, 1.4 + 0.32 * len(labels)))
        self.figure_ = ax.figure
        self.bars_ = self._draw_waterfall(values[0]) if is_single else None
        self.scatter_ = None if is_single else self._draw_swarm(values)
        ax.set_yticks(range(len(labels)), labels, **PLAIN)
        ax.set_ylim(len(labels) - 0.4, -0.6)
        ax.tick_params(axis="y", length=0)
        return self

    def _draw_waterfall(self, values: np.ndarray) -> Any:
        ax, base, places = self.ax_, self.contributions[0, -1], np.arange(len(values))
        ends = base + np.r_[0, values.cumsum()]
        ax.use_sticky_edges = False  # leaves room for the amounts
        bars = ax.barh(places, values, 0.7, ends[:-1], color=np.where(values > 0, RAISE, LOWER))
        ax.bar_label(bars, list(map(amount, values)), padding=3, fontsize="small")
        ax.vlines(ends[1:-1], places[:-1], places[1:], color=_GREY, linewidth=0.8, zorder=0)
        for end, style in ((base, ":"), (ends[-1], "--")):
            ax.axvline(end, color=_GREY, linestyle=style, linewidth=1, zorder=0)
        ax.margins(x=0.15)
        first, last = (number(end, np.ptp(ends) / 100 or abs(base) / 100) for end in ends[[0, -1]])
        ax.set_title(f"From {first} on average to {last} for this row", fontsize="medium")
        ax.set_xlabel(self.output_name, **PLAIN)
        return bars

    def _draw_swarm(self, values: np.ndarray) -> Any:
        ax, ranks = self.ax_, np.full(values.shape, np.nan)
        own = rankdata(self.sizes[:, self.columns_], axis=0, nan_policy="omit")
        own -= np.fmin.reduce(own, axis=0)
        ranks[:, : own.shape[1]] = (own + 1e-9) / (np.fmax.reduce(own, axis=0) + 2e-9)
        bins = np.rint(_N_BINS * values / (np.ptp(values) or 1))
        heights = np.column_stack([place + _spread(own) for place, own in enumerate(bins.T)])
        scatter = ax.scatter(values, heights, 12, ranks, linewidths=0, plotnonfinite=True)
        scatter.set(cmap=COLORMAP, clim=(0, 1))
        scatter.set_cmap(scatter.get_cmap().with_extremes(bad="0.35"))
        ax.axvline(0, color=_GREY, linewidth=0.8, zorder=0)
        label = "The column's value (dark grey: a category or a gap)"
        colorbar = self.figure_.colorbar(scatter, ax=ax, aspect=40)
        colorbar.set_label(label, fontsize="small")
        colorbar.set_ticks([0, 1], labels=["low", "high"])
        name = self.output_name
        ax.set_xlabel(f"Contribution to the {name[:1].lower()}{name[1:]}", **PLAIN)
        return scatter


def _spread(bins: np.ndarray) -> np.ndarray:
    """Return heights around 0 that keep the points of each bin apart."""
    turns = rankdata(bins, "ordinal") - rankdata(bins, "min")
    steps = np.ceil(turns / 2) * (-1) ** turns
    return 0.38 * steps / max(np.abs(steps).max(), 4)


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "missing"
    if isinstance(value, float | np.floating):
        return number(float(value), min(abs(float(value)) / 1000, 1), commas=False)
    return shortened(str(value).removesuffix(" 00:00:00"))
