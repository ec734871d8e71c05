"""Builds the engine's objects for tests, and translates them for the oracle."""

from dataclasses import replace

import numpy as np

from sklearn_coevo._engine.tuning import regression_losses
from sklearn_coevo._learning.base import Training
from sklearn_coevo._learning.losses import LogLoss, SquaredError
from sklearn_coevo._rbf.genes import Layout, Networks
from sklearn_coevo._rbf.rows import Rows, Trend

LOSSES = regression_losses(0.8) | {"log_loss": LogLoss()}


def random_networks(layout: Layout, n_networks, n_neurons, rng, dtype=np.float64, n_trend=0):
    values = rng.normal(size=(layout.n_genes, n_networks, n_neurons))
    values[layout.widths] = 0.3 * values[layout.widths] + 0.5 * np.log(layout.n_features)
    values[layout.tilts] *= 0.3
    bias = rng.normal(size=(layout.n_outputs, n_networks, 1))
    coef = 0.3 * rng.normal(size=(n_networks, layout.n_outputs, n_trend))
    return Networks(layout, *(array.astype(dtype) for array in (values, bias, coef)))


def random_rows(layout: Layout, n_rows, rng, dtype=np.float64, n_trend=0):
    """The trend takes the last features, of which all but one are hidden from the neurons."""
    n_straight = max(0, n_trend - 1)
    X = rng.normal(size=(n_rows, layout.n_features + n_straight))
    Y = np.sin(X @ rng.normal(size=(X.shape[1], layout.n_outputs)))
    # Batches keep their weights in float32, which holds these exactly.
    total = max(4096, 2 ** n_rows.bit_length())
    weights = (1 + rng.multinomial(total - n_rows, rng.dirichlet(np.full(n_rows, 4)))) / total
    trend = Trend(
        np.arange(X.shape[1] - n_trend, X.shape[1]), (1 + np.arange(n_trend, dtype=dtype)) / 2
    )
    table = X.astype(dtype), Y.astype(dtype), weights, layout.n_outputs, np.arange(n_rows)
    return Rows(*table, n_straight=n_straight, trend=trend, dtype=dtype)


def suited(rows: Rows, loss):
    """Return the rows with targets that the loss can take."""
    Y = rows.targets
    if isinstance(loss, LogLoss):
        return replace(rows, targets=Y.argmax(axis=1) if Y.shape[1] > 1 else 1 * (Y[:, 0] > 0))
    return replace(rows, targets=np.exp(Y)) if loss.log_range is not None else rows


def arrays(rows: Rows):
    """Return X, Y and the weights, as the oracle takes them."""
    return rows.features.astype(float), rows.coded_targets().T.astype(float), rows.weights


def lines(rows: Rows):
    """Return the inputs of the trend, with one column for each."""
    return rows.features[:, rows.trend.features].astype(float) * rows.trend.scales


def one_by_one(networks: Networks, rows: Rows | None = None):
    """Return the networks as the oracle takes them; with their linear part, given the rows."""
    layout = networks.layout
    parts = {"centers": layout.centers, "log_widths": layout.widths, "weights": layout.weights}
    if layout.tilted:
        parts["tilts"] = layout.tilts
    found = [
        {name: networks.values[part, i].T.astype(float, order="C") for name, part in parts.items()}
        | {"bias": networks.bias[:, i, 0].astype(float)}
        for i in range(len(networks))
    ]
    if rows is not None:
        spread = np.eye(rows.features.shape[1])[:, rows.trend.features] * rows.trend.scales
        for network, coef in zip(found, networks.coef, strict=True):
            network["slopes"] = spread @ coef.T
    return found


def training(rows: Rows, n_epochs=0, **changes):
    loss = changes.pop("loss", SquaredError())
    usual = Training(
        rows=rows,
        loss=loss,
        constant=loss.constant(rows),
        n_epochs=n_epochs,
        moves_neurons=True,
        age=0,
        noise=0.1,
        unexplained=0.2,
        leader=None,
        deadline=np.inf,
        rng=np.random.default_rng(0),
    )
    return replace(usual, **changes)
