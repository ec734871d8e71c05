"""Time a generation of the paper's learning against the naive oracle that the tests keep.

    python examples/benchmarks/kernel_speed.py

Both train 20 networks of 18 neurons by iRprop+ from the same start, on one thread. The oracle
takes one network at a time, by broadcasting in NumPy's usual float64. The engine takes all at
once, by matrix products in float32. The errors after learning show that both do the same work.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_coevo._engine.tuning import READOUTS
from sklearn_coevo._learning.optimisers import IRpropPlus
from sklearn_coevo._rbf.genes import Layout

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests import naive
from tests.builders import arrays, one_by_one, random_networks, random_rows, training

N_NETWORKS, N_NEURONS = 20, 18
SIZES = ((500, 4), (10_000, 20))


def best_time(run, seconds=2.0):
    """Return the least CPU time of as many runs as fit into `seconds`, and the last result."""
    times = []
    while sum(times) < seconds:
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    return min(times), result


def compare(n_rows, n_features, n_epochs):
    rng, layout = np.random.default_rng(0), Layout(n_features, 1, tilted=False)
    rows = random_rows(layout, n_rows, rng, np.float32)
    data = arrays(rows)

    def engine(n_epochs=n_epochs):
        first = np.random.default_rng(1)
        networks = random_networks(layout, N_NETWORKS, N_NEURONS, first, np.float32)
        generation = training(rows, n_epochs)
        READOUTS["drawn"].start(networks, generation)
        READOUTS["drawn"].train(networks, generation)
        return networks

    start = one_by_one(engine(n_epochs=0))
    steps = IRpropPlus.FIRST_STEP, IRpropPlus.STEP_RANGE
    slow, expected = best_time(lambda: naive.learn_generation(start, *data, n_epochs, *steps))
    fast, found = best_time(engine)
    errors = [
        np.mean([naive.squared_error(network, *data) for network in networks])
        for networks in (expected, one_by_one(found))
    ]
    return (
        f"| {n_rows:,} x {n_features} | {slow * 1e3:,.0f} | {fast * 1e3:,.1f} | {slow / fast:.0f} "
        f"| {errors[0]:.4f} | {errors[1]:.4f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=20, help="steps in the generation")
    n_epochs = parser.parse_args().epochs
    print("| Rows x features | Naive, ms | Ours, ms | Times as fast | Naive error | Our error |")
    print("|---|---:|---:|---:|---:|---:|")
    with threadpool_limits(1):
        for n_rows, n_features in SIZES:
            print(compare(n_rows, n_features, n_epochs), flush=True)


if __name__ == "__main__":
    main()
