"""The classifier."""

from typing import Any

import numpy as np

from .._calibration.probabilities import fit_logit_scale
from .._calibration.totals import balance_totals
from .._engine.held_out import HeldOut
from .._engine.planning import Plan
from .._inputs.data import Data, prepare_classes
from .._inputs.training_rows import Arguments
from .._learning.losses import LogLoss, Loss, SquaredError
from .._rbf.network import RBFNetwork, rescale
from ..credit import CreditStrategy
from .coevo import CoevoEstimator
from .tabular import LogitClassifier


class CoevoRBFClassifier(LogitClassifier, CoevoEstimator):
    """A classifier that co-evolves Gaussian neurons and radial basis function networks.

    It takes tables as they come, and gives calibrated probabilities. `paper_params` has the
    settings of Khare, Yao and Sendhoff (2004).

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
    readout : {"auto", "softmax", "solved", "drawn"}, default="auto"
        How output weights are found: on the cross-entropy, which is ``"auto"``; by ridge
        regression; or drawn and trained by iRprop+, as in the paper.
    breeding : {"guided", "sane", "none"}, default="guided"
        Kinds of network compete, children are born where the error is large, and networks adopt
        those that help most; the paper's breeding, on one kind; or learning alone, on one kind.
    refit : bool, default=True
        Refit each island's best network on all rows, merge them, and make the predictions add up
        to the targets. If False, keep the single best network as it was trained.
    preprocessing : {"robust", "standard"}, default="robust"
        Both encode categories and gaps, and standardise. ``"robust"`` also tames wild values and
        long tails, and lets a linear model compete with the networks, if there are validation
        rows and a refit, and `readout` is not ``"drawn"``. It reduces over 64 numeric columns to a
        few dozen features, and keeps sparse input sparse.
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
    class_weight : dict or "balanced", optional
        Multiplies the rows' weights. Probabilities then refer to the weighted classes.
    monotonic_cst : array-like of shape (n_features,) or dict, optional
        For two classes: 1 for a column with which the second class's probability must never fall,
        -1 for one with which it must never rise, and 0 for a free one. A dict names the columns.
        This holds for any row and value. It applies to numbers, and to the trend of a date.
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
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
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
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_coevo import CoevoRBFClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> CoevoRBFClassifier(random_state=0).fit(X, y).predict(X[[0, -10]])
    array([0, 2])
    """

    __module__ = "sklearn_coevo"  # saved models name the class by its public place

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
        class_weight: dict[Any, float] | str | None = None,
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
        self.class_weight = class_weight

    def _choose_loss(self, readout: str) -> Loss:
        return LogLoss() if readout == "softmax" else SquaredError()

    def _prepare(self, given: Arguments, loss: Loss) -> Data:
        return prepare_classes(self, given, self.class_weight)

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
        constant = plan.loss.constant(data.rows).astype(np.float64)
        neutral, base = plan.loss.as_logits(constant)
        # A refitted and merged network errs less than the held-out rows have seen its islands do.
        n_imagined = 0.5 if plan.settings.refit else 1.0
        factor = fit_logit_scale(
            held_out.outputs - neutral, base, held_out.targets, held_out.weights, n_imagined
        )
        network = rescale(network, factor, base - factor * neutral)
        if plan.settings.refit:
            network, _ = balance_totals(network, LogLoss(), data, deadline)
        return {"network_": network}

    def _is_flat(self) -> bool:
        return self._target.n_outputs == 1
