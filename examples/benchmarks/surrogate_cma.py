"""CMA-ES on the BBOB functions: plain, with pycma's SurrogatePopulation, and with ours.

Run k uses BBOB instance k and seed k for every method. CMA-ES starts at a random point of
[-4, 4]^d with step size 2, and restarts with twice the population whenever it stalls. Both
surrogates inject their optimum into the next generation, as in ``cma.fmin_lq_surr``. Only true
evaluations count, and only a true value can reach the target.

"saving" and "error / plain" are geometric means, of the functions' medians and of the paired runs.
"""

import argparse
import time
import warnings

import cma
import numpy as np
from cma import bbobbenchmarks
from cma.fitness_models import SurrogatePopulation
from joblib import Memory, Parallel, delayed
from scipy.stats import gmean, wilcoxon
from threadpoolctl import threadpool_limits

from sklearn_coevo.surrogate import SurrogateEvaluator

TARGET = 1e-4
UNIMODAL_BUDGET, MULTIMODAL_BUDGET = 1500, 200  # true evaluations for each dimension
UNIMODAL = (1, 2, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)  # BBOB's own grouping
MULTIMODAL = (3, 4, *range(15, 25))


class Finished(Exception):
    """The target is reached or the budget is spent."""


class Problem:
    """A BBOB function that counts its own evaluations and ends the run."""

    def __init__(self, number, instance, budget):
        self.function, self.optimum = bbobbenchmarks.instantiate(number, iinstance=instance)
        self.budget, self.n_evaluations, self.error = budget, 0, np.inf

    def __call__(self, x):
        """Return the true value."""
        value = float(self.function(np.asarray(x)))
        self.n_evaluations += 1
        self.error = min(self.error, value - self.optimum)
        if self.error <= TARGET or self.n_evaluations >= self.budget:
            raise Finished
        return value


# A method returns how to value a population, and what to inject afterwards.
def plain(function):
    return lambda population: [function(x) for x in population], list


def pycma(function):
    surrogate = SurrogatePopulation(function)
    return surrogate, lambda: [surrogate.model.xopt]


def ours(function):
    evaluator = SurrogateEvaluator(function, random_state=0)
    return lambda population: evaluator(population).tolist(), lambda: [evaluator.propose()]


def ours_no_injection(function):
    return ours(function)[0], list


def run(method, number, d, seed, budget):
    """Return the true evaluations and the error at the end of one run."""
    problem, rng = Problem(number, seed, budget * d), np.random.default_rng(seed)
    size = 4 + int(3 * np.log(d))
    with warnings.catch_warnings(action="ignore", category=UserWarning), threadpool_limits(1):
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


def measure(methods, numbers, d, seeds, budget, args):
    """Return evaluations and errors, each of shape (functions, methods, seeds)."""
    cached = Memory(args.cache, verbose=0).cache(run)
    runs = Parallel(args.n_jobs)(
        delayed(cached)(method, number, d, seed, budget)
        for number in numbers
        for method in methods
        for seed in seeds
    )
    return np.transpose(runs).reshape(2, len(numbers), len(methods), len(seeds))


def print_row(label, cells):
    print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


def print_header(title, names):
    print(f"\n{title}\n")
    print_row("Function", names)
    print("|---" + "|--:" * len(names) + "|")


def unimodal(methods, numbers, d, seeds, budget, args):
    counts, errors = measure(methods, numbers, d, seeds, budget, args)
    medians, failures = np.median(counts, axis=2), (errors > TARGET).sum(axis=2)
    title = f"{d} dimensions: median true evaluations to {TARGET} (runs cut off at {budget * d})"
    print_header(title, [method.__name__ for method in methods])
    for number, row, failed in zip(numbers, medians, failures, strict=True):
        cells = [f"{n:.0f}" + (f" ({k})" if k else "") for n, k in zip(row, failed, strict=True)]
        print_row(f"f{number}", cells)
    print_row("saving", [f"{saving:.2f}" for saving in gmean(medians[:, :1] / medians)])


def multimodal(methods, numbers, d, seeds, budget, args):
    errors = measure(methods, numbers, d, seeds, budget, args)[1]
    title = f"{d} dimensions: median error after {budget * d} true evaluations"
    print_header(title, [method.__name__ for method in methods])
    for number, row in zip(numbers, np.median(errors, axis=2), strict=True):
        print_row(f"f{number}", [f"{error:.3g}" for error in row])
    ratios = np.log(errors / errors[:, :1]).swapaxes(0, 1).reshape(len(methods), -1)
    print_row("error / plain", [f"{np.exp(row.mean()):.2f}" for row in ratios])
    print_row("better : worse", [f"{(r < -0.01).sum()} : {(r > 0.01).sum()}" for r in ratios])
    print_row("Wilcoxon p", [f"{wilcoxon(row).pvalue:.2g}" if row.any() else "" for row in ratios])


def overhead(dimensions, n_generations):
    print("\nCPU milliseconds spent and evaluations saved in a generation, on Rosenbrock\n")
    print("| Dimensions | Population | Overhead | Evaluations saved |\n|--:|--:|--:|--:|")
    for d in dimensions:
        es = cma.CMAEvolutionStrategy(np.zeros(d), 0.5, {"seed": 1, "verbose": -9})
        evaluator, spent = SurrogateEvaluator(cma.ff.rosen), []
        for _ in range(n_generations):
            population, start = es.ask(), time.process_time()
            values, proposal = evaluator(population), evaluator.propose()
            spent.append(time.process_time() - start)  # the function itself takes microseconds
            es.tell(population, values.tolist())
            es.inject([proposal])
        late = slice(n_generations // 2, None)  # once the archive has filled
        saved = np.mean(evaluator.history_["n_estimated"][late])
        print_row(d, [str(es.popsize), f"{1000 * np.mean(spent[late]):.1f}", f"{saved:.1f}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["unimodal", "multimodal", "overhead"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--dimensions", nargs="+", type=int, default=[5, 10])
    parser.add_argument("--seeds", type=int, default=3, help="runs of each function")
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--no-injection", action="store_true", help="add ours without propose()")
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--cache", help="a folder for finished runs; empty it if the code changes")
    parser.add_argument("--quick", action="store_true", help="a few seconds' check of the script")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + (2 if args.quick else args.seeds))
    some = slice(2 if args.quick else None)
    for d in [2] if args.quick else args.dimensions:
        if "unimodal" in args.parts:
            methods = [plain, pycma, ours] + ([ours_no_injection] if args.no_injection else [])
            unimodal(methods, UNIMODAL[some], d, seeds, UNIMODAL_BUDGET, args)
        if "multimodal" in args.parts:
            multimodal([plain, ours], MULTIMODAL[some], d, seeds, MULTIMODAL_BUDGET, args)
    if "overhead" in args.parts:
        with threadpool_limits(1):
            overhead(*(([5], 20) if args.quick else ([5, 10, 20, 50], 120)))


if __name__ == "__main__":
    main()
