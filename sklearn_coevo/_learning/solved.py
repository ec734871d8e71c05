"""The regressor's default readout."""

import time

import numpy as np
from scipy.optimize import minimize

from .._rbf.genes import Networks
from .._rbf.kernels import Gradient, Kernel, outputs
from .._rbf.least_squares import Moments, products
from .._rbf.rows import Batch
from .base import Lesson, Readout
from .shaping import Pace, Shaper

# Below this share of unexplained variance, Adam's steps are too coarse to gain much more.
_NEARLY_NOISELESS = 5e-4
# L-BFGS may spend this many evaluations of one neuron on each epoch: a small network gets more.
_WORK_PER_EPOCH = 600


class Solved(Readout):
    """Solve for ridge weights at every step, and move only the neurons by their gradient."""

    batch_rows = 1536
    first_width = 0.7
    tilted_share = 0.4
    pace = Pace(
        centers=0.085,
        widths=0.28,
        tilts=0.11,
        weights=0.0,
        relevance=0.08,
        decays=(0.6, 0.93),
        sharpness_penalty=0.3,
        tilt_penalty=8.0,
    )

    def train(self, networks: Networks, lesson: Lesson) -> Moments:
        """Train in place, and return the trained networks' moments."""
        if lesson.moves_neurons and networks.layout.n_features:
            if lesson.noise < _NEARLY_NOISELESS and len(lesson.rows) <= self.batch_rows:
                self._converge(networks, lesson)
            else:
                self._descend(networks, lesson)
        moments = self.moments(networks, lesson)
        moments.solve_into(networks)
        return moments

    def _descend(self, networks: Networks, lesson: Lesson) -> None:
        shaper = Shaper(networks, self.pace, lesson.generation, len(lesson.rows))
        batches = lesson.rows.minibatches(self.batch_rows, lesson.n_epochs, lesson.rng)
        for batch in lesson.in_time(batches):
            shaper.step(_solve(networks, batch, self.ridge(lesson))[0])

    def _converge(self, networks: Networks, lesson: Lesson) -> None:
        """Minimise the logarithm of the penalised error by L-BFGS, on all rows at once."""
        batch, ridge, shape = lesson.rows.batch(), self.ridge(lesson), networks.layout.shape
        shapes = networks.values[shape]

        def move_to(point: np.ndarray) -> None:
            shapes[:] = point.reshape(shapes.shape)
            networks.bound_widths()

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            move_to(point)
            gradient, errors = _solve(networks, batch, ridge)
            penalised = errors + ridge * np.square(networks.weights).mean(axis=1).sum(axis=1)
            slopes = gradient.values[shape] * (errors / penalised)[:, None]
            return networks.layout.n_outputs / 2 * np.log(penalised).sum(), slopes.ravel()

        def keep_time(point: np.ndarray) -> None:
            if time.time() > lesson.deadline:
                raise StopIteration

        start = shapes.ravel().astype(np.float64)
        limit = {
            "maxfun": lesson.n_epochs * int(np.clip(_WORK_PER_EPOCH // networks.n_neurons, 6, 36))
        }
        move_to(
            minimize(loss, start, jac=True, method="L-BFGS-B", callback=keep_time, options=limit).x
        )


def _solve(networks: Networks, batch: Batch, ridge: float) -> tuple[Networks, np.ndarray]:
    """Give the networks their ridge weights. Return the gradient of their loss, and their errors.

    The loss is the negative log likelihood of a row, against which penalties have a fixed scale.
    """
    kernel = Kernel.of(networks)
    response = kernel.respond(batch.lifted)
    sums = products(response.activations, batch.targets, batch.weights, ridge)
    Moments.from_products(sums, networks.n_neurons, ridge).solve_into(networks)
    residuals = outputs(networks, response.activations) - batch.targets
    slopes = residuals * batch.weights
    errors = np.einsum("pkn,pkn->p", slopes, residuals) / networks.layout.n_outputs + 1e-12
    slopes /= errors[:, None, None]
    gradient = Gradient(networks, kernel)
    gradient.add(batch, response, slopes)
    return gradient.total(), errors
