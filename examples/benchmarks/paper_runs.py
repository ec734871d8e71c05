"""The experiments behind paper.py: which models are fitted to which rows, and their scores."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
from joblib import Memory, Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tqdm import tqdm

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, paper_params
from sklearn_coevo.baselines import RBFEnsembleRegressor, SANEClassifier
from sklearn_coevo.credit import TopNetworksCredit
from sklearn_coevo.datasets import iterated_forecast, make_mackey_glass

MODES = ("none", "baldwinian", "lamarckian")
STRATEGIES = {
    "top networks": {"credit_strategy": "top_networks"},
    "orthogonal": {"credit_strategy": "orthogonal"},
    "weights 1.0": {"credit_strategy": "weights", "credit_beta": 1.0},
    "weights 1.5": {"credit_strategy": "weights", "credit_beta": 1.5},
    "weights 2.0": {"credit_strategy": "weights", "credit_beta": 2.0},
}
FEATURED = "weights 1.5"  # the strategy of Figure 2, and of the runs beside the tables
OTHER_READING = "top networks, among the population"
RESTLESS = f"{FEATURED}, pointer mutation 0.1"
ENSEMBLES = {f"ensemble, {n_epochs} epochs": n_epochs for n_epochs in (100, 2000)}


@dataclass(frozen=True)
class Cell:
    """One model on one problem, to be run with several seeds."""

    problem: str  # "heart", or Mackey-Glass by its integration step: "step 0.1" or "step 1"
    mode: str | None  # None for a baseline
    label: str
    model: Any
    n_seeds: int
    pointer_mutation: float | None = None


def heart_cells(n_seeds):
    def cell(mode, label, credit, **more):
        model = CoevoRBFClassifier(**paper_params("heart", mode), **credit)
        return Cell("heart", mode, label, model, n_seeds, **more)

    baselines = {
        "SANE": SANEClassifier(),
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
        "SVC": make_pipeline(StandardScaler(), SVC()),
    }
    other_reading = {"credit_strategy": TopNetworksCredit(among="population")}
    return [
        *(Cell("heart", None, label, model, n_seeds) for label, model in baselines.items()),
        *(cell(mode, label, credit) for mode in MODES for label, credit in STRATEGIES.items()),
        *(cell(mode, OTHER_READING, other_reading) for mode in MODES),
        cell("baldwinian", RESTLESS, STRATEGIES[FEATURED], pointer_mutation=0.1),
    ]


def mackey_glass_cells(n_seeds):
    def cell(problem, mode, label, count):
        model = CoevoRBFRegressor(**paper_params("mackey_glass", mode), **STRATEGIES[label])
        return Cell(problem, mode, label, model, count)

    def ensembles(problem, count):
        for label, n_epochs in ENSEMBLES.items():
            yield Cell(problem, None, label, RBFEnsembleRegressor(n_epochs=n_epochs), count)

    return [
        *ensembles("step 0.1", n_seeds),
        *(cell("step 0.1", "baldwinian", label, n_seeds) for label in STRATEGIES),
        *(cell("step 0.1", mode, FEATURED, n_seeds) for mode in ("lamarckian", "none")),
        cell("step 1", "baldwinian", FEATURED, n_seeds),
        *ensembles("step 1", n_seeds),
    ]


def fit(model, X, y, validation, pointer_mutation):
    # The paper's text fixes this rate, so the estimators have no parameter for it.
    changed = patch("sklearn_coevo._evolution.sane.POINTER_MUTATION_RATE", pointer_mutation)
    with nullcontext() if pointer_mutation is None else changed:
        return model.fit(X, y, **validation)


def split_heart(X, y, seed, validates):
    """Return 202 training and 68 test rows; `validates` sets 67 of the 202 aside."""

    def split(rows, size):
        return train_test_split(rows, test_size=size, stratify=y[rows], random_state=seed)

    rows = dict(zip(("training", "test"), split(np.arange(len(y)), 68), strict=True))
    if validates:
        rows["training"], rows["validation"] = split(rows["training"], 67)
    return {part: (X[index], y[index]) for part, index in rows.items()}


def run(cell, seed, heart, fit):
    """Return the fitted model and its scores: percent correct, or normalised RMS errors."""
    model = clone(cell.model)
    if "random_state" in model.get_params(deep=False):
        model.set_params(random_state=seed)

    if cell.problem == "heart":
        parts = split_heart(*heart, seed, validates=cell.mode in MODES[1:])
        validation = dict(zip(("X_val", "y_val"), parts.get("validation", ()), strict=False))
        model = fit(model, *parts["training"], validation, cell.pointer_mutation)
        return model, {part: 100 * model.score(*rows) for part, rows in parts.items()}

    step = float(cell.problem.removeprefix("step "))
    X, y = make_mackey_glass(step=step)
    model = fit(model, X[:500], y[:500], {}, cell.pointer_mutation)
    forecasts, scores = iterated_forecast(model, X[500:], n_steps=14), {}
    for horizon in (6, 84):
        truth = make_mackey_glass(horizon=horizon, step=step)[1][500:]
        errors = forecasts[:, horizon // 6 - 1] - truth
        scores[f"{horizon} steps"] = np.sqrt(np.mean(errors**2)) / truth.std()
    return model, scores


class Results:
    """Runs every cell with the seeds 0, 1, ... Look results up by problem, mode and label."""

    def __init__(self, cells, heart, n_jobs, cache):
        cached_fit = Memory(cache, verbose=0).cache(fit)
        jobs = [(cell, seed) for cell in cells for seed in range(cell.n_seeds)]
        finished = Parallel(n_jobs, return_as="generator")(
            delayed(run)(cell, seed, heart, cached_fit) for cell, seed in jobs
        )
        self._runs = {}
        for (cell, _), result in zip(jobs, tqdm(finished, total=len(jobs)), strict=True):
            self._runs.setdefault((cell.problem, cell.mode, cell.label), []).append(result)

    def cells(self, problem):
        """Return the mode and label of each cell of a problem."""
        return [key[1:] for key in self._runs if key[0] == problem]

    def models(self, *key):
        """Return the fitted model of each seed."""
        return [model for model, _ in self._runs[key]]

    def scores(self, *key, on):
        """Return one score for each seed."""
        return np.array([scores[on] for _, scores in self._runs[key]])

    def history(self, *key, of):
        """Return an entry of ``history_``, of shape (n_seeds, n_generations)."""
        return np.array([model.history_[of] for model in self.models(*key)])
