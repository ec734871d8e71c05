"""Displays in scikit-learn's style. They need matplotlib, which the `plot` extra installs."""

from ._credit import CreditDisplay
from ._history import HistoryDisplay
from ._neurons import NeuronDisplay
from ._surrogate import SurrogateDisplay

__all__ = ["CreditDisplay", "HistoryDisplay", "NeuronDisplay", "SurrogateDisplay"]
