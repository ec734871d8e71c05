"""90% intervals of `predict(X, return_std=True)` beside those of a Gaussian process.

The process has an RBF kernel with a length scale for each feature, plus white noise, and runs on
the tables that have few enough training rows. Widths are in standard deviations of the target,
and the log likelihood is a mean over test rows of the standardised target.
"""

import warnings

import numpy as np
import pandas as pd
from protocol import parser, read_tables, show, timed
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

GP_ROWS = 1100


def judge(model, split):
    X, X_test, y, y_test = split
    seconds = timed(model.fit, X, y)
    mean, std = model.predict(X_test, return_std=True)
    half = norm.ppf(0.95) * std
    return {
        "coverage": np.mean(np.abs(y_test - mean) <= half),
        "width": 2 * half.mean() / y.std(),
        "log likelihood": norm.logpdf(y_test, mean, std).mean() + np.log(y.std()),
        "fit, s": seconds,
    }


def gaussian_process(n_features):
    kernel = 1.0 * RBF(np.full(n_features, np.sqrt(n_features))) + WhiteKernel(0.1)
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))


def main():
    rows = {}
    warnings.simplefilter("ignore", ConvergenceWarning)
    for table in read_tables(parser(__doc__).parse_args(), ["regression"]):
        splits, models = table.splits(), {"coevo": table.ours()}
        if len(splits[0][0]) <= GP_ROWS:
            models["GP"] = gaussian_process(table.X.shape[1])
        for name, model in models.items():
            with threadpool_limits(1):
                figures = pd.DataFrame([judge(model, split) for split in splits])
            rows[f"{table.name}, {name}"] = figures.mean()
    show("90% intervals", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
