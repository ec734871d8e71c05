"""The course of the evolution: Figure 2 of Khare, Yao and Sendhoff (2004)."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from .._estimators.access import coevo_model, unwrap
from ._canvas import fitness_scale, legend_above, sample_line, two_axes, whole_ticks

# For each panel, the entries of the history and their labels, in the paper's order of styles.
_PANELS = {
    "Neuron fitness": {
        "max_neuron_fitness": "maximum",
        "mean_neuron_fitness": "mean of those in use",
        "neurons_in_use": "neurons in use",
    },
    "Network fitness": {
        "best_fitness_ever": "best ever",
        "best_fitness": "best of the generation",
        "mean_fitness": "mean",
    },
}
_STYLES = [("C0", "-"), ("C1", "--"), ("0.35", ":")]
_COUNT = "neurons_in_use"
# With several islands, more lines than these could not be told apart.
_MAIN = ("max_neuron_fitness", _COUNT, "best_fitness_ever", "best_fitness")


class HistoryDisplay:
    """The fitness in both populations, and the number of neurons in use, by generation.

    Create it with `from_estimator`. Several islands each get a colour, and the lines of their
    means are then hidden.

    Parameters
    ----------
    history : dict of ndarray
        An estimator's ``history_``.

    Attributes
    ----------
    axes_ : ndarray of two matplotlib Axes
        The neurons' panel and the networks' panel.
    count_ax_ : matplotlib Axes
        The first panel's second y-axis, for the neurons in use.
    figure_ : matplotlib Figure
        The figure that holds them.
    lines_ : dict of list of matplotlib Line2D
        For each entry of the history that is drawn, a line for each island.
    """

    def __init__(self, history: Mapping[str, Any]) -> None:
        self.history = history

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        ax: Any = None,
        island: int | None = None,
        line_kw: dict[str, Any] | None = None,
    ) -> Self:
        """Plot the history of a fit.

        Parameters
        ----------
        estimator : estimator
            A fitted estimator of this package, or a pipeline or search that holds one.
        ax, island, line_kw
            See `plot`.

        Returns
        -------
        HistoryDisplay
            The display, with its artists.
        """
        model = unwrap(estimator)[1]
        if not hasattr(model, "history_"):  # the baselines have one too
            model = coevo_model(model, "has no history_ to plot")
        return cls(model.history_).plot(ax, island=island, line_kw=line_kw)

    def plot(
        self, ax: Any = None, *, island: int | None = None, line_kw: dict[str, Any] | None = None
    ) -> Self:
        """Draw both panels.

        Parameters
        ----------
        ax : matplotlib Axes or a pair of them, optional
            Where to draw. The space of a single one is split in two. By default, a new figure.
        island : int, optional
            Draw only this island, counted from 0.
        line_kw : dict, optional
            Properties for all lines, such as ``linewidth``.

        Returns
        -------
        HistoryDisplay
            This display, with its artists.
        """
        islands = self._islands(island)
        alone = len(islands) == 1
        self.axes_ = two_axes(ax)
        self.count_ax_ = self.axes_[0].twinx()
        self.figure_ = self.axes_[0].figure
        self.lines_: dict[str, list[Any]] = {}
        for panel, (title, labels) in zip(self.axes_, _PANELS.items(), strict=True):
            keys = {}
            for (name, label), (color, style) in zip(labels.items(), _STYLES, strict=True):
                target, is_shown = (
                    self.count_ax_ if name == _COUNT else panel,
                    alone or name in _MAIN,
                )
                self.lines_[name] = [self._draw(target, name, rows) for rows in islands.values()]
                for number, line in zip(islands, self.lines_[name], strict=True):
                    line.set(color=color if alone else f"C{number}", ls=style, visible=is_shown)
                    line.set(linewidth=1.6 if alone or style == "-" else 1.0)
                    line.set(**line_kw or {})
                if is_shown:
                    keys[label] = line if alone else sample_line(color="0.35", ls=style)
            if not alone:
                keys |= {f"island {number}": sample_line(color=f"C{number}") for number in islands}
            panel.relim(visible_only=True)
            scale = fitness_scale(*panel.dataLim.intervaly)
            panel.set(xlabel="Generation", ylabel=title, yscale=scale)
            panel.xaxis.set_major_locator(whole_ticks())
            legend_above(panel, list(keys.values()), list(keys), n_columns=3)
        self.count_ax_.set(ylabel="Neurons in use", ylim=(0, 1.05 * self.count_ax_.dataLim.y1))
        self.count_ax_.yaxis.set_major_locator(whole_ticks())
        return self

    def _islands(self, chosen: int | None) -> dict[int, np.ndarray]:
        """Return a mask of the history's rows for each island to draw."""
        needed = ["generation", *(name for labels in _PANELS.values() for name in labels)]
        absent = [name for name in needed if name not in self.history]
        if absent:
            raise ValueError(f"The history lacks {absent}: it is not that of a co-evolution.")
        numbers = np.asarray(self.history.get("island", [0] * len(self.history["generation"])))
        known = np.unique(numbers).tolist()
        if chosen is not None and chosen not in known:
            raise ValueError(f"island must be None or one of {known}; got {chosen!r}.")
        return {number: numbers == number for number in (known if chosen is None else [chosen])}

    def _draw(self, ax: Any, name: str, rows: np.ndarray) -> Any:
        return ax.plot(
            np.asarray(self.history["generation"])[rows],
            np.asarray(self.history[name])[rows],
            marker="o" if rows.sum() == 1 else "",
        )[0]
