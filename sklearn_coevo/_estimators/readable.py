"""The settings of a model that a person can read."""

from typing import Any

from .._checks import check_count


def readable_params(n_terms: int = 12, max_features: int = 3) -> dict[str, Any]:
    """Return the settings for one small network that `export_text` can print.

    Parameters
    ----------
    n_terms : int, default=12
        The most terms. Each is a neuron or a straight line, and fewer are used where more do
        not help on held-out rows.
    max_features : int, default=3
        The most columns that one neuron uses.

    Returns
    -------
    dict
        Arguments for `CoevoRBFClassifier` or `CoevoRBFRegressor`.

    Examples
    --------
    >>> from sklearn_coevo import CoevoRBFRegressor, readable_params
    >>> model = CoevoRBFRegressor(**readable_params(n_terms=8, max_features=2))
    """
    return {
        "max_terms": check_count("n_terms", n_terms),
        "max_features": check_count("max_features", max_features),
        "tilt": False,
        "network_population": 2,
    }
