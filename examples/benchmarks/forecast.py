"""Forecasts of hourly bike rentals and of monthly air passengers, with their 90% intervals.

Each bike forecast covers 28 days, from a fit to all earlier days; the weather is taken as known.
The air passengers of 1959 and 1960 are forecast from those of 1949 to 1958.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import show
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFRegressor

DAYS = 28
FIRST_DAYS = range(142, 366, DAYS)  # the earliest leaves room for four periods of validation
# Thousands of international airline passengers: series G of Box and Jenkins (1976).
PASSENGERS = """
    112 118 132 129 121 135 148 148 136 119 104 118
    115 126 141 135 125 149 170 170 158 133 114 140
    145 150 178 163 172 178 199 199 184 162 146 166
    171 180 193 181 183 218 230 242 209 191 172 194
    196 196 236 235 229 243 264 272 237 211 180 201
    204 188 235 227 234 264 302 293 259 229 203 229
    242 233 267 269 270 315 364 347 312 274 237 278
    284 277 317 313 318 374 413 405 355 306 271 306
    315 301 356 348 355 422 465 467 404 347 305 336
    340 318 362 348 363 435 491 505 404 359 310 337
    360 342 406 396 420 472 548 559 463 407 362 405
    417 391 419 461 472 535 622 606 508 461 390 432
"""


def judge(X, y, X_test, y_test, cv):
    model = CoevoRBFRegressor(cv=cv, random_state=0).fit(X, y)
    low, high = model.predict_interval(X_test).T
    return {
        "RMSE": root_mean_squared_error(y_test, model.predict(X_test)),
        "inside, %": 100 * np.mean((low <= y_test) & (y_test <= high)),
        "width": np.mean(high - low),
    }


def bikes(folder):
    X = pd.read_parquet(folder / "everyday/regression/bikeshare.parquet").sort_values(["day", "hr"])
    y = X.pop("target")
    X, rows = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), {}
    for first in FIRST_DAYS:
        past, future = X["day"] < first, X["day"].between(first, first + DAYS - 1)
        cv = TimeSeriesSplit(4, test_size=24 * DAYS)
        boosted = HistGradientBoostingRegressor(random_state=0).fit(X[past], y[past])
        rows[f"from day {first}"] = judge(X[past], y[past], X[future], y[future], cv) | {
            "HistGradientBoosting's RMSE": root_mean_squared_error(
                y[future], boosted.predict(X[future])
            )
        }
    figures = pd.DataFrame(rows).T
    figures.loc["mean"] = figures.mean()
    return figures


def passengers():
    y = np.array(PASSENGERS.split(), dtype=float)
    months = pd.date_range("1949-01-01", periods=len(y), freq="MS")
    forms = {"a date": {"date": months}, "year, month": {"y": months.year, "m": months.month}}
    rows = {"the last year again": {"RMSE": root_mean_squared_error(y[-24:], [*y[-36:-24]] * 2)}}
    for form, columns in forms.items():
        X = pd.DataFrame(columns)
        for name, cv in {"": None, ", with cv": TimeSeriesSplit(4, test_size=12)}.items():
            rows[form + name] = judge(X[:-24], y[:-24], X[-24:], y[-24:], cv)
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds everyday/regression/bikeshare.parquet")
    with threadpool_limits(1):
        show("Bike rentals, 28 days ahead", bikes(parser.parse_args().folder), digits=1)
        show("Air passengers, 24 months ahead", passengers(), digits=1)


if __name__ == "__main__":
    main()
