"""SurrogateFitness against plain runs, and against other ways to spend its time.

Each table is a CSV file of numbers with a column ``target``; the name ``friedman`` stands for
25,000 generated rows. A seed fixes the split and the estimator, so methods are compared in pairs.
Errors are test RMSE over the target's standard deviation. Times are CPU seconds on one thread.

"paper" wraps the paper's Baldwinian settings for the heart data, with credit by weights.
"defaults" wraps the default regressor. "classifier" wraps the default classifier, whose task is to
tell the upper half of the targets from the lower, and whose error is the share that it gets wrong.
"""

import argparse
import math
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, SurrogateFitness, paper_params

PLAIN, DEFAULT = "no surrogate", "SurrogateFitness"
PUBLISHED = {"surrogate": "mlp", "schedule": "linear", "selection": "random", "min_true": 0}
MOST_TRAINING = 0.91  # of a table


def load(table):
    if table == "friedman":
        return make_friedman1(25_000, noise=1.0, random_state=0)
    frame = pd.read_csv(table)
    return frame.drop(columns="target").to_numpy(float), frame["target"].to_numpy(float)


def run(table, n_rows, classifies, seed, params, options=None, share=1.0):
    """Fit on a share of the training rows; `options` are SurrogateFitness's, if it is used."""
    X, y = load(table)
    n_rows = min(n_rows, int(MOST_TRAINING * len(y)))
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [n_rows])
    train = train[: round(share * n_rows)]
    if classifies:
        y = y > np.median(y[train])
    model = (CoevoRBFClassifier if classifies else CoevoRBFRegressor)(**params, random_state=seed)
    if options is not None:
        model = SurrogateFitness(model, **options)
    start = time.process_time()
    model.fit(X[train], y[train])
    seconds = time.process_time() - start
    wrong = 1 - model.score(X[test], y[test])  # of the rows, or of the variance
    error = wrong if classifies else math.sqrt(wrong)
    return {"error": error, "evaluations": model.n_evaluations_, "seconds": seconds}


def compare_paper(fit, params):
    """Return every method's result for one seed."""
    plain, default = fit(params), fit(params, {})
    share, n_generations = default["seconds"] / plain["seconds"], params["n_generations"]
    # A promoted network trains twice, so a plain run gets that chance too.
    longer = {"n_epochs": 2 * params["n_epochs"], "n_generations": math.ceil(n_generations / 6)}
    return {
        PLAIN: plain,
        DEFAULT: default,
        "published form": fit(params, PUBLISHED),
        "fewer rows": fit(params, share=share),
        "fewer generations": fit(params | {"n_generations": math.ceil(share * n_generations)}),
        "fewer of both, twice the epochs": fit(params | longer, share=min(1, 3 * share)),
    }


def compare_defaults(fit, params):
    return {PLAIN: fit(params), DEFAULT: fit(params, {})}


def gather(compare, fit, params, seeds):
    """Return a frame with a row for each seed, and a column for each method and figure."""
    runs = [pd.DataFrame(compare(partial(fit, seed), params)).unstack() for seed in seeds]
    return pd.DataFrame(runs)


def change(runs, method, reference):
    """Return the mean paired change of the error, and its standard error, in percent."""
    changes = 100 * (runs[method, "error"] / runs[reference, "error"] - 1)
    return f"{changes.mean():+.1f}% ± {changes.sem():.1f}"


def report(runs):
    print("| Method | Error | Against no surrogate | True evaluations | Seconds | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|")
    means = runs.mean()
    for method in runs.columns.unique(0):
        error, evaluations, seconds = means[method]
        against = "" if method == PLAIN else change(runs, method, PLAIN)
        speed = means[PLAIN, "seconds"] / seconds
        print(
            f"| {method} | {error:.4f} | {against} | {evaluations:.0f} | {seconds:.1f} "
            f"| {speed:.1f} |"
        )


def draw(results, path):
    import matplotlib.pyplot as plt

    figure, grid = plt.subplots(
        1, len(results), figsize=(9, 4), squeeze=False, layout="constrained"
    )
    for ax, (name, runs) in zip(grid[0], results.items(), strict=True):
        for method, marker in zip(runs.columns.unique(0), "o*sD^v", strict=True):
            errors, seconds = runs[method, "error"], runs[method, "seconds"].mean()
            ax.errorbar(seconds, errors.mean(), errors.sem(), fmt=marker, ms=8, label=method)
        ax.set(xlabel="CPU seconds", ylabel="Test RMSE / std", xscale="log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xticks([1, 3, 10, 30])
        ax.set_title(name, parse_math=False)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["paper", "defaults", "classifier"])
    parser.add_argument("tables", nargs="*", default=["friedman"])
    parser.add_argument("--rows", type=int, default=15_000, help="to train on")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--networks", type=int, help="network_population, except for paper")
    parser.add_argument("--cache", help="a folder for finished runs; empty it if the code changes")
    parser.add_argument("--figure", help="where to save the figure of paper")
    parser.add_argument("--quick", action="store_true", help="a few seconds' check of the script")
    args = parser.parse_args()
    paper = args.part == "paper"
    params = paper_params("heart") | {"credit_strategy": "weights"} if paper else {}
    if args.networks and not paper:
        params["network_population"] = args.networks
    n_rows, n_seeds = args.rows, args.seeds
    if args.quick:
        n_rows, n_seeds, params = 300, 2, params | {"n_generations": 3, "n_epochs": 3}
    seeds = range(args.first_seed, args.first_seed + n_seeds)
    results, cached_run = {}, Memory(args.cache, verbose=0).cache(run)
    for table in args.tables:
        name = Path(table).name.partition(".")[0]
        fit = partial(cached_run, table, n_rows, args.part == "classifier")
        results[name] = gather(compare_paper if paper else compare_defaults, fit, params, seeds)
        print(f"\n{name}, {n_seeds} seeds\n")
        report(results[name])
    if paper and args.figure:
        draw(results, args.figure)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
