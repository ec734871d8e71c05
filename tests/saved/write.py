"""Save a small model of each estimator, with its answers, in the current format.

Run ``python -m tests.saved.write`` once for each new format version. Old files stay for ever.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_coevo import SurrogateFitness
from sklearn_coevo._estimators.persistence import FORMAT_VERSION
from sklearn_coevo.baselines import RBFEnsembleRegressor, SANEClassifier
from tests.models import classifier, regressor

FOLDER = Path(__file__).parent


def table(first, last):
    """Rows by formula, since random streams may change between NumPy's releases."""
    steps = np.arange(first, last)
    colours = np.array(["red", "green", "blue"])[steps % 3]
    # Rounded, as a warm start needs the very same data on every machine.
    wave, tail = np.sin(steps).round(3), np.exp(3 * np.cos(0.7 * steps)).round(3)
    X = pd.DataFrame({"wave": np.where(steps % 9, wave, np.nan), "tail": tail, "colour": colours})
    return X, (wave**2 + np.log(tail) / 3 + (colours == "red")).round(3)


def training_data(model):
    X, y = table(0, 90)
    classes = np.array(["low", "mid", "high"])[np.digitize(y, [0.4, 1.2])]
    return X, classes if hasattr(model, "predict_proba") else y


def answers(model):
    X = table(90, 110)[0]
    found = {"predict": model.predict(X)}
    if hasattr(model, "predict_proba"):
        found["predict_proba"] = model.predict_proba(X)
    if hasattr(model, "explain"):
        found["contributions"] = model.explain(X).contributions
        found["importances"] = model.feature_importances_
        found["best_fitness"] = model.history_["best_fitness"]
        found["neuron_fitness"] = model.populations_[-1]["neuron_fitness"]
        if not hasattr(model, "predict_proba"):
            found["std"] = model.predict(X, return_std=True)[1]
    return found


def main():
    models = [
        regressor(),
        classifier(),
        SurrogateFitness(regressor(network_population=4), schedule="linear", q2=3),
        SANEClassifier(n_generations=3, neuron_population=40, random_state=0),
        RBFEnsembleRegressor(n_neurons=5, n_epochs=5, random_state=0),
    ]
    folder = FOLDER / f"format_{FORMAT_VERSION}"
    folder.mkdir()
    for model in models:
        model.fit(*training_data(model))
        path = folder / f"{type(model).__name__}.pickle"
        path.write_bytes(pickle.dumps(model))
        np.savez(path.with_suffix(".npz"), **answers(model))


if __name__ == "__main__":
    main()
