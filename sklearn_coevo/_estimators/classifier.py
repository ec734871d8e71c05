"""The classifier."""

from typing import Any

import numpy as np

from .._islands.island import Plan
from .._learning.readouts import READOUTS
from .._rbf.network import RBFNetwork, rescale
from .._rbf.rows import Rows
from ..credit import CreditStrategy
from .calibration import fit_sharpness
from .coevo import CoevoEstimator
from .data import Arguments, Data, prepare_classes
from .tabular import LogitClassifier


class CoevoRBFClassifier(LogitClassifier, CoevoEstimator):
    """DOC"""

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
        mutation_rate: float = 0.1,
        validation_fraction: float | None = 0.2,
        categorical_features: Any = "from_dtype",
        class_weight: dict[Any, float] | str | None = None,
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
            mutation_rate=mutation_rate,
            validation_fraction=validation_fraction,
            categorical_features=categorical_features,
            max_time=max_time,
            warm_start=warm_start,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def _prepare(self, given: Arguments) -> Data:
        return prepare_classes(self, given, self.class_weight)

    def _conclude(
        self,
        network: RBFNetwork,
        held_out: Rows,
        outputs: np.ndarray,
        data: Data,
        plan: Plan,
        rng: np.random.Generator,
    ) -> dict[str, Any]:
        shares = data.rows.mean_targets().astype(np.float64)
        neutral, base = READOUTS[plan.readout].as_logits(shares)
        classes, weights = held_out.targets[held_out.index], held_out.weights[held_out.index]
        factor = fit_sharpness(outputs - neutral, base, classes, weights)
        return {"network_": rescale(network, factor, base - factor * neutral)}

    def _is_flat(self) -> bool:
        return self._target.n_outputs == 1
