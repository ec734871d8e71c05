"""Gaussian neurons and all the arithmetic whose cost grows with the rows."""
