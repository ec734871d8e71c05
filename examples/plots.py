"""Draw each display. With a folder as the argument, save the pictures there."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_friedman1
from sklearn.model_selection import GridSearchCV

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor, SurrogateFitness, paper_params
from sklearn_coevo.plot import (
    ContributionDisplay,
    CreditDisplay,
    HistoryDisplay,
    KindDisplay,
    NeuronDisplay,
    SurrogateDisplay,
)

displays = {}

# The paper's Figure 2: both populations under its settings.
X, y = load_breast_cancer(return_X_y=True)
settings = paper_params("heart") | {"n_generations": 50, "credit_strategy": "weights"}
model = CoevoRBFClassifier(**settings, random_state=0).fit(X, y)
displays["history"] = HistoryDisplay.from_estimator(model)

# What each column adds for one patient and for many, and which kinds of network the fit chose.
X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
model = CoevoRBFRegressor(random_state=0).fit(X, y)
displays["waterfall"] = ContributionDisplay.from_estimator(model, X[:1])
displays["swarm"] = ContributionDisplay.from_estimator(model, X[:120])
displays["kinds"] = KindDisplay.from_estimator(model)

# The neurons of a small network, over two columns in their own units.
wine = load_wine(as_frame=True)
X, y = wine.data[["alcohol", "flavanoids", "proline"]], wine.target_names[wine.target]
model = CoevoRBFClassifier(n_neurons=9, n_islands=1, random_state=0).fit(X, y)
displays["neurons"] = NeuronDisplay.from_estimator(
    model, X, y, features=("proline", "flavanoids"), n_top=9
)

# Every credit strategy in every learning mode, on small networks to keep this quick.
X, y = make_friedman1(400, n_features=5, noise=1, random_state=0)
grid = {
    "credit_strategy": ["top_networks", "orthogonal", "weights", "marginal"],
    "learning_mode": ["none", "baldwinian", "lamarckian"],
}
small = CoevoRBFRegressor(n_neurons=12, n_generations=8, n_islands=1, random_state=0)
search = GridSearchCV(small, grid, scoring="neg_root_mean_squared_error", refit=False).fit(X, y)
displays["credit"] = CreditDisplay.from_estimator(search, negate_score=True)

# What the surrogate foresaw, against what the true evaluation then gave.
X, y = make_friedman1(3000, n_features=5, noise=1, random_state=0)
settings = paper_params("mackey_glass", learning_mode="none") | {"n_generations": 60}
estimator = CoevoRBFRegressor(**settings, random_state=0)
model = SurrogateFitness(estimator, schedule="linear", q1=2, q2=40, min_true=3).fit(X, y)
displays["surrogate"] = SurrogateDisplay.from_estimator(model)

if len(sys.argv) > 1:
    for name, display in displays.items():
        display.figure_.savefig(Path(sys.argv[1]) / f"plot_{name}.png", dpi=110)
else:
    plt.show()
