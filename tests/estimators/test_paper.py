import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, ParameterGrid, ShuffleSplit

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, paper_grid, paper_params
from sklearn_coevo.datasets import make_mackey_glass

TABLE_1 = [
    ("heart", "none", 1000, 0),
    ("heart", "baldwinian", 100, 67),
    ("heart", "lamarckian", 50, 67),
    ("mackey_glass", "baldwinian", 200, 0),
    ("mackey_glass", "lamarckian", 100, 0),
]
CREDITS = [("top_networks", None), ("orthogonal", None), *(("weights", b) for b in (1, 1.5, 2))]


@pytest.mark.parametrize(("problem", "mode", "n_generations", "n_validation"), TABLE_1)
def test_settings_are_those_of_table_1(problem, mode, n_generations, n_validation):
    params = paper_params(problem, mode)
    assert (params["learning_mode"], params["n_generations"]) == (mode, n_generations)
    assert round(202 * (params["validation_fraction"] or 0)) == n_validation
    assert params["mutation_rate"] == 0.1

    model = CoevoRBFClassifier(**params | {"n_generations": 2, "n_epochs": 2}, random_state=0)
    model.fit(*load_iris(return_X_y=True))
    (populations,) = model.populations_
    assert populations["centers"].shape == (360, 4)
    assert populations["networks"].shape == (20, 18)
    assert model.n_evaluations_ == 2 * 20
    assert model.network_.centers.shape == (18, 4)
    assert not model.network_.tilts.any()


@pytest.mark.parametrize(
    ("problem", "modes"),
    [("heart", ["none", "baldwinian", "lamarckian"]), ("mackey_glass", ["baldwinian"])],
)
def test_the_grid_has_each_cell_of_the_table_once(problem, modes):
    cells = list(ParameterGrid(paper_grid(problem)))
    found = [
        (c["learning_mode"], c.pop("credit_strategy"), c.pop("credit_beta", None)) for c in cells
    ]
    assert found == [(mode, *credit) for mode in modes for credit in CREDITS]
    assert cells == [paper_params(problem, mode) for mode, *_ in found]


def test_the_grid_can_be_searched_from_the_defaults():
    grid = [part | {"n_generations": [4], "n_epochs": [5]} for part in paper_grid("heart")]
    split = ShuffleSplit(1, test_size=0.3, random_state=0)
    search = GridSearchCV(CoevoRBFRegressor(random_state=0), grid, cv=split, error_score="raise")
    scores = search.fit(*make_mackey_glass(100)).cv_results_["mean_test_score"].reshape(3, 5)
    assert scores[1:].min() > scores[0].max()  # learning helps


@pytest.mark.parametrize("mode", ["none", "baldwinian", "lamarckian"])
def test_the_result_is_the_best_network_ever_seen_as_trained(mode):
    X, y = make_mackey_glass(100)
    params = paper_params("mackey_glass", mode) | {"n_generations": 8, "n_epochs": 10}
    model = CoevoRBFRegressor(**params, credit_strategy="weights", random_state=0).fit(X, y)
    # Equation 1, on the training rows and the standardised target.
    fitness = y.var() / np.mean((model.predict(X) - y) ** 2)
    assert fitness == pytest.approx(model.history_["best_fitness"].max(), rel=1e-3)


def test_networks_come_to_share_a_few_neurons():
    params = paper_params("heart", "none") | {"n_generations": 50}
    model = CoevoRBFClassifier(**params, credit_strategy="top_networks", random_state=0)
    in_use = model.fit(*load_iris(return_X_y=True)).history_["neurons_in_use"]
    # Each of 20 random networks misses a given neuron with the probability 1 - 18 / 360.
    assert in_use[0] == pytest.approx(360 * (1 - 0.95**20), abs=20)
    assert in_use[-1] <= 60


def test_callers_get_their_own_copies():
    paper_params("heart").clear()
    paper_grid("heart")[0]["credit_strategy"].clear()
    assert paper_params("heart")["learning_mode"] == "baldwinian"
    assert len(ParameterGrid(paper_grid("heart"))) == 15


def test_unknown_names_are_refused_with_the_choices():
    for function in (paper_params, paper_grid):
        with pytest.raises(ValueError, match="problem must be one of 'heart', 'mackey_glass'"):
            function("iris")
    with pytest.raises(ValueError, match=r"learning_mode must be one of .*'lamarckian'"):
        paper_params("heart", "darwinian")
