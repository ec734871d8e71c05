"""`predict_contributions` beside shap's exact explainer, on one thread.

    python examples/benchmarks/contributions.py

Both explain the same rows of a default model against the same background of training rows. The
error is the norm of the difference over the norm of shap's values, on all rows and on the worst.
The last table is too wide for the exact explainer, so only our time is given.
"""

import argparse
import time

import numpy as np
import shap
from sklearn import datasets
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor

MOST_EXACT_COLUMNS = 13


def ridge(n_rows=2000, n_columns=10):
    """Return a wave along a slanted direction, which calls for tilted neurons."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, np.sin(X[:, :6].sum(axis=1) / 1.5) + 0.1 * rng.normal(size=n_rows)


TABLES = {
    "Friedman 1, no noise": (CoevoRBFRegressor, datasets.make_friedman1(500, 8, random_state=0)),
    "Friedman 1": (CoevoRBFRegressor, datasets.make_friedman1(2000, noise=1, random_state=0)),
    "diabetes": (CoevoRBFRegressor, datasets.load_diabetes(return_X_y=True)),
    "slanted wave": (CoevoRBFRegressor, ridge()),
    "wine": (CoevoRBFClassifier, datasets.load_wine(return_X_y=True)),
    "slanted wave, wide": (CoevoRBFRegressor, ridge(n_columns=80)),
}


def per_row(explain, rows):
    """Return the values and the milliseconds for each row, after a call that warms up."""
    explain(rows[:1])
    start = time.process_time()
    return explain(rows), 1000 * (time.process_time() - start) / len(rows)


def compare(estimator, X, y, n_rows, n_background):
    model = estimator(random_state=0).fit(X, y)
    shuffled = np.random.default_rng(0).permutation(X)
    rows, background = shuffled[:n_rows], shuffled[-n_background:]
    ours, our_time = per_row(lambda some: model.predict_contributions(some, background), rows)
    tilted = model.network_.tilts.any(axis=1)
    cells = [X.shape[1], f"{len(tilted)} ({tilted.sum()})", f"{our_time:.1f}"]
    if X.shape[1] > MOST_EXACT_COLUMNS:
        return [*cells, "", "", "", ""]
    output = model.decision_function if is_classifier(model) else model.predict
    exact = shap.ExactExplainer(output, shap.maskers.Independent(background, n_background))
    theirs, their_time = per_row(lambda some: exact(some, silent=True).values, rows)
    errors, sizes = (
        np.linalg.norm(part.reshape(n_rows, -1), axis=1) for part in (ours[:, :-1] - theirs, theirs)
    )
    overall, worst = np.linalg.norm(errors) / np.linalg.norm(sizes), (errors / sizes).max()
    speed = f"{their_time / our_time:.0f}"
    return [*cells, f"{their_time:.0f}", speed, f"{overall:.2%}", f"{worst:.2%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10)
    parser.add_argument("--background", type=int, default=50)
    arguments = parser.parse_args()
    print(
        "| Table | Columns | Neurons (tilted) | Ours, ms a row | shap, ms a row | Times as fast "
        "| Error | Worst row |\n|---|" + "---:|" * 7
    )
    with threadpool_limits(1):
        for name, (estimator, (X, y)) in TABLES.items():
            cells = compare(estimator, X, y, arguments.rows, arguments.background)
            print("|", " | ".join(map(str, [name, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
