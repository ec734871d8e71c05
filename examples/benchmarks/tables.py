"""Cross-validate the defaults on four messy tables, beside HistGradientBoosting's defaults.

    python examples/benchmarks/tables.py FOLDER

The folder holds penguins.csv, titanic.csv, ames.csv and adult.csv.gz (UCI's adult.data, which
has no header). Our estimators get each table just as pandas reads it. HistGradientBoosting gets
the text columns as categories, without those that have more levels than it accepts.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor

# The file, the target's column, the score, and how to read it.
TABLES = {
    "penguins": ("penguins.csv", "species", "accuracy", {}),
    "titanic": ("titanic.csv", "Survived", "accuracy", {}),
    "ames": ("ames.csv", "SalePrice", "r2", {}),
    "adult": ("adult.csv.gz", 14, "accuracy", {"header": None, "skipinitialspace": True}),
}
MODELS = {
    "accuracy": (CoevoRBFClassifier, HistGradientBoostingClassifier, StratifiedKFold),
    "r2": (CoevoRBFRegressor, HistGradientBoostingRegressor, KFold),
}
MOST_LEVELS = 255


def for_boosting(X):
    text = X.select_dtypes(exclude=["number", "bool"]).columns
    too_many = [name for name in text if X[name].nunique() > MOST_LEVELS]
    return X.astype(dict.fromkeys(text, "category")).drop(columns=too_many)


def compare(folder, name, n_folds):
    file, target, scoring, options = TABLES[name]
    X = pd.read_csv(folder / file, **options)
    y = X.pop(target)
    ours, peer, splitter = MODELS[scoring]
    folds = splitter(n_folds, shuffle=True, random_state=0)
    results = [
        cross_validate(
            model(random_state=0), table, y, scoring=scoring, cv=folds, error_score="raise"
        )
        for model, table in ((ours, X), (peer, for_boosting(X)))
    ]
    our_score, peer_score = (result["test_score"].mean() for result in results)
    return (
        f"| {name} | {len(X):,} x {X.shape[1]} | {scoring.replace('r2', 'R2')} "
        f"| {our_score:.3f} | {peer_score:.3f} | {our_score - peer_score:+.3f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the four tables are")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    print("| Table | Rows x columns | Score | Ours | HistGradientBoosting | Difference |")
    print("|---|---|---|---:|---:|---:|")
    with threadpool_limits(1):
        for name in arguments.tables:
            print(compare(arguments.folder, name, arguments.folds), flush=True)


if __name__ == "__main__":
    main()
