from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kendalltau
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, SGDRegressor

from sklearn_coevo.surrogate import Screening, linear_true_evaluations

NAMES = ["local", "ridge", "mlp"]
PUBLISHED = {"surrogate": "mlp", "schedule": "linear", "selection": "random", "min_true": 0}


def plane(X):
    return X @ np.arange(1.0, X.shape[1] + 1)


def run(screening, generations, function=plane, size=12):
    results = []
    for generation in generations:
        X = np.random.default_rng(generation).normal(size=(size, 3))
        results.append(screening(X, None, lambda rows, X=X: function(X[rows])))
    return results


def true_counts(results):
    return [result.n_true for result in results]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(size=st.integers(2, 25), q1=st.integers(1, 4), span=st.integers(1, 12))
def test_published_form_makes_the_evaluations_of_equation_3(size, q1, span):
    q2 = q1 + span
    screening = Screening(**PUBLISHED, q1=q1, q2=q2, random_state=0)
    counts = true_counts(run(screening, range(q2 + 2), size=size))
    assert sum(counts) == (size * (q1 + q2 - 1) + 1) // 2
    assert sum(counts) == np.ceil(linear_true_evaluations(size, q1, q2))
    assert counts[:q1] == [size] * q1
    assert counts[q2 - 1 :] == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"schedule": "linear", "q1": 2, "q2": 5, "min_true": 0}, [12, 12, 8, 4, 0, 0]),
        ({"schedule": "linear", "q1": 0, "q2": 4, "min_true": 0}, [9, 6, 3, 0, 0, 0]),
        ({"schedule": "linear", "q1": 2, "q2": 5, "min_true": 5}, [12, 12, 8, 5, 5, 5]),
        ({"schedule": "linear", "q1": 0.2, "q2": 0.5, "n_generations": 10}, [12, 12, 8, 4, 1, 1]),
        ({"schedule": "linear", "q1": 0.1, "q2": 0.2, "n_generations": 6}, [12, 1, 1, 1, 1, 1]),
        ({"schedule": lambda i: 99 if i == 1 else 2.5}, [12, 3, 2, 3, 2, 3]),
        ({"schedule": lambda i: 0, "min_true": 0}, [12, 0, 0, 0, 0, 0]),
    ],
)
def test_schedules_by_hand(options, expected):
    assert true_counts(run(Screening("ridge", **options, random_state=0), range(6))) == expected


@pytest.mark.parametrize(("selection", "takes_best"), [("best", True), ("random", False)])
def test_selection(selection, takes_best):
    screening = Screening(
        LinearRegression(), schedule=lambda i: 6, selection=selection, random_state=0
    )
    result = run(screening, range(2))[-1]
    assert (result.values[~result.estimated].max() < result.values[result.estimated].min()) == (
        takes_best
    )


def test_adaptive_goes_back_to_true_evaluations_while_the_surrogate_is_wrong():
    screening, rng = Screening("ridge", random_state=0), np.random.default_rng(0)
    assert true_counts(run(screening, range(8)))[-4:] == [1, 1, 1, 1]
    noise = run(screening, range(8, 40), lambda X: rng.normal(size=len(X)))
    assert np.mean(true_counts(noise[-15:])) > 9


def test_adaptive_evaluates_everyone_if_the_surrogate_tells_nobody_apart():
    screening = Screening(DummyRegressor(), random_state=0)
    # Values that fall from one generation to the next flatter even a running mean.
    results = [run(screening, [g], lambda X, g=g: plane(X) - 100 * g, size=3)[0] for g in range(12)]
    assert true_counts(results) == [3] * 12


@pytest.mark.parametrize("surrogate", ["local", "ridge"])
def test_a_surrogate_that_only_follows_progress_is_not_trusted(surrogate):
    screening, rng, counts = Screening(surrogate, window=60), np.random.default_rng(0), []
    for generation in range(20):
        # The features tell the generation, and nothing about who is best in it.
        X = rng.normal(5 * generation, size=(12, 1))
        values = rng.normal(-5 * generation, size=12)
        counts.append(screening(X, None, values.__getitem__).n_true)
    assert np.mean(counts[-10:]) > 10


def test_rank_correlation_covers_the_pairs_of_one_generation_in_the_window():
    results = run(Screening("mlp", schedule=lambda g: 4, window=10, random_state=0), range(4))
    groups = results[1].pairs[2:], results[2].pairs, results[3].pairs
    signs = [np.sign(a - b).prod() for pairs in groups for a, b in combinations(pairs, 2)]
    assert len(set(signs)) == 2
    assert results[-1].rank_correlation == pytest.approx(np.mean(signs))


def test_rank_correlation_is_of_predictions_made_before_the_evaluation():
    rng = np.random.default_rng(0)
    screening = Screening("local", q1=9, random_state=0)
    first, *_, last = run(screening, range(3), lambda X: rng.normal(size=len(X)).round(), size=40)
    assert np.isnan(first.rank_correlation)
    assert_array_equal(last.pairs[:, 0], last.values)
    assert last.rank_correlation == pytest.approx(kendalltau(*last.pairs.T).statistic)
    assert last.rank_correlation < 0.4  # afterwards the model has seen every value


@pytest.mark.parametrize("surrogate", NAMES)
def test_no_adaptive_estimate_beats_the_best_true_value(surrogate):
    screening, best = Screening(surrogate, selection="random", random_state=0), np.inf
    for result in run(screening, range(40)):
        best = min(best, result.values[~result.estimated].min())
        assert (result.values[result.estimated] > best).all()
    assert result.n_estimated


def test_known_values_pass_through_and_are_not_evaluated():
    X, known = np.eye(4), [np.nan, 7.0, np.nan, np.inf]
    result = Screening()(X, known, lambda rows: rows * 10)
    assert_array_equal(result.values, [0, 7, 20, np.inf])
    assert (result.n_true, result.n_estimated) == (2, 0)


def is_plain(value):
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    return type(value) in (np.ndarray, int, float, bool, str, type(None))


@pytest.mark.parametrize("schedule", ["adaptive", "linear"])
@pytest.mark.parametrize("surrogate", [*NAMES, SGDRegressor(), ExtraTreesRegressor(2)])
def test_restored_state_continues_exactly(surrogate, schedule):
    options = {"schedule": schedule, "selection": "random", "q2": 8}
    original = Screening(surrogate, **options, random_state=0)
    run(original, range(3))
    state = original.get_state()
    assert is_plain(state) == isinstance(surrogate, str)
    expected = run(original, range(3, 7))
    restored = Screening(surrogate, **options, random_state=1).set_state(state)
    for left, right in zip(expected, run(restored, range(3, 7)), strict=True):
        np.testing.assert_equal(tuple(left), tuple(right))


def test_restored_state_remembers_the_generations_estimated_whole():
    original = Screening(stationary=True, min_true=0, random_state=0)
    run(original, range(5))
    restored = Screening(stationary=True, min_true=0).set_state(original.get_state())
    expected = true_counts(run(original, range(5, 30)))
    assert set(expected) == {0, 1}
    assert true_counts(run(restored, range(5, 30))) == expected


def test_regressor_is_cloned_seeded_and_trained_by_partial_fit():
    lessons = []

    class Recording(SGDRegressor):
        def partial_fit(self, X, y):
            lessons.append(len(X))
            return super().partial_fit(X, y)

    regressor, before = Recording(), np.random.get_state()[1:3]  # noqa: NPY002
    runs = [
        run(Screening(regressor, schedule="linear", q2=4, random_state=0), range(3))
        for _ in range(2)
    ]
    assert lessons == [12, 8, 4] * 2
    assert not hasattr(regressor, "coef_")
    assert_allclose(runs[0][-1].values, runs[1][-1].values)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"surrogate": "forest"}, "surrogate must be one of"),
        ({"schedule": "cosine"}, "schedule must be one of 'adaptive'"),
        ({"schedule": lambda i: -1}, "schedule must return"),
        ({"selection": "worst"}, "selection must be"),
        ({"q1": 0.1}, "give n_generations"),
        ({"q1": -1}, "q1 must be a generation"),
        ({"q2": 2.5}, "q2 must be a generation"),
        ({"schedule": "linear", "q1": 5, "q2": 5}, "q1 must come before q2"),
        ({"min_true": -1}, "min_true"),
        ({"trust": 0}, "trust"),
        ({"min_true": True}, "min_true must be an integer"),
        ({"stationary": "yes"}, "stationary must be True or False"),
        ({"window": 3}, "window"),
        ({"n_generations": 0}, "n_generations"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        run(Screening(**options), range(1))


def test_bad_calls():
    with pytest.raises(ValueError, match="known must have shape"):
        Screening()(np.eye(3), [1.0], lambda rows: rows)
    with pytest.raises(ValueError, match="must return 3 values"):
        Screening()(np.eye(3), None, lambda rows: 1.0)
