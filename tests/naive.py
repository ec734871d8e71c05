"""The oracle: one network at a time, in ordinary NumPy, as the formulas are written.

Nothing here is shared with the package. A network is a dict of ``centers`` and ``log_widths``
(n_neurons, n_features), ``weights`` (n_neurons, n_outputs), ``bias`` (n_outputs,) and, if it
has any, ``tilts`` (n_neurons, n_features) and ``slopes`` (n_columns, n_outputs). Neurons see the
first columns of X. Row weights sum to 1.
"""

import numpy as np


def _respond(network, X):
    offsets = X[:, None, : network["centers"].shape[1]] - network["centers"]
    scaled = offsets / np.exp(network["log_widths"])
    exponents = -0.5 * (scaled**2).sum(axis=2)
    projections = None
    if "tilts" in network:
        projections = (offsets * network["tilts"]).sum(axis=2)
        exponents -= projections**2
    return np.exp(exponents), offsets, scaled, projections


def activations(network, X):
    return _respond(network, X)[0]


def outputs(network, X):
    linear = X @ network["slopes"] if "slopes" in network else 0
    return activations(network, X) @ network["weights"] + linear + network["bias"]


def squared_error(network, X, Y, weights):
    """The weighted mean over rows of the sum over outputs."""
    return weights @ ((outputs(network, X) - Y) ** 2).sum(axis=1)


def gradient(network, X, Y, weights):
    """Return the gradient of half the squared error, and the squared error."""
    active, offsets, scaled, projections = _respond(network, X)
    residuals = active @ network["weights"] + network["bias"] - Y
    by_outputs = residuals * weights[:, None]
    by_exponent = (by_outputs @ network["weights"].T) * active
    pulls = by_exponent[:, :, None] * scaled
    result = {
        "centers": pulls.sum(axis=0) / np.exp(network["log_widths"]),
        "log_widths": (pulls * scaled).sum(axis=0),
        "weights": active.T @ by_outputs,
        "bias": by_outputs.sum(axis=0),
    }
    if projections is not None:
        along = 2 * by_exponent * projections
        result["centers"] += along.sum(axis=0)[:, None] * network["tilts"]
        result["tilts"] = -(along[:, :, None] * offsets).sum(axis=0)
    return result, (by_outputs * residuals).sum()


class IRpropPlus:
    """iRprop+ for one array (Igel and Huesken, 2000)."""

    def __init__(self, shape, first_step, step_range):
        self.steps = np.full(shape, first_step)
        self.step_range = step_range
        self.last_gradient = np.zeros(shape)
        self.last_move = np.zeros(shape)
        self.last_error = np.inf

    def move(self, gradient, error):
        product = gradient * self.last_gradient
        held, flipped = product > 0, product < 0
        self.steps[held] = np.minimum(self.steps[held] * 1.2, self.step_range[1])
        self.steps[flipped] = np.maximum(self.steps[flipped] * 0.5, self.step_range[0])
        move = -np.sign(gradient) * self.steps
        move[flipped] = -self.last_move[flipped] if error > self.last_error else 0
        self.last_gradient = np.where(flipped, 0, gradient)
        self.last_move, self.last_error = move, error
        return move


def learn_generation(networks, X, Y, weights, n_epochs, first_step, step_range):
    """Return copies of the networks, each after `n_epochs` steps of iRprop+."""
    trained = []
    for network in networks:
        rules = {
            name: IRpropPlus(values.shape, first_step, step_range)
            for name, values in network.items()
        }
        for _ in range(n_epochs):
            gradients, error = gradient(network, X, Y, weights)
            network = {
                name: values + rules[name].move(gradients[name], error)
                for name, values in network.items()
            }
        trained.append(network)
    return trained


def ridge_fit(A, Y, weights, ridge):
    """Return the ridge weights, the unpenalised bias, and the penalised error that they reach.

    `ridge` is one penalty, or one for each column.
    """
    n_columns = A.shape[1]
    roots = np.sqrt(weights)[:, None]
    design = np.vstack(
        [
            np.column_stack([A, np.ones(len(A))]) * roots,
            np.sqrt(ridge).reshape(-1, 1) * np.eye(n_columns, n_columns + 1),
        ]
    )
    targets = np.vstack([Y * roots, np.zeros((n_columns, Y.shape[1]))])
    solution = np.linalg.lstsq(design, targets, rcond=None)[0]
    return solution[:-1], solution[-1], ((design @ solution - targets) ** 2).sum()


def differences(function, values, step=1e-6):
    """Central differences of ``function()`` in each entry of an array that it reads."""
    found = np.empty(values.shape)
    for place in np.ndindex(values.shape):
        middle = values[place]
        values[place] = middle + step
        up = function()
        values[place] = middle - step
        found[place] = (up - function()) / (2 * step)
        values[place] = middle
    return found


def process_covariance(X, others, widths):
    """The covariance of a Gaussian process of unit variance between two sets of rows."""
    return np.exp(-0.5 * (((X[:, None] - others) / widths) ** 2).sum(axis=2))


def orthogonal_credit(A, f):
    """Equation 2 of Khare, Yao and Sendhoff, through the singular value decomposition."""
    U, singular_values, Vt = np.linalg.svd(A, full_matrices=False)
    credit = np.zeros(A.shape[1])
    for u, value, v in zip(U.T, singular_values, Vt, strict=True):
        if value > 1e-9 * singular_values[0]:
            credit += v * (u @ f) / value * (A.T @ f)
    return credit
