"""Honest errors for a run that had no validation rows."""

from dataclasses import replace

import numpy as np

from .._inputs.data import Data
from . import tuning
from .archipelago import Archipelago, HeldOut, Run
from .folds import make_folds, units_to_hold_out
from .planning import Plan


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
    pilot = Archipelago(short, [blind], Run.start(short, run.race.seed), None, None, deadline)
    pilot.evolve(None, every_generation=False)
    rows = fold.validation
    features, index = rows.features[rows.index], rows.index
    outputs = pilot.result().network.predict(features)
    return HeldOut(features, rows.targets[index], rows.weights[index], outputs, index)
