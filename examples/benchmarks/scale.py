"""Fit time, error and memory as rows, features and classes grow, and the gain from `n_jobs`.

The dense regression target is Friedman 1. Each regression target has noise of deviation 1, and
its error is the distance from the noiseless function. Memory is the peak that NumPy and Python
allocate beyond the input, in a second fit: tracing slows it down.
"""

import argparse
import pickle
import time
import tracemalloc

import numpy as np
import pandas as pd
from protocol import Table, make_peer, show, timed
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFRegressor

N_TEST = 20_000


def smooth(n_rows, n_features):
    X, y = make_friedman1(n_rows, n_features, noise=1, random_state=0)
    return X, y, *make_friedman1(N_TEST, n_features, random_state=1)


def many_classes(n_rows, n_classes):
    shape = {"n_informative": 15, "n_clusters_per_class": 1, "class_sep": 1.5}
    X, y = make_classification(n_rows + N_TEST, 20, n_classes=n_classes, random_state=0, **shape)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def word_counts(n_rows, n_columns, n_words=50):
    """Return sparse rows in which each word has a small effect, and the commonest interact."""
    rng, n_all = np.random.default_rng(0), n_rows + N_TEST
    shares = 1 / (np.arange(n_columns) + 100)  # Zipf's law, without its stop words
    words = rng.choice(n_columns, n_all * n_words, p=shares / shares.sum()).astype(np.int32)
    rows = np.arange(n_all, dtype=np.int32).repeat(n_words)
    X = sparse.csr_array((np.ones(len(words)), (rows, words)), (n_all, n_columns))
    first, second = X[:, :5].sum(axis=1), X[:, 5:10].sum(axis=1)
    truth = X @ rng.normal(0, 0.2, n_columns) + 2 * np.tanh(first * second)
    return X[:n_rows], truth[:n_rows] + rng.normal(size=n_rows), X[n_rows:], truth[n_rows:]


def peak_megabytes(model, X, y):
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run(X, y, X_test, y_test, memory=False):
    classifies = y.dtype.kind == "i"
    table = Table("classification" if classifies else "regression", "", X, y)
    ours, figures = table.ours(), {}
    for name, model in {"ours": ours, "hgb": make_peer("hgb", table)}.items():
        figures[f"{name}: fit, s"] = timed(model.fit, X, y)
        predicted = model.predict(X_test).ravel()
        error = np.mean(predicted != y_test)
        figures[f"{name}: error"] = (
            error if classifies else root_mean_squared_error(y_test, predicted)
        )
    if not memory:
        return figures
    return figures | {"input, MB": X.nbytes / 1e6, "our peak, MB": peak_megabytes(ours, X, y)}


def run_sparse(X, y, X_test, y_test):
    table = Table("regression", "", X, y)
    ours, figures = table.ours(), {}
    for name, model in {"ours": ours, "lightgbm": make_peer("lightgbm", table)}.items():
        figures[f"{name}: fit, s"] = timed(model.fit, X, y)
        figures[f"{name}: error"] = root_mean_squared_error(y_test, model.predict(X_test))
    saved = len(pickle.dumps(ours)) / 1e6
    return figures | {"our peak, MB": peak_megabytes(ours, X, y), "saved, MB": saved}


def parallel_gain():
    X, y, *_ = smooth(100_000, 20)
    one, two = (CoevoRBFRegressor(random_state=0, n_jobs=n_jobs) for n_jobs in (1, 2))
    two.fit(X, y)  # starts the workers
    times = np.median(
        [
            [timed(model.fit, X, y, clock=time.perf_counter) for model in (one, two)]
            for _ in range(2)
        ],
        axis=0,
    )
    print(
        f"n_jobs=2 is {times[0] / times[1]:.2f} times as fast as one "
        f"core's {times[0]:.1f} s; same model: {np.array_equal(one.predict(X), two.predict(X))}"
    )


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--rows", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    sizes = options.parse_args().rows
    with threadpool_limits(1):
        rows = {f"{n:,} x 20": run(*smooth(n, 20), memory=True) for n in sizes}
        rows[f"{sizes[-1]:,} x 20, 2 classes"] = run(*many_classes(sizes[-1], 2))
        rows["10,000 x 1,000"] = run(*smooth(10_000, 1000))
        rows["20,000 x 20, 100 classes"] = run(*many_classes(20_000, 100))
        shapes = [(10_000, 5_000), (10_000, 50_000), (100_000, 50_000)]
        by_shape = {f"{n:,} x {d:,}": run_sparse(*word_counts(n, d)) for n, d in shapes}
    show("Scale", pd.DataFrame(rows).T)
    show("Sparse, with 50 words in each row", pd.DataFrame(by_shape).T)
    parallel_gain()


if __name__ == "__main__":
    main()
