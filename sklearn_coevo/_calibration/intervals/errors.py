"""A regressor's errors within the data, as learned from the rows that its islands held out."""

from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
from sklearn.utils import gen_batches

from ..._engine.held_out import HeldOut
from ..._inputs.data import Data
from ..._learning.losses import Loss
from ..._rbf.network import RBFNetwork
from .bins import learn_bins
from .noise import OFFSET, Noise, NoiseFit, learn_noise
from .sample import TINY, Sample, design_effect, mean, n_effective
from .shape import Evidence, Shape, learn_shape

_NEURONS = 128  # that the noise is read from; more would cost time and tell little more
_BLOCK_ROWS = 512  # whose activations fit in the cache
_N_PARTS = 8  # of the cross-validation that decides how far the noise follows each term
# Merging leaves at least this share of an island's error. A lower estimate means that the merged
# network has learned its rows by heart.
_LEAST_MERGED_SHARE = 0.75
# Held-out rows also chose the networks, so n of them flatter these by about this over n.
_OPTIMISM = 10.0
# Up to the first number of errors, the target's own deviation decides; from the second on, they do.
_FEW_ROWS = (6, 12)
_ORDINARY_ERROR = 2.0  # in units of the noise; a mistyped target counts as no more in a correlation
_OUTLYING_ERROR = 2.5  # in mean absolute errors; the cap in the correlation with the merged network


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors of rows within the data. Arrays of rows have the shape (n_rows, n_outputs)."""

    readout: RBFNetwork  # some of the model's neurons, which give one term of each output's noise
    noises: list[Noise]
    shapes: list[Shape]
    ties: np.ndarray  # (n_ties, n_outputs): the shapes' tied targets in the user's units, or NaN

    def noise(self, block: np.ndarray, features: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the size of the noise, for rows that were read."""
        outputs = zip(self.noises, predicted.T, self.readout.predict(features).T, strict=True)
        return np.transpose([one.size(own, by_neurons, block) for one, own, by_neurons in outputs])

    def deviations(self, predicted: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the errors' deviations."""
        outputs = zip(self.shapes, predicted.T, noise.T, strict=True)
        return np.transpose([shape.deviation(own, size) for shape, own, size in outputs])

    def ends(self, predicted: np.ndarray, noise: np.ndarray, tail: float) -> np.ndarray:
        """Return the lower and the upper ends that each leave the share `tail` outside."""
        outputs = zip(self.shapes, predicted.T, noise.T, strict=True)
        return np.stack([shape.ends(own, size, tail) for shape, own, size in outputs], axis=-1)


def learn_errors(
    network: RBFNetwork, loss: Loss, held_out: HeldOut, data: Data, rng: np.random.Generator
) -> Errors:
    """Learn each output's noise and shape."""
    readout = _some_neurons(network, rng)
    cells, y = _as_read(data, held_out.positions)
    sample = _sample(readout, cells, held_out, data)
    predicted = loss.inverse_link(held_out.outputs.T)
    # The merged network has seen the held-out groups or periods, so its errors on them say nothing
    # about new ones. Nor do they if its loss had a sharper corner, which settles on tied targets.
    # Without validation rows, nothing has kept it from learning its rows by heart.
    is_random_split = held_out.chose_the_model and not data.is_grouped and data.splits is None
    is_comparable = is_random_split and not loss.is_quantile
    merged = loss.inverse_link(network.predict(held_out.features).T) if is_comparable else predicted
    targets = data.target.code(y, np.float64)
    limits = data.target.to_training_scale(data.target.limits)
    outputs = zip(targets.T, predicted, merged, limits.T, strict=True)
    optimism = _OPTIMISM if held_out.chose_the_model else 0.0
    fits, shapes = zip(
        *(_learn_output(sample, optimism, *output) for output in outputs), strict=True
    )
    readout = replace(readout, weights=np.transpose([fit.neuron_weights for fit in fits]))
    return Errors(readout, [fit.noise for fit in fits], list(shapes), _ties(shapes, targets, y))


def _ties(shapes: tuple[Shape, ...], targets: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the values of `y` whose coded `targets` an end can lie on exactly."""
    by_output = [
        np.unique(given[np.isin(coded, np.r_[shape.spacing.ties, shape.spacing.extremes])])
        for shape, coded, given in zip(shapes, targets.T, y.T, strict=True)
    ]
    return np.array(list(zip_longest(*by_output, fillvalue=np.nan))).reshape(-1, len(shapes))


def _learn_output(
    sample: Sample,
    optimism: float,
    y: np.ndarray,
    predicted: np.ndarray,
    merged: np.ndarray,
    limits: np.ndarray,
) -> tuple[NoiseFit, Shape]:
    """Learn from the islands' `predicted` values, and scale the result to the `merged` network."""
    fit = learn_noise(sample, y, predicted)
    errors, merged_errors = (y - np.array([predicted, merged])) / fit.left_out
    effect = design_effect(errors.clip(-_ORDINARY_ERROR, _ORDINARY_ERROR), sample)
    n_rows = n_effective(sample.weights) / effect
    prior_weight = float(np.interp(n_rows, _FEW_ROWS, (1, TINY)))
    evidence = Evidence(n_rows, effect, prior_weight)
    shape = learn_shape(sample, y, predicted, fit.left_out, limits, evidence)

    shift = _shift_to_new_rows(errors, merged_errors, sample.weights) + np.log1p(optimism / n_rows)
    least_noise = prior_weight  # since the target's deviation is the unit
    bounds = np.maximum(fit.noise.bounds + shift, np.log(least_noise))
    noise = replace(fit.noise, heights=fit.noise.heights + shift, bounds=bounds)
    return fit._replace(noise=noise), replace(shape, noise_knots=shape.noise_knots + shift)


def _shift_to_new_rows(errors: np.ndarray, merged_errors: np.ndarray, weights: np.ndarray) -> float:
    """Return the log ratio of the merged network's errors on new rows to the islands' on these.

    Both arguments are in units of the noise, for rows that the merged network has seen. Seeing a
    row shrinks its error e by some factor. An island's error is e plus an independent part, which
    merging averages out. So the ratio is the correlation of the two, whatever that factor.
    It has two floors: the ratio on these rows, since new ones are no easier, and a least share.
    """
    both = np.array([errors, merged_errors])
    islands, merged = np.log(np.abs(both) + OFFSET)
    on_seen_rows = mean(merged - islands, weights)
    limits = _OUTLYING_ERROR * (np.abs(both) @ weights)[:, None] / weights.sum()
    both = both.clip(-limits, limits)
    products = (both * weights) @ both.T + TINY**2
    correlation = products[0, 1] / np.sqrt(products.diagonal().prod())
    return float(max(on_seen_rows, np.log(max(correlation, _LEAST_MERGED_SHARE))))


def _some_neurons(network: RBFNetwork, rng: np.random.Generator) -> RBFNetwork:
    """Return a network of a few of the neurons, without a bias or a linear part."""
    chosen = np.sort(rng.permutation(len(network.centers))[:_NEURONS])
    return RBFNetwork(
        centers=network.centers[chosen],
        widths=network.widths[chosen],
        tilts=network.tilts[chosen],
        weights=network.weights[chosen],
        bias=np.zeros_like(network.bias),
        slopes=np.zeros_like(network.slopes),
    )


def _as_read(data: Data, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells and the targets of the held-out rows."""
    read = data.as_read
    if read.X_val is not None and read.y_val is not None:
        return read.X_val[positions], read.y_val[positions]
    return read.matrix[read.index[positions]], read.y[positions]


def _sample(readout: RBFNetwork, cells: np.ndarray, held_out: HeldOut, data: Data) -> Sample:
    """Keep a group or a period in one part, or its own errors would seem to foretell its noise."""
    positions = held_out.positions
    split_groups = data.split_groups[positions] if data.validation is None else positions
    parts = np.unique(split_groups, return_inverse=True)[1] % _N_PARTS
    if data.splits and len(data.splits) > 1:
        for number, (_, test) in enumerate(data.splits):
            parts[np.isin(positions, test)] = number % _N_PARTS
    binned = {bins: bins.of(cells) for bins in learn_bins(cells, data.preprocessor)}
    blocks = gen_batches(len(positions), _BLOCK_ROWS)
    activations = np.vstack([readout.activations(held_out.features[rows]) for rows in blocks])
    weights = held_out.weights.astype(np.float64)
    return Sample(activations, binned, weights, split_groups, parts)
