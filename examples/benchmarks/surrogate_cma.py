"""CMA-ES on the BBOB functions: plain, with pycma's SurrogatePopulation, and with ours.

Run k uses BBOB instance k and seed k for every method. CMA-ES starts at a random point of
[-4, 4]^d with step size 2, and restarts with twice the population whenever it stalls. pycma's
surrogate injects its optimum into the next generation, as in ``cma.fmin_lq_surr``; ours is run
without and with that. Only true evaluations count, and only a true value can reach the target.
All means are geometric.
"""

import argparse
import time
import warnings
from functools import partial

import cma
import numpy as np
from cma import bbobbenchmarks
from cma.fitness_models import SurrogatePopulation
from joblib import Memory
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from sklearn_coevo.surrogate import SurrogateEvaluator

TARGET = 1e-4
BUDGET, SHORT_BUDGET = 1500, 80  # true evaluations for each dimension
UNIMODAL = (1, 2, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)  # BBOB's own grouping
MULTIMODAL = (3, 4, *range(15, 25))
FEW = (1, 2, 14)  # for the costlier measurements


class Finished(Exception):
    """The target is reached or the budget is spent."""


class Problem:
    """A BBOB function that counts its own evaluations and ends the run.

    It can add normal noise, or return `penalty` where it `fails`: at random a fifth of the time,
    or past a plane that runs 0.1 from the optimum.
    """

    def __init__(self, number, instance, budget, noise=0.0, fails=None, penalty=np.inf):
        self.function, self.optimum = bbobbenchmarks.instantiate(number, iinstance=instance)
        self.budget, self.noise, self.fails, self.penalty = budget, noise, fails, penalty
        self.rng = np.random.default_rng([instance, number])
        self.n_evaluations, self.least, self.error = 0, np.inf, np.inf

    def failure(self, x):
        """Return whether this evaluation fails."""
        if self.fails == "past a constraint":  # the side away from the origin
            best = self.function.xopt
            return (x - best) @ best > 0.1 * np.linalg.norm(best)
        return self.fails == "at random" and self.rng.random() < 0.2

    def __call__(self, x):
        """Return the value that a user would see, and keep the real error of the least."""
        exact = float(self.function(np.asarray(x)))
        value = exact + self.noise * self.rng.normal()
        self.n_evaluations += 1
        if self.failure(x):
            value = self.penalty
        elif value < self.least:
            self.least, self.error = value, exact - self.optimum
        if self.error <= TARGET or self.n_evaluations >= self.budget:
            raise Finished
        return value


# A method returns how to value a population, and what to inject afterwards.
def plain(function):
    return lambda population: [function(x) for x in population], list


def pycma(function):
    surrogate = SurrogatePopulation(function)
    return surrogate, lambda: [surrogate.model.xopt]


def ours_proposing(function):
    evaluator = SurrogateEvaluator(function, random_state=0)
    return lambda population: evaluator(population).tolist(), lambda: [evaluator.propose()]


def ours(function):
    return ours_proposing(function)[0], list


def run(method, number, d, seed, budget=BUDGET, **flaws):
    """Return the true evaluations and the error at the end of one run."""
    problem, rng = Problem(number, seed, budget * d, **flaws), np.random.default_rng(seed)
    size = 4 + int(3 * np.log(d))
    with warnings.catch_warnings(action="ignore"):
        try:
            while True:
                options = {"popsize": size, "seed": int(rng.integers(1, 2**31)), "verbose": -9}
                es = cma.CMAEvolutionStrategy(rng.uniform(-4, 4, d), 2, options)
                evaluate, injections = method(problem)
                while not es.stop():
                    population = es.ask()
                    es.tell(population, evaluate(population))
                    es.inject(injections())
                size *= 2
        except Finished:
            return problem.n_evaluations, max(problem.error, TARGET)


def measure(args, method, numbers, d, n_seeds, **options):
    """Return evaluations and errors, each of shape (functions, seeds)."""
    cached = Memory(args.cache, verbose=0).cache(run)
    seeds = range(args.first_seed, args.first_seed + (args.seeds or n_seeds))
    runs = [[cached(method, number, d, seed, **options) for seed in seeds] for number in numbers]
    return np.moveaxis(runs, 2, 0)


def savings(args, numbers, d, n_seeds, methods):
    """Print and return how many times fewer evaluations each method needs than plain CMA-ES."""
    counts = {}
    for method in [plain, *methods]:
        evaluations, errors = measure(args, method, numbers, d, n_seeds)
        counts[method] = gmean(evaluations, axis=1)
        print(
            f"{d}-D {method.__name__}: saves {gmean(counts[plain] / counts[method]):.2f} times; "
            f"{(errors > TARGET).sum()} runs cut off; evaluations {counts[method].round()}",
            flush=True,
        )
    return {method.__name__: counts[plain] / counts[method] for method in methods}


def unimodal(args):
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = [(5, 2, [pycma, ours_proposing, ours]), (10, 1, [pycma, ours_proposing])]
    labels = {"pycma": "pycma", "ours": "ours", "ours_proposing": "ours with propose()"}
    for ax, (d, n_seeds, methods) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        results = savings(args, UNIMODAL, d, n_seeds, methods)
        for (name, saving), marker in zip(results.items(), "so^", strict=False):
            ax.semilogy([f"f{n}" for n in UNIMODAL], saving, marker, label=labels[name], alpha=0.8)
        ax.axhline(1, color="grey", linewidth=0.8)
        ax.set_title(f"{d} dimensions")
        ax.yaxis.set_major_formatter("{x:g}")
    figure.axes[0].set_ylabel("times fewer true evaluations")
    figure.axes[0].legend()
    if args.plot:
        figure.savefig(args.plot, dpi=100)


def twenty(args):
    savings(args, FEW, 20, 1, [pycma, ours_proposing])


def errors_at_equal_cost(title, numbers, n_seeds, args, **flaws):
    without, with_ours = (
        measure(args, method, numbers, 5, n_seeds, budget=SHORT_BUDGET, **flaws)[1]
        for method in (plain, ours)
    )
    ratios = (with_ours / without).ravel()
    print(
        f"5-D {title}: ours ends with {gmean(ratios):.2f} of the error; "
        f"better in {(ratios < 0.99).sum()} runs and worse in {(ratios > 1.01).sum()}"
    )


def failures(args):
    for fails in ("at random", "past a constraint"):
        for method, penalty in [(plain, np.inf), (ours, np.inf), (ours, 1e6), (ours, 1e12)]:
            counts = measure(args, method, FEW, 5, 1, fails=fails, penalty=penalty)[0].ravel()
            print(f"5-D {method.__name__}, {penalty:g} {fails}: {gmean(counts):.0f} of {counts}")


def overhead(args):
    """Time late generations, when the model is as large as it gets, of a population of 20."""
    for d in (5, 20, 500, 1000, 2000):
        rng, center = np.random.default_rng(0), np.zeros(d)
        evaluator, spent = SurrogateEvaluator(cma.ff.rosen), []
        evaluator(rng.normal(center, 0.1, (400, d)))
        for _ in range(7):
            population, start = rng.normal(center, 0.1, (20, d)), time.process_time()
            values, _ = evaluator(population), evaluator.propose()
            spent.append(time.process_time() - start)  # the function itself takes microseconds
            center = population[np.argsort(values)[:5]].mean(axis=0)
        print(f"{d}-D: {1000 * np.mean(spent[2:]):.0f} CPU ms a generation", flush=True)


PARTS = {
    "unimodal": unimodal,
    "twenty": twenty,
    "multimodal": partial(errors_at_equal_cost, "multimodal", MULTIMODAL, 1),
    "noise": partial(errors_at_equal_cost, "sphere with noise", [1], 6, noise=1.0),
    "failures": failures,
    "overhead": overhead,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int, help="runs of each function, in place of the few")
    parser.add_argument("--first-seed", type=int, default=201)
    parser.add_argument("--plot", help="a file for the plot of the unimodal savings")
    parser.add_argument("--cache", help="a folder for finished runs; empty it if the code changes")
    args = parser.parse_args()
    with threadpool_limits(1):
        for part in args.parts:
            PARTS[part](args)


if __name__ == "__main__":
    main()
