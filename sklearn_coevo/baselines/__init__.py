"""The two methods that Khare, Yao and Sendhoff (2004) compare their model with."""

from ._ensemble import RBFEnsembleRegressor
from ._sane import SANEClassifier

__all__ = ["RBFEnsembleRegressor", "SANEClassifier"]
