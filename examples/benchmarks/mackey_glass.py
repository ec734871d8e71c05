"""The default regressor on the paper's Mackey-Glass split: RMSE over the target's deviation."""

import numpy as np
from sklearn.metrics import root_mean_squared_error

from sklearn_coevo import CoevoRBFRegressor
from sklearn_coevo.datasets import iterated_forecast, make_mackey_glass

MODELS = {"defaults": {}, "one network of 18 neurons": {"n_neurons": 18, "n_islands": 1}}

X, near = make_mackey_glass()
targets = np.column_stack([near, make_mackey_glass(horizon=84)[1]])[500:]
print("| Model | 6 steps | 84 steps |\n|---|--:|--:|")
for name, params in MODELS.items():
    errors = []
    for seed in range(10):
        model = CoevoRBFRegressor(**params, random_state=seed).fit(X[:500], near[:500])
        forecasts = iterated_forecast(model, X[500:], 14)[:, [0, -1]]
        errors.append(root_mean_squared_error(targets, forecasts, multioutput="raw_values"))
    six, far = np.mean(errors, axis=0) / targets.std(axis=0)
    print(f"| {name} | {six:.4f} | {far:.4f} |")
