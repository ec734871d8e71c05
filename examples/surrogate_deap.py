"""Fit a damped oscillation with a DEAP genetic algorithm, with and without a surrogate."""

import random

import numpy as np
from deap import algorithms, base, creator, tools

from sklearn_coevo.surrogate import SurrogateEvaluator

TIMES = np.linspace(0, 3, 50)
LOW, HIGH = 0.0, 3.0


def simulate(amplitude, damping, frequency, phase):
    return amplitude * np.exp(-damping * TIMES) * np.cos(frequency * TIMES + phase)


def misfit(parameters):
    """Stand in for an expensive simulation."""
    return np.mean((simulate(*parameters) - simulate(2.0, 0.5, 2.5, 1.0)) ** 2)


creator.create("FitnessMin", base.Fitness, weights=(-1.0,))
creator.create("Individual", list, fitness=creator.FitnessMin)
toolbox = base.Toolbox()
toolbox.register("mate", tools.cxSimulatedBinaryBounded, eta=2, low=LOW, up=HIGH)
toolbox.register("mutate", tools.mutPolynomialBounded, eta=20, low=LOW, up=HIGH, indpb=0.3)


def evolve(evaluator, size=30, n_generations=40):
    random.seed(0)
    population = [
        creator.Individual(random.uniform(LOW, HIGH) for _ in range(4)) for _ in range(size)
    ]
    for _ in range(n_generations):
        # Pass everyone, not only those with an invalid fitness: a true value is remembered and
        # costs nothing, and a survivor's estimate is renewed or checked.
        for individual, value in zip(population, evaluator(population), strict=True):
            individual.fitness.values = (value,)
        parents = tools.selTournament(population, size - 2, tournsize=3)
        children = algorithms.varAnd(parents, toolbox, cxpb=0.9, mutpb=0.5)
        population = tools.selBest(population, 2) + children


# A schedule that asks for everyone switches the surrogate off.
for name, schedule in [("plain", lambda generation: np.inf), ("surrogate", "adaptive")]:
    evaluator = SurrogateEvaluator(misfit, schedule=schedule, random_state=0)
    evolve(evaluator)
    # A HallOfFame could hold an estimate; best_x_ and best_value_ are always true.
    print(
        f"{name:>9}: misfit {evaluator.best_value_:.1e} at {evaluator.best_x_.round(2)} "
        f"after {evaluator.n_evaluations_} evaluations"
    )
