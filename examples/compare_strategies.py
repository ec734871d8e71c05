"""Cross-validate every credit strategy in every learning mode on the breast cancer data."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV

from sklearn_coevo import CoevoRBFClassifier

STRATEGIES = ["top_networks", "orthogonal", "weights", "marginal"]
MODES = ["none", "baldwinian", "lamarckian"]

X, y = load_breast_cancer(return_X_y=True)
search = GridSearchCV(
    # Small networks keep this quick, and make the choice of neurons matter.
    CoevoRBFClassifier(n_neurons=12, n_islands=2, n_generations=6, n_epochs=20, random_state=0),
    {"credit_strategy": STRATEGIES, "learning_mode": MODES},
    cv=5,
).fit(X, y)

print("Accuracy in %: mean and standard deviation over 5 folds\n")
print(" " * 12, *(f"{mode:>12}" for mode in MODES))
scores = np.column_stack([search.cv_results_[f"{name}_test_score"] for name in ("mean", "std")])
for strategy, row in zip(STRATEGIES, 100 * scores.reshape(len(STRATEGIES), -1, 2), strict=True):
    print(f"{strategy:12}", *(f"{mean:5.1f} +- {std:3.1f}" for mean, std in row))
