"""The readout of networks whose many neurons stay at their rows and share their widths.

Such a network is a sparse Gaussian process, and is trained as one, in float64.
"""

import time
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular
from scipy.optimize import minimize

from .._rbf.genes import LOG_WIDTH_RANGE, Networks
from .._rbf.kernels import EXPONENT_FLOOR, Kernel
from .._rbf.least_squares import Moments, Ridge, products
from .._rbf.rows import Batch, Rows, lift
from .base import Readout, Training

_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class TiedReadout(Readout):
    """Widths and penalties maximise the marginal likelihood of a sample; weights are solved."""

    first_rows: int  # the sample's size in the first generation; it doubles up to `batch_rows`
    n_steps: int  # of L-BFGS, in a generation
    least_noise: float  # relative to the signal; less would need weights that cancel too much
    tying: float  # the prior's precision on a log width's distance from the others

    def train(self, networks: Networks, training: Training) -> None:
        """Train in place."""
        n_sampled = self._sample_size(training.age)
        rows = training.rows.sample(min(8 * n_sampled, self.moment_rows), training.rng)
        for i in range(len(networks)):
            one = networks.pick(i)
            self._fit(one, training, rows, n_sampled)
            networks.put(i, one)

    def refit(self, network: Networks, training: Training, unseen: float) -> None:
        """Train one network on with all the rows."""
        self._fit(network, training, training.rows, self._sample_size(training.age + 1))

    def least_squares(
        self, training: Training, near: Networks | None, batch: Batch
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one step from the constant: iterating would only follow the noise."""
        if training.loss.is_quadratic:
            return training.loss.exact_outputs(batch.targets), batch.weights
        start = training.outputs(None, batch)[0]
        return start - 6 * training.loss.gradient(start, batch.targets, 0.0), batch.weights

    def ridge(self, training: Training) -> Ridge:
        """Return the penalty of a plain solve, which only a surrogate's rehearsals ask for."""
        penalty = max(training.noise, 1e-6) / training.rows.n_effective
        return Ridge(penalty, penalty)

    def _sample_size(self, age: int) -> int:
        return min(self.first_rows * 2 ** min(age, 8), self.batch_rows)

    def _fit(self, network: Networks, training: Training, rows: Rows, n_sampled: int) -> None:
        widths = network.values[network.layout.widths]
        # Under unequal weights, an even sample may have too few heavy rows to show the noise.
        sample = rows.sample_by_weight(n_sampled, training.rng).batch()
        targets = self.least_squares(training, None, sample)[0].astype(np.float64)
        log_widths, noise, trend_variance = self._tune(widths[:, 0, 0], sample, targets, training)
        widths[:] = log_widths[:, None, None]

        # Whitening by the neurons' own covariance makes the process's prior a plain ridge.
        kernel = Kernel.of(network)
        among = kernel.respond(lift(kernel.centers.T)).activations[0]
        jitter = self.least_noise * len(among) ** 0.5 + 1e-4 * min(noise, 1)
        root = lapack.dpotrf(among + jitter * np.eye(len(among)), lower=True)[0]

        def whitened(batch: Batch) -> np.ndarray:
            activations = kernel.respond(batch.lifted).activations[0]
            return blas.dtrsm(1.0, root, activations.T, side=1, lower=1, trans_a=1).T

        # What the neurons cannot express of the process is noise to them.
        missed = (1 - np.square(whitened(sample)).sum(axis=0)).clip(0) @ sample.weights
        on_weights = (noise + missed) / rows.n_effective
        ridge = Ridge(on_weights, on_weights / trend_variance, training.loss.ridge_factors())
        sums = np.zeros(())
        for batch in training.in_time(rows.blocks(_BLOCK_ROWS)):
            problem = self.least_squares(training, None, batch)
            sums = sums + products(whitened(batch)[None], batch.trend, *problem, ridge)
        Moments.from_products(sums, network.n_neurons, ridge).solve_into(network)
        network.weights[0] = solve_triangular(root, network.weights[0].T, trans=1, lower=True).T

    def _tune(
        self, log_widths: np.ndarray, sample: Batch, targets: np.ndarray, training: Training
    ) -> tuple[np.ndarray, float, float]:
        """Return the log widths, and the variances of noise and trend relative to the signal's."""
        n_moved = len(log_widths) * training.moves_neurons

        def unpack(point: np.ndarray) -> tuple[np.ndarray, float, float]:
            return point[:-2] if n_moved else log_widths, np.exp(point[-2]), np.exp(point[-1])

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = neg_log_marginal_likelihood(sample, targets, *unpack(point))
            gradient = np.append(gradient[:n_moved], gradient[-2:])
            apart = point[:-2] - point[:-2].sum() / max(n_moved, 1)
            # A heavy-tailed prior: it pools like widths, but lets a needless feature go.
            gradient[:-2] += self.tying * apart / (1 + apart**2)
            value += self.tying / 2 * np.log1p(apart**2).sum()
            return value / len(targets.T), gradient / len(targets.T)

        def keep_time(point: np.ndarray) -> None:
            if time.time() > training.deadline:
                raise StopIteration

        noise = np.clip(training.unexplained, self.least_noise, 1) / 4
        start = np.append(log_widths[:n_moved], np.log([noise, 0.1]))
        bounds = [LOG_WIDTH_RANGE] * n_moved + [(np.log(self.least_noise), 5), (-12, 5)]
        options = {"maxfun": self.n_steps, "maxls": 5, "ftol": 1e-4}
        found = minimize(
            objective, start, jac=True, bounds=bounds, callback=keep_time, options=options
        )
        return unpack(found.x)


def neg_log_marginal_likelihood(
    batch: Batch, targets: np.ndarray, log_widths: np.ndarray, noise: float, trend_variance: float
) -> tuple[float, np.ndarray]:
    """Return the negative log marginal likelihood of one output, at the best signal variance.

    Also return its derivatives in the log widths, the log noise and the log trend variance.
    """
    n_rows = targets.shape[1]
    scaled = batch.features * np.exp(-log_widths)[:, None]
    halves, ones = np.square(scaled).sum(axis=0) / 2, np.ones(n_rows)
    signal = np.vstack([scaled, -halves, ones]).T @ np.vstack([scaled, ones, -halves])
    signal = np.exp(signal.clip(EXPONENT_FLOOR, 0, out=signal), out=signal).T
    lines = np.vstack([np.sqrt(trend_variance) * batch.trend, ones])  # the last is the bias
    noises = noise / (n_rows * batch.weights.astype(np.float64)).clip(1e-6)
    # From here on, only lower triangles are read and written, in place.
    covariance = blas.dsyrk(1.0, lines.T, beta=1.0, c=signal, lower=True)
    covariance[np.diag_indices(n_rows)] += noises
    root, failed = lapack.dpotrf(covariance, lower=True, overwrite_a=True)
    if failed:
        return 1e3 * n_rows, np.zeros(len(log_widths) + 2)
    centred = (targets - (targets @ batch.weights)[:, None]).T
    pulls = lapack.dpotrs(root, centred, lower=True)[0]
    misfit = (pulls * centred).sum() + 1e-30
    value = n_rows / 2 * np.log(misfit) + np.log(root.diagonal()).sum()
    inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    gradient = blas.dsyrk(
        -n_rows / misfit / 2, pulls, beta=0.5, c=inverse, lower=True, overwrite_c=True
    )
    by_noise = gradient.diagonal() @ noises
    by_trend = (blas.dsymm(1.0, gradient, lines.T, lower=True) * lines.T)[:, :-1].sum()
    gradient *= signal
    sums = blas.dsymm(1.0, gradient, np.vstack([scaled, ones]).T, lower=True).T
    by_widths = 2 * (np.square(scaled) @ sums[-1] - (scaled * sums[:-1]).sum(axis=1))
    return value, np.append(by_widths, [by_noise, by_trend])
