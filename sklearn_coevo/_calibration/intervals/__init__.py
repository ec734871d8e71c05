"""The distribution of a regressor's error, and how it is learned from held-out rows.

A row's errors are those of the held-out rows that are like it: `noise` gives their size, and
`shape` their quantiles. `drift` and `remoteness` add what a row risks by leaving the data.
"""
