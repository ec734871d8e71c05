"""The rows that a fit would train on, without the fit."""

from sklearn_coevo import CoevoRBFClassifier, CoevoRBFRegressor
from sklearn_coevo._inputs.data import prepare_classes, prepare_values
from sklearn_coevo._inputs.training_rows import Arguments
from sklearn_coevo._learning.losses import SquaredError


def prepare(X, y, classifies=False, robust=True, **arguments):
    given = Arguments(X, y, robust=robust, **arguments)
    if classifies:
        return prepare_classes(CoevoRBFClassifier(), given, None)
    return prepare_values(CoevoRBFRegressor(), given, SquaredError())


def encode(data, X):
    """The features that the neurons see in new rows."""
    preprocessor = data.preprocessor
    return preprocessor.transform(preprocessor.columns.read(X))[:, : data.rows.n_features]
