"""SurrogateFitness against plain runs, shorter runs and fewer rows.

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
from sklearn_coevo.surrogate import surrogate_cost

PLAIN, SHORT, FEW_ROWS = "no surrogate", "fewer generations", "a fifth of the rows"
DEFAULT = "SurrogateFitness"
PUBLISHED = {"surrogate": "mlp", "schedule": "linear", "selection": "random", "min_true": 0}
SCHEDULES = [(1, 30), (8, 23), (15, 16)]  # the same sum, so the same true evaluations
MOST_TRAINING = 0.91  # of a table


def load(table):
    if table == "friedman":
        return make_friedman1(25_000, noise=1.0, random_state=0)
    frame = pd.read_csv(table)
    return frame.drop(columns="target").to_numpy(float), frame["target"].to_numpy(float)


def never(generation):
    return 0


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
    same_time = math.ceil(params["n_generations"] * default["seconds"] / plain["seconds"])
    return {
        PLAIN: plain,
        SHORT: fit(params | {"n_generations": same_time}),
        FEW_ROWS: fit(params, share=0.2),
        **{
            f"published, q1={q1}, q2={q2}": fit(params, PUBLISHED | {"q1": q1, "q2": q2})
            for q1, q2 in SCHEDULES
        },
        DEFAULT: default,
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
    if SHORT in means:
        print(f"\n{DEFAULT} against {SHORT} in the same time: {change(runs, DEFAULT, SHORT)}")


def report_cost_model(runs, fit, params):
    """Set equation 1 beside the measured time. E comes from a run that only estimates."""
    means = runs.mean()
    total = means[PLAIN, "evaluations"]
    true_cost = means[PLAIN, "seconds"] / total
    print(f"\nNM = {1000 * true_cost:.1f} ms\n")
    print("| Method | E, ms | Free surrogate, s | Equation 1, s | Measured, s |")
    print("|---|--:|--:|--:|--:|")
    q1, q2 = SCHEDULES[0]
    for method, surrogate in (f"published, q1={q1}, q2={q2}", "mlp"), (DEFAULT, "ridge"):
        idle = fit(params, {"surrogate": surrogate, "schedule": never, "min_true": 0})
        spent = idle["seconds"] - true_cost * idle["evaluations"]
        cost = spent / (total - idle["evaluations"])
        _, n_true, seconds = means[method]
        # T is taken to equal E: a network that is learned from has been estimated first.
        free, full = (surrogate_cost(n_true, total, true_cost, c, c) for c in (0, cost))
        print(f"| {method} | {1000 * cost:.2f} | {free:.1f} | {full:.1f} | {seconds:.1f} |")


def draw(results, path):
    import matplotlib.pyplot as plt

    size = (9, 1 + 2.8 * len(results))
    figure, grid = plt.subplots(
        len(results), 2, figsize=size, sharey="row", squeeze=False, layout="constrained"
    )
    labels = {"evaluations": "True evaluations", "seconds": "CPU seconds"}
    for axes, (name, runs) in zip(grid, results.items(), strict=True):
        for ax, (cost, label) in zip(axes, labels.items(), strict=True):
            for method, marker in zip(runs.columns.unique(0), "osD<^>*", strict=True):
                errors = runs[method, "error"]
                x = runs[method, cost].mean()
                ax.errorbar(x, errors.mean(), errors.sem(), fmt=marker, ms=8, label=method)
            ax.set(xlabel=label, xlim=(0, None))
            ax.set_title(name, parse_math=False)
        axes[0].set_ylabel("Test RMSE / std")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["paper", "defaults", "classifier"])
    parser.add_argument("tables", nargs="*", default=["friedman"])
    parser.add_argument("--rows", type=int, help="to train on; 15,000 for paper, else 20,000")
    parser.add_argument("--seeds", type=int, default=6)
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
    n_rows, n_seeds = args.rows or (15_000 if paper else 20_000), args.seeds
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
        if paper:
            report_cost_model(results[name], partial(fit, seeds[0]), params)
    if paper and args.figure:
        draw(results, args.figure)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
