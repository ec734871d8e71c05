"""Displays in scikit-learn's style. They need matplotlib, which the `plot` extra installs."""

from ._contributions import ContributionDisplay
from ._credit import CreditDisplay
from ._history import HistoryDisplay
from ._kinds import KindDisplay
from ._neurons import NeuronDisplay
from ._surrogate import SurrogateDisplay
from ._terms import TermsDisplay

__all__ = [
    "ContributionDisplay",
    "CreditDisplay",
    "HistoryDisplay",
    "KindDisplay",
    "NeuronDisplay",
    "SurrogateDisplay",
    "TermsDisplay",
]
