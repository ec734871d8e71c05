"""Monotone constraints against HistGradientBoosting's, on tables whose directions are known.

The folder is the one that sources.py has filled. Each figure is a mean over the splits and three
seeds. Classes are judged by log loss.
"""

from argparse import Namespace
from itertools import product

import pandas as pd
from protocol import by_table, make_peer, measure, parser, read_tables, show
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

SEEDS = range(3)
# The columns with which the target rises, and those with which it falls
DIRECTIONS = {
    "auto_mpg": ("model_year", "displacement horsepower weight"),
    "california_housing": ("median_income", ""),
    "concrete": ("cement slag age", "water"),
    "wine_red": ("alcohol sulphates", "volatile_acidity chlorides"),
    "pima": ("preg plas mass pedi", ""),
    "computers": ("speed hd ram screen", "trend"),
    "diamonds": ("carat", ""),
    "sacramento": ("sqft baths", ""),
    "weekly_wage": ("education", ""),
    "credit": ("Seniority Income Assets", "Expenses Debt Amount"),  # for a good credit
    "attrition": ("DistanceFromHome NumCompaniesWorked", "MonthlyIncome StockOptionLevel"),
    "phone_churn": ("number_customer_service_calls total_intl_charge", ""),
}


def tables(folder, only):
    """Yield each table as a frame, with its constraints."""
    for own in (folder, folder / "everyday"):
        for table in read_tables(Namespace(folder=own, only=list(DIRECTIONS))):
            if not table.is_everyday:
                header = pd.read_csv(own / table.task / f"{table.name}.csv.gz", nrows=0)
                table.X = pd.DataFrame(table.X, columns=header.columns[:-1])
            rising, falling = (names.split() for names in DIRECTIONS[table.name])
            if not only or table.name in only:
                yield table, dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


def runs_on(table, constraints, splits):
    for split, seed in product(splits, SEEDS):
        models = {
            "ours": table.ours(monotonic_cst=constraints, random_state=seed),
            "free": table.ours(random_state=seed),
            "hgb": make_peer("hgb", table, monotonic_cst=constraints),
        }
        for name, model in models.items():
            yield measure(model, table, split) | {"model": name}


def main():
    arguments = parser(__doc__).parse_args()
    with threadpool_limits(1):
        runs = pd.DataFrame(
            run
            for table, constraints in tables(arguments.folder, arguments.only)
            for run in runs_on(table, constraints, table.splits(arguments.splits))
        )
    errors, times = (by_table(runs, figure).droplevel("task") for figure in ("error", "fit"))
    shown = errors.assign(
        **{
            "ours / hgb": errors["ours"] / errors["hgb"],
            "ours / free": errors["ours"] / errors["free"],
            "fit / free": times["ours"] / times["free"],
        }
    )
    shown.loc["geometric mean"] = shown.filter(like="/").apply(gmean)
    show("Monotone constraints", shown)


if __name__ == "__main__":
    main()
