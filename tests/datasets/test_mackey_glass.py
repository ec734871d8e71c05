import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from sklearn_coevo.datasets import iterated_forecast, mackey_glass_series, make_mackey_glass


def test_the_series_of_the_literature():
    x = mackey_glass_series(1200)
    assert x.shape == (1200,)
    assert_allclose(x[[118, 617, 1117]], [1.143128, 1.132491, 1.099442], atol=5e-7, rtol=0)


@pytest.mark.parametrize("step", [0.1, 1])
def test_pure_decay_until_the_delay_has_passed(step):
    assert_allclose(mackey_glass_series(18, step=step), 1.2 * np.exp(-0.1 * np.arange(18)), 1e-5)


def test_unit_steps_solve_the_equation_with_the_delayed_value_held():
    x = mackey_glass_series(300, step=1)
    rest = 2 * x[:-18] / (1 + x[:-18] ** 10)
    assert_allclose(x[18:], rest + (x[17:-1] - rest) * np.exp(-0.1), atol=1e-6)


@pytest.mark.parametrize("step", [0.1, 1])
def test_windows(step):
    x = mackey_glass_series(1202, step=step)
    X, y = make_mackey_glass(step=step)
    assert_array_equal(X[[0, -1]], x[[[100, 106, 112, 118], [1099, 1105, 1111, 1117]]])
    assert_array_equal(y, x[124:1124])
    X_far, y_far = make_mackey_glass(horizon=84, step=step)
    assert_array_equal(X_far, X)
    assert_array_equal(y_far, x[202:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "container",
    [
        np.array,
        lambda X: pd.DataFrame(X, columns=["a", "b"]),
        lambda X: pl.DataFrame(X, orient="row"),
    ],
)
def test_iterated_forecast_continues_fibonacci(container):
    regressor = LinearRegression().fit(container([[0, 1], [1, 0], [2, 5]]), [1, 1, 7])
    forecast = iterated_forecast(regressor, container([[1, 1], [2, 1]]), 4)
    assert_allclose(forecast, [[2, 3, 5, 8], [3, 4, 7, 11]])


@pytest.mark.parametrize("bad", [{"n_samples": 0}, {"start": 17}, {"horizon": 0}, {"step": 0.5}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_mackey_glass(**bad)


def test_several_outputs_cannot_be_iterated():
    with pytest.raises(ValueError, match="one value for each window"):
        iterated_forecast(LinearRegression().fit(np.eye(2), np.eye(2)), np.eye(2), 3)
