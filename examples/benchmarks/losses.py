"""Each regression loss against HistGradientBoosting with the same loss, on the tables it suits."""

from functools import partial

import pandas as pd
from protocol import make_peer, parser, read_tables, show, timed
from scipy.stats import gmean
from sklearn import metrics
from threadpoolctl import threadpool_limits

QUANTILE = 0.9
SCORES = {
    "absolute_error": metrics.mean_absolute_error,
    "quantile": partial(metrics.mean_pinball_loss, alpha=QUANTILE),
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
}


def compare(table):
    X, X_test, y, y_test = table.splits(1)[0]
    plain, found = timed(table.ours().fit, X, y), {}
    for loss, score in SCORES.items():
        if (loss == "poisson" and table.y.min() < 0) or (loss == "gamma" and table.y.min() <= 0):
            continue
        params = {"loss": loss, "quantile": QUANTILE if loss == "quantile" else None}
        ours, peer = table.ours(**params), make_peer("hgb", table, **params).fit(X, y)
        found["fit", loss] = timed(ours.fit, X, y) / plain
        found["loss", loss] = score(y_test, ours.predict(X_test)) / score(
            y_test, peer.predict(X_test)
        )
    return found


def main():
    tables = read_tables(parser(__doc__).parse_args(), ["regression"])
    with threadpool_limits(1):
        found = pd.DataFrame({table.name: pd.Series(compare(table)) for table in tables}).T
    found.loc["geometric mean"] = found.apply(lambda column: gmean(column.dropna()))
    show("Our test loss over HistGradientBoosting's", found["loss"], 2)
    show("Our fit time over that of our squared-error fit", found["fit"], 2)


if __name__ == "__main__":
    main()
