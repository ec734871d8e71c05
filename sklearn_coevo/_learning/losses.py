"""The losses. Learning, fitness, breeding and screening know a task only through one of these.

Outputs and targets have the shape (..., n_outputs, n_rows).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import xlogy

from .._inputs.encoding.numbers import mean_and_deviation
from .._rbf.genes import Networks
from .._rbf.kernels import Kernel, outputs
from .._rbf.rows import Batch, Rows

LOG_LIMIT = 30.0  # keeps exponentials finite in float32
_LOG_MARGIN = 2.0  # a log link reaches about seven times beyond the targets
_SMALL_TARGET = 0.25  # as a quantile of the positive ones
_BALANCED, _BALANCING_STEPS = 1e-6, 25  # the relative error of a total, and the most steps to it

# The mean loss that a good model leaves: one, or one for each output
type Noise = float | np.ndarray


class Loss(ABC):
    """A loss, with its inverse link and its derivatives."""

    log_range: np.ndarray | None = None  # (2, n_outputs, 1): where a log link stops, if it is one
    is_calibrated_later = False  # the outputs' scale is fitted to held-out rows at the end

    @property
    def is_quadratic(self) -> bool:
        """Say whether one least-squares solve finds its minimum."""
        return False

    @property
    def is_quantile(self) -> bool:
        """Say whether it aims at a quantile. Such a loss has a corner, and no totals to meet."""
        return False

    def for_rows(self, rows: Rows) -> Self:
        """Return the loss as it suits these training rows."""
        return self

    def sharpened(self) -> Self:
        """Return the loss for a network's last solve, which must not keep a rounding's bias."""
        return self

    def unweighted(self) -> tuple[Loss, np.ndarray | float]:
        """Return the loss with equal outputs, and what this one's outputs are multiplied by."""
        return self, 1.0

    def ridge_factors(self) -> np.ndarray | None:
        """Return the factor of each output's penalties, or None if they are all the same."""
        return None

    def exact_outputs(self, targets: np.ndarray) -> np.ndarray:
        """Return the outputs at which a quadratic loss is zero."""
        return targets

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        """Turn outputs into predictions of the coded targets."""
        return outputs

    @abstractmethod
    def loss(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the loss of each row, as a mean over its outputs: (..., n_rows)."""

    def gradient(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        """Return the derivatives of ``n_outputs * loss / 2``; `noise` may round a corner."""
        return self.inverse_link(outputs) - targets

    @abstractmethod
    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        """Return the Hessian's diagonal, or bounds on it that keep a Newton step safe."""

    def constant(self, rows: Rows) -> np.ndarray:
        """Return the outputs that are best if they must be the same for all rows."""
        return rows.mean_targets()

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        """Return the origin and unit in which training sees a target, if the loss can take it."""
        return mean_and_deviation(values, weights)

    def restore(self, origin: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the factor and the shift after which the inverse link gives the target's units."""
        return unit, origin

    def as_logits(self, constant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an output that says nothing of the class, and the logits that it stands for."""
        return np.full_like(constant, 0.5), np.zeros_like(constant)

    def dispersion(self, error: float) -> float:
        """Return what the loss is divided by to give a log likelihood, at this mean loss."""
        return error

    def newton(
        self, outputs: np.ndarray, batch: Batch, noise: Noise, shared: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets and row weights whose least-squares fit is a Newton step.

        With one curvature `shared` by all outputs, they also share a Gram matrix.
        """
        hessian = self.hessian(outputs, batch.targets, noise)
        if shared:
            hessian = hessian.max(axis=-2, keepdims=True)
        # From past the link's ends it would take many steps back, and zeros would sink for ever.
        if self.log_range is not None:
            outputs = outputs.clip(*self.log_range.astype(outputs.dtype))
        targets = outputs - self.gradient(outputs, batch.targets, noise) / hessian
        return targets, batch.weights * hessian

    def balancing_shift(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return what each output needs for its predictions to add up to its weighted targets.

        `outputs` and `targets` have the shape (n_outputs, n_rows), and `weights` sum to 1.
        """
        return (targets - outputs) @ weights

    def mean(self, outputs: np.ndarray, rows: Rows) -> float:
        """Return the weighted mean loss of some rows, given their outputs."""
        losses = self.loss(outputs, rows.coded_targets())
        return float(np.average(losses, weights=rows.weights[rows.index]))

    def errors(self, networks: Networks, batches: Iterable[Batch]) -> np.ndarray:
        """Return each network's mean loss over one pass of batches."""
        kernel, total = Kernel.of(networks), np.zeros(len(networks))
        for batch in batches:
            found = outputs(networks, kernel.respond(batch.lifted).activations, batch)
            total += self.loss(found, batch.targets) @ batch.weights
        return total


class SeparableLoss(Loss):
    """A loss that judges each output on its own, as all of the regressor's do."""

    @abstractmethod
    def by_output(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the loss of each output and row."""

    def loss(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.by_output(outputs, targets).mean(axis=-2)


@dataclass(frozen=True)
class SquaredError(SeparableLoss):
    """For the mean, and for classes coded as 0 and 1 as in the paper."""

    @property
    def is_quadratic(self) -> bool:
        return True

    def by_output(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.square(outputs - targets)

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        return np.ones_like(outputs)


@dataclass(frozen=True)
class LogLoss(Loss):
    """Outputs are logits; two classes share one."""

    is_calibrated_later = True

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        if outputs.shape[-2] == 1:
            return sigmoid(outputs)
        odds = np.exp((outputs - outputs.max(axis=-2, keepdims=True)).clip(-LOG_LIMIT, 0))
        odds /= odds.sum(axis=-2, keepdims=True)
        return odds

    def loss(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if outputs.shape[-2] == 1:
            total = (np.maximum(outputs, 0) + np.log1p(np.exp(-np.abs(outputs))))[..., 0, :]
        else:
            top = outputs.max(axis=-2, keepdims=True)
            total = top[..., 0, :] + np.log(np.exp((outputs - top).clip(-LOG_LIMIT)).sum(axis=-2))
        return (total - (outputs * targets).sum(axis=-2)) * (2 / outputs.shape[-2])

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        chances = self.inverse_link(outputs)
        # No logit moves by more than 4 in one step.
        return np.maximum(chances * (1 - chances), np.abs(chances - targets) / 4) + 1e-4

    def dispersion(self, error: float) -> float:
        return 1.0

    def balancing_shift(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        # Newton's method. A class without weight has no finite answer, and only fades.
        shift, wanted = np.zeros(len(outputs)), targets @ weights
        for _ in range(_BALANCING_STEPS):
            chances = self.inverse_link(outputs + shift[:, None])
            totals = chances @ weights
            if np.allclose(totals, wanted, rtol=_BALANCED, atol=_BALANCED**2):
                break
            hessian = np.diag(totals * (1 + _BALANCED**2)) - (chances * weights) @ chances.T
            shift += np.linalg.solve(hessian, wanted - totals).clip(-1, 1)
        return shift

    def as_logits(self, constant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return constant, constant

    def constant(self, rows: Rows) -> np.ndarray:
        shares = rows.mean_targets()
        rest = 1 - shares if len(shares) == 1 else shares.max()
        return np.log(np.maximum(shares, 1e-12) / np.maximum(rest, 1e-12))


@dataclass(frozen=True)
class _LogLink(SeparableLoss):
    """Outputs are logarithms, and targets are in units of their mean.

    The link stops a little beyond the targets. One mistyped input would otherwise give an
    astronomical prediction through the linear part, and wreck the fit with its loss.
    """

    log_range: np.ndarray = field(
        default_factory=lambda: np.array([-LOG_LIMIT, LOG_LIMIT], np.float32), repr=False
    )

    def for_rows(self, rows: Rows) -> Self:
        ends = np.array([_log_ends(own) for own in rows.targets.T], rows.targets.dtype)
        return replace(self, log_range=ends.T[:, :, None])

    def inverse_link(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(outputs.clip(*self.log_range))

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        return 0.0, mean_and_deviation(values, weights)[0]

    def restore(self, origin: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(unit), np.log(unit)

    def constant(self, rows: Rows) -> np.ndarray:
        return np.log(np.maximum(rows.mean_targets(), 1e-12))

    def balancing_shift(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        # One step is exact, unless some rows lie where the link stops.
        shift, wanted = np.zeros(len(outputs)), targets @ weights + 1e-30
        for _ in range(_BALANCING_STEPS):
            step = np.log(wanted / (self.inverse_link(outputs + shift[:, None]) @ weights))
            shift += step
            if np.abs(step).max() < _BALANCED:
                break
        return shift


def _log_ends(targets: np.ndarray) -> tuple[float, float]:
    """Return the least and the greatest output of a log link.

    If some targets are 0, the link goes down to a mean that gives one small target in the whole
    table. Far below that, one positive target would outweigh all the others.
    """
    positive = targets[targets > 0].clip(np.exp(-LOG_LIMIT))
    low = np.log(positive.min()) - _LOG_MARGIN
    if len(positive) < len(targets):
        low = min(low, np.log(np.quantile(positive, _SMALL_TARGET) / len(targets)))
    return low, np.log(positive.max()) + _LOG_MARGIN


@dataclass(frozen=True)
class Poisson(_LogLink):
    """The Poisson deviance, for counts and rates."""

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        _refuse_negative("poisson", values)
        return super().scale(values, weights)

    def by_output(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        means = self.inverse_link(outputs)
        return 2 * (xlogy(targets, targets / means) - targets + means).clip(0)

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        means = self.inverse_link(outputs)
        return np.maximum(means, (means + targets) / 3)


@dataclass(frozen=True)
class Gamma(_LogLink):
    """The gamma deviance, for amounts whose noise grows in proportion."""

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        if values.min() <= 0:
            raise ValueError(
                f"loss='gamma' needs a y that is always positive, but it holds {values.min():g}. "
                "loss='tweedie' and loss='poisson' allow zeros."
            )
        return super().scale(values, weights)

    def by_output(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        ratios = targets / self.inverse_link(outputs) + 1e-30
        return 2 * (ratios - 1 - np.log(ratios)).clip(0)

    def gradient(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        return 1 - targets / self.inverse_link(outputs)

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        return np.maximum(1, (1 + targets / self.inverse_link(outputs)) / 3)


@dataclass(frozen=True)
class Tweedie(_LogLink):
    """The Tweedie deviance, for amounts that are often zero. Variance grows as ``mean**power``."""

    power: float = field(kw_only=True)  # between the Poisson's 1 and the gamma's 2

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        _refuse_negative("tweedie", values)
        return super().scale(values, weights)

    def by_output(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        # In Box-Cox form, whose terms do not grow and cancel as the power nears 1 or 2.
        means, power = self.inverse_link(outputs), self.power
        ratios = targets / means
        logs = np.log(ratios + 1e-30)
        excess = ratios * np.expm1((1 - power) * logs) / (1 - power)
        excess -= np.where(ratios > 0, np.expm1((2 - power) * logs), -1) / (2 - power)
        return 2 * means ** (2 - power) * excess.clip(0)

    def gradient(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        means = self.inverse_link(outputs)
        return means ** (1 - self.power) * (means - targets)

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        means = self.inverse_link(outputs)
        # The expected curvature, raised as the Poisson's is, so that no step goes up by over 3.
        return means ** (1 - self.power) * np.maximum(means, (means + targets) / 3)


def _refuse_negative(loss: str, values: np.ndarray) -> None:
    if values.min() < 0 or not values.any():
        raise ValueError(
            f"loss='{loss}' needs a y that is never negative and not always zero; its values "
            f"run from {values.min():g} to {values.max():g}."
        )


@dataclass(frozen=True)
class Quantile(SeparableLoss):
    """The pinball loss.

    Networks learn better with its corner rounded. That pushes the quantile of quiet rows outwards,
    so the last solve has a sharper corner.
    """

    quantile: float
    rounding: float = field(repr=False)  # the corner is rounded within this share of the noise

    @property
    def is_quantile(self) -> bool:
        return True

    def scale(self, values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
        origin = np.quantile(values, self.quantile, weights=weights, method="inverted_cdf")
        sizes = np.abs(values - origin)
        if not sizes.any():
            return float(origin), 0.0
        # Three quarters of the values that differ from the origin lie within a unit of it.
        unit = np.quantile(sizes, 0.75, weights=weights * (sizes > 0), method="inverted_cdf")
        return float(origin), float(unit)

    def by_output(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        residuals = outputs - targets
        return np.abs(residuals) + (1 - 2 * self.quantile) * residuals

    def gradient(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        signs = (outputs - targets) / self._sizes(outputs, targets, noise)
        return signs / 2 + 0.5 - self.quantile

    def hessian(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        # As in reweighted least squares, so that a step from either side leads near the target.
        sizes = self._sizes(outputs, targets, noise)
        return (0.5 + (0.5 - self.quantile) * (outputs - targets) / sizes) / sizes

    def sharpened(self) -> Self:
        return replace(self, rounding=self.rounding / 10)

    def _sizes(self, outputs: np.ndarray, targets: np.ndarray, noise: Noise) -> np.ndarray:
        return np.hypot(outputs - targets, self.rounding * noise) + 1e-6

    def constant(self, rows: Rows) -> np.ndarray:
        targets, weights = rows.targets[rows.index], rows.weights[rows.index]
        return np.quantile(targets, self.quantile, 0, weights=weights, method="inverted_cdf")


def sigmoid(values: np.ndarray) -> np.ndarray:
    """Return the logistic function, several times as fast as scipy.special.expit does."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)
