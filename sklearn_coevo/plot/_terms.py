"""What each further term of a readable model gains."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimators.access import coevo_model, unwrap
from ._canvas import fitness_scale, legend_above, one_axes, whole_ticks


class TermsDisplay:
    """A readable model's error on held-out rows, against its number of terms.

    Create it with `from_estimator`.

    Parameters
    ----------
    errors : array-like of shape (n_terms + 1,)
        An estimator's ``errors_by_terms_``: entry ``k`` is the loss with ``k`` terms.
    n_chosen : int, optional
        The number of terms that the model kept.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    line_ : matplotlib Line2D
        The errors.
    chosen_ : matplotlib Line2D or None
        The upright line at `n_chosen`.
    """

    def __init__(self, errors: ArrayLike, *, n_chosen: int | None = None) -> None:
        self.errors = errors
        self.n_chosen = n_chosen

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot the errors that a fit measured.

        Parameters
        ----------
        estimator : estimator
            A model that was fitted with `readable_params`, or a pipeline or search that holds one.
        ax
            See `plot`.

        Returns
        -------
        TermsDisplay
            The display, with its artists.
        """
        model: Any = coevo_model(unwrap(estimator)[1], "has no terms to plot")
        if not hasattr(model, "errors_by_terms_"):
            raise ValueError("This model has no errors_by_terms_: fit it with **readable_params().")
        network = model.network_
        lines = np.unique(model._preprocessor.source[network.slopes.any(axis=1)])
        return cls(model.errors_by_terms_, n_chosen=len(network.weights) + len(lines)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the errors, and mark the model's own number of terms.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        TermsDisplay
            This display, with its artists.
        """
        self.ax_ = ax = one_axes(ax, size=(6.4, 4.0))
        self.figure_ = ax.figure
        (self.line_,) = ax.plot(np.asarray(self.errors, dtype=float), marker="o")
        scale = fitness_scale(*ax.dataLim.intervaly)
        ax.set(xlabel="Terms", ylabel="Loss on held-out rows", yscale=scale)
        ax.xaxis.set_major_locator(whole_ticks())
        self.chosen_ = None
        if self.n_chosen is not None:
            self.chosen_ = ax.axvline(self.n_chosen, color="0.35", linestyle="--", linewidth=1)
            legend_above(ax, [self.chosen_], [f"the model has {self.n_chosen}"], n_columns=1)
        return self
