"""Wide and sparse tables: the default against LightGBM and a linear model, on one thread.

The folder is the ``wide/`` that sources.py has filled. Every model gets the same array, and text
becomes a sparse matrix of TF-IDF values. Each figure is a mean over the splits and three seeds.
"""

import pickle
import warnings
from itertools import product

import numpy as np
import pandas as pd
from protocol import OFFSET, by_table, make_peer, measure, parser, read_tables, show
from scipy import sparse
from scipy.stats import gmean
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from tqdm import tqdm

SEEDS = range(3)


def as_arrays(split):
    X, X_test, y, y_test = split
    if "text" in X:
        words = TfidfVectorizer(min_df=2).fit(X["text"])
        return words.transform(X["text"]), words.transform(X_test["text"]), y, y_test
    return *(pd.get_dummies(part).to_numpy(float) for part in (X, X_test)), y, y_test


def linear_model(table, X):
    """Return a model with a cross-validated penalty, which standardises dense columns."""
    if table.classifies:
        model = LogisticRegressionCV(Cs=np.logspace(-4, 3, 8), cv=3, scoring="neg_log_loss")
    else:
        model = RidgeCV(np.logspace(-5, 4, 10), cv=3 if sparse.issparse(X) else None)
    return model if sparse.issparse(X) else make_pipeline(StandardScaler(), model)


def runs_on(table, split):
    split = as_arrays(split)
    linear = linear_model(table, split[0])
    with warnings.catch_warnings(action="ignore"):  # its weakest penalties do not converge
        yield measure(linear, table, split) | {"model": "linear"}
    for seed, name in product(SEEDS, ("ours", "lightgbm")):
        model = table.ours(random_state=seed) if name == "ours" else make_peer(name, table)
        figures = measure(model, table, split)

        yield figures | {"model": name, "MB": len(pickle.dumps(model)) / 1e6}


def main():
    arguments = parser(__doc__).parse_args()
    jobs = [
        (table, split)
        for table in read_tables(arguments)
        for split in table.splits(arguments.splits)
    ]
    with threadpool_limits(1):
        runs = pd.DataFrame([run for job in tqdm(jobs, disable=None) for run in runs_on(*job)])
    errors, times = by_table(runs, "error"), by_table(runs, "fit")
    shown = errors[["ours", "lightgbm", "linear"]].droplevel("task")
    better_peer = shown[["lightgbm", "linear"]].min(axis=1)
    shown["ours / better peer"] = (shown["ours"] + OFFSET) / (better_peer + OFFSET)
    shown["fit / LightGBM's"] = (times["ours"] / times["lightgbm"]).droplevel("task")
    shown["fit, s"] = times["ours"].droplevel("task")
    shown["saved, MB"] = by_table(runs, "MB")["ours"].droplevel("task")
    shown.loc["geometric mean"] = shown[["ours / better peer", "fit / LightGBM's"]].apply(gmean)
    show("Wide tables", shown)


if __name__ == "__main__":
    main()
