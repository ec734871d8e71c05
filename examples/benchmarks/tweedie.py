"""The Tweedie loss against LightGBM's and scikit-learn's, on amounts that are often zero.

The folder is the ``amounts/`` that sources.py has filled. Each figure is the mean test deviance
over the splits and three seeds, relative to that of the mean.
"""

import numpy as np
import pandas as pd
from protocol import make_peer, parser, read_tables, show
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

POWER = 1.5
SEEDS = range(3)


def linear_model():
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return make_pipeline(columns, TweedieRegressor(power=POWER, max_iter=1000))


def compare(table, split):
    X, X_test, y, y_test = split
    unit = y.mean()  # the linear model's default penalty depends on the target's scale

    def deviance(model):
        predicted = model.fit(X, y / unit).predict(X_test)
        return mean_tweedie_deviance(y_test / unit, predicted, power=POWER)

    ours = [table.ours(loss="tweedie", power=POWER, random_state=seed) for seed in SEEDS]
    lightgbm = make_peer("lightgbm", table)
    lightgbm.set_params(objective="tweedie", tweedie_variance_power=POWER)
    found = pd.Series(
        {
            "ours": np.mean([deviance(model) for model in ours]),
            "lightgbm": deviance(lightgbm),
            "linear": deviance(linear_model()),
        }
    )
    return found / mean_tweedie_deviance(y_test / unit, np.ones(len(y_test)), power=POWER)


def main():
    rows = {}
    with threadpool_limits(1):
        for table in read_tables(parser(__doc__).parse_args(), ["regression"]):
            means = pd.DataFrame([compare(table, split) for split in table.splits()]).mean()
            rows[table.name] = {"zeros": np.mean(table.y == 0), **means}
    found = pd.DataFrame(rows).T
    for peer in ("lightgbm", "linear"):
        found[f"ours / {peer}"] = found["ours"] / found[peer]
    found.loc["median"] = found.filter(like="/").median()  # one wild prediction decides a mean
    show("Tweedie deviance", found, 2)


if __name__ == "__main__":
    main()
