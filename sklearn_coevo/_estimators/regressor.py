"""The regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._calibration.intervals.spread import Spread
from .._calibration.intervals.uncertainty import learn_uncertainty
from .._calibration.totals import balance_totals
from .._checks import check_number, check_option
from .._engine.held_out import HeldOut
from .._engine.pilot import useful_warps
from .._engine.planning import Plan
from .._engine.search import Run
from .._engine.tuning import regression_losses
from .._explain.gradient import column_gradient
from .._inputs.data import Data, prepare_values, with_warps
from .._inputs.encoding.targets import Values
from .._inputs.reading.columns import Category
from .._inputs.training_rows import Arguments
from .._learning.losses import Loss
from .._rbf.network import RBFNetwork, rescale
from ..credit import CreditStrategy
from .coevo import CoevoEstimator


class CoevoRBFRegressor(MultiOutputMixin, RegressorMixin, CoevoEstimator):
    """A regressor that co-evolves Gaussian neurons and radial basis function networks.

    It takes tables as they come, and one or several targets. `paper_params` has the settings of
    Khare, Yao and Sendhoff (2004).

    Parameters
    ----------
    loss : str, default="squared_error"
        ``"squared_error"`` predicts the mean, ``"absolute_error"`` the median and ``"quantile"``
        another quantile; a few mistyped targets do these two no harm. ``"poisson"`` (for counts),
        ``"tweedie"`` (for amounts that are often 0) and ``"gamma"`` (for y > 0) predict the mean
        through a log link, so never below zero, nor above about seven times the largest y.
    quantile : float, optional
        The quantile that ``loss="quantile"`` predicts, between 0 and 1.
    power : float, default=1.5
        With ``loss="tweedie"``, the variance is taken to grow as the mean to this power, which
        lies between 1 and 2.
    credit_strategy : str or CreditStrategy, default="marginal"
        How networks' results become a fitness for each neuron: ``"top_networks"``,
        ``"orthogonal"``, ``"weights"``, ``"marginal"``, or an object from `sklearn_coevo.credit`.
    credit_beta : float, default=1.5
        The exponent of ``"weights"``.
    learning_mode : {"lamarckian", "baldwinian", "none"}, default="lamarckian"
        Learning moves the neurons and is written back to their genes; it shapes fitness and the
        final model only; or neurons change by breeding alone.
    n_neurons : int or "auto", default="auto"
        Neurons in a network. With an integer, one kind of network wins and the fitted model has
        up to ``n_islands * n_neurons``. With ``"auto"``, guided breeding lets networks grow while
        they gain on validation rows, and a refitted model is pruned to the neurons that it needs.
    neuron_population : int or "auto", default="auto"
        The size of each island's neuron population. An integer leaves room for one kind only.
    network_population : int or "auto", default="auto"
        The networks on each island, of each kind that is bred. ``"auto"`` is 1 for guided breeding
        and 8 for the paper's.
    n_generations : int or "auto", default="auto"
        An integer runs that many. ``"auto"`` stops when no kind of network gains, which is
        usually within a dozen. A run whose error still falls steeply can take three times as many.
    n_epochs : int or "auto", default="auto"
        Learning steps in each generation.
    n_islands : int, default=4
        Co-evolutions with their own populations and validation rows. 1 is the quick setting.
    readout : {"auto", "solved", "drawn"}, default="auto"
        How output weights are found: by ridge regression at every step, which is ``"auto"``; or
        drawn and trained by iRprop+, as in the paper.
    breeding : {"guided", "sane", "none"}, default="guided"
        Kinds of network compete, children are born where the error is large, and networks adopt
        those that help most; the paper's breeding, on one kind; or learning alone, on one kind.
    refit : bool, default=True
        Refit each island's best network on all rows, merge them, and under a loss of the mean make
        the predictions add up to the targets. If False, keep the single best network as it was
        trained.
    preprocessing : {"robust", "standard"}, default="robust"
        Both encode categories and gaps, and standardise. ``"robust"`` also tames wild values and
        long tails, and gives the network a linear part unless `readout` is ``"drawn"``. It
        reduces over 64 numeric columns to a few dozen features, and keeps sparse input sparse.
    tilt : bool, default=True
        Let neurons narrow along one more direction that need not follow a feature.
    max_features : int, optional
        The most columns that one neuron may use. Such neurons have no tilt.
    max_terms : int, optional
        Return one network of at most so many neurons and straight lines, and fewer if more do not
        help on held-out rows. See `readable_params`.
    mutation_rate : float, default=0.1
        The chance that mutation changes a gene of a neuron. Guided breeding mutates only one
        child in twenty, and none of those that use only a few columns.
    validation_fraction : float or None, default=0.2
        The share of rows, at most 10,000, on which an island measures fitness. With None or 0
        it uses its training rows: nothing then stops overfitting and no kinds compete, while
        one extra island holds rows out to calibrate probabilities and intervals.
    cv : int, splitter or list of splits, optional
        Runs an island for each split, in place of `n_islands` and `validation_fraction`; use
        ``TimeSeriesSplit`` for a forecast. All rows train the result.
    categorical_features : array-like, "from_dtype" or None, default="from_dtype"
        Columns to treat as categories, by name, position or mask. By default these are the text
        and categorical ones.
    monotonic_cst : array-like of shape (n_features,) or dict, optional
        1 for a column with which the prediction must never fall, -1 for one with which it
        must never rise, and 0 for a free one. A dict names the columns. This holds for any row and
        value. It applies to numbers, and to the trend of a date.
    max_time : float, optional
        Seconds for the whole of `fit`. A fit that it cuts short is not reproducible.
    warm_start : bool, default=False
        Continue the last fit, on the same data. `n_generations` is then a total.
    n_jobs : int, optional
        Islands to run at once, through joblib. The result does not depend on it.
    random_state : int, RandomState or Generator, optional
        An integer fixes the result. NumPy's global state is never used.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    network_ : RBFNetwork
        The predictor, in the space of the preprocessed features.
    centers_ : ndarray of shape (n_neurons, n_features_in_)
        Its centres, in the user's columns and units.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the squared change in the output when it takes another row's value.
    history_ : dict of ndarray
        An entry for each generation of each island: ``generation``, ``island``,
        ``best_fitness_ever``, ``best_fitness``, ``mean_fitness``, ``max_neuron_fitness``,
        ``mean_neuron_fitness``, ``neurons_in_use`` and the island's ``n_evaluations`` so far.
        ``error_<kind>`` and ``share_<kind>`` hold each kind's mean validation error (NaN where it
        did not run) and its share of the blend. A kind that the scout dropped has no entry.
    errors_by_terms_ : ndarray of shape (max_terms + 1,)
        Only with `max_terms`: the validation loss with 0, 1, 2, ... terms.
    populations_ : list of dict
        For each island, its neurons' ``centers``, ``widths``, ``tilts``, ``weights`` and
        ``neuron_fitness``, and its ``networks`` of pointers with their ``network_fitness``.
        Networks smaller than the largest are padded with -1.
    n_generations_ : int
        The generations that were run.
    n_evaluations_ : int
        True fitness evaluations on all islands.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had names that are all text.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_coevo import CoevoRBFRegressor
    >>> X, y = make_friedman1(400, random_state=0)
    >>> model = CoevoRBFRegressor(random_state=0).fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.95
    True
    """

    __module__ = "sklearn_coevo"  # saved models name the class by its public place

    _target: Values
    _spread: Spread
    _log_range: np.ndarray | None  # (2, n_outputs): where a log link stops; None without one

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        quantile: float | None = None,
        power: float = 1.5,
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
        super().__init__(
            credit_strategy=credit_strategy,
            credit_beta=credit_beta,
            learning_mode=learning_mode,
            n_neurons=n_neurons,
            neuron_population=neuron_population,
            network_population=network_population,
            n_generations=n_generations,
            n_epochs=n_epochs,
            n_islands=n_islands,
            readout=readout,
            breeding=breeding,
            refit=refit,
            preprocessing=preprocessing,
            tilt=tilt,
            max_features=max_features,
            max_terms=max_terms,
            mutation_rate=mutation_rate,
            validation_fraction=validation_fraction,
            cv=cv,
            categorical_features=categorical_features,
            monotonic_cst=monotonic_cst,
            max_time=max_time,
            warm_start=warm_start,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.loss = loss
        self.quantile = quantile
        self.power = power

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Predict the target.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        return_std : bool, default=False
            Also return the standard deviation of each prediction's error, noise included.
            ``mean +- 1.645 * std`` is calibrated to cover 90% of new rows, and widens far from
            the training rows.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        std : ndarray of the same shape
            Only with `return_std`.
        """
        if not return_std:
            values = self._inverse_link(self._outputs(X))
            return self._target.shape(values)
        values, noise, added = np.hstack([self._with_spread(block) for block in self._read(X)])
        usual = self._spread.errors.deviations(self._target.to_training_scale(values), noise)
        deviations = self._target.deviations(values, np.sqrt(np.square(usual) + added))
        return self._target.shape(values), self._target.shape(deviations)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> np.ndarray:
        """Return the range in which each row's target is expected to fall.

        The interval comes from held-out rows that are like this one, and leaves at most
        ``(1 - coverage) / 2`` on each side. It follows a skewed target, keeps the target's sign,
        and widens as a row leaves the data. Its ends are whole numbers if all targets were.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        coverage : float, default=0.9
            The share of new targets that it should hold, between 0 and 1.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and the upper ends.
        """
        coverage = check_number("coverage", coverage, 0, 1, "()")
        values, noise, added = np.hstack([self._with_spread(block) for block in self._read(X)])
        target = self._target
        limits = target.to_training_scale(target.limits)
        ends = self._spread.ends(target.to_training_scale(values), noise, added, limits, coverage)
        ends = target.rounded(target.restore(ends, exact=self._spread.errors.ties))
        return np.moveaxis(target.shape(ends), 0, -1)

    def predict_gradient(self, X: ArrayLike) -> np.ndarray:
        """Return the exact derivative of the prediction in each column.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_outputs)
            In the target's units for each unit of the column, or for each day of a date, time or
            duration. NaN for a category and for a gap.
        """
        found = np.concatenate([self._gradient(block) for block in self._read_given(X)])
        return self._target.shape(found)

    def _gradient(self, block: np.ndarray) -> np.ndarray:
        preprocessor, narrow = self._preprocessor, self._preprocessor.reduce(block)
        found = column_gradient(self.network_, preprocessor, narrow)
        if self._log_range is not None or self._target.warps:
            outputs = self._outputs_of(preprocessor.transform(narrow))
            found *= self._inverse_link_derivative(outputs)[:, None]
        if preprocessor.reduction:
            found = preprocessor.reduction.gradient(block, found)
        found[np.isnan(block)] = np.nan
        given = preprocessor.given
        found[:, [j for j in given.others if isinstance(given.types[j], Category)]] = np.nan
        return found

    def _before_inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        if self._log_range is None:
            return self._target.unwarp(outputs)
        return outputs.clip(*self._log_range)

    def _inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        values = self._before_inverse_link(outputs)
        return values if self._log_range is None else np.exp(values)

    def _inverse_link_derivative(self, outputs: np.ndarray) -> np.ndarray:
        if self._log_range is None:
            return self._target.stretch(outputs)
        return self._inverse_link(outputs) * (outputs == outputs.clip(*self._log_range))

    def _with_spread(self, block: np.ndarray) -> np.ndarray:
        """Return the predictions and, in training's units, the noise and the added variance."""
        preprocessor, spread = self._preprocessor, self._spread
        features = preprocessor.transform(block)
        values = self._inverse_link(self._outputs_of(features))
        scaled = self._target.to_training_scale(values)
        unknown = preprocessor.unknown(block) @ spread.unknown_variances
        overshoot = preprocessor.numbers.overshoot(block)
        remote = spread.remoteness(features, overshoot)
        if self._log_range is not None:
            # These are variances of the logarithm. Far from the data, a prediction below the
            # target's mean, which is the unit, is no reason for confidence.
            unknown, remote = unknown * np.square(scaled), remote * np.square(scaled.clip(1))
        noise = spread.errors.noise(block, features, scaled)
        drift = np.square(noise) * spread.drift.variance(overshoot)
        return np.stack([values, noise, unknown + remote + drift])

    def _choose_loss(self, readout: str) -> Loss:
        name = check_option("loss", self.loss, regression_losses())
        level = 0.5 if self.quantile is None and name != "quantile" else self.quantile
        quantile = check_number("quantile", level, 0, 1, "()")
        return regression_losses(quantile, check_number("power", self.power, 1, 2, "()"))[name]

    def _prepare(self, given: Arguments, loss: Loss) -> Data:
        return prepare_values(self, given, loss)

    def _recoded(self, data: Data, loss: Loss, plan: Plan, run: Run, deadline: float) -> Data:
        if not data.target.warps:
            return data
        if run.generation:  # a continued run keeps the warps that it has learned through
            return with_warps(data, loss, self._target.warps)
        return with_warps(data, loss, useful_warps(plan, data, run.seed, deadline))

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
        loss, _ = plan.loss.unweighted()
        if plan.settings.refit and not loss.is_quantile:
            network, shift = balance_totals(network, loss, data, deadline)
            held_out = held_out._replace(outputs=held_out.outputs + shift)
        spread = learn_uncertainty(network, loss, held_out, effects, data, rng)
        factor, shift = loss.restore(data.target.mean, data.target.deviation)
        log_range = None if loss.log_range is None else loss.log_range[:, :, 0] + shift
        network = rescale(network, factor, shift)
        return {"network_": network, "_spread": spread, "_log_range": log_range}

    def _is_flat(self) -> bool:
        return self._target.is_flat
