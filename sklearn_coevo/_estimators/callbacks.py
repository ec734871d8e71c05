"""Everything that touches scikit-learn's experimental callback API."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

_HOOKS = ("on_fit_task_begin", "on_fit_task_end")


def callbacks_of(estimator: Any) -> list[Any]:
    """Return the callbacks that are set on an estimator."""
    return list(getattr(estimator, "_skl_callbacks", []))


@contextmanager
def lending_callbacks(wrapper: Any, estimator: Any) -> Iterator[None]:
    """Let a wrapper's callbacks follow the fit of its estimator, generation by generation."""
    own, lent = callbacks_of(estimator), callbacks_of(wrapper)
    if not lent:
        yield
        return
    estimator.set_callbacks(*own, *(callback for callback in lent if callback not in own))
    if hasattr(wrapper, "_parent_callback_ctx"):  # the task of a search or pipeline around it
        estimator._parent_callback_ctx = wrapper._parent_callback_ctx
    try:
        yield
    finally:
        vars(estimator.set_callbacks(*own)).pop("_parent_callback_ctx", None)


def routing_to_callbacks(owner: Any, requests: Any, callbacks: list[Any]) -> Any:
    """Return an estimator's own metadata `requests`, joined by those of the callbacks of `fit`."""
    # scikit-learn's hooks expect this layout: one child, "callback", which routes to all of them.
    from_fit, from_hooks = MethodMapping(), MethodMapping()
    for hook in _HOOKS:
        from_fit.add(caller="fit", callee=hook)
        from_hooks.add(caller=hook, callee=hook)
    named = {f"callback_{i}": callback for i, callback in enumerate(callbacks)}
    each = MetadataRouter(owner).add(method_mapping=from_hooks, **named)
    router = MetadataRouter(owner).add_self_request(requests)
    return router.add(method_mapping=from_fit, callback=each)


def _metadata_for_hooks(estimator: Any, metadata: dict[str, Any]) -> list[dict[str, Any]]:
    """Return what scikit-learn's own estimators would pass to each of the two hooks."""
    given = {name: value for name, value in metadata.items() if value is not None}
    if get_config()["enable_metadata_routing"]:
        routed = get_routing_for_object(estimator).route_params(caller="fit", params=given)
        return [routed.callback[hook] for hook in _HOOKS]
    # Without routing, only the weights are passed on.
    return [{name: given[name] for name in given.keys() & {"sample_weight"}} for _ in _HOOKS]


class Callbacks:
    """Reports a fit as one task, and each generation as a subtask.

    `metadata` holds the other arguments of `fit` by name, with None for those not given.
    `fitted` returns the fitted attributes as they would be if the run stopped now.
    """

    def __init__(
        self,
        estimator: Any,
        n_generations: int,
        X: Any,
        y: Any,
        metadata: dict[str, Any],
        fitted: Callable[[], dict[str, Any]],
    ) -> None:
        self._at_begin, self._at_end = (
            {"estimator": estimator, "X": X, "y": y, "metadata": routed}
            for routed in _metadata_for_hooks(estimator, metadata)
        )
        self._fitted = fitted
        self._context = estimator._init_callback_context(max_subtasks=n_generations)
        self._context.call_on_fit_task_begin(**self._at_begin)

    def begin_generation(self) -> None:
        """Announce a generation."""
        self._generation = self._context.subcontext(task_name="generation")
        self._generation.call_on_fit_task_begin(**self._at_begin)

    def end_generation(self) -> bool:
        """Report the generation, and return whether a callback asks to stop."""
        return bool(
            self._generation.call_on_fit_task_end(
                **self._at_end, reconstruction_attributes=self._fitted
            )
        )

    def end_fit(self) -> None:
        """Report the fitted estimator."""
        self._context.call_on_fit_task_end(**self._at_end, reconstruction_attributes={})
