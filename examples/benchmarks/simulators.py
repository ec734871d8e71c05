"""The default regressor against a Gaussian process, on three noiseless engineering simulators.

The process has a length scale for each input and a noise term. Inputs are uniform in the usual
ranges. Error is RMSE over the target's deviation, as a geometric mean over the designs.
"""

import warnings

import numpy as np
import pandas as pd
from protocol import show, timed
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from sklearn_coevo import CoevoRBFRegressor

N_DESIGNS, N_TEST = 2, 2000


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def piston(mass, area, v0, k, p0, ta, t0):
    force, gas = p0 * area + 19.62 * mass - k * v0 / area, p0 * v0 * ta / t0
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * gas / volume**2))


def wing_weight(area, fuel, aspect, sweep, q, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * q**0.006 * shape * (load * gross) ** 0.49
        + area * paint
    )


RANGES = {
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50_000, 115_600, 1110, 116, 820, 1680, 12_045],
    ),
    piston: (
        [30, 0.005, 0.002, 1000, 90_000, 290, 340],
        [60, 0.02, 0.01, 5000, 110_000, 296, 360],
    ),
    wing_weight: (
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
}


def compare(simulator, n_rows, seed):
    low, high = np.array(RANGES[simulator])
    units = np.random.default_rng(seed).random((n_rows + N_TEST, len(low)))
    y = simulator(*(low + units * (high - low)).T)
    kernel = ConstantKernel() * RBF(np.ones(len(low))) + WhiteKernel(1e-4, (1e-10, 1))
    models = {
        "ours": CoevoRBFRegressor(random_state=seed),
        "process": GaussianProcessRegressor(kernel, normalize_y=True),
    }
    found = {}
    for name, model in models.items():
        found[f"{name}: fit, s"] = timed(model.fit, units[:n_rows], y[:n_rows])
        error = root_mean_squared_error(y[n_rows:], model.predict(units[n_rows:]))
        found[f"{name}: error, %"] = 100 * error / y.std()
    return found | {"ours / process": found["ours: error, %"] / found["process: error, %"]}


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        rows = {
            f"{simulator.__name__}, {n_rows} rows": pd.DataFrame(
                compare(simulator, n_rows, seed) for seed in range(N_DESIGNS)
            ).apply(gmean)
            for simulator in RANGES
            for n_rows in (100, 400)
        }
    found = pd.DataFrame(rows).T
    found.loc["geometric mean"] = found.apply(gmean)
    show("Simulators", found, 2)


if __name__ == "__main__":
    main()
