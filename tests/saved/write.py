"""Save small models of each estimator, with their answers, in the current format.

Run ``python -m tests.saved.write`` once for each new format version. Old files stay for ever.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import config_context

from sklearn_coevo import SurrogateFitness
from sklearn_coevo._saved.persistence import FORMAT_VERSION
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


def awkward(X):
    """Add copies, rare levels, gaps among levels, unused text, and columns that say nothing."""
    steps = np.arange(len(X))
    return X.assign(
        copy=X["tail"],
        is_red=X["colour"] == "red",
        shop=[None if i % 7 == 0 else f"shop {i % 2 if i % 5 else i}" for i in steps],
        size=pd.Categorical(np.array([0.1, 2, -1, 2])[steps % 4]),
        name=[None if i % 4 == 0 else f"name {i}" for i in steps],
        ticket=[f"ticket {i}" for i in steps],
        same=1.0,
        empty=np.nan,
    )


def timed(X):
    """Add a column of each kind of time."""
    hours = pd.to_timedelta(np.arange(len(X)) * 173, unit="h")
    when = pd.Timestamp("2020-01-01", tz="UTC") + hours
    return X.assign(when=when.tz_convert("Europe/Paris"), clock=when.time, wait=hours % hours[7])


def paydays(X):
    """Add the first and the eighth day of each month, and a stand-in."""
    steps = np.arange(len(X))
    months = np.datetime64("2020-01") + (steps // 2).astype("m8[M]")
    days = months.astype("M8[D]") + (7 * (steps % 2)).astype("m8[D]")
    return X.assign(day=np.where(steps == 5, np.datetime64("2199-12-31"), days).astype("M8[s]"))


def wide(X):
    """Add enough numbers for components and a linear score."""
    waves = np.sin(np.outer(X["tail"].clip(0, 30).fillna(0), np.arange(1, 81)) / 7).round(3)
    return X.join(pd.DataFrame(waves).add_prefix("wave "))


# The files whose models see other columns than those of `table`
COLUMNS = {
    "awkward_regressor": awkward,
    "awkward_classifier": awkward,
    "no_features": lambda X: awkward(X)[["ticket", "same"]],
    "times_and_counts": timed,
    "paydays": paydays,
    "wide": wide,
}


def training_data(name, model):
    X, y = table(0, 90)
    X = COLUMNS.get(name, lambda X: X)(X)
    if hasattr(model, "predict_proba"):
        return X, np.array(["low", "mid", "high"])[np.digitize(y, [0.4, 1.2])]
    others = {
        "awkward_regressor": np.c_[y, 1000 * y**2],
        "times_and_counts": y**2,
        "paydays": y + 9 * (np.arange(90) % 2),
        "far_median": y + 1000 * (np.arange(90) % 3 == 0),
    }
    return X, others.get(name, y)


def queries(name):
    X = table(90, 110)[0]
    if name not in COLUMNS:
        return X
    X.loc[:3, "tail"], X.loc[3:5, "colour"] = [1e9, -50, np.nan, 25], ["pink", None, " red "]
    return COLUMNS[name](X)


def answers(name, model):
    X = queries(name)
    found = {"predict": model.predict(X)}
    if hasattr(model, "predict_proba"):
        found["predict_proba"] = model.predict_proba(X)
    for method in ("predict_interval", "predict_gradient"):
        if hasattr(model, method):
            found[method] = getattr(model, method)(X)
    if hasattr(model, "predict_contributions"):
        found["predict_contributions"] = model.predict_contributions(X, background=X[:3])
    if hasattr(model, "explain"):
        found["contributions"] = model.explain(X).contributions
        found["importances"] = model.feature_importances_
        found["best_fitness"] = model.history_["best_fitness"]
        found |= {key: model.populations_[-1][key] for key in ("neuron_fitness", "widths", "tilts")}
        for j, column in enumerate(model.centers_.T.tolist()):
            is_number = all(isinstance(value, float) for value in column)
            found[f"centers_{j}"] = np.array(
                column if is_number else [f"{v!s:.16}" for v in column]
            )
        if not hasattr(model, "predict_proba"):
            found["std"] = model.predict(X, return_std=True)[1]
    if hasattr(model, "checks_"):
        found["true_fitness"] = model.checks_["true_fitness"]
    return found


def models():
    """Yield names and fitted models that between them use every part of the format."""
    with config_context(enable_metadata_routing=True):
        requesting = regressor(tilt=False).set_fit_request(sample_weight="exposure")
    plain = [
        regressor(),
        classifier(),
        SurrogateFitness(regressor(network_population=4), schedule="linear", q2=3),
        SANEClassifier(n_generations=3, neuron_population=40, random_state=0),
        RBFEnsembleRegressor(n_neurons=5, n_epochs=5, random_state=0),
    ]
    named = {type(model).__name__: model for model in plain} | {
        "awkward_regressor": regressor(n_neurons=4),
        "awkward_classifier": classifier(n_neurons=4, preprocessing="standard"),
        "no_features": requesting,
        "times_and_counts": regressor(n_neurons=4, loss="poisson"),
        "paydays": regressor(n_neurons=4),
        "wide": regressor(n_neurons=4),
        "far_median": regressor(n_neurons=4, loss="absolute_error"),
        "readable": regressor(n_neurons="auto", max_terms=4, max_features=2),
    }
    for name, model in named.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The columns .* are not used")
            model.fit(*training_data(name, model))
        yield name, model


def main():
    folder = FOLDER / f"format_{FORMAT_VERSION}"
    folder.mkdir()
    for name, model in models():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        np.savez(folder / f"{name}.npz", **answers(name, model))
        if name == "CoevoRBFRegressor":
            parts = model.network_, model.explain(queries(name))
            (folder / "network_and_explanation.pkl").write_bytes(pickle.dumps(parts))


if __name__ == "__main__":
    main()
