"""Credit strategies against learning modes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._canvas import PLAIN, legend_above, one_axes
from ._cells import mode_color, order_modes, read_cells


class CreditDisplay:
    """Cross-validated scores of each credit strategy in each learning mode.

    Create it with `from_estimator` or `from_cv_results`. A marker is the mean over the splits,
    its bar reaches one standard deviation to each side, and the small ticks are the splits.

    Parameters
    ----------
    scores : dict
        For each pair of strategy and mode, both as text, the scores on all splits. A pair with
        a failed fit (NaN) is not drawn.
    score_name : str, default="Score"
        The label of the x-axis.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    errorbars_ : dict of matplotlib ErrorbarContainer
        The means and bars of each learning mode.
    splits_ : dict of matplotlib Line2D
        The scores of the single splits, for each learning mode.
    """

    def __init__(
        self, scores: Mapping[tuple[str, str], np.ndarray], *, score_name: str = "Score"
    ) -> None:
        self.scores = scores
        self.score_name = score_name

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        *,
        metric: str | None = None,
        negate_score: bool = False,
        score_name: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted search. Unlike its results alone, it knows what the grid left as set.

        Parameters
        ----------
        search : estimator
            A fitted search, such as `GridSearchCV`.
        metric : str, optional
            Which score of a search with several. By default, the one named by its ``refit``.
        negate_score, score_name, ax
            See `from_cv_results`.

        Returns
        -------
        CreditDisplay
            The display, with its artists.
        """
        check_is_fitted(search)
        if not hasattr(search, "cv_results_"):
            raise TypeError(f"{type(search).__name__} is not a search: it has no cv_results_.")
        if metric is None:
            has_several = "split0_test_score" not in search.cv_results_
            metric = search.refit if has_several and isinstance(search.refit, str) else "score"
        name = search.scoring if isinstance(search.scoring, str) else metric
        cells = read_cells(search.cv_results_, metric, search.estimator.get_params())
        return cls._of(cells, name, negate_score, score_name).plot(ax)

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Any,
        *,
        metric: str = "score",
        negate_score: bool = False,
        score_name: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot the results of a search.

        Parameters
        ----------
        cv_results : dict or data frame
            The search's ``cv_results_``. Parameters may have any prefix. If others were searched
            too, each pair of strategy and mode shows its best candidate.
        metric : str, default="score"
            Which score of a search with several.
        negate_score : bool, default=False
            Turn scores such as ``neg_mean_squared_error`` into errors.
        score_name : str, optional
            The label of the x-axis. By default, it follows from the metric.
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        CreditDisplay
            The display, with its artists.
        """
        cells = read_cells(cv_results, metric, {})
        return cls._of(cells, metric, negate_score, score_name).plot(ax)

    @classmethod
    def _of(
        cls, cells: Mapping[Any, np.ndarray], metric: str, negate: bool, score_name: str | None
    ) -> Self:
        if negate:
            cells = {cell: -scores for cell, scores in cells.items()}
            metric = metric.removeprefix("neg_") if metric.startswith("neg_") else f"neg_{metric}"
        words = metric.replace("neg_", "negative_").replace("_", " ")
        return cls(cells, score_name=score_name or words[:1].upper() + words[1:])

    def plot(self, ax: Any = None) -> Self:
        """Draw a row for each strategy, with a colour for each mode.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        CreditDisplay
            This display, with its artists.
        """
        strategies = list(dict.fromkeys(strategy for strategy, _ in self.scores))
        modes = order_modes([mode for _, mode in self.scores])
        height = 1.2 + len(strategies) * (0.25 + 0.15 * len(modes))
        self.ax_ = ax = one_axes(ax, size=(7.0, height))
        self.figure_ = ax.figure
        self.errorbars_: dict[str, Any] = {}
        self.splits_: dict[str, Any] = {}
        for place, mode in enumerate(modes):
            offset = 0.75 * (place - (len(modes) - 1) / 2) / len(modes)
            rows = [i for i, strategy in enumerate(strategies) if (strategy, mode) in self.scores]
            scores = np.array([self.scores[strategies[i], mode] for i in rows])
            self._draw_mode(mode, np.add(rows, offset), scores, "osD^"[place % 4])

        for row in range(1, len(strategies)):
            ax.axhline(row - 0.5, color="0.85", linewidth=0.8, zorder=0)
        labels = [name.replace("(", "\n(", 1) if len(name) > 24 else name for name in strategies]
        ax.set_yticks(range(len(strategies)), labels, **PLAIN)
        ax.set_ylim(len(strategies) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.set_xlabel(self.score_name, **PLAIN)
        ax.set_ylabel("Credit strategy")
        legend = legend_above(ax, list(self.errorbars_.values()), modes, n_columns=4)
        legend.set_title("Learning mode", {"size": "small"})
        return self

    def _draw_mode(self, mode: str, heights: np.ndarray, scores: np.ndarray, marker: str) -> None:
        color = mode_color(mode)
        scores = np.where(np.isfinite(scores).all(axis=1, keepdims=True), scores, np.nan)
        (self.splits_[mode],) = self.ax_.plot(
            scores.ravel(), heights.repeat(scores.shape[1]), "|", color=color, alpha=0.5
        )
        self.errorbars_[mode] = self.ax_.errorbar(
            scores.mean(axis=1), heights, xerr=scores.std(axis=1), fmt=marker, color=color
        )
