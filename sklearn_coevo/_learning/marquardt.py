"""The readout of small networks, for which second-order steps are cheap."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from .._rbf.genes import Networks
from .._rbf.kernels import Kernel, Response, outputs
from .._rbf.least_squares import Moments, Ridge, products
from .._rbf.rows import Batch
from .base import Readout, Training


@dataclass(frozen=True)
class Marquardt(Readout):
    """Levenberg-Marquardt steps on the neurons' shapes, with the weights solved at each.

    It converges where Adam stalls: on exact targets, and with a handful of neurons.
    """

    n_steps: int
    most_genes: int  # that one step moves: its cost is their square
    first_damping: float
    penalty: tuple[float, float]  # a factor, and a power of the loss's unexplained share
    # The precisions of normal priors on centres, log widths and tilts
    priors: tuple[float, float, float]

    def train(self, networks: Networks, training: Training) -> Moments:
        """Train in place, and return the trained networks' moments."""
        sample = training.rows.sample(self.batch_rows, training.rng)
        batch = sample.batch()
        for i in range(len(networks)):
            one = networks.pick(i)
            self._solve(one, training, sample, training.leader, n_steps=2)
            self._converge(one, training, batch)
            networks.put(i, one)
        rows = training.rows.sample(self.moment_rows, training.rng)
        return self._solve(networks, training, rows, networks, n_steps=1)

    def refit(self, network: Networks, training: Training, unseen: float) -> None:
        """Train one network on with all the rows."""
        self.polish(network, training)
        super().refit(network, training, unseen)

    def ridge(self, training: Training) -> Ridge:
        """Return the penalties of standard normal priors, tightened as `penalty` says."""
        unit = training.loss.dispersion(max(training.noise, 1e-9)) / training.rows.n_effective
        factor, power = self.penalty
        on_weights = unit * factor * (training.unexplained + 0.01) ** power
        return Ridge(on_weights, unit, monotone=training.rows.monotone)

    def polish(self, network: Networks, training: Training) -> None:
        """Train on a network that has its weights already."""
        rows = training.rows.sample(self.moment_rows, training.rng)
        self._solve(network, training, rows, network, n_steps=2)
        self._converge(network, training, rows.batch())

    def _converge(self, network: Networks, training: Training, batch: Batch) -> None:
        layout, ridge = network.layout, self.ridge(training)
        shapes = network.values[layout.shape, 0]
        is_used = np.isfinite(shapes[layout.widths])
        free = np.nonzero(np.vstack([is_used, is_used, shapes[layout.tilts] != 0]))
        part = free[0] // max(1, layout.n_features)
        precisions = ridge.weights * np.array(self.priors)[part]
        means = (part == 1) * np.log(is_used.sum(axis=0)[free[1]]) / 2
        damping = self.first_damping

        def cost(trial: Networks, problem: tuple[np.ndarray, np.ndarray]) -> tuple:
            response = Kernel.of(trial).respond(batch.lifted)
            sums = products(response.activations, batch.trend, *problem, ridge)
            Moments.from_products(sums, trial.n_neurons, ridge).solve_into(trial)
            residuals = outputs(trial, response.activations, batch) - problem[0]
            total = (np.square(residuals) * problem[1]).sum() + _penalty(trial, ridge)
            return (
                total + precisions @ np.square(trial.values[free[0], 0, free[1]] - means),
                response,
                residuals,
            )

        state: tuple = ()
        for _ in training.in_time(range(self.n_steps * training.moves_neurons * bool(len(part)))):
            problem = self.least_squares(training, network, batch)
            if not state or not training.loss.is_quadratic:
                state = cost(network, problem)
            moved = self._genes_to_move(free[1], training.rng)
            genes = free[0][moved], free[1][moved]
            hessian, gradient = _gauss_newton(
                network, genes, batch, state[1], state[2], problem[1], ridge
            )
            gradient += precisions[moved] * (shapes[genes] - means[moved])
            sizes = hessian.diagonal() + hessian.diagonal().mean() + 1e-30
            for _ in range(4):
                damped = hessian + np.diag(precisions[moved] + damping * sizes)
                step, failed = lapack.dposv(damped, gradient, overwrite_a=True)[1:]
                trial = network.copy()
                trial.values[genes[0], 0, genes[1]] -= 0 if failed else step.clip(-2, 2)
                trial.bound_widths()
                training.constrain(trial)
                found = cost(trial, problem)
                if found[0] < state[0]:
                    network.put(0, trial)
                    state, damping = found, damping / 4
                    break
                damping *= 6
            else:
                return

    def _genes_to_move(self, neurons: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the places of at most `most_genes` genes, taking random neurons whole."""
        turns = rng.permutation(neurons.max() + 1)[neurons] + rng.random(len(neurons))
        return np.sort(np.argsort(turns)[: self.most_genes])


def _penalty(network: Networks, ridge: Ridge) -> float:
    return (
        ridge.weights * np.square(network.weights).sum()
        + ridge.coef * np.square(network.coef).sum()
    )


def _gauss_newton(
    network: Networks,
    free: tuple[np.ndarray, ...],
    batch: Batch,
    response: Response,
    residuals: np.ndarray,
    row_weights: np.ndarray,
    ridge: Ridge,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the curvature and the gradient of half the squared error in the free genes.

    The curvature leaves out what a change of the weights could do as well (Kaufman, 1975).
    """
    layout, activations, roots = (
        network.layout,
        response.activations[0],
        np.sqrt(row_weights).ravel(),
    )
    neurons, (part, features) = free[1], np.divmod(free[0], layout.n_features)
    shapes = network.values[layout.shape, 0]
    offsets = batch.features[features] - shapes[features, neurons, None]
    changes = offsets * np.exp(-2 * shapes[layout.widths][features, neurons, None])
    first_width, first_tilt = part.searchsorted([1, 2])
    changes[first_width:first_tilt] *= offsets[first_width:first_tilt]
    if first_tilt < len(part):
        assert response.projections is not None
        along = 2 * response.projections[0]
        own = features[:first_width], neurons[:first_width]
        changes[:first_width] += shapes[layout.tilts][own][:, None] * along[own[1]]
        changes[first_tilt:] = -offsets[first_tilt:] * along[neurons[first_tilt:]]
    changes *= (activations * roots)[neurons]

    terms = np.vstack([activations, batch.trend, np.ones_like(roots)]) * roots
    penalties = np.r_[[ridge.weights] * len(activations), [ridge.coef] * len(batch.trend), 0]
    gram, overlap = (terms @ terms.T).astype(np.float64), (terms @ changes.T).astype(np.float64)
    gram[np.diag_indices_from(gram)] += penalties + 20 * np.finfo(terms.dtype).eps * gram.diagonal()
    weights = network.weights[0].T[neurons]
    hessian = (changes @ changes.T - overlap.T @ np.linalg.solve(gram, overlap)) * (
        weights @ weights.T
    )
    return hessian, ((changes @ (residuals[0] * roots).T) * weights).sum(axis=1, dtype=np.float64)
