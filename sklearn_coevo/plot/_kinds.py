"""Which kinds of network a fit chose."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from .._estimators.access import coevo_model, unwrap
from ._canvas import fitness_scale, legend_above, two_axes, whole_ticks


class KindDisplay:
    """The held-out error of each kind of network, and its share in the model, by generation.

    Create it with `from_estimator`.

    Parameters
    ----------
    history : dict of ndarray
        An estimator's ``history_``.

    Attributes
    ----------
    axes_ : ndarray of two matplotlib Axes
        The panel of the errors and that of the shares.
    figure_ : matplotlib Figure
        The figure that holds them.
    lines_ : dict of matplotlib Line2D
        The error of each kind while it ran.
    bars_ : dict of matplotlib BarContainer
        The shares of each kind that ever had one.
    """

    def __init__(self, history: Mapping[str, Any]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot what a fit chose.

        Parameters
        ----------
        estimator : estimator
            A fitted `CoevoRBFClassifier`, `CoevoRBFRegressor` or `SurrogateFitness`, or a pipeline
            or search that holds one.
        ax
            See `plot`.

        Returns
        -------
        KindDisplay
            The display, with its artists.
        """
        model = coevo_model(unwrap(estimator)[1], "has no kinds of network to plot")
        return cls(model.history_).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw both panels.

        Parameters
        ----------
        ax : matplotlib Axes or a pair of them, optional
            Where to draw. The space of a single one is split in two. By default, a new figure.

        Returns
        -------
        KindDisplay
            This display, with its artists.
        """
        generations, rows = np.unique(self.history["generation"], return_index=True)
        errors, shares = (
            {
                name.removeprefix(prefix): np.asarray(values)[rows]
                for name, values in self.history.items()
                if name.startswith(prefix)
            }
            for prefix in ("error_", "share_")
        )
        if not errors:
            raise ValueError(
                "The history has no error_<kind> entries: the model was saved by a release in "
                "which kinds of network did not compete. Fit it again."
            )
        self.axes_ = left, right = two_axes(ax)
        self.figure_ = left.figure
        self.lines_, self.bars_ = {}, {}
        floor = np.zeros(len(rows))
        for number, kind in enumerate(errors | shares):
            color = f"C{number}"
            if kind in errors:
                last = np.flatnonzero(~np.isnan(errors[kind]))[-1:].tolist()
                style = {"color": color, "marker": "o", "markevery": last}
                (self.lines_[kind],) = left.plot(generations, errors[kind], **style)
            if kind in shares:
                style = {"color": color, "edgecolor": "white", "linewidth": 0.3}
                self.bars_[kind] = right.bar(generations, shares[kind], 1, floor, **style)
                floor = floor + shares[kind]
        left.set(xlabel="Generation", ylabel="Held-out error, best so far")
        left.set_yscale(fitness_scale(*left.dataLim.intervaly))
        right.set(xlabel="Generation", ylabel="Share in the model", ylim=(0, 1))
        right.yaxis.set_major_formatter("{x:.0%}")
        right.margins(x=0)
        for panel in self.axes_:
            panel.xaxis.set_major_locator(whole_ticks())
        legend_above(left, list(self.lines_.values()), list(self.lines_), n_columns=5)
        labels = [f"{kind} {shares[kind][-1]:.0%}" for kind in self.bars_]
        legend = legend_above(right, list(self.bars_.values()), labels, n_columns=4)
        legend.set_title("At the end", {"size": "small"})
        return self
