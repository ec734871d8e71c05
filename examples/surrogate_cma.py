"""Minimise Rosenbrock's function with pycma, with and without a surrogate."""

import cma

from sklearn_coevo.surrogate import SurrogateEvaluator

TARGET = 1e-6


def start():
    return cma.CMAEvolutionStrategy([0.0] * 5, 0.5, {"seed": 1, "verbose": -9})


es = start()
while es.best.f > TARGET and not es.stop():
    population = es.ask()
    es.tell(population, [cma.ff.rosen(x) for x in population])
print(f"plain:     {es.best.f:.1e} after {es.countevals} evaluations")

es, evaluator = start(), SurrogateEvaluator(cma.ff.rosen, random_state=0)
# pycma cannot tell estimates from true values, so progress is read from the evaluator.
while evaluator.best_value_ > TARGET and not es.stop():
    population = es.ask()
    es.tell(population, evaluator(population).tolist())
    es.inject([evaluator.propose()])  # optional: try the surrogate's own minimum next
print(f"surrogate: {evaluator.best_value_:.1e} after {evaluator.n_evaluations_} evaluations")
print("best point:", evaluator.best_x_.round(3))
