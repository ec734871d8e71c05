"""Credit assignment: how networks' results become a fitness for each neuron.

Equation numbers are those of Khare, Yao and Sendhoff (2004).
"""

from collections.abc import Callable
from functools import cached_property
from numbers import Integral, Real

import numpy as np
from sklearn.base import BaseEstimator

from ._rbf.least_squares import Moments

__all__ = [
    "CreditStrategy",
    "MarginalCredit",
    "OrthogonalCredit",
    "TopNetworksCredit",
    "TrainedNetworks",
    "WeightCredit",
]


class TrainedNetworks:
    """The networks that were just trained, as a credit strategy sees them.

    The estimator builds this. Statistics are weighted means over training rows, and are computed
    only if a strategy reads them. What the networks' linear part explains is left out of them.

    Attributes
    ----------
    fitness : ndarray of shape (n_networks,)
        1 / (mean loss on the validation rows + 1e-12).
    weights : ndarray of shape (n_networks, n_neurons, n_outputs)
        The output weights.
    rng : numpy.random.Generator
        For strategies that draw random numbers, so that `random_state` still fixes the result.
    """

    def __init__(
        self,
        fitness: np.ndarray,
        weights: np.ndarray,
        measure: Callable[[], Moments],
        rng: np.random.Generator,
    ) -> None:
        self.fitness = fitness
        self.weights = weights
        self.rng = rng
        self._measure = measure

    @cached_property
    def _moments(self) -> Moments:
        return self._measure()

    @property
    def gram(self) -> np.ndarray:
        """Covariances of the activations, of shape (n_networks, n_neurons, n_neurons)."""
        return self._moments.gram

    @property
    def cross(self) -> np.ndarray:
        """Covariances with the targets, of shape (n_networks, n_neurons, n_outputs)."""
        return self._moments.cross

    @property
    def penalised_gram(self) -> np.ndarray:
        """`gram` with the current ridge on its diagonals, so that it can be inverted."""
        return self._moments.penalised_gram()


class CreditStrategy(BaseEstimator):
    """Base class of credit strategies. Override `contributions`, `accumulate` or both.

    Arguments of ``__init__`` can be searched as ``credit_strategy__<name>``.
    """

    def contributions(self, networks: TrainedNetworks) -> np.ndarray:
        """Say how much each neuron does for each network that holds it.

        Parameters
        ----------
        networks : TrainedNetworks
            The networks that were evaluated in this generation.

        Returns
        -------
        ndarray of shape (n_networks, n_neurons)
            Finite numbers; higher is better. By default, all are 1.
        """
        return np.ones(networks.weights.shape[:2])

    def accumulate(
        self, members: np.ndarray, fitness: np.ndarray, contributions: np.ndarray, size: int
    ) -> np.ndarray:
        """Turn contributions into a fitness for each neuron of the population.

        Parameters
        ----------
        members : ndarray of shape (n_networks, n_neurons)
            Which neurons of the population each network holds.
        fitness : ndarray of shape (n_networks,)
            The networks' fitness.
        contributions : ndarray of shape (n_networks, n_neurons)
            The result of `contributions`.
        size : int
            The size of the neuron population.

        Returns
        -------
        ndarray of shape (size,)
            By default, the sum over networks of fitness times contribution. Neurons that no
            network holds rank last, whatever their value here.
        """
        return np.bincount(members.ravel(), (fitness[:, None] * contributions).ravel(), size)


class TopNetworksCredit(CreditStrategy):
    """The summed fitness of the best networks that hold the neuron (section 3.1).

    Parameters
    ----------
    n_networks : int, default=5
        How many networks count.
    among : {"holders", "population"}, default="holders"
        Count the best networks among those that hold the neuron, as SANE does, or only those
        holders that are among the best of the whole population.
    """

    def __init__(self, n_networks: int = 5, among: str = "holders") -> None:
        self.n_networks = n_networks
        self.among = among

    def accumulate(
        self, members: np.ndarray, fitness: np.ndarray, contributions: np.ndarray, size: int
    ) -> np.ndarray:
        """Sum the fitness of the networks that count; see `CreditStrategy.accumulate`."""
        if self.among not in ("holders", "population"):
            raise ValueError(f"among must be 'holders' or 'population', got {self.among!r}.")
        if not isinstance(self.n_networks, Integral) or self.n_networks < 1:
            raise ValueError(f"n_networks must be an integer >= 1, got {self.n_networks!r}.")
        best_first = np.argsort(-fitness, kind="stable")
        holds = np.zeros((len(members), size), dtype=bool)
        np.put_along_axis(holds, members[best_first], True, axis=1)
        rivals = holds if self.among == "holders" else np.ones_like(holds)
        return fitness[best_first] @ (holds & (rivals.cumsum(axis=0) <= self.n_networks))


class OrthogonalCredit(CreditStrategy):
    """Each neuron's share of the explained variance (section 3.2, equation 2).

    The paper's sum over singular vectors equals ``w[i] * cov(a[i], f)`` for the least-squares
    weights ``w``. The shares add up to the explained variance, and can be negative.
    """

    def contributions(self, networks: TrainedNetworks) -> np.ndarray:
        """Return each neuron's share; see `CreditStrategy.contributions`."""
        variances = networks.gram.diagonal(axis1=1, axis2=2)
        # A neuron that is constant, up to rounding, explains nothing.
        norms = np.sqrt(np.where(variances > 1e-10, variances, np.inf))[:, :, None]
        correlations = networks.gram / norms / norms.transpose(0, 2, 1)
        cross = networks.cross / norms
        weights = np.linalg.pinv(correlations, rcond=1e-6, hermitian=True) @ cross
        return (weights * cross).sum(axis=2)


class WeightCredit(CreditStrategy):
    """``|w|**beta`` relative to its mean over the network (section 3.3, equation 3).

    Parameters
    ----------
    beta : float, default=1.5
        The exponent. With several outputs, ``|w|`` is the norm of the neuron's weights.
    """

    def __init__(self, beta: float = 1.5) -> None:
        self.beta = beta

    def contributions(self, networks: TrainedNetworks) -> np.ndarray:
        """Return each neuron's relative weight; see `CreditStrategy.contributions`."""
        if not isinstance(self.beta, Real) or not 0 <= self.beta < np.inf:
            raise ValueError(f"beta must be a finite number >= 0, got {self.beta!r}.")
        # The tiny term gives equal credit when every weight is zero.
        sizes = np.linalg.norm(networks.weights, axis=2) + 1e-30
        powers = (sizes / sizes.max(axis=1, keepdims=True)) ** self.beta
        return powers / powers.mean(axis=1, keepdims=True)


class MarginalCredit(CreditStrategy):
    """The rise in a network's error if the neuron is dropped and the others are refitted."""

    def contributions(self, networks: TrainedNetworks) -> np.ndarray:
        """Return ``w[i]**2 / inv(gram)[i, i]``; see `CreditStrategy.contributions`."""
        inverse = np.linalg.inv(networks.penalised_gram)
        weights = inverse @ networks.cross
        return np.square(weights).sum(axis=2) / inverse.diagonal(axis1=1, axis2=2)
