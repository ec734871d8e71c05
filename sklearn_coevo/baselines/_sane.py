"""SANE, the baseline of the paper's Table 2."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_count, check_number
from .._engine.workers import one_blas_thread
from .._estimators.tabular import LogitClassifier, all_or_nothing, draw_seed
from .._evolution.generation import Outcome, evaluate_populations
from .._evolution.populations import Populations, fitness_of
from .._evolution.sane import breed_sane
from .._inputs.data import prepare_classes
from .._inputs.training_rows import Arguments
from .._learning.losses import LogLoss, sigmoid
from .._rbf.rows import Batch, block_rows
from ..credit import TopNetworksCredit
from ._connections import Connections


class SANEClassifier(LogitClassifier):
    """Symbiotic adaptive neuro-evolution of a network with one sigmoid hidden layer.

    The two populations, their breeding and the ``"top_networks"`` credit are those of
    `CoevoRBFClassifier` on the paper's settings. A neuron is a list of (label, weight)
    connections, each to an input, a constant or an output, and nothing is learned by gradient.
    A network's fitness is the inverse of the squared error of its probabilities on the training
    rows, and the best network ever seen is kept. Features are standardised.

    The sizes and the mutation rate default to Table 1 of Khare, Yao and Sendhoff (2004).

    Parameters
    ----------
    n_neurons : int, default=18
        Hidden units in a network.
    n_connections : int, default=12
        Connections of a hidden unit. About half of them lead to outputs.
    neuron_population : int, default=360
        The number of hidden units that evolve; at least `n_neurons`.
    network_population : int, default=20
        The number of networks that evolve.
    n_generations : int, default=1000
        How often the networks are evaluated.
    mutation_rate : float, default=0.1
        The chance that a label is redrawn, or that a weight gets standard normal noise.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the sample weights of each class.
    random_state : int, RandomState, Generator or None, default=None
        An integer fixes the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    hidden_weights_ : ndarray of shape (n_neurons, n_features)
        The weights from the preprocessed features; zero where there is no connection.
    hidden_bias_ : ndarray of shape (n_neurons,)
        The weights from the constant input.
    output_weights_ : ndarray of shape (n_neurons, n_outputs)
        The weights to the logits. Two classes share one output.
    history_ : dict of ndarray
        One value for each generation, under the keys that `CoevoRBFClassifier` uses.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_coevo.baselines import SANEClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SANEClassifier(n_generations=100, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """

    __module__ = "sklearn_coevo.baselines"  # saved models name the class by its public place

    def __init__(
        self,
        *,
        n_neurons: int = 18,
        n_connections: int = 12,
        neuron_population: int = 360,
        network_population: int = 20,
        n_generations: int = 1000,
        mutation_rate: float = 0.1,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_neurons = n_neurons
        self.n_connections = n_connections
        self.neuron_population = neuron_population
        self.network_population = network_population
        self.n_generations = n_generations
        self.mutation_rate = mutation_rate
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Evolve a network. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            Numbers, text and categories, on any scale, with or without gaps.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts, as in `CoevoRBFClassifier.fit`.

        Returns
        -------
        self
            The fitted estimator.
        """
        n_neurons = check_count("n_neurons", self.n_neurons)
        n_connections = check_count("n_connections", self.n_connections, minimum=2)
        size = check_count("neuron_population", self.neuron_population, minimum=n_neurons)
        n_networks = check_count("network_population", self.network_population)
        n_generations = check_count("n_generations", self.n_generations)
        mutation_rate = check_number("mutation_rate", self.mutation_rate, 0, 1)
        rng = np.random.default_rng(draw_seed(self.random_state))

        with all_or_nothing(self), one_blas_thread():
            data = prepare_classes(self, Arguments(X, y, sample_weight), self.class_weight)
            rows = data.rows
            n_inputs = rows.features.shape[1] + 1  # the last is the constant
            connections = Connections(n_inputs, rows.n_outputs, n_connections, mutation_rate)
            populations = Populations.start(
                connections.create(size, rng), n_networks, n_neurons, rng
            )
            batches = list(rows.blocks(block_rows(n_networks * n_neurons)))
            best, self.history_ = _evolve(populations, connections, batches, n_generations, rng)
            incoming, self.output_weights_ = connections.decode(best)
            self.hidden_weights_, self.hidden_bias_ = incoming[:, :-1], incoming[:, -1]
            self._target, self._preprocessor = data.target, data.preprocessor
        return self

    def _outputs_of(self, features: np.ndarray) -> np.ndarray:
        hidden = sigmoid(features @ self.hidden_weights_.T + self.hidden_bias_)
        return hidden @ self.output_weights_


def _evolve(
    populations: Populations,
    connections: Connections,
    batches: list[Batch],
    n_generations: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the genes of the best network ever seen, and the history."""
    evaluate, credit = partial(_evaluate, connections, batches), TopNetworksCredit()
    summaries, best_fitness = [], -np.inf
    for generation in range(n_generations):
        if generation:
            breed_sane(populations, connections, rng)
        fitness = evaluate_populations(populations, evaluate, credit).fitness
        if fitness.max() > best_fitness:
            best_fitness = fitness.max()
            best = populations.genes[:, populations.members[fitness.argmax()]]
        summaries.append(populations.summary() | {"best_fitness_ever": best_fitness})

    generations = np.arange(1, n_generations + 1)
    return best, {
        "generation": generations,
        "island": np.zeros_like(generations),
        "n_evaluations": generations * len(populations.members),
        **{name: np.array([summary[name] for summary in summaries]) for name in summaries[0]},
    }


def _evaluate(connections: Connections, batches: list[Batch], genes: np.ndarray) -> Outcome:
    incoming, outgoing = (part.astype(np.float32) for part in connections.decode(genes))
    errors = np.zeros(len(incoming))
    for batch in batches:
        # A lifted row ends with the features and a 1.
        hidden = sigmoid(incoming @ batch.lifted[-connections.n_inputs :])
        probabilities = LogLoss().inverse_link(outgoing.transpose(0, 2, 1) @ hidden)
        errors += np.square(probabilities - batch.targets).mean(axis=1) @ batch.weights
    return Outcome(fitness_of(errors), np.arange(len(errors)), np.ones(genes.shape[1:]))
