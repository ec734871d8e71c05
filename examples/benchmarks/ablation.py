"""What each part of the co-evolution pays, at equal fit time.

The first variant of a group is timed. The others then get that time as their `max_time`.
"""

import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from protocol import mean_ratios, measure, parser, ratios, read_tables, show
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from sklearn_coevo.credit import CreditStrategy


class RandomCredit(CreditStrategy):
    """Credit that says nothing about a neuron."""

    def accumulate(self, members, fitness, contributions, size):
        """Give each neuron one of its own random contributions."""
        neuron_fitness = np.zeros(size)
        neuron_fitness[members] = contributions
        return neuron_fitness

    def contributions(self, networks):
        """Draw them at random."""
        return networks.rng.random(networks.weights.shape[:2])


SMALL = {"n_neurons": 16, "n_islands": 1}
GROUPS = {
    "parts": {
        "default": {},
        "learning alone": {"breeding": "none"},
        "random credit": {"credit_strategy": RandomCredit()},
        "top_networks credit": {"credit_strategy": "top_networks"},
        "orthogonal credit": {"credit_strategy": "orthogonal"},
        "weights credit": {"credit_strategy": "weights"},
        "Baldwinian learning": {"learning_mode": "baldwinian"},
        "no learning": {"learning_mode": "none"},
        "SANE breeding": {"breeding": "sane"},
    },
    "small": {
        "16 neurons": SMALL,
        "16 neurons, learning alone": SMALL | {"breeding": "none"},
        "16 neurons, random credit": SMALL | {"credit_strategy": RandomCredit()},
    },
}


def run(group, variants, table, split):
    runs, limit = [], {}
    for name, params in GROUPS[group].items():
        if not runs or not variants or name in variants:
            model = table.ours(**params, **limit)
            runs.append(measure(model, table, split, time.perf_counter) | {"model": name})
            limit = {"max_time": runs[0]["fit"], "n_generations": 100_000}
    return runs


def main():
    options = parser(__doc__)
    options.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    options.add_argument("--variants", nargs="+", help="only these, beside each group's first")
    options.add_argument("--jobs", type=int, default=1)
    arguments = options.parse_args()
    tables = read_tables(arguments)
    cases = [(table, split) for table in tables for split in table.splits(arguments.splits)]
    for group in arguments.groups:
        jobs = (
            delayed(run)(group, arguments.variants, *case) for case in tqdm(cases, disable=None)
        )
        with threadpool_limits(1):
            runs = pd.DataFrame([row for rows in Parallel(arguments.jobs)(jobs) for row in rows])
        first, second, *_ = runs["model"].unique()
        figures = [figure for figure in ("error", "log_loss", "fit") if figure in runs]
        summary = pd.concat({f: mean_ratios(runs, f, first) for f in figures}, axis=1)
        summary.columns = summary.columns.map(", ".join)
        show(f"Relative to {first!r}", summary)
        show("Error, for each table", ratios(runs, "error", first)[[second]].droplevel("task"))


if __name__ == "__main__":
    main()
