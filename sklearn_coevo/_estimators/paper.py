"""The settings of Khare, Yao and Sendhoff (2004), Table 1."""

from typing import Any

from .._checks import check_option

# The paper has no Mackey-Glass table without learning; its text mentions 2000 generations.
_GENERATIONS = {
    "heart": {"none": 1000, "baldwinian": 100, "lamarckian": 50},
    "mackey_glass": {"none": 2000, "baldwinian": 200, "lamarckian": 100},
}
# The paper gives no number of epochs. These bring the heart data's training accuracy, and the
# Mackey-Glass errors, to the paper's level. Without learning the number has no effect.
_EPOCHS = {
    "heart": {"none": 1, "baldwinian": 20, "lamarckian": 10},
    "mackey_glass": {"none": 1, "baldwinian": 100, "lamarckian": 100},
}


def paper_params(problem: str, learning_mode: str = "baldwinian") -> dict[str, Any]:
    """Return the paper's settings for one problem and learning mode.

    Parameters
    ----------
    problem : {"heart", "mackey_glass"}
        Whose settings to take. They suit either estimator and any data.
    learning_mode : {"baldwinian", "lamarckian", "none"}, default="baldwinian"
        The generations and the validation split depend on it.

    Returns
    -------
    dict
        Arguments for `CoevoRBFClassifier` or `CoevoRBFRegressor`. The credit strategy is left
        for you to add; the estimators' default is not one of the paper's.

    Examples
    --------
    >>> from sklearn_coevo import CoevoRBFClassifier, paper_params
    >>> model = CoevoRBFClassifier(**paper_params("heart"), credit_strategy="orthogonal")
    """
    check_option("problem", problem, _GENERATIONS)
    check_option("learning_mode", learning_mode, _GENERATIONS[problem])
    validates = problem == "heart" and learning_mode != "none"
    return {
        "learning_mode": learning_mode,
        "n_neurons": 18,
        "neuron_population": 360,
        "network_population": 20,
        "n_generations": _GENERATIONS[problem][learning_mode],
        "n_epochs": _EPOCHS[problem][learning_mode],
        "n_islands": 1,
        "readout": "drawn",
        "breeding": "sane",
        "refit": False,
        "preprocessing": "standard",
        "tilt": False,
        "mutation_rate": 0.1,
        "validation_fraction": 67 / 202 if validates else None,
    }


def paper_grid(problem: str) -> list[dict[str, list[Any]]]:
    """Return the grids that give `GridSearchCV` the cells of the paper's Table 2 or 3.

    Parameters
    ----------
    problem : {"heart", "mackey_glass"}
        ``"heart"`` has five credit settings in each of three learning modes; ``"mackey_glass"``
        has the five with Baldwinian learning.

    Returns
    -------
    list of dict
        Each holds all of the paper's settings, so the estimator can have its defaults.
    """
    check_option("problem", problem, _GENERATIONS)
    modes = _GENERATIONS[problem] if problem == "heart" else ["baldwinian"]
    credits: list[dict[str, list[Any]]] = [
        {"credit_strategy": ["top_networks", "orthogonal"]},
        {"credit_strategy": ["weights"], "credit_beta": [1.0, 1.5, 2.0]},
    ]
    return [
        {name: [value] for name, value in paper_params(problem, mode).items()} | credit
        for mode in modes
        for credit in credits
    ]
