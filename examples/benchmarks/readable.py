"""The readable model against other models, and against simpler ways to find its terms.

Regression and two-class tables only. `--stored` files hold errors that were measured separately
on the same splits, as ``model,task,data,error``.
"""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from ablation import RandomCredit
from protocol import (
    Table,
    add_stored,
    make_peer,
    mean_ratios,
    measure,
    parser,
    ratios,
    read_tables,
    show,
)
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from sklearn_coevo import readable_params
from sklearn_coevo._engine import architectures
from sklearn_coevo._engine.architectures.networks import Readable

WIDE = ("cpu_act", "concrete")  # these get 60 further columns of noise
N_TERMS = readable_params()["max_terms"]


class Growing(Readable):
    """Starts with one neuron, and in each generation adds the best proposed one."""

    births = replace(Readable.births, renewal=0)

    def _size_for(self, species):
        return species.age + 1


class Greedy:
    """The readable model, if it never replaced a neuron."""

    def __init__(self, table):
        settings = {"network_population": 1, "n_generations": N_TERMS}
        self.model = table.ours(**readable_params() | settings)

    def fit(self, X, y):
        """Fit with `Growing` as the only architecture: no parameter asks for that."""
        with patch.object(architectures, "MAIN", [Growing]):
            self.model.set_params(n_neurons=1).fit(X, y)
        return self

    def __getattr__(self, name):
        return getattr(self.model, name)


MODELS = {
    "readable": lambda table: table.ours(**readable_params()),
    "greedy growth": Greedy,
    "random credit": lambda table: table.ours(**readable_params(), credit_strategy=RandomCredit()),
    "hgb": lambda table: make_peer("hgb", table),
    "catboost": lambda table: make_peer("catboost", table),
}


def widened(table):
    noise = np.random.default_rng(0).normal(size=(len(table.y), 60))
    return Table(table.task, f"{table.name}, widened", np.hstack([table.X, noise]), table.y)


def main():
    options = parser(__doc__)
    options.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options.add_argument("--wide", action="store_true", help=f"add {WIDE} with noise columns")
    arguments = options.parse_args()
    tables = [t for t in read_tables(arguments) if not t.classifies or t.y.max() == 1]
    tables += [widened(table) for table in tables if arguments.wide and table.name in WIDE]
    jobs = [
        (table, split, name)
        for table in tables
        for split in table.splits(arguments.splits)
        for name in arguments.models
    ]
    with threadpool_limits(1):
        runs = pd.DataFrame(
            measure(MODELS[name](table), table, split) | {"model": name}
            for table, split, name in tqdm(jobs, disable=None)
        )
    runs = add_stored(runs, arguments.stored)
    show("The readable model's error over each other's", 1 / ratios(runs, "error", "readable"), 2)
    for figure in ("error", "fit"):
        show(f"Means: {figure}", 1 / mean_ratios(runs, figure, "readable"), 2)


if __name__ == "__main__":
    main()
