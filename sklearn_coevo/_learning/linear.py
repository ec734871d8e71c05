"""The linear model: a rival of the networks, and the source of their trend."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._rbf.least_squares import Moments, Ridge, products
from .._rbf.monotone import solve_signed
from .._rbf.network import RBFNetwork, linear_network
from .._rbf.rows import Batch, Rows, Trend
from .losses import Loss

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Linear:
    """A generalised linear model, with a prior variance for each slope."""

    features: np.ndarray
    coef: np.ndarray  # (n_outputs, n_features)
    bias: np.ndarray
    variances: np.ndarray

    def predict(self, rows: Rows) -> np.ndarray:
        """Return the outputs, of shape (n_outputs, n_rows)."""
        return self.coef @ rows.features[np.ix_(rows.index, self.features)].T + self.bias[:, None]

    def as_network(self, rows: Rows) -> RBFNetwork:
        """Return the same model as a network without neurons, for rows like these."""
        coef = np.zeros((rows.features.shape[1], rows.n_outputs))
        coef[self.features] = self.coef.T
        return linear_network(coef, self.bias, rows.n_features)

    def trend(self, count: int) -> Trend:
        """Return the features of the steepest slopes, for networks to fit beside their neurons."""
        steepest = np.sort(np.argsort(-np.square(self.coef).sum(axis=0), kind="stable")[:count])
        return Trend(self.features[steepest], np.sqrt(self.variances[steepest], dtype=np.float32))


@dataclass(frozen=True)
class LinearLearner:
    """Fits by Newton steps, between which the slopes' variances follow the evidence (MacKay)."""

    max_features: int
    sample_rows: int  # the variances come from so many rows
    n_steps: int
    pooling: float  # how many slopes' worth of evidence draws each variance to their mean

    def fit(
        self,
        rows: Rows,
        features: np.ndarray,
        loss: Loss,
        deadline: float,
        rng: np.random.Generator,
    ) -> Linear:
        """Return the model of some of the given features."""
        sample, constant = rows.sample(self.sample_rows, rng), loss.constant(rows)
        features = self._most_correlated(sample, features)
        n_features = len(features)
        model = Linear(
            features, np.zeros((len(constant), n_features)), constant, np.ones(n_features)
        )
        model = replace(model, variances=model.variances / max(1, n_features))
        for stage in (sample, rows) if len(sample) < len(rows) else (rows,):
            batches = list(_batches(stage, features))
            n_steps = self.n_steps if stage is sample else 2
            for _ in range(1 if loss.is_quadratic else n_steps):
                n_updates = self.n_steps if loss.is_quadratic and stage is sample else 1
                model = self._step(model, batches, loss, stage, n_updates)
                if time.time() > deadline:
                    return model
        return model

    def _most_correlated(self, rows: Rows, features: np.ndarray) -> np.ndarray:
        if len(features) <= self.max_features:
            return features
        batch = next(_batches(rows, features))
        weights = batch.weights / batch.weights.sum()
        centred = (batch.targets - (batch.targets @ weights)[:, None]).clip(-4, 4) * weights
        strengths = np.square(centred @ batch.trend.T).sum(axis=0) / (
            batch.trend.var(axis=1) + 1e-9
        )
        return features[np.sort(np.argsort(-strengths, kind="stable")[: self.max_features])]

    def _step(
        self, model: Linear, batches: list[Batch], loss: Loss, rows: Rows, n_updates: int
    ) -> Linear:
        outputs = [model.coef @ batch.trend + model.bias[:, None] for batch in batches]
        pairs = list(zip(outputs, batches, strict=True))
        noise = sum(loss.loss(found, batch.targets) @ batch.weights for found, batch in pairs)
        sums, squares, exact = np.zeros(()), 0.0, Ridge(0.0, 0.0)
        for found, batch in pairs:
            targets, weights = loss.newton(found, batch, noise)
            no_neurons = np.empty((1, 0, len(batch.weights)))
            sums = sums + products(no_neurons, batch.trend, targets, weights, exact)
            squares += (np.square(targets) * weights).sum()
        moments = Moments.from_products(sums, 0, exact)
        gram, cross, means = moments.terms[0], moments.with_targets[0], moments.mean_targets[0, 0]
        total = max(squares - sums[0, -1, -1] * (means @ means), 0) + 1e-12
        variances, n_outputs, n_rows = model.variances, len(means), rows.n_effective
        dispersion = loss.dispersion(noise) + 1e-12
        for _ in range(n_updates):
            ridge = dispersion / n_rows / variances + moments.ridge[0] + 1e-12
            inverse = np.linalg.inv(gram + np.diag(ridge))
            if rows.constraints is None:
                coef = inverse @ cross
            else:
                signs = rows.constraints.signs[model.features]
                coef = solve_signed(gram + np.diag(ridge), cross, signs)
            # How far the rows, and not the prior, decide each slope.
            decided = (1 - ridge * inverse.diagonal()).clip(1e-9, 1)
            sizes = np.square(coef).mean(axis=1)
            shared = (sizes.sum() + 1e-12) / (decided.sum() + 1e-12)
            variances = (sizes + self.pooling * shared) / (decided + self.pooling)
            left = max(total - (coef * (2 * cross - gram @ coef)).sum(), 1e-12 * total)
            dispersion = loss.dispersion(
                left / n_outputs * n_rows / max(n_rows - decided.sum() - 1, 1)
            )
        bias = means - moments.mean_terms[0, :, 0] @ coef
        return Linear(model.features, coef.T, bias, variances)


def _batches(rows: Rows, features: np.ndarray) -> Iterator[Batch]:
    trend = Trend(features, np.ones(len(features), dtype=np.float32))
    return replace(rows, trend=trend, visible=np.empty(0, np.intp)).blocks(_BLOCK_ROWS)
