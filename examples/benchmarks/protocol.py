"""How the benchmarks read a folder of tables, split each one and measure a model on it.

The folder holds ``regression/*.csv[.gz]`` and ``classification/*.csv[.gz]``: numeric tables with
a header and a column named ``target``.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor

TASKS = ("regression", "classification")
# Added to errors and log losses before they are divided, so that none near zero decides a mean.
OFFSET = 0.005


@dataclass
class Table:
    """One data set, without duplicate rows."""

    task: str
    name: str
    X: np.ndarray
    y: np.ndarray

    @property
    def classifies(self):
        """Say whether the target is a class."""
        return self.task == "classification"

    def splits(self, at_most=5):
        """Return random 75 / 25 splits: more of them for a small table."""
        count = 1 if len(self.y) >= 3000 else 2 if len(self.y) >= 1100 else 5
        options = {"test_size": 0.25, "stratify": self.y if self.classifies else None}
        seeds = range(min(count, at_most))
        return [train_test_split(self.X, self.y, random_state=seed, **options) for seed in seeds]

    def ours(self, **params):
        """Return our estimator for this task."""
        kind = CoevoRBFClassifier if self.classifies else CoevoRBFRegressor
        return kind(**{"random_state": 0} | params)


def parser(description):
    """Return a parser of the arguments that `read_tables` needs."""
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("folder", type=Path, help="holds regression/ and classification/")
    made.add_argument("--only", nargs="+", help="names of tables or tasks")
    return made


def read_tables(arguments, tasks=TASKS):
    """Return the tables that the command line asks for."""
    tables = []
    for task in tasks:
        for path in sorted((arguments.folder / task).glob("*.csv*")):
            name = path.name.split(".csv")[0]
            if arguments.only and not {name, task} & set(arguments.only):
                continue
            frame = pd.read_csv(path).drop_duplicates()
            if "target" not in frame:
                raise SystemExit(f"{path} has no column named 'target'.")
            y = frame.pop("target").to_numpy()
            y = np.unique(y, return_inverse=True)[1] if task == "classification" else y * 1.0
            tables.append(Table(task, name, frame.to_numpy(float), y))
    if not tables:
        raise SystemExit(f"Found no such CSV file in {arguments.folder}/{{{','.join(tasks)}}}.")
    return tables


def timed(function, *arguments):
    """Return the seconds that a call takes."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure(model, table, split):
    """Fit the model, and return its fit time and its test figures."""
    X, X_test, y, y_test = split
    figures = {"task": table.task, "data": table.name, "fit": timed(model.fit, X, y)}
    predicted = model.predict(X_test).ravel()
    if not table.classifies:
        return figures | {"error": root_mean_squared_error(y_test, predicted) / y_test.std()}
    if hasattr(model, "predict_proba"):
        chances = np.maximum(model.predict_proba(X_test), 1e-6, dtype=float)
        chances /= chances.sum(axis=1, keepdims=True)
        figures["log_loss"] = log_loss(y_test, chances, labels=np.unique(y))
    return figures | {"error": np.mean(predicted != y_test)}


def by_table(runs, figure):
    """Return a figure's mean over the splits: a row for each table, a column for each model."""
    return runs.pivot_table(figure, ["task", "data"], "model", sort=False)


def ratios(runs, figure, reference):
    """Return each model's figure over the reference model's, for each table."""
    means = by_table(runs, figure) + OFFSET * (figure in ("error", "log_loss"))
    return means.div(means[reference], axis=0)


def mean_ratios(runs, figure, reference):
    """Return the geometric means of `ratios`: a row for each model, a column for each task."""
    return ratios(runs, figure, reference).groupby("task", sort=False).agg(gmean).T


def show(title, frame, digits=3):
    """Print a frame as a Markdown table."""
    print(f"\n### {title}\n\n{frame.to_markdown(floatfmt=f'.{digits}f').replace(' nan ', '     ')}")
