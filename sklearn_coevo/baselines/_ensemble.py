"""The ensemble of RBF networks, the baseline of the paper's Table 3."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from .._checks import check_count
from .._estimators.tabular import TabularEstimator, all_or_nothing, draw_seed
from .._inputs.data import prepare_values
from .._inputs.encoding.targets import Values
from .._inputs.training_rows import Arguments
from .._learning.drawn import train_by_irprop
from .._learning.losses import SquaredError
from .._rbf.genes import Layout, Networks
from .._rbf.least_squares import Ridge, measure_moments
from .._rbf.network import network_of, rescale
from .._rbf.rows import Batch, Rows, block_rows

# Just enough to keep the first weights moderate where neurons nearly coincide.
_RIDGE = Ridge(1e-8, 0.0)
_LOSS = SquaredError()


class RBFEnsembleRegressor(MultiOutputMixin, RegressorMixin, TabularEstimator):
    """The best of several RBF networks, each trained on its own by iRprop+.

    This is the "ensemble" of Khare, Yao and Sendhoff (2004), section 4.2: nothing is bred and
    nothing is averaged. Each network starts with centres from k-means, random widths, and
    weights and a bias from linear regression; then all of these learn. The network with the
    lowest training error is kept. Features are standardised.

    The paper draws widths between 0 and 1, for inputs whose range is about 1. Here they are
    drawn between 0 and each feature's range.

    Parameters
    ----------
    n_networks : int, default=20
        How many networks are trained.
    n_neurons : int, default=18
        Neurons in each network; fewer if there are fewer distinct rows.
    n_epochs : int, default=100
        Steps of iRprop+ on all rows. The paper gives no number.
    random_state : int, RandomState, Generator or None, default=None
        An integer fixes the result.

    Attributes
    ----------
    network_ : RBFNetwork
        The best network, in the space of the preprocessed features.
    training_errors_ : ndarray of shape (n_networks,)
        Each network's mean squared error on the standardised target.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from sklearn_coevo.baselines import RBFEnsembleRegressor
    >>> from sklearn_coevo.datasets import make_mackey_glass
    >>> X, y = make_mackey_glass()
    >>> model = RBFEnsembleRegressor(random_state=0).fit(X[:500], y[:500])
    >>> model.score(X[500:], y[500:]) > 0.99
    True
    """

    __module__ = "sklearn_coevo.baselines"  # saved models name the class by its public place

    _target: Values

    def __init__(
        self,
        *,
        n_networks: int = 20,
        n_neurons: int = 18,
        n_epochs: int = 100,
        random_state: Any = None,
    ) -> None:
        self.n_networks = n_networks
        self.n_neurons = n_neurons
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the networks and keep the best. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            Numbers, text and categories, on any scale, with or without gaps.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts, as in `CoevoRBFRegressor.fit`.

        Returns
        -------
        self
            The fitted estimator.
        """
        n_networks = check_count("n_networks", self.n_networks)
        n_neurons = check_count("n_neurons", self.n_neurons)
        n_epochs = check_count("n_epochs", self.n_epochs, minimum=0)
        rng = np.random.default_rng(draw_seed(self.random_state))

        # With more threads, the rounding in k-means would differ from run to run.
        with all_or_nothing(self), threadpool_limits(1):
            data = prepare_values(self, Arguments(X, y, sample_weight), _LOSS)
            n_neurons = min(n_neurons, len(np.unique(data.rows.features, axis=0)))
            networks = _place_neurons(data.rows, n_networks, n_neurons, rng)
            batches = list(data.rows.blocks(block_rows(2 * n_networks * n_neurons)))
            self.training_errors_ = _train(networks, batches, n_epochs)
            best = network_of(networks.pick(int(self.training_errors_.argmin())), data.rows)
            self.network_ = rescale(best, data.target.deviation, data.target.mean)
            self._target, self._preprocessor = data.target, data.preprocessor
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The best network's outputs.
        """
        values = self._outputs(X)
        return self._target.shape(values)

    def _outputs_of(self, features: np.ndarray) -> np.ndarray:
        return self.network_.predict(features)


def _place_neurons(
    rows: Rows, n_networks: int, n_neurons: int, rng: np.random.Generator
) -> Networks:
    """Return networks with k-means centres, random widths and no weights."""
    layout = Layout(rows.features.shape[1], rows.n_outputs, tilted=False)
    genes = np.zeros((layout.n_genes, n_networks, n_neurons))
    if layout.n_features:  # constant columns give none
        centers = [_cluster(rows, n_neurons, rng) for _ in range(n_networks)]
        genes[layout.centers] = np.transpose(centers, (2, 0, 1))
        ranges = np.maximum(np.ptp(rows.features, axis=0), 1)[:, None, None]
        genes[layout.widths] = ranges * (1 - rng.random(genes[layout.widths].shape))
    return Networks.from_genes(layout, genes)


def _cluster(rows: Rows, count: int, rng: np.random.Generator) -> np.ndarray:
    kmeans = KMeans(count, init="random", n_init=1, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings():
        # It warns of centres that coincide, which is harmless: their widths differ.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return kmeans.fit(rows.features, sample_weight=rows.weights).cluster_centers_


def _train(networks: Networks, batches: list[Batch], n_epochs: int) -> np.ndarray:
    """Solve for the weights, then train everything in place. Return the final errors."""
    measure_moments(
        networks, batches, lambda batch: (batch.targets, batch.weights), _RIDGE
    ).solve_into(networks)
    train_by_irprop(networks, batches, range(n_epochs), _LOSS)
    return _LOSS.errors(networks, batches)
