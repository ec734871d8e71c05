"""Builds the engine's objects for tests, and translates them for the oracle."""

import numpy as np

from sklearn_coevo._learning.base import Lesson
from sklearn_coevo._rbf.genes import Layout, Networks
from sklearn_coevo._rbf.rows import Rows


def random_networks(layout: Layout, n_networks, n_neurons, rng, dtype=np.float64):
    values = rng.normal(size=(layout.n_genes, n_networks, n_neurons))
    values[layout.widths] = 0.3 * values[layout.widths] + 0.5 * np.log(layout.n_features)
    values[layout.tilts] *= 0.3
    bias = rng.normal(size=(layout.n_outputs, n_networks, 1))
    return Networks(layout, values.astype(dtype), bias.astype(dtype))


def random_rows(layout: Layout, n_rows, rng, dtype=np.float64):
    X = rng.normal(size=(n_rows, layout.n_features))
    Y = np.sin(X @ rng.normal(size=(layout.n_features, layout.n_outputs)))
    weights = rng.uniform(0.2, 2, n_rows)
    weights /= weights.sum()
    return Rows(X.astype(dtype), Y.astype(dtype), weights, layout.n_outputs, np.arange(n_rows))


def arrays(rows: Rows):
    """Return X, Y and the weights, as the oracle takes them."""
    return rows.features.astype(float), rows.targets.astype(float), rows.weights


def one_by_one(networks: Networks):
    """Return the networks as the oracle takes them."""
    layout = networks.layout
    parts = {"centers": layout.centers, "log_widths": layout.widths, "weights": layout.weights}
    if layout.tilted:
        parts["tilts"] = layout.tilts
    return [
        {name: networks.values[part, i].T.astype(float, order="C") for name, part in parts.items()}
        | {"bias": networks.bias[:, i, 0].astype(float)}
        for i in range(len(networks))
    ]


def lesson(rows: Rows, n_epochs, seed=0, moves_neurons=True):
    return Lesson(
        rows=rows,
        mean_targets=rows.mean_targets(),
        n_epochs=n_epochs,
        moves_neurons=moves_neurons,
        generation=0,
        noise=0.1,
        leader=None,
        deadline=np.inf,
        rng=np.random.default_rng(seed),
    )
