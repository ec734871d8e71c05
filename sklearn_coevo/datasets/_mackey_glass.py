"""The Mackey-Glass series, its lagged windows, and iterated forecasts."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_scalar

_LAGS = np.array([18, 12, 6, 0])
# By integration step: how many steps back the delayed value lies, and the first step that
# has one. The shared series looks 169 steps back, not 170; its values depend on that.
_DELAYS = {0.1: (169, 170), 1: (17, 17)}


def mackey_glass_series(n_samples: int, *, step: float = 0.1) -> np.ndarray:
    """Generate the chaotic Mackey-Glass series at t = 0, 1, 2, ...

    Integrates ``x'(t) = 0.2 x(t - 17) / (1 + x(t - 17)^10) - 0.1 x(t)`` by the fourth-order
    Runge-Kutta method from ``x(0) = 1.2``, with ``x = 0`` before that. The delayed value is
    held through the four stages of a step.

    Parameters
    ----------
    n_samples : int
        The number of values.
    step : {0.1, 1}, default=0.1
        The integration step. 0.1 gives the series that the forecasting literature shares;
        1, which Khare, Yao and Sendhoff state, gives a different one.

    Returns
    -------
    ndarray of shape (n_samples,)
        ``x(0)`` to ``x(n_samples - 1)``.

    Examples
    --------
    >>> from sklearn_coevo.datasets import mackey_glass_series
    >>> print(mackey_glass_series(1200)[118].round(6))
    1.143128
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    if step not in tuple(_DELAYS):
        raise ValueError(f"step must be 0.1 or 1; got {step!r}.")
    delay, first_delayed = _DELAYS[step]
    steps_per_sample = round(1 / step)
    path = [1.2]
    for i in range((n_samples - 1) * steps_per_sample):
        x = path[i]
        delayed = path[i - delay] if i >= first_delayed else 0.0
        production = 0.2 * delayed / (1 + delayed**10)
        k1 = step * (production - 0.1 * x)
        k2 = step * (production - 0.1 * (x + k1 / 2))
        k3 = step * (production - 0.1 * (x + k2 / 2))
        k4 = step * (production - 0.1 * (x + k3))
        path.append(x + k1 / 6 + k2 / 3 + k3 / 3 + k4 / 6)
    return np.array(path[::steps_per_sample])


def make_mackey_glass(
    n_samples: int = 1000, *, start: int = 118, horizon: int = 6, step: float = 0.1
) -> tuple[np.ndarray, np.ndarray]:
    """Make the Mackey-Glass forecasting problem: four past values, and one to come.

    On the defaults, the first 500 rows are the training set of Khare, Yao and Sendhoff and
    the other 500 their test set.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows, one for each time from ``start`` on.
    start : int, default=118
        The time ``t`` of the first row; at least 18.
    horizon : int, default=6
        How far ahead the target lies. ``X`` does not depend on it, so ``horizon=84`` gives the
        true values for 14 steps of :func:`iterated_forecast`.
    step : {0.1, 1}, default=0.1
        The integration step; see :func:`mackey_glass_series`.

    Returns
    -------
    X : ndarray of shape (n_samples, 4)
        ``x(t - 18), x(t - 12), x(t - 6), x(t)``.
    y : ndarray of shape (n_samples,)
        ``x(t + horizon)``.

    Examples
    --------
    >>> from sklearn_coevo.datasets import make_mackey_glass
    >>> X, y = make_mackey_glass()
    >>> X_train, y_train, X_test, y_test = X[:500], y[:500], X[500:], y[500:]
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(start, "start", Integral, min_val=_LAGS[0])
    check_scalar(horizon, "horizon", Integral, min_val=1)
    series = mackey_glass_series(start + n_samples + horizon, step=step)
    times = np.arange(start, start + n_samples)
    return series[times[:, None] - _LAGS], series[times + horizon]


def iterated_forecast(regressor: Any, X: Any, n_steps: int) -> np.ndarray:
    """Forecast further ahead by feeding a regressor its own predictions.

    Parameters
    ----------
    regressor : fitted regressor
        Predicts the next value of a window, at the spacing of the window's own values.
    X : array-like or data frame of shape (n_samples, n_lags)
        Windows of equally spaced values, oldest first, as from :func:`make_mackey_glass`.
    n_steps : int
        The number of predictions to chain.

    Returns
    -------
    ndarray of shape (n_samples, n_steps)
        Column ``k`` is the forecast ``k + 1`` steps after the end of each window.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from sklearn_coevo.datasets import iterated_forecast, make_mackey_glass
    >>> X, y = make_mackey_glass()
    >>> regressor = KNeighborsRegressor().fit(X[:500], y[:500])
    >>> forecast = iterated_forecast(regressor, X[500:], n_steps=14)[:, -1]
    >>> truth = make_mackey_glass(horizon=84)[1][500:]
    """
    check_scalar(n_steps, "n_steps", Integral, min_val=1)
    windows = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
    n_samples, n_lags = windows.shape
    values = np.hstack([windows, np.empty((n_samples, n_steps))])
    for k in range(n_steps):
        window = values[:, k : k + n_lags].copy()
        if hasattr(X, "columns"):  # a regressor that was fitted on a frame expects its names
            window = type(X)(dict(zip(X.columns, window.T, strict=True)))
        prediction = np.asarray(regressor.predict(window))
        if prediction.size != n_samples:
            raise ValueError(
                f"regressor must predict one value for each window; got shape {prediction.shape}."
            )
        values[:, n_lags + k] = prediction.ravel()
    return values[:, n_lags:]
