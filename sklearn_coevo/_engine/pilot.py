"""Short runs on one island, which measure errors that the main run cannot."""

import time
from dataclasses import replace

import numpy as np

from .._inputs.data import Data, with_warps
from .._inputs.encoding.warp import Warp
from .._learning.losses import SeparableLoss
from .._learning.weighted import OutputNoise, Weighted
from .._rbf.network import RBFNetwork
from . import tuning
from .finishing import finish
from .folds import Fold, make_folds, n_groups_to_hold_out
from .held_out import HeldOut
from .planning import Plan
from .search import Run, Search


def useful_warps(plan: Plan, data: Data, seed: int, deadline: float) -> dict[int, Warp]:
    """Return the warps, except where a pilot predicts its validation rows better without.

    A warp bends a straight effect, so a target with a long tail may be better off as it is.
    """
    short, deadline, errors = _shortened(plan), _part_of(deadline), []
    assert isinstance(plan.loss, SeparableLoss)
    fraction = plan.settings.validation_fraction
    candidates = data, with_warps(data, plan.loss, {})
    folds = [make_folds(own, fraction, 1, np.random.default_rng(seed))[-1] for own in candidates]
    validation = folds[0].validation
    targets, weights = validation.coded_targets(), validation.weights[validation.index]
    features = validation.features[validation.index]
    for own, fold in zip(candidates, folds, strict=True):
        outputs = _run(short, fold, seed, deadline).predict(features)
        # Both are judged after the warp, where no far or mistyped target outweighs the rest.
        images = data.target.to_training_scale(own.target.restore(outputs)).T
        errors.append(plan.loss.by_output(images, targets))
    weights = weights / weights.sum()
    harm = errors[0] - errors[1]
    mean_harm = harm @ weights
    standard_errors = np.linalg.norm((harm - mean_harm[:, None]) * weights, axis=1)
    is_harmful = mean_harm > tuning.WARP_STANDARD_ERRORS * standard_errors
    return {k: warp for k, warp in data.target.warps.items() if not is_harmful[k]}


def pilot_noise(plan: Plan, fold: Fold, seed: int, deadline: float) -> np.ndarray | None:
    """Return the `OutputNoise` of a regressor's outputs as an array, if there are several.

    A noisy output hides how clean the others are, so each pilot is weighted by the one before.
    """
    if fold.training.targets.ndim == 1 or fold.training.n_outputs == 1:
        return None
    assert isinstance(plan.loss, SeparableLoss)
    short, deadline, noise = _shortened(plan), _part_of(deadline), None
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
    if not n_groups_to_hold_out(data.grouping, tuning.PILOT_FRACTION):
        return None
    fold = make_folds(data, tuning.PILOT_FRACTION, 1, np.random.default_rng(run.seed))[0]
    blind = replace(fold, validation=fold.training, everything=fold.training)
    # The paper's long runs of small networks fit their rows hardly more closely than short ones.
    is_long = plan.settings.learning_mode != "lamarckian" or not plan.settings.refit
    n_generations = int(np.ceil((tuning.PILOT_SHARE if is_long else 1) * run.generation))
    short = replace(plan, n_islands=1, effort=plan.effort._replace(n_generations=n_generations))
    rows = fold.validation
    features, index = rows.features[rows.index], rows.index
    outputs = _run(short, blind, run.seed, deadline).predict(features)
    own = features, rows.targets[index], rows.weights[index]
    return HeldOut(*own, outputs, index, chose_the_model=False)


def _shortened(plan: Plan) -> Plan:
    """Return the plan of one network, for a few generations."""
    settings = replace(plan.settings, network_population=None, refit=False, max_terms=None)
    effort = plan.effort._replace(n_generations=tuning.SHORT_PILOT_GENERATIONS, overtime=0)
    return replace(plan, settings=settings, effort=effort, n_islands=1, allows_rivals=False)


def _part_of(deadline: float) -> float:
    now = time.time()
    return now + tuning.SHORT_PILOT_TIME * (deadline - now)


def _run(plan: Plan, fold: Fold, seed: int, deadline: float) -> RBFNetwork:
    pilot = Search(replace(plan, screen=None), [fold], Run.start(plan, seed), deadline)
    pilot.evolve()
    return finish(pilot).network
