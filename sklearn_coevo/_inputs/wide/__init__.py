"""Turns a table with many numeric columns into a narrow one, which is then fitted like any other.

Categories, dates and columns with a monotone constraint stay apart, as they are. Of the other
numbers, the narrow table has some `singles`, and projections of them all: principal `components`,
and the scores of a `ridge` regression. Projections are linear in the numbers as `scaling` gives
them. Singles and scores are fitted to what the `controls` leave of the target.

`table` learns all this, and `reduction` applies it to new rows. Singles and scores depend on the
target, so each island has its own: see `views`.
"""
