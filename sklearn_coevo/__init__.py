"""Scikit-learn estimators that co-evolve Gaussian neurons and radial basis function networks."""

from ._estimators.classifier import CoevoRBFClassifier
from ._estimators.paper import paper_grid, paper_params
from ._estimators.readable import readable_params
from ._estimators.regressor import CoevoRBFRegressor
from ._estimators.surrogate_fitness import SurrogateFitness
from ._estimators.text import export_text
from ._explain.neurons import Explanation
from ._rbf.network import RBFNetwork

__version__ = "0.3.0.dev0"

__all__ = [
    "CoevoRBFClassifier",
    "CoevoRBFRegressor",
    "Explanation",
    "RBFNetwork",
    "SurrogateFitness",
    "export_text",
    "paper_grid",
    "paper_params",
    "readable_params",
]
