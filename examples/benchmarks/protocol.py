"""How the benchmarks read a folder of tables, split each one and measure a model on it.

The folder is one that sources.py has filled, or one within it, such as ``everyday/``. It holds
``regression/`` and ``classification/``, whose CSV or Parquet files have a column named ``target``.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import entropy, gmean
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor

TASKS = ("regression", "classification")
# Added to errors and log losses before they are divided, so that none near zero decides a mean.
OFFSET = 0.005
MOST_LEVELS = 255  # that HistGradientBoosting takes

warnings.filterwarnings("ignore", "The columns .* are not used")


@dataclass
class Table:
    """One data set: an array without duplicate rows, or an everyday frame."""

    task: str
    name: str
    X: np.ndarray | pd.DataFrame
    y: np.ndarray

    @property
    def classifies(self):
        """Say whether the target is a class."""
        return self.task == "classification"

    @property
    def is_everyday(self):
        """Say whether it may have categories and gaps. Its classes are judged by log loss."""
        return isinstance(self.X, pd.DataFrame)

    def splits(self, at_most=5):
        """Return random 75 / 25 splits: more of them for a small table."""
        small, large, most = (3000, 6000, 3) if self.is_everyday else (1100, 3000, 5)
        count = 1 if len(self.y) >= large else 2 if len(self.y) >= small else most
        options = {"test_size": 0.25, "stratify": self.y if self.classifies else None}
        seeds = range(min(count, at_most))
        return [train_test_split(self.X, self.y, random_state=seed, **options) for seed in seeds]

    def ours(self, **params):
        """Return our estimator for this task."""
        kind = CoevoRBFClassifier if self.classifies else CoevoRBFRegressor
        return kind(**{"random_state": 0} | params)


def make_peer(name, table, **params):
    """Return "hgb", "catboost" or "lightgbm" on its defaults, set up for the table's categories."""
    suffix = "Classifier" if table.classifies else "Regressor"
    text = list(table.X.select_dtypes("category")) if table.is_everyday else []
    if name == "catboost":
        import catboost

        quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
        return getattr(catboost, f"CatBoost{suffix}")(cat_features=text or None, **quiet)
    if name == "lightgbm":
        import lightgbm

        return getattr(lightgbm, f"LGBM{suffix}")(n_jobs=1, verbose=-1, random_state=0)
    model = getattr(ensemble, f"HistGradientBoosting{suffix}")(random_state=0, **params)
    many = [column for column in text if len(table.X[column].cat.categories) > MOST_LEVELS]
    if not many:
        return model
    encoder = TargetEncoder(target_type="auto" if table.classifies else "continuous")
    columns = make_column_transformer((encoder, many), remainder="passthrough")
    return make_pipeline(columns.set_output(transform="pandas"), model)


def parser(description):
    """Return a parser of the arguments that `read_tables` needs, and of other common ones."""
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("folder", type=Path, help="holds regression/ and classification/")
    made.add_argument("--only", nargs="+", help="names of tables or tasks")
    made.add_argument("--splits", type=int, default=5, help="at most so many for each table")
    made.add_argument(
        "--stored", type=Path, help="a CSV of further peers' errors: model,task,data,error"
    )
    return made


def read_tables(arguments, tasks=TASKS):
    """Return the tables that the command line asks for."""
    tables = []
    for task in tasks:
        for path in sorted((arguments.folder / task).glob("*.*")):
            name, is_everyday = path.name.split(".")[0], path.suffix == ".parquet"
            if arguments.only and not {name, task} & set(arguments.only):
                continue
            frame = pd.read_parquet(path) if is_everyday else pd.read_csv(path).drop_duplicates()
            if "target" not in frame:
                raise SystemExit(f"{path} has no column named 'target'.")
            y = frame.pop("target").to_numpy()
            y = np.unique(y, return_inverse=True)[1] if task == "classification" else y * 1.0
            X = for_all_models(frame) if is_everyday else frame.to_numpy(float)
            tables.append(Table(task, name, X, y))
    if not tables:
        raise SystemExit(f"Found no such table in {arguments.folder}/{{{','.join(tasks)}}}.")
    return tables


def for_all_models(X):
    """Return a frame that every peer takes: text as categories, and a date as four numbers."""
    for name in X.select_dtypes("datetime"):
        when = X[name].dt
        parts = [f"{name}_month", f"{name}_weekday", f"{name}_hour"]
        X[parts] = np.column_stack([when.month, when.day_of_week, when.hour])
        X[name] = (X[name] - X[name].min()).dt.total_seconds()
    for name in X.select_dtypes(exclude="number"):
        X[name] = X[name].astype(object).fillna("missing").astype(str).astype("category")
    return X


def timed(function, *arguments, clock=time.process_time):
    """Return the seconds that a call takes: by default of this process's own CPU time."""
    start = clock()
    function(*arguments)
    return clock() - start


def measure(model, table, split, clock=time.process_time):
    """Fit the model, and return its fit time and its test figures."""
    X, X_test, y, y_test = split
    figures = {"task": table.task, "data": table.name, "fit": timed(model.fit, X, y, clock=clock)}
    predicted = model.predict(X_test).ravel()
    if not table.classifies:
        return figures | {"error": root_mean_squared_error(y_test, predicted) / y_test.std()}
    chances = np.maximum(model.predict_proba(X_test), 1e-6, dtype=float)
    loss = log_loss(y_test, chances / chances.sum(axis=1, keepdims=True), labels=np.unique(y))
    if table.is_everyday:
        return figures | {"error": loss / entropy(np.bincount(y_test))}
    return figures | {"error": np.mean(predicted != y_test), "log_loss": loss}


def add_stored(runs, path):
    """Add the errors in a file, for the tables that ran and the models that did not."""
    if path is None:
        return runs
    stored = pd.read_csv(path)
    further = stored["data"].isin(runs["data"]) & ~stored["model"].isin(runs["model"])
    return pd.concat([runs, stored[further]])


def by_table(runs, figure):
    """Return a figure's mean over the splits: a row for each table, a column for each model."""
    return runs.pivot_table(figure, ["task", "data"], "model", sort=False)


def ratios(runs, figure, reference):
    """Return each model's figure over the reference model's, for each table."""
    means = by_table(runs, figure) + OFFSET * (figure in ("error", "log_loss"))
    return means.div(means[reference], axis=0)


def mean_ratios(runs, figure, reference):
    """Return the geometric means of `ratios`: a row for each model, a column for each task."""
    by_task = ratios(runs, figure, reference).groupby("task", sort=False)
    return by_task.agg(lambda own: gmean(own.dropna()) if own.notna().any() else np.nan).T


def show(title, frame, digits=3):
    """Print a frame as a Markdown table."""
    print(f"\n### {title}\n\n{frame.to_markdown(floatfmt=f'.{digits}f').replace(' nan ', '     ')}")
