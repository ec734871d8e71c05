"""The distribution of a regressor's error, and how it is learned from held-out rows.

`uncertainty` learns a `spread.Spread`, which gives the intervals. It has two halves:

- Within the data (`errors`), a row errs like similar held-out rows. `noise` regresses the errors'
  size on `bins` with the `smoothers`, and `shape` takes their quantiles on the scale of `spacing`.
- Leaving the data adds variance: `drift` past a column's range (with `seasons` for dates), and
  `remoteness` in a hole among the training rows.

"Noise" is always a standard deviation, in the units in which training sees the target.
"""
