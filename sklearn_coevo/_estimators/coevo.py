"""The fit that the classifier and the regressor share."""

import time
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.metadata_routing import get_routing_for_object

from .._calibration.trends import limit_trends
from .._checks import check_count, check_flag
from .._engine.architectures import architectures_for
from .._engine.finishing import finish
from .._engine.folds import make_folds, wide_options
from .._engine.held_out import HeldOut
from .._engine.memory import refuse_absurd_memory
from .._engine.pilot import pilot_noise, pilot_outputs, with_weighted_outputs
from .._engine.planning import Plan, Screen, make_plan
from .._engine.search import Run, Search
from .._engine.settings import check_settings
from .._engine.streams import Stream
from .._engine.workers import one_blas_thread
from .._explain.importance import column_effects
from .._explain.link_contributions import link_values
from .._explain.neurons import Explanation, strongest
from .._explain.projections import Background, share_contributions, share_effects
from .._explain.prototypes import prototypes
from .._explain.shapley import shapley_values
from .._explain.summary import Summary, summarise
from .._inputs.data import Data
from .._inputs.training_rows import Arguments
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork
from ..credit import CreditStrategy
from .callbacks import Callbacks, callbacks_of, routing_to_callbacks
from .progress import watching
from .tabular import TabularEstimator, all_or_nothing, draw_seed, seeded

# The settings that shape a run's state, so that a warm start cannot change them
_FIXED_SETTINGS = (
    "n_neurons", "neuron_population", "network_population", "breeding", "readout", "refit",
    "preprocessing", "tilt", "max_features", "max_terms", "validation_fraction",
)  # fmt: skip


class CoevoEstimator(CallbackSupportMixin, TabularEstimator):
    """Co-evolves neurons and networks on islands, and merges their results."""

    network_: RBFNetwork
    n_generations_: int
    history_: dict[str, np.ndarray]
    _target: Any
    _run: Run
    _summary: Summary | None = None  # None in a model that was saved in format 1
    _signature: dict[str, Any]  # what a warm start must find unchanged
    _converted: dict[str, Any] | None = None  # what an older format had, and cannot be derived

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
        max_features: int | None = None,
        max_terms: int | None = None,
        mutation_rate: float = 0.1,
        validation_fraction: float | None = 0.2,
        cv: Any = None,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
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
        self.max_features = max_features
        self.max_terms = max_terms
        self.mutation_rate = mutation_rate
        self.validation_fraction = validation_fraction
        self.cv = cv
        self.categorical_features = categorical_features
        self.monotonic_cst = monotonic_cst
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _choose_loss(self, readout: str) -> Loss:
        raise NotImplementedError

    def _prepare(self, given: Arguments, loss: Loss) -> Data:
        raise NotImplementedError

    def _recoded(self, data: Data, loss: Loss, plan: Plan, run: Run, deadline: float) -> Data:
        """Return the data with its targets coded as this run learns them."""
        return data

    def _conclude(
        self,
        network: RBFNetwork,
        held_out: HeldOut,
        effects: np.ndarray,
        data: Data,
        plan: Plan,
        rng: np.random.Generator,
        deadline: float,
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
        groups: ArrayLike | None = None,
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
            How much each row counts, as by exposure or in a survey. Only their ratios matter,
            except in a table of counts or a small summary by cell, where a weight is a number of
            observations. The manual's page on input says how these two are recognised.
        groups : array-like of shape (n_samples,), optional
            Labels of patients, shops or the like. A group is never on both sides of an island's
            split, so stopping, the effects of categories and intervals hold for new groups.
        X_val, y_val : array-like, optional
            Rows to measure fitness on, in place of `validation_fraction`. They choose among
            networks and calibrate the result, and set the strength of the penalties,
            but train no neuron or weight. For grouped or
            ordered rows, `groups` and `cv` are better: with them, all rows train the result.

        Returns
        -------
        self
            The fitted estimator.
        """
        metadata = {
            "sample_weight": sample_weight,
            "groups": groups,
            "X_val": X_val,
            "y_val": y_val,
        }
        return self._fit_screened(X, y, metadata, screen=None)

    def _fit_screened(
        self, X: Any, y: Any, metadata: dict[str, Any], screen: Screen | None
    ) -> Self:
        """Fit, with a screen between the networks and their evaluation if one is given."""
        # Callbacks keep their state on the estimator, so they are torn down before a rollback.
        with all_or_nothing(self), one_blas_thread():
            self._fit(X, y, metadata, screen)
        return self

    @with_callbacks
    def _fit(self, X: Any, y: Any, metadata: dict[str, Any], screen: Screen | None) -> None:
        start = time.time()
        settings = check_settings(self.get_params(deep=False), is_classifier(self))
        deadline, loss = start + settings.max_time, self._choose_loss(settings.readout)
        if not isinstance(self.verbose, bool):
            check_count("verbose", self.verbose, minimum=0)
        earlier = self._run_to_continue()
        seed = earlier.seed if earlier else draw_seed(self.random_state)
        given = Arguments(
            X,
            y,
            **metadata,
            cv=seeded(self.cv, seed),
            categorical_features=self.categorical_features,
            monotonic_cst=self.monotonic_cst,
            robust=settings.preprocessing == "robust",
            wide_options=wide_options(settings, loss, seed, deadline),
        )
        data = self._prepare(given, loss)

        plan = make_plan(settings, loss, data, screen)
        refuse_absurd_memory(plan)
        signature = _signature(plan, data)
        run = self._continued(earlier, signature, plan) if earlier else Run.start(plan, seed)
        data = self._recoded(data, loss, plan, run, deadline)
        rng = np.random.default_rng(seed)
        folds = make_folds(data, settings.validation_fraction, plan.n_islands, rng)
        if not earlier:
            run.output_noise = pilot_noise(plan, folds[-1], seed, deadline)
        search = Search(with_weighted_outputs(plan, run.output_noise), folds, run, deadline)

        def fitted() -> dict[str, Any]:
            return self._fitted_attributes(search, data) | {"_signature": signature}

        def snapshot() -> dict[str, Any]:
            return fitted() | {"_run": deepcopy(run)}  # a callback may keep it, as the run moves on

        callbacks = None
        if callbacks_of(self):
            callbacks = Callbacks(self, plan.most_generations, X, y, metadata, snapshot)
        with search.workers.kept():
            with watching(search, bool(self.verbose), callbacks) as watch:
                search.evolve(watch, every_generation=callbacks is not None)
            attributes = fitted()
        self.__dict__.pop("errors_by_terms_", None)
        self.__dict__.update(attributes)
        if callbacks is not None:
            callbacks.end_fit()

    def _run_to_continue(self) -> Run | None:
        """Return the fitted run, if `warm_start` asks for it."""
        if not (check_flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()):
            return None
        if not hasattr(self, "_run"):
            raise ValueError(
                "This model was saved by an earlier release, whose run cannot be continued. It "
                "still predicts. Fit it once with warm_start=False; that run can be continued."
            )
        return self._run

    def _continued(self, run: Run, signature: dict[str, Any], plan: Plan) -> Run:
        """Return a copy of the fitted run, if it can go on under this plan."""
        changed = [name for name, value in signature.items() if value != self._signature[name]]
        if changed:
            raise ValueError(
                f"warm_start continues the last fit, but {' and '.join(changed)} changed. "
                "Other splits of cv, or a release that prepares the rows otherwise, can also cause "
                "this. Set warm_start=False to start anew."
            )
        if not plan.stops_early and plan.effort.n_generations < run.generation:
            raise ValueError(
                f"With warm_start, n_generations is a total: it must be at least the "
                f"{run.generation} already run; got {plan.effort.n_generations}."
            )
        return deepcopy(run)

    def _fitted_attributes(self, search: Search, data: Data) -> dict[str, Any]:
        plan, run, deadline = search.plan, search.run, search.deadline
        preprocessor, rng = data.preprocessor, run.rng(Stream.CALIBRATION)
        network, held_out, errors_by_terms = finish(search)
        if not plan.validates:
            held_out = pilot_outputs(plan, data, run, deadline) or held_out
        effects = column_effects(
            network, data.rows, preprocessor.source, len(preprocessor.typical), rng
        )
        totals = effects.sum(axis=1)
        if preprocessor.reduction:
            totals = share_effects(totals, preprocessor.reduction)
        limited = replace(data.features, preprocessor=limit_trends(network, data, rng))
        data = replace(data, features=limited)
        return {
            "_preprocessor": data.preprocessor,
            "_target": data.target,
            "_run": run,
            **({} if errors_by_terms is None else {"errors_by_terms_": errors_by_terms}),
            "_summary": summarise(data, run.rng(Stream.SUMMARY)),
            "_converted": None,
            "history_": run.history(),
            "n_generations_": run.generation,
            "n_evaluations_": sum(island.history["n_evaluations"][-1] for island in run.islands),
            "feature_importances_": totals / totals.sum() if totals.any() else totals,
            **self._conclude(network, held_out, effects, data, plan, rng, deadline),
        }

    def get_metadata_routing(self) -> Any:
        """Return the metadata that the estimator, its `cv` and its callbacks ask for."""
        return routing_to_callbacks(self, self._requests(), callbacks_of(self))

    def _requests(self) -> Any:
        """Return the estimator's own requests. It asks for groups if its splitter does."""
        requests = BaseEstimator.get_metadata_routing(self)
        alias = get_routing_for_object(self.cv).split.requests.get("groups")
        if alias and requests.fit.requests.get("groups") is None:
            requests.fit.add_request(param="groups", alias=alias)
        return requests

    def _before_inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        """Return the network's outputs in the units that explanations add up to."""
        return outputs

    def _outputs_of(self, features: np.ndarray) -> np.ndarray:
        return self.network_.predict(features)

    @property
    def centers_(self) -> np.ndarray:
        """The neurons' centres, in the user's columns and units."""
        self._require_fitted()
        preprocessor = self._preprocessor
        if self._converted and "centers" in self._converted:
            return preprocessor.columns.restore(np.array(self._converted["centers"]))
        centers = preprocessor.inverse_transform(self.network_.centers)
        if preprocessor.reduction:
            centers = preprocessor.reduction.restore(centers)
        return preprocessor.given.restore(centers)

    @property
    def populations_(self) -> list[dict[str, np.ndarray]]:
        """Both populations of each island, as the last generation left them."""
        self._require_fitted()
        if self._converted:
            return deepcopy(self._converted["populations"])
        return [island.describe_populations() for island in self._run.islands]

    def predict_contributions(
        self, X: ArrayLike, background: ArrayLike | None = None
    ) -> np.ndarray:
        """Split each row's output among the columns, as Shapley values.

        A row's values add up to its output before any link: the prediction of a regressor (its
        logarithm under a loss with a log link), or a classifier's decision function. A column
        that is left out takes its value from a row of the background.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        background : array-like, data frame or sparse matrix, optional
            The rows to compare with; the time is proportional to their number. By default, up to
            64 made-up rows that are spread like the training rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features + 1) or (n_samples, n_features + 1, n_outputs)
            A value for each column, and last the base value: the background's mean output.
        """
        blocks, others = self._read_given(X), self._background(background)
        found = np.concatenate([self._contributions(block, others) for block in blocks])
        return found[..., 0] if self._is_flat() else found

    def _contributions(self, block: np.ndarray, background: Background) -> np.ndarray:
        preprocessor, network = self._preprocessor, self.network_
        rows = preprocessor.reduce(block)
        both = preprocessor.transform(rows), preprocessor.transform(background.rows)
        game = (network, preprocessor.source, len(preprocessor.typical), *both)
        values = shapley_values(*game) + link_values(self._before_inverse_link, *game)
        if preprocessor.reduction:
            return share_contributions(values, network, preprocessor, block, background)
        return values

    def _background(self, given: ArrayLike | None) -> Background:
        if given is not None:
            try:
                return Background.of(self._preprocessor.read_given(given, self), self._preprocessor)
            except (TypeError, ValueError) as error:
                raise ValueError(f"background cannot be read as X was. {error}") from error
        if self._summary is None:
            raise ValueError(
                "This model was saved by a release that kept no default background. Pass some "
                "training rows as background, or fit it again."
            )
        return Background.default(self._summary, self._preprocessor)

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
            ``bias + contributions.sum(axis=1) + rest`` is the prediction of a regressor (its
            logarithm under a loss with a log link), or a classifier's decision function.
        """
        blocks, n_top = self._read(X), check_count("n_top", n_top)
        network, transform = self.network_, self._preprocessor.transform
        parts = [part for block in blocks for part in strongest(network, transform(block), n_top)]
        neurons, contributions, rest = map(np.concatenate, zip(*parts, strict=True))
        outputs = network.bias + contributions.sum(axis=1) + rest
        rest += self._before_inverse_link(outputs) - outputs
        output = 0 if self._is_flat() else slice(None)
        return Explanation(
            neurons,
            self._prototypes(neurons),
            contributions[..., output],
            rest[..., output],
            network.bias.copy()[output],
        )

    def _prototypes(self, neurons: np.ndarray) -> np.ndarray:
        if self._summary is None:
            return self.centers_[neurons]
        named, places = np.unique(neurons, return_inverse=True)
        found = prototypes(self.network_, named, self._preprocessor, self._summary)
        if reduction := self._preprocessor.reduction:
            found, own = np.full((len(found), reduction.n_columns), np.nan), found
            found[:, reduction.kept] = own[:, : len(reduction.kept)]
        return self._preprocessor.given.restore(found)[places.reshape(neurons.shape)]


def _signature(plan: Plan, data: Data) -> dict[str, Any]:
    """Return what a warm start must find unchanged."""
    names = [architecture.name for architecture in architectures_for(plan)]
    return {name: getattr(plan.settings, name) for name in _FIXED_SETTINGS} | {
        "the data": data.fingerprint,
        "the surrogate": plan.screen and plan.screen.checked_signature(plan),
        "monotonic_cst": data.rows.constraints and data.rows.constraints.signs.tolist(),
        "loss": repr(plan.loss),
        "n_islands": plan.n_islands,
        "the kinds of network that can run": names,
    }
