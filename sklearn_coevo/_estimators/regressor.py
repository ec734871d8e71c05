"""The regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._engine.island import Plan
from .._inputs.data import Arguments, Data, prepare_values
from .._inputs.targets import Values
from .._inspection.spread import Spread, learn_spread
from .._rbf.network import RBFNetwork, rescale
from .._rbf.rows import Rows
from .coevo import CoevoEstimator

_SPREAD_ROWS = 3000


class CoevoRBFRegressor(MultiOutputMixin, RegressorMixin, CoevoEstimator):
    """A regressor that co-evolves Gaussian neurons and radial basis function networks.

    It takes tables as they come, and one or several targets. `paper_params` has the settings of
    Khare, Yao and Sendhoff (2004).

    Parameters
    ----------
    credit_strategy : str or CreditStrategy, default="marginal"
        How networks' results become a fitness for each neuron: ``"top_networks"``,
        ``"orthogonal"``, ``"weights"``, ``"marginal"``, or an object from `sklearn_coevo.credit`.
    credit_beta : float, default=1.5
        The exponent of ``"weights"``.
    learning_mode : {"lamarckian", "baldwinian", "none"}, default="lamarckian"
        Learning moves the neurons and is written back to their genes; it shapes fitness and the
        final model only; or neurons change by breeding alone.
    n_neurons : int or "auto", default="auto"
        Neurons in a network. The fitted model has up to ``n_islands * n_neurons``.
    neuron_population, network_population : int or "auto", default="auto"
        The sizes of each island's two populations.
    n_generations : int or "auto", default="auto"
        An integer runs that many. ``"auto"`` runs about 15, more for a regressor on many rows,
        and stops sooner if the validation error has stopped falling.
    n_epochs : int or "auto", default="auto"
        Learning steps in each generation.
    n_islands : int, default=4
        Independent co-evolutions, each with its own validation rows.
    readout : {"auto", "solved", "drawn"}, default="auto"
        How output weights are found: by ridge regression at every step, which is ``"auto"``; or
        drawn and trained by iRprop+, as in the paper.
    breeding : {"guided", "sane", "none"}, default="guided"
        Children are born where the error is large and networks adopt those that help most; the
        paper's breeding; or learning alone.
    refit : bool, default=True
        Refit each island's best network on all rows and merge them. If False, keep the single
        best network as it was trained.
    preprocessing : {"robust", "standard"}, default="robust"
        Both encode categories and gaps, and standardise. ``"robust"`` also tames wild values and
        long tails.
    tilt : bool, default=True
        Let neurons narrow along one more direction that need not follow a feature.
    mutation_rate : float, default=0.1
        The chance that mutation changes a gene of a neuron. Guided breeding mutates only one
        child in twenty.
    validation_fraction : float or None, default=0.2
        The share of rows, at most 10,000, on which an island measures fitness. With None or 0
        it uses its training rows: nothing then stops overfitting, and probabilities and
        intervals are too confident.
    categorical_features : array-like, "from_dtype" or None, default="from_dtype"
        Columns to treat as categories, by name, position or mask. By default these are the text
        and categorical ones.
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
    populations_ : list of dict
        For each island, its neurons' ``centers``, ``widths``, ``tilts``, ``weights`` and
        ``neuron_fitness``, and its ``networks`` of pointers with their ``network_fitness``.
    n_generations_ : int
        The generations that the longest-lived island ran.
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
            values = self._outputs(X)
            return self._target.shape(values)
        values, deviations = np.hstack([self._with_deviations(block) for block in self._read(X)])
        return self._target.shape(values), self._target.shape(deviations * self._target.deviation)

    def _with_deviations(self, block: np.ndarray) -> np.ndarray:
        """Return the predictions and their standardised deviations, stacked."""
        features, scaling = self._preprocessor.encoding.transform(block), self._preprocessor.scaling
        scaled = scaling.transform(features)
        deviations = self._spread.predict(self.network_, scaled, scaling.overshoot(features))
        return np.stack([self._outputs_of(scaled), deviations])

    def _prepare(self, given: Arguments) -> Data:
        return prepare_values(self, given)

    def _conclude(
        self,
        network: RBFNetwork,
        held_out: Rows,
        outputs: np.ndarray,
        data: Data,
        plan: Plan,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        chosen = rng.permutation(len(held_out))[:_SPREAD_ROWS]
        index = held_out.index[chosen]
        features, targets = held_out.features[index].astype(np.float64), held_out.targets[index]
        known = data.rows.features[data.rows.sample(_SPREAD_ROWS, rng).index].astype(np.float64)
        spread = learn_spread(
            network, features, targets, held_out.weights[index], outputs[chosen], known, rng
        )
        network = rescale(network, data.target.deviation, data.target.mean)
        return {"network_": network, "_spread": spread}

    def _is_flat(self) -> bool:
        return self._target.is_flat
