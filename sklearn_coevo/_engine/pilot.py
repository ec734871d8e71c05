"""Short runs on one island, which measure errors that the main run cannot."""

import time
from dataclasses import replace

import numpy as np

from .._inputs.data import Data
from .._learning.losses import SeparableLoss
from .._learning.weighted import OutputNoise, Weighted
from .._rbf.network import RBFNetwork
from . import tuning
from .archipelago import Archipelago, HeldOut, Run
from .folds import Fold, make_folds, units_to_hold_out
from .planning import Plan


def pilot_noise(plan: Plan, fold: Fold, seed: int, deadline: float) -> np.ndarray | None:
    """Return the `OutputNoise` of a regressor's outputs as an array, if there are several.

    A noisy output hides how clean the others are, so each pilot is weighted by the one before.
    """
    if fold.training.targets.ndim == 1 or fold.training.n_outputs == 1:
        return None
    assert isinstance(plan.loss, SeparableLoss)
    short = replace(
        plan,
        founders=plan.founders[:1],
        n_islands=1,
        network_population=None,
        n_generations=tuning.NOISE_PILOT_GENERATIONS,
        races=False,
        mixes=False,
        refit=False,
        max_terms=None,
    )
    start, noise = time.time(), None
    deadline = start + tuning.NOISE_PILOT_TIME * (deadline - start)
    trained = fold.training.select(fold.training.index[: tuning.VALIDATION_ROWS])
    for _ in range(tuning.NOISE_PILOTS):
        network = _run(with_weighted_outputs(short, noise), fold, seed, deadline)
        # The validation rows alone may hold no event of a rare output.
        unseen, seen = (
            OutputNoise.measure(plan.loss, network.predict(rows.features[rows.index]).T, rows)
            for rows in (fold.validation, trained)
        )
        noise = np.array(unseen.or_noisier(seen))
        if time.time() > deadline:
            break
    return noise


def with_weighted_outputs(plan: Plan, noise: np.ndarray | None) -> Plan:
    """Return the plan with its outputs weighted by the result of `pilot_noise`."""
    if noise is None:
        return plan
    assert isinstance(plan.loss, SeparableLoss)
    return replace(plan, loss=Weighted.by_noise(plan.loss, OutputNoise(*noise)))


def pilot_outputs(plan: Plan, data: Data, run: Run, deadline: float) -> HeldOut | None:
    """Repeat one island without some of the rows, and return its outputs on these.

    The pilot only calibrates. None means that no row can be spared.
    """
    if not units_to_hold_out(data, tuning.PILOT_FRACTION):
        return None
    fold = make_folds(data, tuning.PILOT_FRACTION, 1, np.random.default_rng(run.race.seed))[0]
    blind = replace(fold, validation=fold.training, everything=fold.training)
    # The paper's long runs of small networks fit their rows hardly more closely than short ones.
    share = 1 if plan.learning_mode == "lamarckian" and plan.refit else tuning.PILOT_SHARE
    short = replace(plan, n_islands=1, n_generations=int(np.ceil(share * run.generation)))
    rows = fold.validation
    features, index = rows.features[rows.index], rows.index
    outputs = _run(short, blind, run.race.seed, deadline).predict(features)
    return HeldOut(features, rows.targets[index], rows.weights[index], outputs, index)


def _run(plan: Plan, fold: Fold, seed: int, deadline: float) -> RBFNetwork:
    pilot = Archipelago(plan, [fold], Run.start(plan, seed), None, None, deadline)
    pilot.evolve(None, every_generation=False)
    return pilot.result().network
