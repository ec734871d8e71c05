"""Neurons as outlines over the data."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from .._checks import check_count, check_number
from .._estimators.access import require
from .._explain.columns import column_names
from .._inputs.reading.columns import Date
from .._inputs.reading.containers import dense
from ._canvas import COLORMAP, PLAIN, legend_above, one_axes, sample_line, show_dates
from ._features import by_class, choose_columns, own_model, targets
from ._outlines import fitting_radius, outlines, reaches
from ._planes import plane_of

_MAX_POINTS = 2000
_MAX_LEGEND = 20
_LONGEST = 1.5  # in lengths of the picture; a longer outline would show as two stray lines
_LANE = 0.022  # the room for one bar, as a share of the picture


class NeuronDisplay:
    """The neurons as ellipses over the data, for two features in the user's units.

    Create it with `from_estimator`. An outline is the shadow, on the two features, of the region
    within `radius` widths of the neuron's centre, where its activation is above
    ``exp(-radius**2 / 2)``. Where the estimator shortens a feature's long tail, the ellipse is
    stretched into an egg. A neuron that hardly responds to one of the two features is a bar in the
    margin, along the other. Rows that share a value are spread a little around it.

    The neurons of a wide table see projections of its columns. There an outline lies `radius`
    deviations around the tenth of the rows to which the neuron responds most.

    Parameters
    ----------
    points : ndarray of shape (n_points, 2)
        The rows.
    values : ndarray of shape (n_points,)
        Their targets, or the numbers of their classes.
    centers : ndarray of shape (n_neurons, 2)
        The neurons' centres.
    outlines : ndarray of shape (n_neurons, n_vertices, 2)
        Their outlines.
    radius : float
        How many widths the outlines lie from the centres.
    influence : ndarray of shape (n_neurons,)
        How much each neuron's contribution varies with the two features.
    votes : ndarray of shape (n_neurons,)
        The number of the class that each neuron favours. For a regressor, 1 if it raises the
        prediction and 0 if it lowers it.
    feature_names : pair of str
        The labels of the axes.
    class_names : list of str, optional
        None for a regressor.
    value_name : str, default="Target"
        The label of a regressor's colour bar.
    is_long : ndarray of bool, of shape (n_neurons, 2), optional
        Along which features an outline is far longer than the picture.
    are_dates : pair of bool, default=(False, False)
        Which of the two features count days since 1970.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    neurons_ : ndarray of shape (n_top,)
        The outlined neurons, most influential first, as rows of the estimator's ``centers_``.
    outlines_ : matplotlib LineCollection
        Their outlines and bars.
    centers_ : matplotlib PathCollection
        Their centres.
    scatter_ : matplotlib PathCollection
        The rows.
    colorbar_ : matplotlib Colorbar or None
        A regressor's colour bar.
    """

    def __init__(
        self,
        *,
        points: np.ndarray,
        values: np.ndarray,
        centers: np.ndarray,
        outlines: np.ndarray,
        radius: float,
        influence: np.ndarray,
        votes: np.ndarray,
        feature_names: Sequence[str],
        class_names: Sequence[str] | None = None,
        value_name: str = "Target",
        is_long: np.ndarray | None = None,
        are_dates: Sequence[bool] = (False, False),
    ) -> None:
        self.points = points
        self.values = values
        self.centers = centers
        self.outlines = outlines
        self.radius = radius
        self.influence = influence
        self.votes = votes
        self.feature_names = feature_names
        self.class_names = class_names
        self.value_name = value_name
        self.is_long = np.zeros(centers.shape, dtype=bool) if is_long is None else is_long
        self.are_dates = are_dates

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        features: Sequence[int | str] | None = None,
        output: int = 0,
        radius: float | None = None,
        ax: Any = None,
        n_top: int | None = 12,
        scatter_kw: dict[str, Any] | None = None,
        outline_kw: dict[str, Any] | None = None,
    ) -> Self:
        """Plot a fitted estimator's neurons.

        Parameters
        ----------
        estimator : estimator
            A fitted `CoevoRBFClassifier`, `CoevoRBFRegressor` or `SurrogateFitness`, or a search
            over one.
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            Rows with all the columns. At most 2,000 are used; gaps are not drawn.
        y : array-like, optional
            Colours the rows. By default, the predictions do.
        features : pair of int or str, optional
            Two numeric columns, by position or name. By default two important ones, over which
            the rows are spread.
        output : int, default=0
            Which output of a multi-output regressor to show.
        radius : float, optional
            How many widths the outlines lie from the centres. By default 1, halved until most of
            the strong neurons fit into the picture.
        ax, n_top, scatter_kw, outline_kw
            See `plot`.

        Returns
        -------
        NeuronDisplay
            The display, with its artists.
        """
        model = own_model(estimator, "has no Gaussian neurons to plot")
        preprocessor, network = model._preprocessor, model.network_
        n_outputs = 1 if is_classifier(model) else len(network.bias)
        if check_count("output", output, minimum=0) >= n_outputs:
            raise ValueError(f"output must be below {n_outputs} for this model; got {output}.")
        matrix, names = preprocessor.read_given(X, model), column_names(preprocessor.given)

        # A random order also keeps the last class of sorted data from hiding the others.
        order = np.random.default_rng(0).permutation(matrix.shape[0])[:_MAX_POINTS]
        rows = matrix[order]
        columns = choose_columns(model, names, features, rows)
        scaled = preprocessor.transform(preprocessor.reduce(rows))
        values = targets(model, y, matrix.shape[0], order, scaled, output)
        weights = by_class(network.weights[:, slice(None) if is_classifier(model) else [output]])
        points, centers, axes, influence, in_units = plane_of(model, rows, scaled, columns)
        view = np.array([points.min(axis=0) - 0.5, points.max(axis=0) + 0.5])
        influence = influence * np.ptp(weights, axis=1)
        if radius is None:
            radius = fitting_radius(reaches(axes, view), influence)
        radius = check_number("radius", radius, 0, np.inf, "()")
        ellipses = outlines(centers, radius * axes, view)
        display = cls(
            points=dense(rows[:, columns]).astype(float),
            values=values,
            centers=in_units(centers),
            outlines=in_units(ellipses),
            radius=radius,
            influence=influence,
            votes=weights.argmax(axis=1),
            feature_names=[names[j] for j in columns],
            class_names=list(map(str, model.classes_)) if is_classifier(model) else None,
            value_name="Prediction" if y is None else "Target",
            is_long=radius * reaches(axes, view) > _LONGEST,
            are_dates=[isinstance(preprocessor.given.types[j], Date) for j in columns],
        )
        return display.plot(ax, n_top=n_top, scatter_kw=scatter_kw, outline_kw=outline_kw)

    def plot(
        self,
        ax: Any = None,
        *,
        n_top: int | None = 12,
        scatter_kw: dict[str, Any] | None = None,
        outline_kw: dict[str, Any] | None = None,
    ) -> Self:
        """Draw the rows and the neurons. Stronger lines mean more influence.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.
        n_top : int or None, default=12
            How many of the most influential neurons to draw; None for all. Outlines, the bars of
            each feature and a classifier's classes take turns, so that each shows its strongest.
        scatter_kw : dict, optional
            Properties of the rows' markers, such as ``alpha`` or ``sizes``.
        outline_kw : dict, optional
            Properties of the outlines, such as ``linewidth``.

        Returns
        -------
        NeuronDisplay
            This display, with its artists.
        """
        self.neurons_ = self._strongest(None if n_top is None else check_count("n_top", n_top))
        self.ax_ = ax = one_axes(ax)
        self.figure_ = ax.figure
        palette = self._palette()
        self._draw_rows(palette)
        self.scatter_.set(**scatter_kw or {})
        # The data alone sets the limits: many neurons reach far beyond it.
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        for axis, is_date in zip((ax.xaxis, ax.yaxis), self.are_dates, strict=True):
            if is_date:
                show_dates(axis)
        self._draw_neurons(palette)
        self.outlines_.set(**outline_kw or {})

        ax.set_xlabel(self.feature_names[0], **PLAIN)
        ax.set_ylabel(self.feature_names[1], **PLAIN)
        labels = self.class_names or ["lowers the prediction", "raises the prediction"]
        labels = labels if len(labels) <= _MAX_LEGEND else []
        handles = [sample_line(color=color) for color in palette[: len(labels)]]
        legend = legend_above(ax, handles, labels, n_columns=5)
        shown = f"{len(self.neurons_)} of {len(self.centers)} neurons"
        title = f"{shown}, at {self.radius:.3g} \N{MULTIPLICATION SIGN} width"
        if self.is_long[self.neurons_].any():
            title += "; a bar responds to one of the columns"
        legend.set_title(title, {"size": "small"})
        return self

    def _strongest(self, n_top: int | None) -> np.ndarray:
        order = np.argsort(-self.influence, kind="stable")
        order = order[~self.is_long[order].all(axis=1)]  # the others have nothing to show
        groups = self.is_long[order] @ (1, 2) + 4 * self.votes[order] * bool(self.class_names)
        turns = np.zeros(len(order))
        for group in np.unique(groups):
            turns[groups == group] = np.arange(np.count_nonzero(groups == group))
        return order[np.sort(np.argsort(turns, kind="stable")[:n_top])]

    def _palette(self) -> np.ndarray:
        colormaps = require("matplotlib", "plot").colormaps
        if self.class_names is None:
            return colormaps[COLORMAP]([0.0, 1.0])
        n_classes = len(self.class_names)
        if n_classes <= 10:
            return colormaps["tab10"](np.arange(n_classes))
        return colormaps["turbo"](np.linspace(0, 1, n_classes))

    def _draw_rows(self, palette: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        across, up = (_jittered(values, rng) for values in self.points.T)
        size = np.clip(6000 / len(self.points), 7, 22)
        style: dict[str, Any] = {"s": size, "linewidths": 0, "alpha": 0.55}
        self.colorbar_ = None
        if self.class_names is not None:
            self.scatter_ = self.ax_.scatter(across, up, c=palette[self.values], **style)
            return
        style |= {"edgecolors": "0.5", "linewidths": 0.2, "alpha": 0.8, "cmap": COLORMAP}
        # A few extreme targets should not take all the colours.
        style["vmin"], style["vmax"] = np.quantile(self.values, [0.02, 0.98])
        self.scatter_ = self.ax_.scatter(across, up, c=self.values, **style)
        self.colorbar_ = self.figure_.colorbar(self.scatter_, ax=self.ax_, extend="both")
        self.colorbar_.set_label(self.value_name, **PLAIN)

    def _draw_neurons(self, palette: np.ndarray) -> None:
        influence = self.influence[self.neurons_]
        strength = influence / influence.max() if influence.any() else np.ones(len(influence))
        # The more neurons are drawn, the more the weak ones fade.
        faintest = min(0.6, 12 / max(len(strength), 1))
        colors = palette[self.votes[self.neurons_]]
        colors[:, 3] = faintest + (1 - faintest) * strength**2
        shapes, centers = self._place_neurons()
        is_bar = self.is_long[self.neurons_].any(axis=1)
        self.outlines_ = require("matplotlib.collections", "plot").LineCollection(
            shapes, colors=colors, linewidths=(0.8 + 1.4 * strength) * (1 + is_bar)
        )
        self.ax_.add_collection(self.outlines_, autolim=False)
        self.centers_ = self.ax_.scatter(
            *centers.T,
            s=25 + 55 * strength,
            c=colors,
            marker="P",
            edgecolors=colors * (0, 0, 0, 1),
            linewidths=0.6,
            zorder=3,
        )

    def _place_neurons(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the outlines and centres, with long ones flattened into lanes beside the rows."""
        shapes, centers = self.outlines[self.neurons_], self.centers[self.neurons_]
        ax = self.ax_
        sides = ((ax.xaxis, ax.set_xlim, ax.axvline), (ax.yaxis, ax.set_ylim, ax.axhline))
        for i, (axis, set_limits, draw_border) in enumerate(sides):
            bars = np.flatnonzero(self.is_long[self.neurons_, i])
            if not len(bars):
                continue
            low, high = axis.get_view_interval()
            lane = (high - low) * min(_LANE, 0.3 / len(bars))
            centers[bars, i] = low - lane * (1 + np.arange(len(bars)))
            shapes[bars, :, i] = centers[bars, i, None]
            # The lanes are no part of the scale.
            axis.set_ticks([tick for tick in axis.get_majorticklocs() if low <= tick <= high])
            draw_border(low, color="0.8", linewidth=0.8)
            set_limits(low - lane * (len(bars) + 1), high)
        return shapes, centers


def _jittered(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Spread the values that repeat, by less than half the way to the next."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    steps = np.diff(distinct[~np.isnan(distinct)])
    offsets = rng.uniform(-0.3, 0.3, len(values))
    return values + offsets * (counts[places] > 1) * (steps.min() if len(steps) else 0)
