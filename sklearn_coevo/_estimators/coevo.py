"""The fit that the classifier and the regressor share."""

import time
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_count, check_flag, check_number, check_option
from .._engine.archipelago import Archipelago
from .._engine.folds import make_folds
from .._engine.island import Island, Plan, Result
from .._engine.planning import make_plan
from .._engine.workers import one_blas_thread
from .._inputs.data import Arguments, Data
from .._inspection.importance import total_effects
from .._rbf.network import RBFNetwork, average
from .._rbf.rows import Rows
from ..credit import CreditStrategy
from .callbacks import Callbacks, CallbackSupportMixin, callbacks_of, with_callbacks
from .progress import watching
from .tabular import TabularEstimator, all_or_nothing, draw_seed

_IMPORTANCE_ROWS = 256
_IMPORTANCE_CELLS = 10**7  # rows x neurons x features, which keeps it short on a wide table


class Explanation(NamedTuple):
    """The neurons that drive each row's output, strongest first.

    ``bias + contributions.sum(axis=1) + rest`` is the prediction of a regressor, and the
    decision function of a classifier. Where that has one dimension, there is no output axis.

    Attributes
    ----------
    neurons : ndarray of shape (n_samples, n_top)
        Row numbers in ``centers_`` and ``network_``.
    centers : ndarray of shape (n_samples, n_top, n_features)
        Their centres, in the user's columns and units.
    contributions : ndarray of shape (n_samples, n_top) or (n_samples, n_top, n_outputs)
        Activation times weight.
    rest : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The sum over all other neurons.
    bias : float or ndarray of shape (n_outputs,)
        The output far from every centre.
    """

    neurons: np.ndarray
    centers: np.ndarray
    contributions: np.ndarray
    rest: np.ndarray
    bias: np.ndarray | float


class CoevoEstimator(CallbackSupportMixin, TabularEstimator):
    """Co-evolves neurons and networks on islands, and merges their results."""

    network_: RBFNetwork
    n_generations_: int
    history_: dict[str, np.ndarray]
    _islands: list[Island]
    _run: dict[str, Any]  # what a warm start must find unchanged, and the seed

    def __init__(
        self,
        *,
        credit_strategy: str | CreditStrategy = "marginal",
        credit_beta: float = 1.5,
        learning_mode: str = "lamarckian",
        n_neurons: int | str = "auto",
        neuron_population: int | str = "auto",
        network_population: int | str = "auto",
        n_generations: int | str = "auto",
        n_epochs: int | str = "auto",
        n_islands: int = 4,
        readout: str = "auto",
        breeding: str = "guided",
        refit: bool = True,
        preprocessing: str = "robust",
        tilt: bool = True,
        mutation_rate: float = 0.1,
        validation_fraction: float | None = 0.2,
        categorical_features: Any = "from_dtype",
        max_time: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.credit_strategy = credit_strategy
        self.credit_beta = credit_beta
        self.learning_mode = learning_mode
        self.n_neurons = n_neurons
        self.neuron_population = neuron_population
        self.network_population = network_population
        self.n_generations = n_generations
        self.n_epochs = n_epochs
        self.n_islands = n_islands
        self.readout = readout
        self.breeding = breeding
        self.refit = refit
        self.preprocessing = preprocessing
        self.tilt = tilt
        self.mutation_rate = mutation_rate
        self.validation_fraction = validation_fraction
        self.categorical_features = categorical_features
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _prepare(self, given: Arguments) -> Data:
        raise NotImplementedError

    def _conclude(
        self,
        network: RBFNetwork,
        held_out: Rows,
        outputs: np.ndarray,
        data: Data,
        plan: Plan,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        """Return ``network_`` in its final units, and whatever else this kind of model needs."""
        raise NotImplementedError

    def _is_flat(self) -> bool:
        """Say whether outputs have one dimension."""
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Co-evolve a network. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            Numbers, text and categories, on any scale, with or without gaps.
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for a regressor
            The target.
        sample_weight : array-like of shape (n_samples,), optional
            Only their ratios matter. A weight of 2 equals a repeated row.
        X_val, y_val : array-like, optional
            Rows to measure fitness on, in place of `validation_fraction`. They choose among
            networks and calibrate the result, but train no neuron or weight. Give them when
            rows are grouped or ordered in time.

        Returns
        -------
        self
            The fitted estimator.
        """
        # Callbacks keep their state on the estimator, so they are torn down before a rollback.
        with all_or_nothing(self), one_blas_thread():
            self._fit(X, y, sample_weight, X_val, y_val)
        return self

    @with_callbacks
    def _fit(self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any) -> None:
        params = self.get_params(deep=False)
        deadline, fraction = _check_run_params(params, time.time())
        robust = params["preprocessing"] == "robust"
        given = Arguments(X, y, sample_weight, X_val, y_val, params["categorical_features"], robust)
        data = self._prepare(given)
        plan = self._plan(params, data)
        run, islands = self._start(params, data, plan)
        rng = np.random.default_rng(run["seed"])
        folds = make_folds(data.rows, data.groups, data.validation, fraction, len(islands), rng)
        archipelago = Archipelago(plan, folds, islands, params["n_jobs"], deadline)

        def snapshot() -> dict[str, Any]:
            # A callback may keep this model, while the islands move on.
            attributes = self._fitted_attributes(archipelago, data, run)
            return attributes | {"_islands": deepcopy(archipelago.islands)}

        callbacks = None
        if callbacks_of(self):
            metadata = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
            callbacks = Callbacks(self, plan.n_generations, X, y, metadata, snapshot)
        with watching(archipelago, bool(params["verbose"]), callbacks) as watch:
            archipelago.evolve(watch, every_generation=callbacks is not None)
        self.__dict__.update(self._fitted_attributes(archipelago, data, run))
        if callbacks is not None:
            callbacks.end_fit()

    def _plan(self, params: dict[str, Any], data: Data) -> Plan:
        n_rows, n_features = data.rows.features.shape
        classifies = data.rows.targets.ndim == 1
        plan = make_plan(params, n_rows, n_features, data.rows.n_outputs, classifies)
        # SurrogateFitness lends its screen for the length of one fit.
        screen = vars(self).get("_screen")
        return plan if screen is None else replace(plan, screen=screen(plan))

    def _start(
        self, params: dict[str, Any], data: Data, plan: Plan
    ) -> tuple[dict[str, Any], list[Island]]:
        """Return new islands, or copies of the fitted ones for a warm start."""
        sizes = ("n_neurons", "neuron_population", "network_population", "n_islands", "readout")
        run = {"the data": data.fingerprint, "the surrogate": plan.screen and plan.screen.name}
        run |= {name: getattr(plan, name) for name in sizes}
        run |= {name: params[name] for name in ("tilt", "preprocessing", "validation_fraction")}
        if not (params["warm_start"] and self.__sklearn_is_fitted__()):
            seed = draw_seed(params["random_state"])
            return run | {"seed": seed}, [Island([seed, i + 1]) for i in range(plan.n_islands)]

        changed = [name for name, value in run.items() if value != self._run[name]]
        if changed:
            raise ValueError(
                f"warm_start continues the last fit, but {' and '.join(changed)} changed. "
                "Set warm_start=False to start anew."
            )
        if not plan.stops_early and plan.n_generations < self.n_generations_:
            raise ValueError(
                f"With warm_start, n_generations is a total: it must be at least the "
                f"{self.n_generations_} already run; got {plan.n_generations}."
            )
        return self._run, deepcopy(self._islands)

    def _fitted_attributes(
        self, archipelago: Archipelago, data: Data, run: dict[str, Any]
    ) -> dict[str, Any]:
        plan, results, islands = archipelago.plan, archipelago.results(), archipelago.islands
        rng = np.random.default_rng([run["seed"], 0, 1])
        if not plan.refit:
            results = [results[int(np.argmin([island.best_error for island in islands]))]]
        network = average([result.network for result in results])
        history = {
            name: np.concatenate([island.history[name] for island in islands])
            for name in islands[0].history
        }
        lengths = [island.generation for island in islands]
        return {
            "_preprocessor": data.preprocessor,
            "_target": data.target,
            "_islands": islands,
            "_run": run,
            "history_": history | {"island": np.repeat(np.arange(len(islands)), lengths)},
            "n_generations_": max(lengths),
            "n_evaluations_": sum(island.history["n_evaluations"][-1] for island in islands),
            "feature_importances_": _importances(network, data, rng),
            **self._conclude(network, *_pool_held_out(results), data, plan, rng),
        }

    def _outputs_of(self, features: np.ndarray) -> np.ndarray:
        return self.network_.predict(features)

    @property
    def centers_(self) -> np.ndarray:
        """The neurons' centres, in the user's columns and units."""
        self._require_fitted()
        return self._preprocessor.inverse_transform(self.network_.centers)

    @property
    def populations_(self) -> list[dict[str, np.ndarray]]:
        """Both populations of each island, as the last generation left them."""
        self._require_fitted()
        return [island.describe_populations() for island in self._islands]

    def explain(self, X: ArrayLike, n_top: int = 5) -> Explanation:
        """Name the neurons that contribute most to each row's output.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        n_top : int, default=5
            How many neurons to name for each row.

        Returns
        -------
        Explanation
            A named tuple: ``neurons``, ``centers``, ``contributions``, ``rest`` and ``bias``.
            ``bias + contributions.sum(axis=1) + rest`` is the prediction of a regressor, and
            the decision function of a classifier.
        """
        blocks, n_top = self._read(X), check_count("n_top", n_top)
        network, transform = self.network_, self._preprocessor.transform
        parts = [part for block in blocks for part in network._strongest(transform(block), n_top)]
        neurons, contributions, rest = map(np.concatenate, zip(*parts, strict=True))
        output = 0 if self._is_flat() else slice(None)
        return Explanation(
            neurons,
            self.centers_[neurons],
            contributions[..., output],
            rest[..., output],
            network.bias.copy()[output],
        )


def _check_run_params(params: dict[str, Any], start: float) -> tuple[float, float | None]:
    """Check what the plan does not cover. Return the deadline and the validation fraction."""
    check_option("preprocessing", params["preprocessing"], ("robust", "standard"))
    check_flag("warm_start", params["warm_start"])
    if not isinstance(params["verbose"], bool):
        check_count("verbose", params["verbose"], minimum=0)
    n_jobs, seconds, fraction = (params[n] for n in ("n_jobs", "max_time", "validation_fraction"))
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    if fraction is not None:
        fraction = check_number("validation_fraction", fraction, 0, 1, "[)")
    if seconds is None:
        return np.inf, fraction
    return start + check_number("max_time", seconds, 0, np.inf, "(]"), fraction


def _pool_held_out(results: list[Result]) -> tuple[Rows, np.ndarray]:
    """Return every row that an island held out, with the mean output of those that did."""
    index = np.concatenate([result.held_out.index for result in results])
    index, places, counts = np.unique(index, return_inverse=True, return_counts=True)
    outputs = np.vstack([result.outputs for result in results])
    sums = np.zeros((len(index), outputs.shape[1]))
    np.add.at(sums, places, outputs)
    return results[0].held_out.select(index), sums / counts[:, None]


def _importances(network: RBFNetwork, data: Data, rng: np.random.Generator) -> np.ndarray:
    rows, preprocessor = data.rows, data.preprocessor
    n_rows = np.clip(_IMPORTANCE_CELLS // max(1, network.centers.size), 24, _IMPORTANCE_ROWS)
    index = rng.choice(rows.index, min(len(rows), n_rows), replace=False)
    totals = total_effects(
        network,
        rows.features[index].astype(np.float64),
        rows.weights[index],
        preprocessor.encoding.source,
        len(preprocessor.columns.levels),
    )
    return totals / totals.sum() if totals.any() else totals
