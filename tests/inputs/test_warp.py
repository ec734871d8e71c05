"""The increasing map on which the quantile losses are learned."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sklearn_coevo._inputs.encoding.warp import learn_warp

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", ["normal", "uniform", "ratings", "flags", "constant"])
def test_ordinary_targets_stay_as_they_are(kind):
    rng = np.random.default_rng(0)
    y = {
        "normal": rng.normal(50, 3, 1000),
        "uniform": rng.random(1000),
        "ratings": rng.integers(1, 6, 1000),
        "flags": rng.random(1000) < 0.01,
        "constant": np.ones(1000),
    }[kind]
    assert learn_warp(y.astype(float)) is None


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    count=st.integers(1, 400),
    power=st.integers(2, 12),
    sign=st.sampled_from([-1, 1]),
    spread=st.sampled_from([0, 1e-3, 0.1]),
)
def test_a_far_segment_comes_near_and_the_rest_is_left_alone(count, power, sign, spread):
    rng = np.random.default_rng(count)
    usual, far = rng.normal(size=1000), sign * 10.0**power * rng.normal(1, spread, count)
    y = np.sort(np.append(usual, far))
    warp = learn_warp(y)
    images = warp.apply(y)
    assert (np.diff(images)[np.diff(y) > 0] > 0).all()
    assert_allclose(warp.undo(images), y, rtol=1e-8, atol=1e-8)
    assert np.ptp(images) < 25 * power
    assert_allclose(np.diff(warp.apply(np.array([-1.0, 1]))), 2, rtol=0.05)


def test_the_largest_floats_do_not_overflow():
    y = np.append(np.random.default_rng(0).normal(size=200), [-1e308, 1e308])
    assert np.isfinite(learn_warp(y).apply(y)).all()
