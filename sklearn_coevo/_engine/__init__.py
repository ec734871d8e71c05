"""Evaluation, islands and the plan that they follow."""
