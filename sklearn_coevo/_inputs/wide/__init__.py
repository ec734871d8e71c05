"""Turns a table with many numeric columns into a narrow one, which is then fitted like any other.

The narrow table has the user's other columns, some single numbers (`singles`), and projections of
all numbers: principal `components`, and the scores of a `ridge` regression. Projections are linear
in the numbers as `scaling` gives them. Singles and scores are fitted to what the `controls` leave
of the target.

`table` learns all this, and `reduction` applies it to new rows. Singles and scores depend on the
target, so each island has its own: see `views`.
"""
