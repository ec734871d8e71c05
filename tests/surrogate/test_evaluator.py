import os
import pickle
import random
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.ensemble import ExtraTreesRegressor

from sklearn_coevo.surrogate import SurrogateEvaluator

NAMES = ["local", "ridge", "mlp"]
PUBLISHED = {"surrogate": "mlp", "schedule": "linear", "selection": "random", "min_true": 0}
LINE = np.arange(8.0)[:, None]
seeded = settings(derandomize=True, database=None, max_examples=40, deadline=None)


def bowl(x):
    return np.sum((x - 1) ** 2 + np.abs(x - 1), axis=-1)


class Recorded:
    """A function that keeps its own account of the calls that it finished."""

    def __init__(self, function=bowl):
        self.function, self.calls = function, []

    def __call__(self, x):
        value = self.function(x)
        self.calls.append((tuple(x), value))
        return value


def evolve(evaluator, n_generations=10, sign=1):
    """Run a small elitist strategy; return each generation's rows, values and estimate flags."""
    rng, log = np.random.default_rng(0), []
    X = rng.normal(size=(10, 3))
    for generation in range(n_generations):
        values = evaluator(X)
        log.append((X, sign * values, evaluator.estimated_))
        parents = X[np.argsort(sign * values, kind="stable")[:2]]
        X = np.vstack([parents, parents.mean(axis=0) + 0.85**generation * rng.normal(size=(8, 3))])
    return log


def test_estimates_of_a_quadratic_are_right_and_save_most_evaluations():
    evaluator = SurrogateEvaluator(lambda x: x @ x + x[0] * x[1])
    X, values, estimated = evolve(evaluator, 20)[-1]
    assert estimated.sum() >= 7
    assert_allclose(values, (X**2).sum(axis=1) + X[:, 0] * X[:, 1], rtol=1e-3)
    assert evaluator.n_evaluations_ < 50


def test_batch_function_gives_the_same_run_in_fewer_calls():
    shapes = []

    def many(X):
        shapes.append(X.shape)
        return bowl(X)

    batched, single = SurrogateEvaluator(many, batch=True), SurrogateEvaluator(bowl)
    assert_equal(evolve(batched), evolve(single))
    assert shapes[0] == (10, 3)
    assert sum(n for n, _ in shapes) == batched.n_evaluations_ == single.n_evaluations_


@pytest.mark.parametrize("surrogate", NAMES)
def test_maximising_mirrors_minimising(surrogate):
    low = SurrogateEvaluator(bowl, surrogate=surrogate, random_state=0)
    high = SurrogateEvaluator(
        lambda x: -bowl(x), maximize=True, surrogate=surrogate, random_state=0
    )
    assert_equal(evolve(high, sign=-1), evolve(low))
    assert_equal((high.best_x_, high.best_value_), (low.best_x_, -low.best_value_))


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_results_do_not_depend_on_n_jobs(backend, batch):
    def function(x):  # local, so that workers need not import this file
        return np.sum(np.abs(x - 1), axis=-1)

    expected = evolve(SurrogateEvaluator(function), 5)
    with parallel_config(backend):
        assert_equal(evolve(SurrogateEvaluator(function, batch=batch, n_jobs=2), 5), expected)


def test_evaluations_run_on_the_workers_that_joblib_is_configured_with():
    with parallel_config("loky", n_jobs=2):
        assert os.getpid() not in SurrogateEvaluator(lambda x: os.getpid())(LINE)


def test_multiprocessing_backend():
    with parallel_config("multiprocessing", n_jobs=2):
        assert_array_equal(SurrogateEvaluator(np.sum)(LINE), LINE[:, 0])


def test_scikit_learns_configuration_reaches_the_workers():
    evaluator = SurrogateEvaluator(lambda x: sklearn.get_config()["working_memory"], n_jobs=2)
    with sklearn.config_context(working_memory=77):
        assert (evaluator(LINE) == 77).all()


@pytest.mark.parametrize("batch", [False, True])
def test_evaluations_run_at_the_same_time(batch):
    barrier = threading.Barrier(2, timeout=60)
    evaluator = SurrogateEvaluator(lambda x: barrier.wait(), batch=batch, n_jobs=2)
    with parallel_config("threading"):
        assert sorted(evaluator([[0], [1]])) == [0, 1]


def test_equal_individuals_are_one_whatever_their_type():
    function = Recorded()
    evaluator = SurrogateEvaluator(function)
    for population in ([[0, 1], [0, 1]], [[-0.0, 1.0]], [[False, True]], np.float32([[0, 1]])):
        assert (evaluator(population) == 2).all()
    assert len(function.calls) == 1


def test_function_gets_a_copy_in_the_populations_own_type():
    def spoil(x):
        value = [10, 20, 30][x[0]]  # a float would be no index
        x[:] = 2
        return (value,)  # as DEAP's functions answer

    population, evaluator = np.array([[1], [0]]), SurrogateEvaluator(spoil)
    assert_array_equal(evaluator(population), [20, 10])
    assert_array_equal(population, [[1], [0]])
    population[:] = 1
    assert_array_equal(evaluator.best_x_, [0])


@seeded
@given(
    populations=st.lists(
        arrays(int, st.tuples(st.integers(1, 12), st.just(2)), elements=st.integers(0, 4)),
        min_size=1,
        max_size=5,
    ),
    table=arrays(float, (5, 5), elements=st.floats(width=32), fill=st.nothing()),
    maximize=st.booleans(),
    options=st.sampled_from([{}, {"surrogate": "ridge"}, {"q1": 0}, PUBLISHED | {"q2": 3}]),
)
def test_bookkeeping_holds_for_any_function(populations, table, maximize, options):
    function = Recorded(lambda x: table[tuple(x)])
    evaluator = SurrogateEvaluator(function, maximize=maximize, random_state=0, **options)
    worst, best = (-np.inf, max) if maximize else (np.inf, min)
    truth = np.where(np.isnan(table), worst, table)
    for population in populations:
        values, paid = evaluator(population), dict(function.calls)
        assert len(paid) == len(function.calls) == evaluator.n_evaluations_
        assert sum(evaluator.history_["n_true"]) == len(paid)
        estimated = evaluator.estimated_
        assert_array_equal(estimated, [tuple(x) not in paid for x in population])
        assert_array_equal(values[~estimated], truth[tuple(population[~estimated].T)])
        assert np.isfinite(values[estimated]).all()
        assert evaluator.best_value_ == best(truth[x] for x in paid)
        if evaluator.best_value_ == worst:
            assert evaluator.best_x_ is None
        else:
            assert paid[tuple(evaluator.best_x_)] == evaluator.best_value_


@pytest.mark.parametrize("surrogate", NAMES)
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300, np.finfo(float).max])
def test_search_goes_on_beside_a_region_where_the_function_fails(bad, surrogate):
    function = Recorded(lambda x: bad if x[0] > 1.1 or x[1] < 0 else bowl(x))
    evaluator = SurrogateEvaluator(function, surrogate=surrogate, random_state=0)
    for _, values, estimated in evolve(evaluator, 25):
        assert not np.isnan(values).any()
        assert np.isfinite(values[estimated]).all()
    assert sum(not value < 1e300 for _, value in function.calls) > 3
    assert evaluator.best_value_ < 0.2


@pytest.mark.parametrize("penalty", [lambda x: 1e6, lambda x: 1e12, lambda x: 1e6 - x[1]])
@pytest.mark.parametrize("fails", [lambda x: x[0] > 1.1, lambda x: int(1e6 * x[0]) % 5 == 0])
def test_penalty_costs_what_infinity_does(fails, penalty):
    finite = SurrogateEvaluator(lambda x: penalty(x) if fails(x) else bowl(x))
    infinite = SurrogateEvaluator(lambda x: np.inf if fails(x) else bowl(x))
    assert any((values > 1e5).any() for _, values, _ in evolve(finite, 25))
    evolve(infinite, 25)
    assert finite.n_evaluations_ <= 1.25 * infinite.n_evaluations_
    assert finite.n_evaluations_ < 150  # of 202
    assert finite.best_value_ < 0.2


def test_whole_generations_are_estimated_unless_min_true_forbids_it():
    free, bound = (SurrogateEvaluator(lambda x: x @ x, min_true=n) for n in ("auto", 1))
    for X in np.random.default_rng(0).normal(size=(40, 10, 3)):
        free(X), bound(X)
    assert min(bound.history_["n_true"]) == 1
    assert 0 < sum(free.history_["n_true"][-20:]) < 10  # even an exact model is checked
    evolve(free, 5)
    assert min(free.history_["n_true"][-4:]) == 1  # a survivor must be able to lose its place


def test_noise_alone_is_not_trusted():
    rng = np.random.default_rng(0)
    evaluator = SurrogateEvaluator(lambda x: rng.normal())
    for _ in range(15):
        evaluator(rng.normal(size=(10, 3)))
    assert np.mean(evaluator.history_["n_true"][-10:]) > 7


def test_many_dimensions_need_no_square_matrix():
    X = np.random.default_rng(0).normal(size=(2, 10, 3000))
    evaluator = SurrogateEvaluator(np.sum)
    tracemalloc.start()
    evaluator(X[0]), evaluator(X[1])
    proposal, peak = evaluator.propose(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000**2 / 2
    assert proposal.sum() < evaluator.best_value_


COSTS = {"relu": 0.0, "tanh": 3.0, None: 6.0, "inf": -3.0}


def mixed(x):
    return (x[0] - 1) ** 2 + COSTS[x[1]] + x[2] / 10


def mixed_population(rng, names):
    return [[rng.normal(), names[i % len(names)], int(rng.integers(9))] for i in range(12)]


@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_named_choices_are_learned_even_if_they_come_late(container):
    function, rng = Recorded(mixed), np.random.default_rng(0)
    evaluator = SurrogateEvaluator(function, min_true=1)
    for names in 4 * [["relu", "tanh"]] + 12 * [["inf", "tanh", "relu"]]:
        population = mixed_population(rng, names)
        values = evaluator(container(population))
    assert evaluator.estimated_.sum() >= 10
    assert_allclose(values, [mixed(x) for x in population], atol=0.05)
    assert {tuple(map(type, x)) for x, _ in function.calls} == {(float, str, int)}
    proposal = evaluator.propose()
    assert proposal[1] == evaluator.best_x_[1] == "inf"
    assert mixed(proposal) < evaluator.best_value_


@pytest.mark.parametrize("surrogate", [*NAMES, ExtraTreesRegressor(2)])
def test_every_surrogate_takes_new_choices_and_none_is_evaluated_twice(surrogate):
    function, rng = Recorded(mixed), np.random.default_rng(0)
    evaluator = SurrogateEvaluator(function, surrogate=surrogate, schedule="linear", q2=4)
    first = mixed_population(rng, ["relu"])
    evaluator(first)
    values = evaluator(first + mixed_population(rng, list(COSTS)))
    assert_array_equal(values[:12], [mixed(x) for x in first])
    assert len(function.calls) == len(dict(function.calls)) == 24


def test_choice_that_appears_once_is_tried():
    evaluator = SurrogateEvaluator(lambda x: x[0] ** 2 - 9 * (x[1] == "new"), random_state=0)
    rng = np.random.default_rng(0)
    for _ in range(4):
        evaluator([[rng.normal(), "old"] for _ in range(20)])
    values = evaluator([[rng.normal(), "old"] for _ in range(19)] + [[2.0, "new"]])
    assert values[-1] == evaluator.best_value_ == -5
    assert sum(evaluator.history_["n_true"]) == evaluator.n_evaluations_


def test_none_among_text_comes_out_of_a_frame_as_none():
    evaluator = SurrogateEvaluator(lambda x: x[0] + {"relu": 10, None: 20}[x[1]])
    assert_array_equal(evaluator(pd.DataFrame([[1, "relu"], [2, None]])), [11, 22])


def test_entry_may_be_a_number_or_a_choice():
    evaluator = SurrogateEvaluator(lambda x: {None: 0, (8, 8): 1}.get(x[0], 2))
    assert_array_equal(evaluator([[3, "a"], [None, "a"], [(8, 8), "b"], [0, "a"]]), [2, 0, 1, 2])
    assert evaluator.propose().tolist() == [None, "a"]


def test_function_that_always_fails_is_never_estimated():
    evaluator = SurrogateEvaluator(lambda x: np.nan, **PUBLISHED, q2=2)
    for _, values, estimated in evolve(evaluator, 3):
        assert (values == np.inf).all()
        assert not estimated.any()
    assert evaluator.best_x_ is None


def test_best_is_true_even_when_estimates_beat_it():
    function = Recorded()
    evaluator = SurrogateEvaluator(function, surrogate="ridge", schedule=lambda i: 0, min_true=0)
    evaluator(LINE + 5)
    assert evaluator(LINE - 100).max() < 0
    assert (evaluator.best_x_, evaluator.best_value_) == (5, 20)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("n_before", [0, 4, 10, 13, 17])
def test_exception_loses_no_evaluation(n_before, error):
    errors = [error("once")]

    def flaky(x):
        if len(function.calls) == n_before and errors:
            raise errors.pop()
        return bowl(x)

    function = Recorded(flaky)
    evaluator = SurrogateEvaluator(function)
    with pytest.raises(error, match="once"):
        evolve(evaluator)
    assert evaluator.n_evaluations_ == len(function.calls) == n_before
    assert evaluator.best_value_ == min((value for _, value in function.calls), default=np.inf)
    evolve(evaluator)
    assert evaluator.n_evaluations_ == len(function.calls) == len(dict(function.calls))


def test_evaluations_before_an_exception_train_the_surrogate():
    evaluator = SurrogateEvaluator(
        lambda x: [0, 2, 4, 6, 8][int(x[0])], schedule=lambda i: 0, min_true=0
    )
    with pytest.raises(IndexError):
        evaluator(LINE)
    assert_allclose(evaluator(LINE), 2 * LINE[:, 0], rtol=1e-3)
    assert evaluator.history_["n_estimated"] == [3]


@pytest.mark.parametrize("picklable", [True, False])
def test_exception_in_a_worker_loses_no_evaluation_of_the_others(tmp_path, picklable):
    def function(x):
        if x[0] == 2:
            raise OSError("no licence") if picklable else OSError("no licence", threading.Lock())
        (tmp_path / str(x[0])).touch(exist_ok=False)
        return x[0]

    evaluator = SurrogateEvaluator(function, n_jobs=2)
    with pytest.raises(OSError if picklable else RuntimeError, match="no licence") as caught:
        evaluator(LINE)
    assert "in function" in caught.value.__notes__[0]
    assert evaluator.n_evaluations_ == len(list(tmp_path.iterdir())) >= 2
    rest = np.delete(LINE, 2, axis=0)
    assert_array_equal(evaluator(rest), rest[:, 0])


@pytest.mark.parametrize("surrogate", [*NAMES, ExtraTreesRegressor(2)])
def test_seed_fixes_the_result_and_global_random_state_is_untouched(surrogate):
    def run(seed):
        options = PUBLISHED | {"surrogate": surrogate, "q2": 6, "random_state": seed}
        return np.array([values for _, values, _ in evolve(SurrogateEvaluator(bowl, **options), 4)])

    before = np.random.get_state(), random.getstate()  # noqa: NPY002
    assert_array_equal(run(0), run(0))
    assert not np.array_equal(run(0), run(1))
    run(None)
    assert_equal((np.random.get_state(), random.getstate()), before)  # noqa: NPY002


def test_pickled_evaluator_continues_exactly():
    evaluator = SurrogateEvaluator(np.linalg.norm, selection="random", random_state=0)
    evolve(evaluator, 3)
    copy = pickle.loads(pickle.dumps(evaluator))
    assert_equal(evolve(copy), evolve(evaluator))
    assert_equal(copy.history_, evaluator.history_)


@pytest.mark.parametrize(
    ("population", "message"),
    [
        ([1.0, 2.0], "non-empty"),
        (np.empty((0, 2)), "non-empty"),
        ([[np.nan, 1]], "finite"),
        ([[np.nan, "a"]], "finite"),
        ([[1, 2], [3]], "non-empty"),
        ([[1, 2, 3]], "earlier ones had 2"),
    ],
)
def test_bad_population(population, message):
    evaluator = SurrogateEvaluator(bowl)
    evaluator([[0, 0]])
    with pytest.raises(ValueError, match=message):
        evaluator(population)
    assert evaluator.n_evaluations_ == 1


@pytest.mark.parametrize(
    ("answer", "batch"), [(None, False), ((None,), False), ((1, 2), False), (1.0, True)]
)
def test_bad_answer(answer, batch):
    with pytest.raises(ValueError, match="one number for each individual"):
        SurrogateEvaluator(lambda x: answer, batch=batch)(LINE)


def test_bad_use():
    with pytest.raises(TypeError, match=r"hashable choices.*got one of type dict"):
        SurrogateEvaluator(bowl)([[1, {}]])
    with pytest.raises(ValueError, match="maximize must be True or False"):
        SurrogateEvaluator(bowl, maximize="no")
    with pytest.raises(TypeError, match="must be callable"):
        SurrogateEvaluator("sphere")
    with pytest.raises(ValueError, match="Evaluate a generation"):
        SurrogateEvaluator(bowl).propose()
    with pytest.raises(ValueError, match="Only surrogate='local'"):
        SurrogateEvaluator(bowl, surrogate="ridge").propose()
