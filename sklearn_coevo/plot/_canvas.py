"""What the displays share: axes, legends and text that stays plain."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._estimators.access import require
from .._explain.wording import loose, plain

# Names come from the user's data, where "$" and "_" are not mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
COLORMAP, LOWER, RAISE = "coolwarm", "#3b4cc0", "#b40426"  # and its two ends
_LONGEST_LABEL = 32


def shortened(text: str) -> str:
    """Return the user's text on one line, cut to a length that leaves room for the plot."""
    text = loose(plain(text))
    return (
        text
        if len(text) <= _LONGEST_LABEL
        else text[: _LONGEST_LABEL - 1] + "\N{HORIZONTAL ELLIPSIS}"
    )


def new_axes(n_axes: int, size: tuple[float, float]) -> Any:
    """Return the axes, side by side, of a new figure."""
    pyplot = require("matplotlib.pyplot", "plot")
    return pyplot.subplots(1, n_axes, figsize=size, layout="constrained")[1]


def one_axes(ax: Any, size: tuple[float, float] = (6.4, 4.8)) -> Any:
    """Return `ax`, or new axes in place of None."""
    if ax is None:
        return new_axes(1, size)
    if not isinstance(ax, require("matplotlib.axes", "plot").Axes):
        raise TypeError(f"ax must be one matplotlib Axes or None; got {type(ax).__name__}.")
    return ax


def two_axes(ax: Any) -> np.ndarray:
    """Return two given axes, the halves of a single one, or new axes in place of None."""
    if ax is None:
        return new_axes(2, (10.5, 3.9))
    given = np.ravel(ax)
    if len(given) == 2:
        return np.array([one_axes(panel) for panel in given])
    if len(given) != 1 or one_axes(given[0]).get_subplotspec() is None:
        raise ValueError("ax must be two Axes, or one subplot that can be split in two.")
    whole = given[0]
    whole.set_axis_off()
    # A layout engine makes room for the labels between the panels by itself.
    space = 0.45 if whole.figure.get_layout_engine() is None else None
    halves = whole.get_subplotspec().subgridspec(1, 2, wspace=space)
    return np.array([whole.figure.add_subplot(halves[i]) for i in range(2)])


def sample_line(**style: Any) -> Any:
    """Return a line that is only for a legend."""
    return require("matplotlib.lines", "plot").Line2D([], [], **style)


def legend_above(ax: Any, handles: Sequence[Any], labels: Sequence[str], n_columns: int) -> Any:
    """Put a legend where it hides no data."""
    legend = ax.legend(
        handles,
        ["label"] * len(handles),  # matplotlib would drop those that start with "_"
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=n_columns,
        frameon=False,
        fontsize="small",
        columnspacing=1.2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)
    return legend


def whole_ticks() -> Any:
    """Return a locator for an axis that counts."""
    locator = require("matplotlib.ticker", "plot").MaxNLocator
    return locator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)


def show_dates(axis: Any) -> None:
    """Label an axis of days since 1970, which is matplotlib's own epoch, with dates."""
    dates = require("matplotlib.dates", "plot")
    axis.set_major_locator(dates.AutoDateLocator())
    axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator()))


def fitness_scale(low: float, high: float) -> str:
    """Choose a scale on which early generations do not vanish beside late ones."""
    return "log" if 0 < 30 * low < high else "linear"
