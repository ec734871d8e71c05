"""The paper's claims, each tested on the runs of paper.py.

Runs with the same seed are paired. Intervals are 95% t intervals of the mean difference.
"""

import numpy as np
from paper_runs import ENSEMBLES, FEATURED, MODES, RESTLESS, STRATEGIES
from scipy import stats

SERIES = "step 0.1"
PROBLEMS = {"heart": "heart", "Mackey-Glass": SERIES}
HORIZONS = ("6 steps", "84 steps")
# "Similar results" means at most this much worse, over the whole interval.
SIMILAR_POINTS, SIMILAR_RATIO = 2, 1.1


def interval(values):
    mean = values.mean()
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return np.array([mean, mean - half, mean + half])


def gain(first, second, above=0):
    """Describe the difference in points, and say if its whole interval is above `above`."""
    mean, low, high = interval(first - second)
    return f"{mean:+.1f} points ({low:+.1f} to {high:+.1f})", low > above


def ratio(first, second, below=1):
    """Describe the ratio on the shared seeds, and say if its whole interval is below `below`."""
    shared = min(len(first), len(second))
    mean, low, high = np.exp(interval(np.log(first[:shared] / second[:shared])))
    return f"{mean:.2f} ({low:.2f} to {high:.2f})", high < below


def each_strategy(results, problem, mode, on):
    return np.array([results.scores(problem, mode, label, on=on) for label in STRATEGIES])


def accuracy(results, mode):
    """Return each seed's test accuracy, as a mean over the strategies."""
    return each_strategy(results, "heart", mode, "test").mean(axis=0)


def error(results, mode, horizon):
    return results.scores(SERIES, mode, FEATURED, on=horizon)


def better_than_sane(results):
    rbf = results.scores("heart", "none", "top networks", on="training")
    sane = results.scores("heart", None, "SANE", on="training")
    yield "training accuracy, top networks minus SANE", *gain(rbf, sane)


def learning_helps(results):
    for mode in MODES[1:]:
        measure = f"heart test accuracy, {mode} minus none"
        yield measure, *gain(accuracy(results, mode), accuracy(results, "none"))
    for mode in MODES[1:]:
        errors = error(results, mode, HORIZONS[0]), error(results, "none", HORIZONS[0])
        yield f"error at 6 steps, {mode} / none", *ratio(*errors)


def half_the_generations(results):
    lamarckian, baldwinian = accuracy(results, "lamarckian"), accuracy(results, "baldwinian")
    measure = "heart test accuracy, lamarckian minus baldwinian"
    yield measure, *gain(lamarckian, baldwinian, above=-SIMILAR_POINTS)
    for horizon in HORIZONS:
        errors = (error(results, mode, horizon) for mode in ("lamarckian", "baldwinian"))
        yield f"error at {horizon}, lamarckian / baldwinian", *ratio(*errors, below=SIMILAR_RATIO)
    # The control: Baldwinian runs might do as well in half of their generations, too.
    for name, problem in PROBLEMS.items():
        best = results.history(problem, "baldwinian", FEATURED, of="best_fitness_ever")
        share = np.mean(best[:, best.shape[1] // 2 - 1] / best[:, -1])
        yield f"{name}: baldwinian fitness halfway / at the end", f"{share:.2f}", None


def strategies_do_not_differ(results):
    tests = {f"heart test accuracy, {mode}": ("heart", mode, "test") for mode in MODES}
    tests |= {f"error at {horizon}": (SERIES, "baldwinian", horizon) for horizon in HORIZONS}
    for measure, key in tests.items():
        p = stats.friedmanchisquare(*each_strategy(results, *key)).pvalue
        # Bonferroni's correction; p is NaN if all strategies tie on every seed.
        yield measure, f"Friedman's p = {p:.2g}", not p < 0.05 / len(tests)
    # Once 90 neurons or fewer are in use, all of them breed, whatever their credit.
    for name, problem in PROBLEMS.items():
        counts = results.history(problem, "baldwinian", FEATURED, of="neurons_in_use")
        result = f"{(counts > 90).sum(axis=1).mean():.1f} of {counts.shape[1]}"
        yield f"{name}: generations with over 90 neurons in use", result, None


def neurons_in_use(results):
    for mode, label in (
        ("baldwinian", FEATURED),
        ("lamarckian", FEATURED),
        ("baldwinian", RESTLESS),
    ):
        counts = results.history("heart", mode, label, of="neurons_in_use")
        first, last = counts[:, 0], counts[:, -1]
        result = f"{first.mean():.0f} to {last.mean():.0f} (runs end at {last.min()}-{last.max()})"
        yield f"heart, {mode}, {label}", result, 30 <= last.mean() <= 60


def comparable_to_the_ensemble(results):
    coevolved = error(results, "baldwinian", HORIZONS[0])
    for label in ENSEMBLES:
        ensemble = results.scores(SERIES, None, label, on=HORIZONS[0])
        measure = f"error at 6 steps, baldwinian / {label}"
        yield measure, *ratio(coevolved, ensemble, below=SIMILAR_RATIO)


CLAIMS = {
    "RBF networks fit better than SANE": better_than_sane,
    "Learning helps": learning_helps,
    "Lamarckian learning does as well in half the generations": half_the_generations,
    "The credit strategies do not differ significantly": strategies_do_not_differ,
    "The neurons in use fall from about 220 to 30-60": neurons_in_use,
    "Co-evolution does as well as the ensemble": comparable_to_the_ensemble,
}


def claims(results):
    """Yield table rows: the claim, what was measured, the result and the verdict."""
    for claim, test in CLAIMS.items():
        for number, (measure, result, holds) in enumerate(test(results)):
            verdict = "" if holds is None else "yes" if holds else "**no**"
            yield "" if number else claim, measure, result, verdict
