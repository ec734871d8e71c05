"""Everything that touches scikit-learn's experimental callback API, which came with 1.9."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])

if find_spec("sklearn.callback"):
    from sklearn.callback import CallbackSupportMixin, with_callbacks
else:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """Older scikit-learn has no callbacks."""

    def with_callbacks(fit: Method) -> Method:
        """Return `fit` as it is."""
        return fit


__all__ = ["CallbackSupportMixin", "Callbacks", "callbacks_of", "with_callbacks"]


def callbacks_of(estimator: Any) -> list[Any]:
    """Return the callbacks that are set on an estimator."""
    return list(getattr(estimator, "_skl_callbacks", []))


class Callbacks:
    """Reports a fit as one task, and each generation as a subtask.

    `fitted` returns the fitted attributes as they would be if the run stopped now.
    """

    def __init__(
        self,
        estimator: Any,
        n_generations: int,
        X: Any,
        y: Any,
        sample_weight: Any,
        fitted: Callable[[], dict[str, Any]],
    ) -> None:
        metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
        self._details = {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
        self._fitted = fitted
        self._context = estimator._init_callback_context(max_subtasks=n_generations)
        self._context.call_on_fit_task_begin(**self._details)

    def begin_generation(self) -> None:
        """Announce a generation."""
        self._generation = self._context.subcontext(task_name="generation")
        self._generation.call_on_fit_task_begin(**self._details)

    def end_generation(self) -> bool:
        """Report the generation, and return whether a callback asks to stop."""
        return bool(
            self._generation.call_on_fit_task_end(
                **self._details, reconstruction_attributes=self._fitted
            )
        )

    def end_fit(self) -> None:
        """Report the fitted estimator."""
        self._context.call_on_fit_task_end(**self._details, reconstruction_attributes={})
