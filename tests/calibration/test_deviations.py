"""Standard deviations follow the noise, and grow away from the data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_coevo import CoevoRBFRegressor
from tests.models import wave


def noisier_to_the_right(n_rows, seed):
    X, y = wave(n_rows, seed, noise=0)
    noise = np.where(X[:, 0] > 0, 0.5, 0.15) * np.random.default_rng(seed + 9).normal(size=n_rows)
    return X, 1000 * (y + noise)


@pytest.fixture(scope="module")
def model():
    return CoevoRBFRegressor(random_state=0).fit(*noisier_to_the_right(1500, 0))


def test_90_percent_intervals_cover_90_percent_and_follow_the_noise(model):
    X, y = noisier_to_the_right(5000, 1)
    mean, std = model.predict(X, return_std=True)
    assert_array_equal(mean, model.predict(X))
    assert 0.87 < np.mean(np.abs(y - mean) < 1.645 * std) < 0.93
    assert std[X[:, 0] > 0.5].mean() > 1.5 * std[X[:, 0] < -0.5].mean()


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, -1, 0), (1, 1, 1)])
def test_intervals_widen_away_from_the_data(model, direction):
    _, std = model.predict(np.outer([1, 5, 1e3, 1e300], direction), return_std=True)
    assert np.isfinite(std).all()
    assert std[0] < std[1] < std[2]
    assert std[2] > 0.9 * noisier_to_the_right(1500, 0)[1].std()
