"""`predict_interval` beside MAPIE's conformalised quantile regression around LightGBM.

It runs on one 75 / 25 split of each regression table that leaves at least 1,000 test rows. The
peer trains on four fifths of the training rows and conformalises on the rest. A score is the width
plus 2 / (1 - coverage) times the distance by which a target is missed; lower is better.
"""

import logging
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor
from protocol import parser, show
from scipy.stats import gmean
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFRegressor

COVERAGES = (0.5, 0.8, 0.9, 0.95)
FEWEST_ROWS = 4000


def tables(folder, only):
    for path in sorted([*folder.glob("regression/*.csv*"), *folder.glob("everyday/regression/*")]):
        name = path.name.split(".")[0]
        if only and name not in only:
            continue
        X = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        X = X.drop_duplicates()
        if len(X) >= FEWEST_ROWS:
            y = X.pop("target").to_numpy(float)
            yield name, train_test_split(for_lightgbm(X), y, test_size=0.25, random_state=0)


def for_lightgbm(X):
    """Return the table with a date as numbers, and text as categories. Both models get this."""
    for name in X.select_dtypes("datetime"):
        when = X[name].dt
        parts = {"month": when.month, "weekday": when.day_of_week, "hour": when.hour}
        X = X.assign(**{f"{name}_{part}": values for part, values in parts.items()})
        X[name] = (X[name] - X[name].min()).dt.total_seconds()
    return X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))


def ours(X, y, X_test):
    model = CoevoRBFRegressor(random_state=0).fit(X, y)
    return [model.predict_interval(X_test, coverage) for coverage in COVERAGES]


def mapie(X, y, X_test):
    X, X_held, y, y_held = train_test_split(X, y, test_size=0.2, random_state=0)

    def fit(level):
        return LGBMRegressor(objective="quantile", alpha=level, n_jobs=1, verbose=-1).fit(X, y)

    median = fit(0.5)
    for coverage in COVERAGES:
        models = [fit((1 - coverage) / 2), fit((1 + coverage) / 2), median]
        model = ConformalizedQuantileRegressor(models, coverage, prefit=True)
        yield model.conformalize(X_held, y_held).predict_interval(X_test)[1][..., 0]


def judge(intervals, y):
    figures = {}
    for coverage, ends in zip(COVERAGES, intervals, strict=True):
        low, high = ends.T
        missed, width = np.maximum(low - y, y - high).clip(0), np.mean(high - low)
        figures["held", f"{coverage:.0%}"] = 100 * np.mean(missed == 0)
        figures["width", f"{coverage:.0%}"] = width
        figures["score", f"{coverage:.0%}"] = width + 2 / (1 - coverage) * missed.mean()
    return figures


def main():
    arguments, found = parser(__doc__).parse_args(), {ours: {}, mapie: {}}
    logging.disable(logging.INFO)  # MAPIE notes every crossing of two quantiles
    warnings.filterwarnings("ignore", "X does not have valid feature names")  # its check for a fit
    with threadpool_limits(1):
        for name, (X, X_test, y, y_test) in tables(arguments.folder, arguments.only):
            for method, figures in found.items():
                figures[name] = judge(method(X, y, X_test), y_test)
    if not found[ours]:
        raise SystemExit(f"Found no such table of {FEWEST_ROWS:,} rows in {arguments.folder}.")
    mine, peer = (pd.DataFrame(figures).T for figures in found.values())
    held = mine["held"].join(peer["held"].add_prefix("MAPIE "))
    show("Test targets inside their intervals, %", held, digits=1)
    for figure in ("width", "score"):
        ratios = mine[figure] / peer[figure]
        ratios.loc["geometric mean"] = gmean(ratios)
        show(f"Our mean {figure} over MAPIE's", ratios, digits=2)


if __name__ == "__main__":
    main()
