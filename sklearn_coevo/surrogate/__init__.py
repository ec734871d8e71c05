"""Spend fewer true fitness evaluations by estimating the rest of each generation."""

from ._cost import break_even_share, linear_true_evaluations, surrogate_cost
from ._evaluator import SurrogateEvaluator
from ._screening import Screened, Screening

__all__ = [
    "Screened",
    "Screening",
    "SurrogateEvaluator",
    "break_even_share",
    "linear_true_evaluations",
    "surrogate_cost",
]
