"""Evolve decision rules on a large table, the use that the Neural-Evolutionary Model was made for.

A rule is an interval for each column, and a true evaluation reads every row. Rules are found one
after another, each on the rows that the earlier ones left.
"""

import time
from functools import partial

import numpy as np

from sklearn_coevo.surrogate import SurrogateEvaluator

N_COLUMNS = 4


def make_table(n_rows, rng):
    """Return columns, and labels that follow two hidden rules apart from 5% of noise."""
    a, b, c, d = columns = rng.random((N_COLUMNS, n_rows))
    labels = ((a > 0.6) & (b < 0.7)) | ((c < 0.4) & (d > 0.5))
    return columns, labels ^ (rng.random(n_rows) < 0.05)


def covers(rule, columns):
    low, high = rule.reshape(2, N_COLUMNS, 1)
    return ((low <= columns) & (columns <= high)).all(axis=0)


def gain(rule, columns, labels):
    """Return the accuracy gained by calling the covered rows positive."""
    covered = covers(rule, columns)
    return (2 * np.count_nonzero(covered & labels) - np.count_nonzero(covered)) / len(labels)


def evolve(evaluator, rng, size=40, n_generations=30):
    """Return the best rule of an evolution strategy that starts from wide intervals."""
    center = np.repeat([0.1, 0.9], N_COLUMNS)  # the lower bounds, then the upper ones
    for step in np.geomspace(0.2, 0.01, n_generations):
        rules = np.clip(rng.normal(center, step, (size, len(center))), 0, 1)
        center = rules[np.argsort(-evaluator(rules))[: size // 8]].mean(axis=0)
    return evaluator.best_x_


def describe(rule):
    intervals = zip("abcd", *rule.reshape(2, N_COLUMNS), strict=True)
    return " and ".join(
        f"{low:.2f} <= {name} <= {high:.2f}" for name, low, high in intervals if high - low < 0.98
    )


rng = np.random.default_rng(0)
table, (test_columns, test_labels) = make_table(500_000, rng), make_table(50_000, rng)

# A schedule that asks for everyone switches the surrogate off.
for name, schedule in [("plain", lambda generation: np.inf), ("surrogate", "adaptive")]:
    (columns, labels), rng = table, np.random.default_rng(1)
    rules, n_evaluations, start = [], 0, time.process_time()
    for _ in range(2):
        function = partial(gain, columns=columns, labels=labels)
        evaluator = SurrogateEvaluator(function, maximize=True, schedule=schedule, random_state=0)
        rules.append(evolve(evaluator, rng))
        n_evaluations += evaluator.n_evaluations_
        left = ~covers(rules[-1], columns)
        columns, labels = columns.compress(left, axis=1), labels[left]
    seconds = time.process_time() - start
    predictions = np.any([covers(rule, test_columns) for rule in rules], axis=0)
    accuracy = np.mean(predictions == test_labels)
    print(f"{name}: test accuracy {accuracy:.1%}, {n_evaluations} evaluations, {seconds:.1f} s")
    for rule in rules:
        print(f"  positive if {describe(rule)}")
